apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: policy.yaml
cases:
  - name: a labelled node is no candidate
    cluster: [cluster.yaml]
    expect:
      quiet-1: {decision: keep, code: KeptByLabel}
      quiet-2: {decision: remove}

  - name: the label is a setting
    settings:
      __NAME__: {label: example.com/other}
    cluster: [cluster.yaml]
    expect:
      quiet-1: {decision: remove}

  - name: an unknown setting is refused
    settings:
      __NAME__: {colour: blue}
    refused: colour
