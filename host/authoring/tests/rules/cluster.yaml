# By default all but `busy` go: the empty ones first, then the others by name.
apiVersion: v1
kind: Node
metadata: {name: busy, labels: {eks.amazonaws.com/nodegroup: web}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: empty-1, labels: {eks.amazonaws.com/nodegroup: web}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: empty-2, labels: {eks.amazonaws.com/nodegroup: web}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: job, labels: {eks.amazonaws.com/nodegroup: web}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: web, labels: {eks.amazonaws.com/nodegroup: web}}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: default
  name: api-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api, controller: true}]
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
  namespace: default
  name: report-1
  creationTimestamp: 2026-01-05T11:00:00Z
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report, controller: true}]
spec:
  nodeName: job
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: default
  name: web-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
spec:
  nodeName: web
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
