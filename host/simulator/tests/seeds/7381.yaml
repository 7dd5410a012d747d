apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 7381
description: Expendable pods share a budget, and have nowhere to go.
seed: 7381
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=45s
  - --scale-down-unneeded-time=1m
  - --scale-down-delay-after-add=0s
  - --instance-protection=pinned
  - --expander=random
  - --max-drain-parallelism=1
  - --write-status-configmap=false
  - --scale-down-unready-time=3m
  - --scale-down-delay-after-failure=1m
  - --unremovable-node-recheck-timeout=2m
  - --max-node-provision-time=5m
  - --max-node-startup-time=5m
  - --initial-node-group-backoff-duration=3m
  - --max-node-group-backoff-duration=5m
  - --max-graceful-termination-sec=120
  - --status-taint=maintenance
  - --daemonset-eviction-for-empty-nodes
aws: {"launchHook": "0s", "terminationHook": "0s", "nodeDeletionDelay": "1m", "decrementsTwice": false, "terminatesPending": true, "protectsPartially": true, "scalesInPending": true}
groups:
  - {"name": "alder", "min": 0, "size": 1, "max": 5, "zones": ["us-east-1a", "us-east-1b"], "cpu": 8, "memory": "32Gi", "maxPods": 6, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 0, "size": 3, "max": 7, "zones": ["us-east-1c"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "birch"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "priority": -100, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 1}}
timeline:
  - {"scale": {"workload": "web", "replicas": 2}, "at": "1780s"}
  - {"scale": {"workload": "api", "replicas": 8}, "at": "766s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin2", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "533s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "232s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job3"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "522s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1018s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin4", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "739s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "332s"}
  - {"scale": {"workload": "api", "replicas": 0}, "at": "1608s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin6", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "267s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1206s"}
  - {"deny": ["autoscaling:DescribeScalingActivities", "autoscaling:SuspendProcesses"], "for": "530s", "at": "1339s"}
  - {"deny": ["autoscaling:DescribeInstanceRefreshes", "autoscaling:DescribeInstanceRefreshes"], "for": "285s", "at": "1231s"}
  - {"breakGroup": "alder", "for": "518s", "at": "1042s"}
