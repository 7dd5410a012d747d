apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 833601
description: A node is due to go in the loop that grows its group for a pod that needs another zone.
aws: {"decrementsTwice": false, "launchHook": "5s", "nodeDeletionDelay": "3m", "protectsPartially": true, "scalesInPending": true, "terminatesPending": false, "terminationHook": "2m"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=random"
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
  - "--max-nodes-total=9"
groups:
  - {"cpu": 2, "labels": {"pool": "alder"}, "max": 4, "maxPods": 110, "memory": "8Gi", "min": 0, "name": "alder", "size": 3, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 7, "maxPods": 20, "memory": "16Gi", "min": 1, "name": "birch", "size": 3, "taints": [], "zones": ["us-east-1a"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"maxUnavailable": "30%", "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 100, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}, "maxSkew": 2, "nodeTaintsPolicy": "Ignore", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
replicas: 1
seed: 833601
settle: true
timeline:
  - {"at": "104s", "scale": {"replicas": 16, "workload": "api"}}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job1"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true", "simulate.ebbtide.io/run-time": "434s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "804s"}
  - {"at": "442s", "scale": {"replicas": 12, "workload": "web"}}
  - {"at": "142s", "scale": {"replicas": 1, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin4"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1428s"}
  - {"at": "1608s", "scale": {"replicas": 16, "workload": "api"}}
  - {"at": "934s", "scale": {"replicas": 2, "workload": "api"}}
  - {"at": "76s", "scale": {"replicas": 2, "workload": "web"}}
  - {"at": "1439s", "scale": {"replicas": 2, "workload": "web"}}
  - {"at": "389s", "scale": {"replicas": 2, "workload": "web"}}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job10"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true", "simulate.ebbtide.io/run-time": "339s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "947s"}
  - {"annotate": {"key": "cluster-autoscaler.kubernetes.io/scale-down-disabled", "node": "$any", "value": "true"}, "at": "683s"}
  - {"annotate": {"key": "cluster-autoscaler.kubernetes.io/scale-down-disabled", "node": "$any", "value": "true"}, "at": "1108s"}
  - {"at": "263s", "for": "634s", "protect": "$any"}
  - {"at": "430s", "for": "703s", "refuseEvictions": "web"}
  - {"at": "315s", "refuseEvictions": "api"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "late42123"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": "$that"}}, "at": "853s", "before": "hardTaint"}
