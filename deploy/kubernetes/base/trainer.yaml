apiVersion: batch/v1
kind: CronJob
metadata:
  name: retrain
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # a refused candidate would be refused again
      activeDeadlineSeconds: 21600 # two trainings within their time budgets, and the comparison
      template:
        metadata:
          labels: { app.kubernetes.io/name: retrain }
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
          restartPolicy: Never
          containers:
            - name: trainer
              image: altquery-trainer:0.1.0
              command: [altquery, retrain, /store]
              envFrom:
                - configMapRef: { name: settings }
                - secretRef: { name: opensearch, optional: true }
              env:
                - { name: ALTQUERY_LOG, value: /logs }
              resources:
                requests: { cpu: "2", memory: 8Gi }
                limits: { memory: 12Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: store, mountPath: /store }
                - { name: logs, mountPath: /logs, readOnly: true }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: store, persistentVolumeClaim: { claimName: store } }
            - { name: logs, persistentVolumeClaim: { claimName: logs, readOnly: true } }
            - { name: tmp, emptyDir: { sizeLimit: 20Gi } }
