apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {example.com/production: "true"}}
---
apiVersion: v1
kind: Node
metadata: {name: busy}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: quiet}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: empty}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: cart-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart, controller: true}]
spec:
  nodeName: busy
  containers: [{name: main, resources: {requests: {cpu: 2200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: search-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search, controller: true}]
spec:
  nodeName: quiet
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
