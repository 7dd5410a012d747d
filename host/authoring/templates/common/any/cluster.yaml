# One busy node and two quiet ones, which the default policy would remove.
# `ebbtide snapshot` or `kubectl get nodes,pods,pdb -A -o yaml` gives you a real cluster instead.
apiVersion: v1
kind: Node
metadata:
  name: busy
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: quiet-1
  labels: {example.com/keep: "true"}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: quiet-2
  annotations: {ebbtide.io/unneeded-since: "2026-01-05T11:52:00Z"}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: web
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
  namespace: ci
  name: build-1
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: build, controller: true}]
spec:
  nodeName: quiet-1
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  namespace: web
  name: frontend-1
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: frontend, controller: true}]
spec:
  nodeName: quiet-2
  containers: [{name: main, resources: {requests: {cpu: 200m}}}]
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
