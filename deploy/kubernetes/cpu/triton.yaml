apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  template:
    spec:
      containers:
        - name: triton
          image: altquery-server:0.1.0
          command:
            - altquery
            - triton
            - /store/current
            - --host=0.0.0.0
            - --port=8001
            - --probe-port=8000
            - --allow-anonymous
          # Each model of each loaded bundle is a Python process with its own torch.
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 8Gi }
