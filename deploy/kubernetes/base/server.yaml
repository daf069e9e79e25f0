apiVersion: apps/v1
kind: Deployment
metadata:
  name: altquery
spec: # the autoscaler sets the replicas
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: { app.kubernetes.io/name: altquery }
  template:
    metadata:
      labels: { app.kubernetes.io/name: altquery }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named altquery would set ALTQUERY_PORT
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: altquery }
      terminationGracePeriodSeconds: 30
      containers:
        - name: server
          image: altquery-server:0.1.0
          command: [altquery, serve, /store/current]
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: opensearch, optional: true }
          env:
            - { name: ALTQUERY_HOST, value: 0.0.0.0 }
            - { name: ALTQUERY_PORT, value: "50051" }
            - { name: ALTQUERY_HTTP_PORT, value: "8080" }
            - { name: ALTQUERY_METRICS_PORT, value: "9090" }
            - { name: ALTQUERY_TRITON, value: "triton:8001" }
            - { name: ALTQUERY_TOKENS, value: /secrets/tokens/tokens.toml }
            - { name: ALTQUERY_TLS_CERT, value: /secrets/tls/tls.crt }
            - { name: ALTQUERY_TLS_KEY, value: /secrets/tls/tls.key }
            - { name: ALTQUERY_DRAIN_DELAY, value: "5" } # until the Service has dropped this pod
            - { name: ALTQUERY_LOG_FORMAT, value: json }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: https, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          # One worker. It holds two bundles during a swap. A CPU limit would only add throttling to its p99.
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: store, mountPath: /store, readOnly: true }
            - { name: tokens, mountPath: /secrets/tokens, readOnly: true }
            - { name: tls, mountPath: /secrets/tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: store, persistentVolumeClaim: { claimName: store, readOnly: true } }
        - { name: tokens, secret: { secretName: tokens, defaultMode: 0440 } }
        - { name: tls, secret: { secretName: tls, defaultMode: 0440 } }
        - { name: tmp, emptyDir: { sizeLimit: 256Mi } }
---
apiVersion: v1
kind: Service
metadata:
  name: altquery
spec:
  selector: { app.kubernetes.io/name: altquery }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: https, port: 8080, targetPort: https }
---
# For gRPC clients that balance their own calls. The Service above balances only connections.
apiVersion: v1
kind: Service
metadata:
  name: altquery-replicas
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: altquery }
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: altquery
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: altquery }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: altquery
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: altquery }
