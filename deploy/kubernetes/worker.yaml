apiVersion: apps/v1
kind: Deployment
metadata:
  name: prevalent-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app: prevalent-worker }
  template:
    metadata:
      labels: { app: prevalent-worker }
    spec:
      containers:
        - name: prevalent
          image: prevalent
          args: [worker]
          env:
            # Under the pod's limit, at which the kernel would kill the worker along with the fit.
            - { name: PREVALENT_MAX_TRAINING_MB, value: "7000" }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 8Gi }
