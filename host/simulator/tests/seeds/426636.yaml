apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 426636
description: A group stops being managed while no listing succeeds.
aws: {"decrementsTwice": true, "launchHook": "5s", "nodeDeletionDelay": "10s", "protectsPartially": true, "scalesInPending": true, "terminatesPending": false, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=all"
  - "--expander=most-pods"
  - "--max-drain-parallelism=3"
  - "--write-status-configmap=true"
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
  - "--max-nodes-total=9"
  - "--suspend-az-rebalance"
  - "--scale-down-utilization-threshold=0.7"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 5, "maxPods": 20, "memory": "16Gi", "min": 1, "name": "alder", "size": 4, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 8, "maxPods": 6, "memory": "16Gi", "min": 2, "name": "birch", "size": 3, "taints": [], "zones": ["us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "cache"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "terminationGracePeriodSeconds": 100, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "cache"}}, "maxSkew": 2, "nodeTaintsPolicy": "Ignore", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
replicas: 1
seed: 426636
settle: true
timeline:
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "255s"}, "name": "pin0"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1511s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job1"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "284s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1126s"}
  - {"at": "592s", "scale": {"replicas": 16, "workload": "cache"}}
  - {"at": "1060s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "660s", "scale": {"replicas": 4, "workload": "worker"}}
  - {"at": "651s", "scale": {"replicas": 2, "workload": "web"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "773s"}, "name": "pin6"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1099s"}
  - {"at": "795s", "scale": {"replicas": 8, "workload": "api"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "598s"}, "name": "pin8"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1070s"}
  - {"at": "1092s", "for": "108s", "stall": {}}
  - {"at": "825s", "for": "683s", "slowPlanning": "1s"}
  - {"at": "1147s", "setLimits": {"group": "alder", "min": 3}}
  - {"at": "621s", "crash": {}, "for": "4m"}
  - {"at": "536s", "before": "terminate", "crash": {}, "for": "4m", "skip": 0}
  - {"at": "53s", "deny": ["autoscaling:DescribeAutoScalingGroups"], "for": "337s"}
  - {"after": "setDesiredCapacity", "at": "411s", "deny": ["autoscaling:DescribeAutoScalingGroups"], "for": "465s", "skip": 0}
  - {"at": "366s", "for": "513s", "refresh": "birch"}
  - {"at": "1200s", "for": "1056s", "unmanage": "birch"}
