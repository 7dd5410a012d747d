apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 409371
description: A spread pod's place depends on a sibling that is still preempting for its own.
aws: {"decrementsTwice": false, "launchHook": "60s", "nodeDeletionDelay": "3m", "protectsPartially": false, "scalesInPending": false, "terminatesPending": true, "terminationHook": "2m"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=random"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=true"
  - "--scan-interval=60s"
  - "--scale-down-unneeded-time=2m"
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
groups:
  - {"cpu": 8, "labels": {"pool": "alder"}, "max": 9, "maxPods": 110, "memory": "32Gi", "min": 1, "name": "alder", "size": 3, "taints": [], "zones": ["us-east-1b"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 8, "maxPods": 110, "memory": "16Gi", "min": 1, "name": "birch", "size": 4, "taints": [], "zones": ["us-east-1a"]}
  - {"cpu": 4, "labels": {"pool": "cedar"}, "max": 8, "maxPods": 6, "memory": "16Gi", "min": 0, "name": "cedar", "size": 1, "taints": [], "zones": ["us-east-1a"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "nodeSelector": {"pool": "alder"}, "terminationGracePeriodSeconds": 100, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"maxUnavailable": "30%", "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 1, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "priority": -100, "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "terminationGracePeriodSeconds": 600, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "worker"}}, "maxSkew": 1, "nodeTaintsPolicy": "Honor", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
replicas: 1
seed: 409371
settle: true
timeline:
  - {"at": "370s", "scale": {"replicas": 4, "workload": "web"}}
  - {"at": "1521s", "scale": {"replicas": 0, "workload": "api"}}
  - {"at": "354s", "scale": {"replicas": 1, "workload": "api"}}
  - {"at": "1364s", "scale": {"replicas": 4, "workload": "worker"}}
  - {"at": "1117s", "scale": {"replicas": 1, "workload": "api"}}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job5"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "459s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "190s"}
  - {"at": "644s", "scale": {"replicas": 0, "workload": "worker"}}
  - {"at": "777s", "scale": {"replicas": 2, "workload": "api"}}
