# Try it: ebbtide simulate examples/scenario.yaml
apiVersion: ebbtide.io/v1
kind: Scenario
name: sale
description: A sale triples the load, and Ebbtide is killed while it scales back down.
duration: 2h
settle: true
flags:
  - --scan-interval=30s
  - --scale-down-unneeded-time=5m

groups:
  - name: web
    min: 1
    max: 10
    size: 2
    cpu: 4
    memory: 16Gi

timeline:
  - {at: 15m, scale: {workload: shop, replicas: 18}}
  - {at: 1h, scale: {workload: shop, replicas: 6}}
  - {at: 1h, after: evict, crash: {}, for: 2m}

# The other documents are ordinary manifests.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 6
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: shop:1.0
          resources:
            requests: {cpu: 900m, memory: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: shop}
