apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 414248
description: A node's pods fit elsewhere only in the order that it has without its timer.
aws: {"decrementsTwice": true, "launchHook": "0s", "nodeDeletionDelay": "3m", "protectsPartially": true, "scalesInPending": true, "terminatesPending": true, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=all"
  - "--expander=least-waste"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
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
  - "--cores-total=12:320000"
groups:
  - {"cpu": 8, "labels": {"pool": "alder"}, "max": 9, "maxPods": 20, "memory": "32Gi", "min": 2, "name": "alder", "size": 4, "taints": [], "zones": ["us-east-1b"]}
  - {"cpu": 8, "labels": {"pool": "birch"}, "max": 6, "maxPods": 6, "memory": "32Gi", "min": 1, "name": "birch", "size": 4, "taints": [], "zones": ["us-east-1a", "us-east-1b"]}
  - {"cpu": 4, "labels": {"pool": "cedar"}, "max": 6, "maxPods": 20, "memory": "16Gi", "min": 2, "name": "cedar", "size": 2, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "nodeSelector": {"pool": "birch"}, "terminationGracePeriodSeconds": 30, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "api"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "web"}}, "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}]}}, "containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "cache"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
replicas: 1
seed: 414248
settle: true
timeline:
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job0"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "565s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "488s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "name": "pin1"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1334s"}
  - {"at": "1712s", "scale": {"replicas": 16, "workload": "api"}}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job3"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true", "simulate.ebbtide.io/run-time": "560s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "416s"}
  - {"at": "1255s", "scale": {"replicas": 12, "workload": "worker"}}
  - {"at": "56s", "scale": {"replicas": 1, "workload": "cache"}}
  - {"at": "1092s", "scale": {"replicas": 8, "workload": "cache"}}
  - {"at": "1439s", "scale": {"replicas": 1, "workload": "cache"}}
  - {"at": "1629s", "scale": {"replicas": 8, "workload": "worker"}}
  - {"at": "901s", "scale": {"replicas": 8, "workload": "cache"}}
  - {"at": "678s", "deny": ["autoscaling:DescribeScalingActivities", "autoscaling:TerminateInstanceInAutoScalingGroup"], "for": "363s"}
  - {"at": "656s", "deny": ["autoscaling:TerminateInstanceInAutoScalingGroup", "autoscaling:SetInstanceProtection"], "for": "149s"}
  - {"at": "610s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.16, "lateWrites": 0.0, "lostReplies": 0.11, "lostWrites": 0.0, "staleReads": 0.12, "throttled": 0.18}, "for": "1790s"}
  - {"at": "293s", "deny": ["autoscaling:TerminateInstanceInAutoScalingGroup", "autoscaling:SetInstanceProtection"], "for": "552s"}
  - {"at": "7s", "deny": ["autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup"], "for": "170s"}
  - {"at": "1018s", "deny": ["autoscaling:SuspendProcesses", "ec2:DescribeInstances"], "for": "651s"}
  - {"at": "467s", "slowPlanning": "4s"}
  - {"at": "1003s", "slowPlanning": "30s"}
  - {"at": "72s", "slowPlanning": "15s"}
