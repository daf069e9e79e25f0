# One node with no authentication, for trials only. Apply it after ../cpu or ../gpu.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: altquery
resources: [opensearch.yaml]
