apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 312927
description: Large pods take, one rehearsal after another, the node that was ordered for a pod tied to its zone.
aws: {"decrementsTwice": true, "launchHook": "60s", "nodeDeletionDelay": "1m", "protectsPartially": true, "scalesInPending": true, "terminatesPending": false, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=least-waste"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=30s"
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
  - "--suspend-az-rebalance"
  - "--scale-down-delay-type-local"
  - "--cordon-node-before-terminating=false"
groups:
  - {"cpu": 2, "labels": {"pool": "alder"}, "max": 7, "maxPods": 110, "memory": "8Gi", "min": 0, "name": "alder", "size": 1, "taints": [], "zones": ["us-east-1a"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 10, "maxPods": 20, "memory": "16Gi", "min": 2, "name": "birch", "size": 5, "taints": [], "zones": ["us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "cedar"}, "max": 6, "maxPods": 20, "memory": "16Gi", "min": 2, "name": "cedar", "size": 3, "taints": ["dedicated=yes:NoSchedule"], "zones": ["us-east-1a"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 2, "nodeTaintsPolicy": "Ignore", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 100, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}, "maxSkew": 1, "nodeTaintsPolicy": "Honor", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "worker"}}, "maxSkew": 1, "nodeTaintsPolicy": "Ignore", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
replicas: 2
seed: 312927
settle: true
timeline:
  - {"at": "329s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "839s", "scale": {"replicas": 8, "workload": "worker"}}
  - {"at": "1733s", "scale": {"replicas": 12, "workload": "web"}}
  - {"at": "1564s", "scale": {"replicas": 16, "workload": "api"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "665s"}, "name": "pin4"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1467s"}
  - {"at": "1166s", "scale": {"replicas": 0, "workload": "worker"}}
  - {"at": "41s", "scale": {"replicas": 12, "workload": "worker"}}
  - {"at": "711s", "scale": {"replicas": 2, "workload": "worker"}}
  - {"at": "260s", "scale": {"replicas": 4, "workload": "worker"}}
