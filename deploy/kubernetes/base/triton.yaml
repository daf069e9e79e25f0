# The overlays give the container its image, command and resources.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  replicas: 2
  # With no surge, an update needs no spare GPU.
  strategy:
    rollingUpdate: { maxUnavailable: 1, maxSurge: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: triton }
  template:
    metadata:
      labels: { app.kubernetes.io/name: triton }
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
            matchLabels: { app.kubernetes.io/name: triton }
      terminationGracePeriodSeconds: 45
      containers:
        - name: triton
          ports:
            - { name: grpc, containerPort: 8001 }
          startupProbe:
            exec: &inference
              command: [python3, /probe/triton_probe.py, "8000"]
            periodSeconds: 3
            timeoutSeconds: 30
            failureThreshold: 100
          readinessProbe:
            exec: *inference
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          livenessProbe:
            exec: *inference
            timeoutSeconds: 10
            failureThreshold: 4
          lifecycle:
            preStop: # until DNS has dropped this pod
              sleep: { seconds: 10 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: store, mountPath: /store, readOnly: true }
            - { name: probe, mountPath: /probe, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - { name: store, persistentVolumeClaim: { claimName: store, readOnly: true } }
        - { name: probe, configMap: { name: triton-probe } }
        - { name: tmp, emptyDir: { sizeLimit: 2Gi } }
        - { name: shm, emptyDir: { medium: Memory, sizeLimit: 1Gi } }
---
# Headless, so that each server spreads its calls over every ready replica.
apiVersion: v1
kind: Service
metadata:
  name: triton
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: triton }
  ports:
    - { name: grpc, port: 8001, targetPort: grpc }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: triton
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: triton }
