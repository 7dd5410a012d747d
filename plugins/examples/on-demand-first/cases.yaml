apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: policy.yaml
cases:
  - name: of two quiet nodes, the On-Demand one goes
    settings:
      on-demand-first: {base: 0}
    cluster: [cluster.yaml]
    expect:
      cheap: {decision: keep}
      dear: {decision: remove}

  - name: unless it is the base
    cluster: [cluster.yaml]
    expect:
      cheap: {decision: remove}
      dear: {decision: keep, code: OnDemandBase}

  - name: a negative base is refused
    settings:
      on-demand-first: {base: -1}
    refused: must not be negative
