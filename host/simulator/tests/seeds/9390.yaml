apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 9390
description: A group stops being managed while protected instances launch.
seed: 9390
duration: 30m
settle: true
replicas: 1
flags:
  - --scan-interval=60s
  - --scale-down-unneeded-time=0s
  - --scale-down-delay-after-add=1m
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
  - --max-nodes-total=9
aws: {"launchHook": "60s", "terminationHook": "0s", "nodeDeletionDelay": "1m", "decrementsTwice": true, "terminatesPending": true, "protectsPartially": true, "scalesInPending": false}
groups:
  - {"name": "alder", "min": 0, "size": 0, "max": 8, "zones": ["us-east-1c"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 0, "size": 2, "max": 4, "zones": ["us-east-1a"], "cpu": 8, "memory": "32Gi", "maxPods": 20, "labels": {"pool": "birch"}, "taints": []}
  - {"name": "cedar", "min": 2, "size": 3, "max": 8, "zones": ["us-east-1c"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "cedar"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 1, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"selector": {"matchLabels": {"app": "worker"}}, "maxUnavailable": 1}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
timeline:
  - {"scale": {"workload": "web", "replicas": 16}, "at": "1545s"}
  - {"scale": {"workload": "api", "replicas": 0}, "at": "964s"}
  - {"scale": {"workload": "api", "replicas": 16}, "at": "1352s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job3"}, "spec": {"parallelism": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "580s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "651s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin4", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "743s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1594s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job5"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "584s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "782s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job6"}, "spec": {"parallelism": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "441s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "63s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job7"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "331s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1557s"}
  - {"apiCalls": {"failed": 0.21, "lostReplies": 0.0, "conflicts": 0.28}, "for": "718s", "at": "129s"}
  - {"apiCalls": {"failed": 0.19, "lostReplies": 0.0, "conflicts": 0.0}, "for": "882s", "at": "156s"}
  - {"refresh": "birch", "for": "983s", "at": "862s"}
  - {"unmanage": "alder", "for": "1023s", "at": "1452s"}
  - {"exhaustZone": {"group": "birch", "zone": "us-east-1a"}, "for": "586s", "at": "1485s"}
  - {"exhaustZone": {"group": "alder", "zone": "us-east-1c"}, "for": "774s", "at": "776s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "late6191", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "528s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": "$that"}}, "before": "evict", "at": "781s"}
