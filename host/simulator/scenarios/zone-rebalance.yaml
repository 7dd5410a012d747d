apiVersion: ebbtide.io/v1
kind: Scenario
name: zone-rebalance
description: >
  A zone comes back and AZRebalance terminates a node elsewhere. The two bare pods that are
  not safe to evict survive, on protected instances, and the later scale-down keeps the zones level.
duration: 1h
settle: true
flags: [--scan-interval=30s]

groups:
  - name: web
    max: 10
    zones: [us-east-1a, us-east-1b]
    cpu: 4
    memory: 16Gi
    nodes:
      - {zone: us-east-1a}
      - {zone: us-east-1a}
      - {zone: us-east-1a}
      - {zone: us-east-1a}
      - {zone: us-east-1b}
      - {zone: us-east-1b}

manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 6
      template:
        spec:
          containers: [{name: web, resources: {requests: {cpu: 2500m}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: migration
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      nodeName: web-1
      containers: [{name: main, resources: {requests: {cpu: 200m}}}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: backfill
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      nodeName: web-2
      containers: [{name: main, resources: {requests: {cpu: 200m}}}]

timeline:
  - {at: 0s, for: 10m, exhaustZone: {group: web, zone: us-east-1b}}
  - {at: 25m, scale: {workload: web, replicas: 1}}
