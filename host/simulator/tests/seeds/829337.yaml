apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 829337
description: A raise lands late, in a group whose shortfall is due to be withdrawn.
aws: {"decrementsTwice": false, "launchHook": "5s", "nodeDeletionDelay": "1m", "protectsPartially": true, "scalesInPending": false, "terminatesPending": false, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=all"
  - "--expander=least-nodes"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--scan-interval=60s"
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
  - "--scale-down-utilization-threshold=0.7"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 8, "maxPods": 110, "memory": "16Gi", "min": 1, "name": "alder", "size": 1, "taints": [], "zones": ["us-east-1c"]}
  - {"cpu": 2, "labels": {"pool": "birch"}, "max": 6, "maxPods": 6, "memory": "8Gi", "min": 1, "name": "birch", "size": 3, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 1, "nodeTaintsPolicy": "Honor", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": {"replicas": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "web"}}, "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}]}}, "containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"maxUnavailable": "30%", "selector": {"matchLabels": {"app": "web"}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
replicas: 1
seed: 829337
settle: true
timeline:
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job0"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true", "simulate.ebbtide.io/run-time": "228s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "690s"}
  - {"at": "1047s", "scale": {"replicas": 16, "workload": "api"}}
  - {"at": "1450s", "scale": {"replicas": 0, "workload": "worker"}}
  - {"at": "588s", "scale": {"replicas": 8, "workload": "worker"}}
  - {"at": "914s", "scale": {"replicas": 2, "workload": "worker"}}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "327s"}, "name": "pin5"}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1083s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job6"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "233s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "861s"}
  - {"at": "807s", "scale": {"replicas": 0, "workload": "web"}}
  - {"at": "321s", "scale": {"replicas": 2, "workload": "web"}}
  - {"at": "1406s", "scale": {"replicas": 8, "workload": "web"}}
  - {"at": "969s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "65s", "scale": {"replicas": 12, "workload": "web"}}
  - {"at": "1148s", "exhaustZone": {"group": "birch", "zone": "us-east-1c"}}
  - {"at": "1122s", "exhaustZone": {"group": "alder", "zone": "us-east-1c"}}
  - {"at": "1206s", "deny": ["nodes:delete"], "for": "1194s"}
  - {"at": "2s", "deny": ["nodes:delete"], "for": "330s"}
  - {"at": "685s", "awsCalls": {"duplicatedWrites": 0.09, "failedReads": 0.14, "lateWrites": 0.0, "lostReplies": 0.02, "lostWrites": 0.0, "staleReads": 0.45, "throttled": 0.0}, "for": "590s"}
  - {"at": "415s", "awsCalls": {"duplicatedWrites": 0.16, "failedReads": 0.0, "lateWrites": 0.17, "lostReplies": 0.0, "lostWrites": 0.0, "staleReads": 0.0, "throttled": 0.09}, "for": "1334s"}
  - {"at": "532s", "awsCalls": {"duplicatedWrites": 0.1, "failedReads": 0.03, "lateWrites": 0.0, "lostReplies": 0.07, "lostWrites": 0.0, "staleReads": 0.0, "throttled": 0.17}, "for": "421s"}
