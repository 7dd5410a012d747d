apiVersion: ebbtide.io/v1
kind: Scenario
name: day
description: >
  A day at an online shop: nightly reports, a morning rush, a Spot shortage at lunch,
  a training run that must not be disturbed, and an evening sale.
duration: 24h
flags:
  - --scan-interval=2m
  - --leader-elect=false
  - --write-status-configmap=false
  - --expander=priority,least-waste

groups:
  - {name: on-demand, min: 2, max: 12, cpu: 4, memory: 16Gi, labels: {pool: shop}}
  - {name: spot, max: 16, size: 1, cpu: 4, memory: 16Gi, labels: {pool: shop}}
  - {name: batch, max: 8, cpu: 16, memory: 64Gi, labels: {pool: batch}, taints: ["batch=true:NoSchedule"]}
  - {name: gpu, max: 4, cpu: 8, memory: 32Gi, gpus: 1, taints: ["nvidia.com/gpu=true:NoSchedule"]}

manifests:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander}
    data:
      priorities: |
        20: [spot]
        10: [".*"]
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: logs}
    spec:
      template:
        spec:
          tolerations: [{operator: Exists}]
          containers: [{name: logs, resources: {requests: {cpu: 100m, memory: 128Mi}}}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: storefront}
    spec:
      replicas: 6
      template:
        metadata: {labels: {app: storefront}}
        spec:
          containers: [{name: web, resources: {requests: {cpu: 900m, memory: 2Gi}}}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: storefront}
    spec: {maxUnavailable: 25%, selector: {matchLabels: {app: storefront}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: checkout}
    spec:
      replicas: 2
      template:
        metadata: {labels: {app: checkout}}
        spec:
          containers: [{name: api, resources: {requests: {cpu: 1200m, memory: 3Gi}}}]

timeline:
  - at: 1h30m
    apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: reports}
      spec:
        parallelism: 12
        completions: 18
        template:
          metadata:
            annotations:
              simulate.ebbtide.io/run-time: 70m
              cluster-autoscaler.kubernetes.io/safe-to-evict: on-completion
          spec:
            nodeSelector: {pool: batch}
            tolerations: [{key: batch, operator: Exists}]
            containers: [{name: report, resources: {requests: {cpu: 5, memory: 16Gi}}}]
  - {at: 6h30m, scale: {workload: storefront, replicas: 14}}
  - {at: 8h, scale: {workload: storefront, replicas: 24}}
  - {at: 8h20m, scale: {workload: checkout, replicas: 5}}
  - {at: 11h30m, for: 2h, launches: {group: spot, outcome: noSpotCapacity}}
  - {at: 12h, scale: {workload: storefront, replicas: 38}}
  - {at: 12h50m, reclaim: spot-2}
  - {at: 14h, scale: {workload: storefront, replicas: 20}}
  - at: 14h30m
    apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: training}
      spec:
        parallelism: 2
        template:
          metadata:
            annotations:
              simulate.ebbtide.io/run-time: 3h
              cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists}]
            containers: [{name: train, resources: {requests: {cpu: 6, nvidia.com/gpu: 1}}}]
  - {at: 18h30m, scale: {workload: storefront, replicas: 44}}
  - {at: 18h40m, scale: {workload: checkout, replicas: 9}}
  - {at: 21h, scale: {workload: storefront, replicas: 16}}
  - {at: 21h10m, scale: {workload: checkout, replicas: 2}}
  - {at: 22h30m, scale: {workload: storefront, replicas: 6}}
