apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: policy.yaml
cases:
  - name: only a node that has been unneeded for a while is tainted
    now: 2026-01-05T12:00:00Z
    cluster: [cluster.yaml]
    expect:
      quiet-1: {decision: remove, softTaint: false}
      quiet-2: {decision: remove, softTaint: true}

  - name: the delay is a setting
    settings:
      __NAME__: {minutes: 9}
    now: 2026-01-05T12:00:00Z
    cluster: [cluster.yaml]
    expect:
      quiet-2: {decision: remove, softTaint: false}

  - name: an unknown setting is refused
    settings:
      __NAME__: {colour: blue}
    refused: colour
