# From the project's root: docker build --file deploy/Dockerfile --tag redrive .
FROM python:3.14-slim AS build
# Add those of the bridges that you run, as in postgres,sqs.
ARG EXTRAS=postgres
COPY . /src
RUN python -m venv /opt/redrive \
    && /opt/redrive/bin/pip install --no-cache-dir "/src[${EXTRAS}]"

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/redrive redrive \
    && install --directory --owner 10001 --group 10001 --mode 700 /var/lib/redrive
COPY --from=build /opt/redrive /opt/redrive
# Beyond loopback the server starts only with REDRIVE_TLS_CERT or REDRIVE_BEHIND_TLS_PROXY.
ENV PATH=/opt/redrive/bin:$PATH \
    REDRIVE_HOME=/var/lib/redrive \
    REDRIVE_LISTEN=0.0.0.0:50051
USER 10001:10001
VOLUME /var/lib/redrive
EXPOSE 50051 8051
CMD ["redrive-server", "serve"]
