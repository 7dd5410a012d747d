apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: policy.yaml
cases:
  - name: a CI pod keeps its node, and no other
    cluster: [cluster.yaml]
    expect:
      quiet-1: {decision: keep, code: KeptNamespace}
      quiet-2: {decision: remove}

  - name: the namespace is a setting
    settings:
      __NAME__: {namespace: web}
    cluster: [cluster.yaml]
    expect:
      quiet-1: {decision: remove}
      quiet-2: {decision: keep, code: KeptNamespace}

  - name: an unknown setting is refused
    settings:
      __NAME__: {colour: blue}
    refused: colour
