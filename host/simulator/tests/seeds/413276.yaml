apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 413276
description: A node is ordered for one workload, and the plan gives it to another that has missed before.
aws: {"decrementsTwice": false, "launchHook": "60s", "nodeDeletionDelay": "10s", "protectsPartially": true, "scalesInPending": false, "terminatesPending": false, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=off"
  - "--expander=least-nodes"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=60s"
  - "--scale-down-unneeded-time=2m"
  - "--scale-down-delay-after-add=1m"
  - "--max-graceful-termination-sec=120"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
  - "--suspend-az-rebalance"
  - "--cordon-node-before-terminating=false"
groups:
  - {"cpu": 2, "labels": {"pool": "alder"}, "max": 4, "maxPods": 110, "memory": "8Gi", "min": 0, "name": "alder", "size": 1, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 10, "maxPods": 110, "memory": "16Gi", "min": 2, "name": "birch", "size": 4, "taints": [], "zones": ["us-east-1a"]}
  - {"cpu": 4, "labels": {"pool": "cedar"}, "max": 7, "maxPods": 6, "memory": "16Gi", "min": 0, "name": "cedar", "size": 2, "taints": ["dedicated=yes:NoSchedule"], "zones": ["us-east-1a", "us-east-1b"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 2, "nodeTaintsPolicy": "Honor", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "worker"}}, "maxSkew": 2, "nodeTaintsPolicy": "Ignore", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "worker"}}}}
replicas: 1
seed: 413276
settle: true
timeline:
  - {"at": "1647s", "scale": {"replicas": 12, "workload": "api"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "560s"}, "name": "pin1"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "238s"}
  - {"at": "238s", "scale": {"replicas": 12, "workload": "web"}}
  - {"at": "1395s", "scale": {"replicas": 1, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin4"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "956s"}
  - {"at": "1697s", "scale": {"replicas": 1, "workload": "web"}}
  - {"at": "405s", "for": "939s", "launches": {"available": 4, "group": "cedar"}}
  - {"at": "66s", "launches": {"available": 3, "group": "birch"}}
  - {"at": "1119s", "launches": {"available": 0, "group": "cedar"}}
  - {"at": "963s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.0, "lateWrites": 0.0, "lostReplies": 0.0, "lostWrites": 0.0, "staleReads": 0.0, "throttled": 0.1}, "for": "957s"}
  - {"at": "221s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.0, "lateWrites": 0.12, "lostReplies": 0.0, "lostWrites": 0.04, "staleReads": 0.0, "throttled": 0.0}, "for": "1622s"}
  - {"at": "227s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.1, "lateWrites": 0.0, "lostReplies": 0.0, "lostWrites": 0.02, "staleReads": 0.23, "throttled": 0.38}, "for": "1648s"}
  - {"at": "1178s", "exhaustZone": {"group": "cedar", "zone": "us-east-1a"}}
  - {"at": "715s", "exhaustZone": {"group": "birch", "zone": "us-east-1a"}}
  - {"at": "1487s", "exhaustZone": {"group": "cedar", "zone": "us-east-1a"}}
  - {"at": "327s", "for": "731s", "stuckPods": {}}
