apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 109300
description: A terminated instance leaves its group while the watch of Nodes is down.
seed: 109300
duration: 30m
settle: true
replicas: 2
flags:
  - "--instance-protection=pinned"
  - "--expander=most-pods"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=30s"
  - "--scale-down-unneeded-time=0s"
  - "--scale-down-delay-after-add=0s"
  - "--max-graceful-termination-sec=120"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
aws: {"decrementsTwice": false, "launchHook": "60s", "nodeDeletionDelay": "3m", "protectsPartially": false, "scalesInPending": true, "terminatesPending": true, "terminationHook": "10m"}
groups:
  - {"cpu": 8, "labels": {"pool": "alder"}, "max": 4, "maxPods": 20, "memory": "32Gi", "min": 0, "name": "alder", "size": 1, "taints": [], "zones": ["us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 7, "maxPods": 6, "memory": "16Gi", "min": 0, "name": "birch", "size": 3, "taints": [], "zones": ["us-east-1b"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 2, "nodeTaintsPolicy": "Ignore", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"maxUnavailable": "30%", "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "priority": -100, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "worker"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "cache"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "nodeSelector": {"pool": "birch"}, "terminationGracePeriodSeconds": 30, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}}}}
timeline:
  - {"at": "161s", "scale": {"replicas": 0, "workload": "api"}}
  - {"at": "763s", "scale": {"replicas": 0, "workload": "cache"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin2"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1421s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin3"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "233s"}
  - {"at": "1245s", "scale": {"replicas": 8, "workload": "web"}}
  - {"at": "598s", "scale": {"replicas": 8, "workload": "web"}}
  - {"at": "42s", "scale": {"replicas": 8, "workload": "worker"}}
  - {"at": "1404s", "scale": {"replicas": 0, "workload": "web"}}
  - {"at": "962s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.0, "lateWrites": 0.12, "lostReplies": 0.0, "lostWrites": 0.02, "staleReads": 0.25, "throttled": 0.31}, "for": "1274s"}
  - {"at": "535s", "awsCalls": {"duplicatedWrites": 0.09, "failedReads": 0.0, "lateWrites": 0.15, "lostReplies": 0.14, "lostWrites": 0.06, "staleReads": 0.2, "throttled": 0.0}, "for": "543s"}
  - {"at": "77s", "awsCalls": {"duplicatedWrites": 0.12, "failedReads": 0.0, "lateWrites": 0.08, "lostReplies": 0.28, "lostWrites": 0.0, "staleReads": 0.0, "throttled": 0.24}, "for": "551s"}
  - {"apiCalls": {"conflicts": 0.44, "failed": 0.0, "lostReplies": 0.2}, "at": "95s", "for": "337s"}
  - {"apiCalls": {"conflicts": 0.46, "failed": 0.0, "lostReplies": 0.11}, "at": "171s", "for": "461s"}
  - {"at": "588s", "before": "evict", "reclaim": "$that"}
  - {"at": "364s", "before": "terminate", "reclaim": "$that"}
  - {"at": "417s", "restart": {}}
  - {"after": "terminate", "at": "872s", "restart": {}, "skip": 0}
  - {"at": "424s", "restart": {}}
  - {"at": "654s", "for": "143s", "watchDown": {}}
  - {"at": "839s", "for": "44s", "watchDown": {}}
  - {"at": "1105s", "for": "254s", "stuckPods": {}}
  - {"at": "739s", "for": "169s", "stuckPods": {}}
  - {"at": "1489s", "for": "79s", "stuckPods": {}}
