apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: policy.yaml
cases:
  - name: a member may move while all are ready
    cluster:
      - cluster.yaml
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2}}
    expect:
      n2: {decision: remove}

  - name: none may while one is missing
    cluster:
      - cluster.yaml
      - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3}}
    expect:
      n2: {decision: keep, code: QuorumAtRisk, pinned: true}
