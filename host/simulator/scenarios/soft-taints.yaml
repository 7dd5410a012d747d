apiVersion: ebbtide.io/v1
kind: Scenario
name: soft-taints
description: >
  Four nodes are idle, but the group's minimum lets only one go. Only that one is
  soft-tainted, and the taints that an earlier autoscaler left on the others come off.
duration: 30m
settle: true
flags: [--scan-interval=30s]

groups:
  - name: web
    min: 4
    max: 10
    cpu: 4
    memory: 16Gi
    nodes:
      - {pods: [web]}
      - {taints: &stale ["DeletionCandidateOfClusterAutoscaler=1799000000:PreferNoSchedule"]}
      - {taints: *stale}
      - {taints: *stale}
      - {taints: *stale}

manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      template:
        spec:
          containers: [{name: web, resources: {requests: {cpu: 3}}}]
