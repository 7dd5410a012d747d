apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 706613
description: Only expendable pods land on a node that was bought for others.
aws: {"decrementsTwice": false, "launchHook": "5s", "nodeDeletionDelay": "3m", "protectsPartially": false, "scalesInPending": false, "terminatesPending": true, "terminationHook": "2m"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=random"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=60s"
  - "--scale-down-unneeded-time=1m"
  - "--scale-down-delay-after-add=0s"
  - "--max-graceful-termination-sec=120"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
  - "--scale-down-delay-type-local"
groups:
  - {"cpu": 2, "labels": {"pool": "alder"}, "max": 7, "maxPods": 20, "memory": "8Gi", "min": 0, "name": "alder", "size": 0, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 2, "nodeTaintsPolicy": "Honor", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "priority": -100, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 100, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "worker"}}, "maxSkew": 1, "nodeTaintsPolicy": "Honor", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "worker"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "cache"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
replicas: 1
seed: 706613
settle: true
timeline:
  - {"at": "1116s", "scale": {"replicas": 0, "workload": "cache"}}
  - {"at": "1560s", "scale": {"replicas": 12, "workload": "web"}}
  - {"at": "1505s", "scale": {"replicas": 16, "workload": "worker"}}
  - {"at": "499s", "scale": {"replicas": 16, "workload": "cache"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "568s"}, "name": "pin4"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "310s"}
  - {"at": "1375s", "scale": {"replicas": 8, "workload": "worker"}}
  - {"at": "470s", "scale": {"replicas": 0, "workload": "web"}}
  - {"at": "73s", "scale": {"replicas": 2, "workload": "cache"}}
  - {"at": "1765s", "scale": {"replicas": 16, "workload": "worker"}}
  - {"at": "973s", "scale": {"replicas": 2, "workload": "worker"}}
  - {"at": "266s", "before": "saveState", "crash": {}, "for": "4m", "skip": 0}
  - {"after": "protect", "at": "193s", "crash": {}, "for": "0s", "skip": 1}
  - {"after": "anyWrite", "at": "490s", "deny": ["autoscaling:DescribeAutoScalingGroups"], "for": "208s", "skip": 8}
