apiVersion: ebbtide.io/v1
kind: Scenario
name: failed-launch
description: >
  One launch of a scale-up fails while the others are in flight. Lowering the desired
  capacity now would make AWS terminate busy nodes; Ebbtide leaves it alone.
duration: 30m
settle: true
flags: [--scan-interval=30s]

groups:
  - {name: web, min: 2, max: 20, size: 6, cpu: 4, memory: 16Gi}

manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 6
      template:
        spec:
          containers: [{name: web, resources: {requests: {cpu: 3}}}]

timeline:
  - {at: 4m, launches: {group: web, next: [noCapacity, slow, succeeds, succeeds, slow]}}
  - {at: 5m, scale: {workload: web, replicas: 11}}
