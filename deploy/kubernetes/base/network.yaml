# Nothing may enter or leave a pod but DNS, and what the other policies allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: altquery
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: altquery }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { altquery/client: "true" }
      ports: [{ port: 50051 }, { port: 8080 }]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: triton }
      ports: [{ port: 8001 }]
---
# Triton has no authentication. This is all that guards it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: triton
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: triton }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: altquery }
      ports: [{ port: 8001 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { altquery/monitoring: "true" }
      ports: [{ port: 9090 }]
---
# Any address on these ports. Narrow it with a `to` that names your cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-opensearch
spec:
  podSelector:
    matchExpressions:
      - { key: app.kubernetes.io/name, operator: In, values: [altquery, retrain] }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 9200 }, { port: 443 }]
