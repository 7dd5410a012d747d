apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 9703
description: A Node is deleted in mid-removal, and a new leader finds it among strays.
seed: 9703
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=30s
  - --scale-down-unneeded-time=2m
  - --scale-down-delay-after-add=3m
  - --instance-protection=pinned
  - --expander=most-pods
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
aws: {"launchHook": "0s", "terminationHook": "0s", "nodeDeletionDelay": "3m", "decrementsTwice": true, "terminatesPending": false, "protectsPartially": false, "scalesInPending": true}
groups:
  - {"name": "alder", "min": 0, "size": 1, "max": 5, "zones": ["us-east-1a"], "cpu": 8, "memory": "32Gi", "maxPods": 110, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 1, "size": 3, "max": 8, "zones": ["us-east-1a", "us-east-1b", "us-east-1c"], "cpu": 2, "memory": "8Gi", "maxPods": 6, "labels": {"pool": "birch"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "api"}}}]}}, "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
timeline:
  - {"scale": {"workload": "worker", "replicas": 4}, "at": "61s"}
  - {"scale": {"workload": "api", "replicas": 16}, "at": "424s"}
  - {"scale": {"workload": "worker", "replicas": 1}, "at": "676s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job3"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "136s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "282s"}
  - {"scale": {"workload": "api", "replicas": 0}, "at": "671s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job5"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "191s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1591s"}
  - {"deleteNode": "$that", "after": "hardTaint", "at": "546s"}
  - {"deleteNode": "$any", "at": "628s"}
  - {"deleteNode": "$any", "at": "582s"}
  - {"deny": ["autoscaling:TerminateInstanceInAutoScalingGroup", "autoscaling:UpdateAutoScalingGroup"], "for": "581s", "at": "178s"}
  - {"deny": ["autoscaling:DescribeInstanceRefreshes", "autoscaling:UpdateAutoScalingGroup"], "for": "302s", "at": "356s"}
  - {"launches": {"group": "birch", "outcome": "neverJoins", "chance": 1.0}, "for": "814s", "at": "1458s"}
  - {"launches": {"group": "alder", "outcome": "vanishes", "chance": 0.3}, "for": "1280s", "at": "759s"}
  - {"launches": {"group": "birch", "outcome": "vanishes", "chance": 1.0}, "for": "1264s", "at": "95s"}
  - {"partition": {}, "for": "31s", "after": "anyWrite", "skip": 13, "at": "532s"}
