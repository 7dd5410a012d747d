apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: ../../../../examples/policies/cel.yaml
cases:
  - name: a young job is waited for
    cluster: [cluster.yaml]
    expect:
      job: {decision: keep, code: JobRunning, softTaint: true, pinned: true}
      web: {decision: remove}

  - name: allow lifts a default objection to a bare pod
    cluster:
      - cluster.yaml
      - {apiVersion: v1, kind: Pod, metadata: {namespace: preview-7, name: a}, spec: {nodeName: empty-1, containers: []}}
      - {apiVersion: v1, kind: Pod, metadata: {namespace: preview-x, name: b}, spec: {nodeName: empty-2, containers: []}}
    expect:
      empty-1: {decision: remove}
      empty-2: {decision: keep, code: NotReplicated}

  - name: 16:30 UTC is in the evening peak in summer
    now: 2026-07-06T16:30:00Z
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: keep, code: EveningPeak, pinned: false}

  - name: but not in winter
    now: 2026-01-05T16:30:00Z
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: remove}

  - name: a misspelt field is refused with its position
    settings:
      cel: {rules: [{when: "true"}, {when: "pod.ready && pod.namepsace == 'ci'"}]}
    refused: "rules[1].when: line 1, column 17: pod has no field `namepsace`; did you mean `namespace`?"

  - name: nesting past the limit is refused by the parser, not by the stack
    settings:
      cel: {rules: [{when: "((((((((((((((((((((((((((((((((((((((((true))))))))))))))))))))))))))))))))))))))))"}]}
    refused: "rules[0].when: line"
