apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 302852
description: A workload shrinks to its budget's minimum just after drains have spent that budget.
aws: {"decrementsTwice": false, "launchHook": "60s", "nodeDeletionDelay": "10s", "protectsPartially": false, "scalesInPending": false, "terminatesPending": true, "terminationHook": "10m"}
duration: 30m
flags:
  - "--instance-protection=off"
  - "--expander=most-pods"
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
  - "--balance-similar-node-groups"
  - "--scale-down-delay-type-local"
  - "--scale-down-utilization-threshold=0.7"
  - "--cordon-node-before-terminating=false"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 9, "maxPods": 20, "memory": "16Gi", "min": 2, "name": "alder", "size": 5, "taints": [], "zones": ["us-east-1b"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "nodeSelector": {"pool": "alder"}, "terminationGracePeriodSeconds": 30, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"maxUnavailable": "30%", "selector": {"matchLabels": {"app": "worker"}}}}
replicas: 2
seed: 302852
settle: true
timeline:
  - {"at": "1340s", "scale": {"replicas": 1, "workload": "web"}}
  - {"at": "982s", "scale": {"replicas": 1, "workload": "worker"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin2"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1725s"}
  - {"at": "1372s", "scale": {"replicas": 8, "workload": "worker"}}
  - {"at": "227s", "scale": {"replicas": 4, "workload": "web"}}
  - {"at": "1093s", "scale": {"replicas": 8, "workload": "web"}}
  - {"at": "1074s", "scale": {"replicas": 2, "workload": "worker"}}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job7"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "318s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1371s"}
  - {"at": "674s", "scale": {"replicas": 0, "workload": "web"}}
  - {"at": "1688s", "scale": {"replicas": 2, "workload": "api"}}
  - {"at": "401s", "scale": {"replicas": 1, "workload": "api"}}
  - {"at": "643s", "scale": {"replicas": 8, "workload": "api"}}
