apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 504802
description: People mark nodes in mid-removal, and AWS throttles a termination.
seed: 504802
duration: 30m
settle: true
replicas: 1
flags:
  - --scan-interval=60s
  - --scale-down-unneeded-time=2m
  - --scale-down-delay-after-add=3m
  - --instance-protection=pinned
  - --expander=least-waste
  - --max-drain-parallelism=1
  - --write-status-configmap=true
  - --scale-down-unready-time=3m
  - --scale-down-delay-after-failure=1m
  - --unremovable-node-recheck-timeout=2m
  - --max-node-provision-time=5m
  - --max-node-startup-time=5m
  - --initial-node-group-backoff-duration=3m
  - --max-node-group-backoff-duration=5m
  - --max-graceful-termination-sec=120
  - --status-taint=maintenance
aws: {"launchHook": "0s", "terminationHook": "0s", "nodeDeletionDelay": "3m", "decrementsTwice": false, "terminatesPending": false, "protectsPartially": false, "scalesInPending": false}
groups:
  - {"name": "alder", "min": 1, "size": 1, "max": 6, "zones": ["us-east-1a", "us-east-1b"], "cpu": 8, "memory": "32Gi", "maxPods": 110, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 2, "size": 5, "max": 7, "zones": ["us-east-1a", "us-east-1b"], "cpu": 4, "memory": "16Gi", "maxPods": 6, "labels": {"pool": "birch"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 1, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 4, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "nodeSelector": {"pool": "birch"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 3, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "worker"}}}]}}, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
timeline:
  - {"scale": {"workload": "web", "replicas": 2}, "at": "774s"}
  - {"scale": {"workload": "worker", "replicas": 4}, "at": "1404s"}
  - {"scale": {"workload": "api", "replicas": 4}, "at": "647s"}
  - {"scale": {"workload": "worker", "replicas": 16}, "at": "560s"}
  - {"scale": {"workload": "api", "replicas": 12}, "at": "1304s"}
  - {"scale": {"workload": "web", "replicas": 1}, "at": "198s"}
  - {"scale": {"workload": "worker", "replicas": 0}, "at": "116s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job7"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "275s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1532s"}
  - {"scale": {"workload": "worker", "replicas": 12}, "at": "1032s"}
  - {"scale": {"workload": "worker", "replicas": 2}, "at": "214s"}
  - {"launches": {"group": "alder", "outcome": "noCapacity", "chance": 1.0}, "for": "695s", "at": "638s"}
  - {"launches": {"group": "alder", "outcome": "slow", "chance": 0.6}, "for": "461s", "at": "172s"}
  - {"launches": {"group": "alder", "outcome": "noCapacity", "chance": 0.3}, "for": "1118s", "at": "1264s"}
  - {"protect": "$that", "after": "hardTaint", "for": "572s", "at": "616s"}
  - {"cordon": "$that", "after": "hardTaint", "for": "312s", "at": "66s"}
  - {"protect": "$that", "after": "evict", "for": "306s", "at": "663s"}
  - {"annotate": {"node": "$that", "key": "cluster-autoscaler.kubernetes.io/scale-down-disabled", "value": "true"}, "before": "hardTaint", "at": "90s"}
  - {"awsCalls": {"throttled": 0.13, "failedReads": 0.0, "staleReads": 0.0, "lostReplies": 0.0, "lostWrites": 0.18, "lateWrites": 0.0, "duplicatedWrites": 0.0}, "for": "1404s", "at": "1079s"}
  - {"breakGroup": "birch", "for": "395s", "at": "916s"}
