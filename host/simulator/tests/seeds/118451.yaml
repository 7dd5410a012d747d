apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 118451
description: Spread StatefulSet pods take longer to stop than the spread pause lasts.
aws: {"decrementsTwice": false, "launchHook": "0s", "nodeDeletionDelay": "3m", "protectsPartially": false, "scalesInPending": false, "terminatesPending": true, "terminationHook": "2m"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=least-nodes"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=45s"
  - "--scale-down-unneeded-time=0s"
  - "--scale-down-delay-after-add=3m"
  - "--max-graceful-termination-sec=0"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
  - "--balance-similar-node-groups"
  - "--scale-down-utilization-threshold=0.7"
  - "--cordon-node-before-terminating=false"
groups:
  - {"cpu": 8, "labels": {"pool": "alder"}, "max": 6, "maxPods": 6, "memory": "32Gi", "min": 0, "name": "alder", "size": 2, "taints": [], "zones": ["us-east-1b"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 1, "nodeTaintsPolicy": "Ignore", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": {"replicas": 1, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 600, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}, "maxSkew": 2, "nodeTaintsPolicy": "Ignore", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
replicas: 2
seed: 118451
settle: true
timeline:
  - {"at": "1782s", "scale": {"replicas": 1, "workload": "api"}}
  - {"at": "140s", "scale": {"replicas": 2, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin2"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "509s"}
  - {"at": "1607s", "scale": {"replicas": 16, "workload": "api"}}
  - {"at": "714s", "scale": {"replicas": 16, "workload": "web"}}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job5"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "435s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1108s"}
  - {"at": "1047s", "scale": {"replicas": 0, "workload": "api"}}
  - {"at": "473s", "scale": {"replicas": 1, "workload": "worker"}}
  - {"at": "1446s", "scale": {"replicas": 16, "workload": "api"}}
  - {"at": "1228s", "for": "668s", "watchLag": {"budgets": "86s", "nodes": "52s", "pods": "45s"}}
  - {"at": "313s", "for": "673s", "watchLag": {"budgets": "22s", "nodes": "27s", "pods": "79s"}}
  - {"at": "1054s", "for": "587s", "refresh": "alder"}
  - {"at": "1396s", "for": "293s", "unmanage": "alder"}
