apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 412406
description: A node of an earlier order comes late, in the wrong zone, and goes unused.
aws: {"decrementsTwice": false, "launchHook": "0s", "nodeDeletionDelay": "10s", "protectsPartially": true, "scalesInPending": true, "terminatesPending": true, "terminationHook": "2m"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=most-pods"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=true"
  - "--scan-interval=60s"
  - "--scale-down-unneeded-time=0s"
  - "--scale-down-delay-after-add=1m"
  - "--max-graceful-termination-sec=120"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
  - "--balance-similar-node-groups"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 8, "maxPods": 20, "memory": "16Gi", "min": 2, "name": "alder", "size": 2, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
  - {"cpu": 8, "labels": {"pool": "birch"}, "max": 8, "maxPods": 20, "memory": "32Gi", "min": 0, "name": "birch", "size": 2, "taints": [], "zones": ["us-east-1a"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "api"}}, "maxSkew": 2, "nodeTaintsPolicy": "Honor", "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 1, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
replicas: 2
seed: 412406
settle: true
timeline:
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job0"}, "spec": {"parallelism": 2, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion", "simulate.ebbtide.io/run-time": "559s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1416s"}
  - {"at": "142s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "1167s", "scale": {"replicas": 12, "workload": "api"}}
  - {"at": "837s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "728s", "scale": {"replicas": 2, "workload": "api"}}
  - {"at": "774s", "scale": {"replicas": 12, "workload": "api"}}
  - {"at": "853s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "110s", "for": "547s", "launches": {"chance": 0.6, "group": "birch", "outcome": "slow"}}
  - {"at": "213s", "for": "1344s", "launches": {"chance": 0.6, "group": "alder", "outcome": "noCapacity"}}
