apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: ../../../../examples/policies/headroom.yaml
cases:
  - name: of four nodes that could go together, one stays as the spare
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: remove}
      empty-2: {decision: remove}
      job: {decision: remove}
      web: {decision: keep, code: Headroom}

  - name: 2.6 CPUs are a quarter of 10.4, which takes three nodes
    settings:
      headroom: {percent: 75, per: zone}
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: remove}
      empty-2: {decision: remove}
      job: {decision: keep, code: Headroom}
      web: {decision: keep, code: Headroom}

  - name: a node whose GPUs are taken is not spare
    settings:
      headroom: {nodes: 1, groups: [gpu]}
    cluster:
      - apiVersion: v1
        kind: Node
        metadata: {name: training, labels: &labels {eks.amazonaws.com/nodegroup: gpu}}
        status: &status
          allocatable: {cpu: "4", memory: 16Gi, pods: "110", nvidia.com/gpu: "1"}
          conditions: [{type: Ready, status: "True"}]
      - {apiVersion: v1, kind: Node, metadata: {name: idle, labels: *labels}, status: *status}
      - apiVersion: v1
        kind: Pod
        metadata: {name: train}
        spec: {nodeName: training, containers: [{resources: {requests: {nvidia.com/gpu: "1"}}}]}
        status: {phase: Running}
    expect:
      idle: {decision: keep, code: Headroom}
