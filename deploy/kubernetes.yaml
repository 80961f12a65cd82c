# Two servers on your own PostgreSQL, over TLS. docs/deployment.md makes the two Secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redrive
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: redrive}
  template:
    metadata:
      labels: {app.kubernetes.io/name: redrive}
    spec:
      automountServiceAccountToken: false
      # They would be variables that start with REDRIVE_.
      enableServiceLinks: false
      # The pause before SIGTERM, and the 20 s that a server may take to stop.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Otherwise each new pod would make another admin token. The copy is private to its owner.
        - name: admin-token
          image: registry.example/redrive:0.2.0.dev0
          command: [install, --mode=600, /etc/redrive/secret/admin.token, /var/lib/redrive/admin.token]
          # A namespace with a quota admits no container that states none.
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/redrive}
            - {name: secret, mountPath: /etc/redrive/secret, readOnly: true}
      containers:
        - name: redrive
          image: registry.example/redrive:0.2.0.dev0
          env:
            - name: REDRIVE_DATABASE
              valueFrom:
                secretKeyRef: {name: redrive, key: database}
            - {name: REDRIVE_TLS_CERT, value: /etc/redrive/tls/tls.crt}
            - {name: REDRIVE_TLS_KEY, value: /etc/redrive/tls/tls.key}
            - {name: REDRIVE_HTTP_LISTEN, value: "0.0.0.0:8051"}
            # Where browsers reach the console: here, through `kubectl port-forward`.
            - {name: REDRIVE_CONSOLE_URL, value: "https://localhost:8051/"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: https, containerPort: 8051}
          # A migration may take 10 minutes.
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /health/liveness}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /health/liveness}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /health}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Until the Service has stopped sending new connections here.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/redrive}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/redrive/tls, readOnly: true}
      volumes:
        - name: home
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
        - name: secret
          secret: {secretName: redrive, defaultMode: 288} # 0440
        - name: tls
          secret: {secretName: redrive-tls, defaultMode: 288}
---
apiVersion: v1
kind: Service
metadata:
  name: redrive
spec:
  selector: {app.kubernetes.io/name: redrive}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: https, port: 8051, targetPort: https, appProtocol: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redrive
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: redrive}
