# Apply ../cpu or ../gpu, which complete Triton. You make the Secrets: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: altquery
resources:
  - namespace.yaml
  - storage.yaml
  - server.yaml
  - triton.yaml
  - trainer.yaml
  - network.yaml
configMapGenerator:
  # For the server and the trainer. Any option can be set here, as its ALTQUERY_* variable.
  - name: settings
    literals:
      - ALTQUERY_OPENSEARCH=http://opensearch:9200
      - ALTQUERY_INDEX=products
  - name: triton-probe
    files: [triton_probe.py]
