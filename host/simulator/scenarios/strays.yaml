apiVersion: ebbtide.io/v1
kind: Scenario
name: strays
description: >
  An instance never joins a group that is at its minimum, the preferred group has no
  capacity, and every call about a third fails. The pods are served all the same.
duration: 1h
settle: true
flags: [--scan-interval=30s]

groups:
  - name: system
    min: 3
    max: 3
    cpu: 2
    memory: 8Gi
    nodes: [{}, {}, {neverJoins: true}]
  - {name: spot, max: 10, size: 1, cpu: 4, memory: 16Gi}
  - {name: on-demand, max: 10, cpu: 5, memory: 20Gi}
  - {name: legacy, max: 10, cpu: 4, memory: 16Gi}

manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      template:
        spec:
          containers: [{name: web, resources: {requests: {cpu: 3}}}]

timeline:
  - {breakGroup: legacy}
  - {launches: {group: spot, outcome: noSpotCapacity}}
  - {at: 5m, scale: {workload: web, replicas: 4}}
