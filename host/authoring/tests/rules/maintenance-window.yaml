apiVersion: ebbtide.io/v1
kind: PolicyTests
policy: ../../../../examples/policies/maintenance-window.yaml
cases:
  - name: at 21:30 in winter only empty nodes go
    now: 2026-01-05T20:30:00Z
    cluster: [cluster.yaml]
    expect:
      empty-1: {decision: remove}
      web: {decision: keep, code: OutsideMaintenanceWindow, softTaint: false, pinned: false}

  - name: at 21:55 the timer runs
    now: 2026-01-05T20:55:00Z
    cluster: [cluster.yaml]
    expect:
      web: {decision: keep, code: OutsideMaintenanceWindow, softTaint: true}

  - name: in summer, 20:30 UTC is inside the window
    now: 2026-07-06T20:30:00Z
    cluster: [cluster.yaml]
    expect:
      web: {decision: remove}

  - name: a pod's own window pins its node
    now: 2026-07-06T20:30:00Z
    cluster:
      - cluster.yaml
      - apiVersion: v1
        kind: Pod
        metadata:
          name: ledger-1
          annotations: {ebbtide.io/maintenance-window: Sun 02:00-04:00 America/New_York}
          ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: ledger, controller: true}]
        spec: {nodeName: web, containers: []}
        status: {phase: Running}
    expect:
      web: {decision: keep, code: OutsideMaintenanceWindow, pinned: true}
      job: {decision: remove}

  - name: an unknown time zone is refused
    settings:
      maintenance-window: {timeZone: Europe/Bonn}
    refused: "timeZone: `Europe/Bonn`"
