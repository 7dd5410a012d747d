apiVersion: v1
kind: Node
metadata: {name: cheap, labels: {eks.amazonaws.com/capacityType: SPOT}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: dear, labels: {eks.amazonaws.com/capacityType: ON_DEMAND}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: default
  name: web-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: cheap
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: default
  name: web-2
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: dear
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
