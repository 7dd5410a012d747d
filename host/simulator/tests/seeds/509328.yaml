apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 509328
description: A group at its maximum drains nodes that, once empty, would take the pods that wait.
seed: 509328
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=45s
  - --scale-down-unneeded-time=2m
  - --scale-down-delay-after-add=0s
  - --instance-protection=pinned
  - --expander=most-pods
  - --max-drain-parallelism=3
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
  - --cores-total=12:320000
aws: {"launchHook": "5s", "terminationHook": "0s", "nodeDeletionDelay": "1m", "decrementsTwice": false, "terminatesPending": false, "protectsPartially": true, "scalesInPending": false}
groups:
  - {"name": "alder", "min": 0, "size": 2, "max": 6, "zones": ["us-east-1a", "us-east-1b", "us-east-1c"], "cpu": 4, "memory": "16Gi", "maxPods": 110, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 0, "size": 3, "max": 7, "zones": ["us-east-1a", "us-east-1b"], "cpu": 2, "memory": "8Gi", "maxPods": 110, "labels": {"pool": "birch"}, "taints": []}
  - {"name": "cedar", "min": 2, "size": 3, "max": 9, "zones": ["us-east-1b"], "cpu": 4, "memory": "16Gi", "maxPods": 110, "labels": {"pool": "cedar"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 6, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"selector": {"matchLabels": {"app": "api"}}, "maxUnavailable": 1}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"selector": {"matchLabels": {"app": "worker"}}, "maxUnavailable": "30%"}}
timeline:
  - {"scale": {"workload": "worker", "replicas": 8}, "at": "1310s"}
  - {"scale": {"workload": "worker", "replicas": 12}, "at": "256s"}
  - {"scale": {"workload": "api", "replicas": 1}, "at": "649s"}
  - {"scale": {"workload": "api", "replicas": 8}, "at": "981s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin4", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1534s"}
  - {"scale": {"workload": "web", "replicas": 8}, "at": "260s"}
  - {"scale": {"workload": "web", "replicas": 4}, "at": "1314s"}
  - {"scale": {"workload": "api", "replicas": 8}, "at": "488s"}
  - {"scale": {"workload": "worker", "replicas": 0}, "at": "1163s"}
  - {"scale": {"workload": "worker", "replicas": 12}, "at": "169s"}
  - {"scale": {"workload": "web", "replicas": 4}, "at": "1165s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job11"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "536s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "441s"}
  - {"deleteNode": "$that", "after": "hardTaint", "at": "354s"}
