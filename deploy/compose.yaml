# One server with PostgreSQL, over TLS, for this machine alone. See docs/deployment.md.
name: redrive

x-redrive: &redrive
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  volumes:
    - home:/var/lib/redrive
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # Makes a self-signed certificate, unless the volume already has one.
  certificate:
    <<: *redrive
    working_dir: /var/lib/redrive
    command:
      - sh
      - -c
      - >-
        test -f server.pem || openssl req -x509 -newkey rsa:2048 -nodes -days 825
        -keyout server.key -out server.pem -subj /CN=redrive
        -addext subjectAltName=DNS:redrive,DNS:localhost,IP:127.0.0.1

  redrive:
    <<: *redrive
    environment:
      REDRIVE_DATABASE: postgresql://redrive@postgres/redrive
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      REDRIVE_TLS_CERT: /var/lib/redrive/server.pem
      REDRIVE_TLS_KEY: /var/lib/redrive/server.key
      REDRIVE_HTTP_LISTEN: 0.0.0.0:8051
      REDRIVE_CONSOLE_URL: https://localhost:8051/
      # For the `redrive` command in this container.
      REDRIVE_CA_FILE: /var/lib/redrive/server.pem
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8051:8051
    networks: [default, database]
    depends_on:
      certificate:
        condition: service_completed_successfully
      postgres:
        condition: service_healthy
    healthcheck:
      # It sends no secret, so it need not know the certificate. Nor must it go through a proxy.
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, ssl, sys;
          server = http.client.HTTPSConnection("127.0.0.1:8051", context=ssl._create_unverified_context());
          server.request("GET", "/health");
          sys.exit(server.getresponse().status != 200)
      interval: 10s
      timeout: 5s
      start_period: 60s
    stop_grace_period: 25s
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: redrive
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, because the server that sets up a new database answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, redrive]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  home:
  database:
