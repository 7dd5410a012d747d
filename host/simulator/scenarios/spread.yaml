apiVersion: ebbtide.io/v1
kind: Scenario
name: spread
description: >
  Twenty replicas on twenty nodes, spread by hostname and guarded by a disruption budget.
  They consolidate with never fewer than sixteen Ready, and no node is added on the way.
duration: 1h
settle: true
flags: [--scan-interval=30s]

groups:
  - {name: web, min: 1, max: 30, size: 20, cpu: 4, memory: 16Gi}

manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 20
      template:
        metadata: {labels: {app: web}}
        spec:
          topologySpreadConstraints:
            - maxSkew: 2
              topologyKey: kubernetes.io/hostname
              whenUnsatisfiable: DoNotSchedule
              labelSelector: {matchLabels: {app: web}}
          containers: [{name: web, resources: {requests: {cpu: 200m}}}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 20%, selector: {matchLabels: {app: web}}}
