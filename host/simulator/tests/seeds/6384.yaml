apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 6384
description: The scheduler undoes the same drain every time.
seed: 6384
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=60s
  - --scale-down-unneeded-time=1m
  - --scale-down-delay-after-add=0s
  - --instance-protection=off
  - --expander=most-pods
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
  - --cores-total=12:320000
  - --suspend-az-rebalance
  - --scale-down-delay-type-local
aws: {"launchHook": "5s", "terminationHook": "0s", "nodeDeletionDelay": "3m", "decrementsTwice": false, "terminatesPending": false, "protectsPartially": false, "scalesInPending": false}
groups:
  - {"name": "alder", "min": 2, "size": 3, "max": 6, "zones": ["us-east-1a", "us-east-1b", "us-east-1c"], "cpu": 4, "memory": "16Gi", "maxPods": 6, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 2, "size": 4, "max": 10, "zones": ["us-east-1a", "us-east-1b"], "cpu": 8, "memory": "32Gi", "maxPods": 6, "labels": {"pool": "birch"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "topologySpreadConstraints": [{"topologyKey": "kubernetes.io/hostname", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor", "labelSelector": {"matchLabels": {"app": "api"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 6, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "priority": -100, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 2}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "worker"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "nodeSelector": {"pool": "birch"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
timeline:
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin0", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "812s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "749s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin1", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "509s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin2", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "119s"}
  - {"scale": {"workload": "worker", "replicas": 12}, "at": "1364s"}
  - {"scale": {"workload": "web", "replicas": 0}, "at": "629s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin5", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1351s"}
  - {"scale": {"workload": "api", "replicas": 4}, "at": "486s"}
  - {"scale": {"workload": "web", "replicas": 4}, "at": "970s"}
  - {"scale": {"workload": "worker", "replicas": 1}, "at": "667s"}
  - {"launches": {"group": "alder", "outcome": "neverJoins", "chance": 1.0}, "for": "318s", "at": "708s"}
  - {"launches": {"group": "alder", "outcome": "noCapacity", "chance": 0.3}, "for": "1580s", "at": "553s"}
  - {"launches": {"group": "alder", "outcome": "quota", "chance": 1.0}, "for": "1278s", "at": "1340s"}
  - {"crash": {}, "for": "0s", "after": "terminate", "skip": 1, "at": "446s"}
  - {"protect": "$that", "after": "evict", "for": "927s", "at": "831s"}
  - {"protect": "$any", "for": "436s", "at": "837s"}
