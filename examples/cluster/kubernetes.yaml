# A small made-up cluster, as `kubectl get -o yaml` would list it, less the fields that do not matter.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: web-1
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: web-1, topology.kubernetes.io/zone: eu-west-1a, pool: web}
    spec: {providerID: "aws:///eu-west-1a/i-0a000000000000001"}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: web-2
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: web-2, topology.kubernetes.io/zone: eu-west-1a, pool: web}
    spec: {providerID: "aws:///eu-west-1a/i-0a000000000000002"}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: web-3
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: web-3, topology.kubernetes.io/zone: eu-west-1a, pool: web}
    spec: {providerID: "aws:///eu-west-1a/i-0a000000000000003"}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: web-4
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: web-4, topology.kubernetes.io/zone: eu-west-1a, pool: web}
    spec: {providerID: "aws:///eu-west-1a/i-0a000000000000004"}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: web-5
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: web-5, topology.kubernetes.io/zone: eu-west-1a, pool: web}
    spec: {providerID: "aws:///eu-west-1a/i-0a000000000000005"}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 3920m, memory: 15Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: batch-1
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: batch-1, topology.kubernetes.io/zone: eu-west-1a, pool: batch}
    spec: {providerID: "aws:///eu-west-1a/i-0b000000000000001"}
    status:
      capacity: {cpu: "8", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 7910m, memory: 14Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: batch-2
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {kubernetes.io/hostname: batch-2, topology.kubernetes.io/zone: eu-west-1a, pool: batch}
    spec: {providerID: "aws:///eu-west-1a/i-0b000000000000002"}
    status:
      capacity: {cpu: "8", memory: 16Gi, pods: "58"}
      allocatable: {cpu: 7910m, memory: 14Gi, pods: "58"}
      conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: api-4xk2p
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: api}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]
    spec:
      nodeName: web-1
      nodeSelector: {pool: web}
      containers: [{name: api, resources: {requests: {cpu: 2400m, memory: 4Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: api-9qz7d
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: api}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]
    spec:
      nodeName: web-2
      nodeSelector: {pool: web}
      containers: [{name: api, resources: {requests: {cpu: 2400m, memory: 4Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: cart-b8m5w
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: cart}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart, controller: true}]
    spec:
      nodeName: web-1
      nodeSelector: {pool: web}
      containers: [{name: cart, resources: {requests: {cpu: 700m, memory: 1Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: cart-t2r6h
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: cart}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart, controller: true}]
    spec:
      nodeName: web-3
      nodeSelector: {pool: web}
      containers: [{name: cart, resources: {requests: {cpu: 700m, memory: 1Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: shop
      name: ledger-0
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: ledger}
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: ledger, controller: true}]
    spec:
      nodeName: web-5
      nodeSelector: {pool: web}
      containers: [{name: ledger, resources: {requests: {cpu: 500m, memory: 4Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: data
      name: backfill-j7c4n
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: backfill}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: backfill, controller: true}]
    spec:
      nodeName: batch-1
      nodeSelector: {pool: batch}
      containers: [{name: backfill, resources: {requests: {cpu: "2", memory: 2Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: data
      name: report-v5d8s
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: report}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "on-completion"}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report, controller: true}]
    spec:
      nodeName: batch-2
      nodeSelector: {pool: batch}
      containers: [{name: report, resources: {requests: {cpu: "3", memory: 4Gi}}}]
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: data
      name: render-f3g9k
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: render}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: render, controller: true}]
    spec:
      nodeSelector: {pool: batch}
      containers: [{name: render, resources: {requests: {cpu: "6", memory: 8Gi}}}]
    status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: data
      name: train-z6w2x
      creationTimestamp: "2026-01-05T08:00:00Z"
      labels: {app: train}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, controller: true}]
    spec:
      nodeSelector: {pool: batch}
      containers: [{name: train, resources: {requests: {cpu: "4", memory: 64Gi}}}]
    status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {namespace: shop, name: ledger, generation: 1}
    spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}
    status: {observedGeneration: 1, expectedPods: 1, currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: shop, name: api}, spec: {replicas: 2}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: shop, name: cart}, spec: {replicas: 2}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: ledger}, spec: {replicas: 1}}
  - {apiVersion: batch/v1, kind: Job, metadata: {namespace: data, name: backfill}}
  - {apiVersion: batch/v1, kind: Job, metadata: {namespace: data, name: render}}
  - {apiVersion: batch/v1, kind: Job, metadata: {namespace: data, name: report}}
  - {apiVersion: batch/v1, kind: Job, metadata: {namespace: data, name: train}}
