apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 5422
description: Someone protects an instance that we have just released.
seed: 5422
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=30s
  - --scale-down-unneeded-time=1m
  - --scale-down-delay-after-add=1m
  - --instance-protection=pinned
  - --expander=random
  - --max-drain-parallelism=3
  - --write-status-configmap=true
  - --scale-down-unready-time=3m
  - --scale-down-delay-after-failure=1m
  - --unremovable-node-recheck-timeout=2m
  - --max-node-provision-time=5m
  - --max-node-startup-time=5m
  - --initial-node-group-backoff-duration=3m
  - --max-node-group-backoff-duration=5m
  - --max-graceful-termination-sec=120
  - --status-taint=maintenance
aws: {"launchHook": "0s", "terminationHook": "0s", "nodeDeletionDelay": "1m", "decrementsTwice": false, "terminatesPending": false, "protectsPartially": false, "scalesInPending": true}
groups:
  - {"name": "alder", "min": 2, "size": 2, "max": 6, "zones": ["us-east-1a"], "cpu": 8, "memory": "32Gi", "maxPods": 20, "labels": {"pool": "alder"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "nodeSelector": {"pool": "alder"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"selector": {"matchLabels": {"app": "api"}}, "minAvailable": 2}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 6, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 1, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "nodeSelector": {"pool": "alder"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "cache"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "nodeSelector": {"pool": "alder"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "cache"}, "spec": {"selector": {"matchLabels": {"app": "cache"}}, "maxUnavailable": 1}}
timeline:
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin0", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "568s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "644s"}
  - {"scale": {"workload": "worker", "replicas": 16}, "at": "1208s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job2"}, "spec": {"parallelism": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "108s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1449s"}
  - {"scale": {"workload": "web", "replicas": 0}, "at": "1120s"}
  - {"scale": {"workload": "web", "replicas": 12}, "at": "263s"}
  - {"scale": {"workload": "cache", "replicas": 12}, "at": "1540s"}
  - {"scale": {"workload": "api", "replicas": 0}, "at": "1595s"}
  - {"watchDown": {}, "for": "149s", "at": "825s"}
  - {"watchDown": {}, "for": "223s", "at": "1351s"}
  - {"lateBinding": "31s", "for": "977s", "at": "819s"}
  - {"lateBinding": "28s", "for": "123s", "at": "419s"}
  - {"cordon": "$that", "after": "softTaint", "for": "356s", "at": "287s"}
  - {"launches": {"group": "alder", "outcome": "noCapacity", "chance": 1.0}, "for": "657s", "at": "867s"}
  - {"launches": {"group": "alder", "outcome": "noCapacity", "chance": 0.3}, "for": "1270s", "at": "235s"}
  - {"launches": {"group": "alder", "outcome": "neverJoins", "chance": 0.6}, "for": "1227s", "at": "185s"}
  - {"protect": "$any", "at": "399s"}
  - {"taint": {"node": "$that", "taint": "maintenance=soon:NoSchedule"}, "before": "hardTaint", "for": "442s", "at": "449s"}
