apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: opensearch
spec:
  serviceName: opensearch
  selector:
    matchLabels: { app.kubernetes.io/name: opensearch }
  template:
    metadata:
      labels: { app.kubernetes.io/name: opensearch }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: opensearch
          image: opensearchproject/opensearch:3.5.0
          env:
            - { name: discovery.type, value: single-node }
            - { name: node.store.allow_mmap, value: "false" } # needs no change to the node's sysctls
            - { name: DISABLE_INSTALL_DEMO_CONFIG, value: "true" }
            - { name: DISABLE_SECURITY_PLUGIN, value: "true" }
            - { name: OPENSEARCH_JAVA_OPTS, value: -Xms1g -Xmx1g }
          ports:
            - { name: http, containerPort: 9200 }
          readinessProbe:
            httpGet: { path: /_cluster/health, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /usr/share/opensearch/data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: opensearch
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: opensearch }
  ports:
    - { name: http, port: 9200, targetPort: http }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: opensearch
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: opensearch }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [altquery, retrain] }
      ports: [{ port: 9200 }]
