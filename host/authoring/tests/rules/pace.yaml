apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: ../../../../examples/policies/pace.yaml
cases:
  - name: of four nodes that could go together, one does
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: remove}
      empty-2: {decision: keep, code: PaceLimit, softTaint: false}
      job: {decision: keep, code: PaceLimit}
      web: {decision: keep, code: PaceLimit}

  - name: a candidate that turns out to be stuck uses up nothing
    settings:
      pace: {nodes: 3, period: 1h}
    cluster:
      - cluster.yaml
      - apiVersion: v1
        kind: Node
        metadata: {name: a-stuck, labels: {eks.amazonaws.com/nodegroup: web, disk: ssd}}
        status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}
      - apiVersion: v1
        kind: Pod
        metadata:
          name: db-1
          ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: db, controller: true}]
        spec: {nodeName: a-stuck, nodeSelector: {disk: ssd}, containers: []}
        status: {phase: Running}
    expect:
      a-stuck: {decision: keep, code: NoPlaceToMove}
      empty-1: {decision: remove}
      empty-2: {decision: remove}
      job: {decision: remove}
      web: {decision: keep, code: PaceLimit}

  - name: a young node stays
    now: 1970-01-01T00:59:00Z
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: keep, code: NodeTooYoung}

  - name: a cap without a period is refused
    settings:
      pace: {nodes: 1}
    refused: need a `period`
