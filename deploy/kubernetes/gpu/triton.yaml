apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  template:
    metadata:
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9090" }
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: triton
          # Triton 2.70. Before you raise it, check that its libtorch backend still loads TorchScript.
          image: nvcr.io/nvidia/tritonserver:26.06-py3
          command:
            - tritonserver
            - --model-repository=/store/gpu
            - --model-control-mode=poll
            - --repository-poll-secs=1
            - --exit-on-error=false # one bad bundle must not take the others down
            - --exit-timeout-secs=5
            - --disable-auto-complete-config
            - --grpc-address=0.0.0.0
            - --grpc-port=8001
            - --grpc-max-connection-age=60000 # servers then look the name up again, and find new replicas
            - --http-address=127.0.0.1 # for the probe
            - --http-port=8000
            - --metrics-address=0.0.0.0
            - --metrics-port=9090
            - --log-info=false # it would log every poll
          env:
            - { name: HOME, value: /tmp } # for CUDA's caches
            - { name: AWS_EC2_METADATA_DISABLED, value: "true" } # Triton contains cloud SDKs
          ports:
            - { name: metrics, containerPort: 9090 }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 8Gi, nvidia.com/gpu: 1 }
