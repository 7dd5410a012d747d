apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 307501
description: A pinned pod binds as a termination is lost, and the Node's cache lags behind its reopening.
aws: {"decrementsTwice": false, "launchHook": "0s", "nodeDeletionDelay": "1m", "protectsPartially": true, "scalesInPending": true, "terminatesPending": false, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=random"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=60s"
  - "--scale-down-unneeded-time=1m"
  - "--scale-down-delay-after-add=3m"
  - "--max-graceful-termination-sec=120"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
  - "--scale-down-delay-type-local"
  - "--daemonset-eviction-for-empty-nodes"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 6, "maxPods": 110, "memory": "16Gi", "min": 1, "name": "alder", "size": 3, "taints": [], "zones": ["us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 6, "maxPods": 6, "memory": "16Gi", "min": 0, "name": "birch", "size": 1, "taints": [], "zones": ["us-east-1c"]}
  - {"cpu": 8, "labels": {"pool": "cedar"}, "max": 8, "maxPods": 110, "memory": "32Gi", "min": 1, "name": "cedar", "size": 4, "taints": ["dedicated=yes:NoSchedule"], "zones": ["us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "web"}}, "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}]}}, "containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
replicas: 1
seed: 307501
settle: true
timeline:
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin0"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "923s"}
  - {"at": "1290s", "scale": {"replicas": 2, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin2"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "265s"}
  - {"at": "567s", "scale": {"replicas": 4, "workload": "web"}}
  - {"at": "1525s", "scale": {"replicas": 8, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "330s"}, "name": "pin5"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "647s"}
  - {"at": "1118s", "scale": {"replicas": 2, "workload": "web"}}
  - {"at": "1246s", "scale": {"replicas": 1, "workload": "web"}}
  - {"at": "613s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.01, "lateWrites": 0.0, "lostReplies": 0.0, "lostWrites": 0.06, "staleReads": 0.28, "throttled": 0.13}, "for": "567s"}
  - {"at": "414s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.11, "lateWrites": 0.0, "lostReplies": 0.0, "lostWrites": 0.19, "staleReads": 0.2, "throttled": 0.0}, "for": "923s"}
  - {"at": "1491s", "for": "489s", "watchLag": {"budgets": "63s", "nodes": "10s", "pods": "89s"}}
  - {"at": "1248s", "for": "1120s", "watchLag": {"budgets": "84s", "nodes": "24s", "pods": "69s"}}
  - {"at": "783s", "for": "177s", "lateBinding": "36s"}
  - {"at": "684s", "for": "1179s", "lateBinding": "37s"}
  - {"at": "629s", "for": "251s", "lateBinding": "25s"}
  - {"at": "841s", "clockAhead": "185s", "for": "517s"}
  - {"at": "1225s", "clockBehind": "58s", "for": "1149s"}
  - {"at": "452s", "clockAhead": "295s", "for": "534s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "late375"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": "$that"}}, "at": "869s", "before": "terminate"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "713s"}, "name": "late18563"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": "$any"}}, "at": "1440s"}
  - {"after": "softTaint", "apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "781s"}, "name": "late7669"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": "$that"}}, "at": "752s"}
  - {"at": "100s", "for": "950s", "launches": {"available": 0, "group": "alder"}}
  - {"at": "957s", "launches": {"available": 1, "group": "birch"}}
