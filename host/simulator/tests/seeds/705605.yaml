apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 705605
description: The scheduler undoes a drain, and the emptied node goes while its workload still waits.
aws: {"decrementsTwice": true, "launchHook": "5s", "nodeDeletionDelay": "3m", "protectsPartially": true, "scalesInPending": true, "terminatesPending": false, "terminationHook": "10m"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=most-pods"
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
  - "--memory-total=40:6400000"
  - "--suspend-az-rebalance"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 7, "maxPods": 110, "memory": "16Gi", "min": 1, "name": "alder", "size": 3, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"maxUnavailable": "30%", "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}, "maxSkew": 1, "nodeTaintsPolicy": "Ignore", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 100, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "worker"}}, "maxSkew": 1, "nodeTaintsPolicy": "Ignore", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
replicas: 2
seed: 705605
settle: true
timeline:
  - {"at": "775s", "scale": {"replicas": 4, "workload": "worker"}}
  - {"at": "910s", "scale": {"replicas": 1, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin2"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "632s"}
  - {"at": "1090s", "scale": {"replicas": 8, "workload": "api"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "754s"}, "name": "pin4"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1727s"}
  - {"at": "1321s", "scale": {"replicas": 12, "workload": "web"}}
  - {"at": "99s", "scale": {"replicas": 16, "workload": "web"}}
  - {"at": "1363s", "breakGroup": "alder", "for": "703s"}
  - {"at": "463s", "for": "967s", "watchLag": {"budgets": "4s", "nodes": "66s", "pods": "74s"}}
  - {"at": "1105s", "for": "1100s", "watchLag": {"budgets": "14s", "nodes": "27s", "pods": "17s"}}
