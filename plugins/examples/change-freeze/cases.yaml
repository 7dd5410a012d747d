apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: policy.yaml
cases:
  - name: during the freeze only empty nodes go
    now: 2026-12-01T04:59:59Z
    cluster: [cluster.yaml]
    expect:
      quiet: {decision: keep, code: ChangeFreeze, pinned: true}
      empty: {decision: remove}

  - name: afterwards pods move again
    now: 2026-12-01T05:00:00Z
    cluster: [cluster.yaml]
    expect:
      quiet: {decision: remove}

  - name: a period without an end is refused
    settings:
      change-freeze: {freezes: {sale: "2026-11-27T00:00Z"}}
    refused: "freezes.sale: expected START/END"

  - name: so is a setting of the wrong type
    settings:
      change-freeze: {label: [a]}
    refused: "`label` must be str"
