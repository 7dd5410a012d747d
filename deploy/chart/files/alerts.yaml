groups:
  - name: ebbtide
    rules:
      - alert: EbbtideHasNoLeader
        expr: absent(ebbtide_leader == 1) unless on () (ebbtide_dry_run == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is scaling the cluster.
          description: Look at the pods' logs, and at who holds the Lease.
      - alert: EbbtideLoopsFailing
        expr: rate(ebbtide_failed_loops_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Ebbtide cannot read the cluster or its groups.
          description: The log names the call that fails; `ebbtide doctor` checks the rights.
      - alert: EbbtideClusterUnhealthy
        expr: cluster_autoscaler_cluster_safe_to_autoscale == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: So many nodes are unready that scaling has stopped.
          description: It resumes once they are below --max-total-unready-percentage.
      - alert: EbbtidePodsStuck
        expr: ebbtide_pending_pods{outcome="stuck"} > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: No group can help {{ $value }} pending pods.
          description: "`ebbtide explain POD` gives the reason for each group."
      - alert: EbbtideScaleUpsFailing
        expr: sum by (reason) (increase(cluster_autoscaler_failed_scale_ups_total[1h])) > 2
        labels: {severity: warning}
        annotations:
          summary: Groups keep failing to grow ({{ $labels.reason }}).
          description: The status ConfigMap has AWS's message for each group in backoff.
      - alert: EbbtidePolicyRefused
        expr: min(ebbtide_policy_last_reload_successful) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy was refused.
          description: The last good one still holds; a replica that has none removes no node. The log says why.
      - alert: EbbtidePluginFailing
        expr: ebbtide_plugin_healthy == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} keeps failing.
          description: Unless it is a shadow, the nodes that it should judge are kept.
      - alert: EbbtideForeignTermination
        expr: increase(ebbtide_foreign_terminations_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: An instance was terminated, but not by Ebbtide.
          description: The log has AWS's cause, such as a Spot interruption or AZRebalance.
      - alert: EbbtideGuardVetoed
        expr: increase(ebbtide_vetoes_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The guard dropped an action that would have broken a guarantee.
          description: No harm was done. If it recurs, report it with the log and an `ebbtide snapshot`.
