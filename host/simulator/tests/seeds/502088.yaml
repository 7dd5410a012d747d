apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 502088
description: A raise gets no answer, between withdrawals and freezes.
seed: 502088
duration: 30m
settle: true
replicas: 1
flags:
  - --scan-interval=45s
  - --scale-down-unneeded-time=0s
  - --scale-down-delay-after-add=0s
  - --instance-protection=all
  - --expander=random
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
  - --balance-similar-node-groups
  - --scale-down-delay-type-local
  - --scale-down-utilization-threshold=0.7
  - --cordon-node-before-terminating=false
aws: {"launchHook": "5s", "terminationHook": "0s", "nodeDeletionDelay": "3m", "decrementsTwice": false, "terminatesPending": true, "protectsPartially": false, "scalesInPending": false}
groups:
  - {"name": "alder", "min": 2, "size": 5, "max": 7, "zones": ["us-east-1b"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "alder"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 6, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10m", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "api"}, "spec": {"selector": {"matchLabels": {"app": "api"}}, "maxUnavailable": 1}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "topologySpreadConstraints": [{"topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Ignore", "labelSelector": {"matchLabels": {"app": "web"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "worker"}}}]}}, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"selector": {"matchLabels": {"app": "worker"}}, "maxUnavailable": 1}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "cache"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "cache"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
timeline:
  - {"scale": {"workload": "api", "replicas": 2}, "at": "445s"}
  - {"scale": {"workload": "cache", "replicas": 16}, "at": "508s"}
  - {"scale": {"workload": "api", "replicas": 8}, "at": "1556s"}
  - {"scale": {"workload": "web", "replicas": 4}, "at": "489s"}
  - {"scale": {"workload": "worker", "replicas": 16}, "at": "65s"}
  - {"scale": {"workload": "web", "replicas": 16}, "at": "793s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin6", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "554s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "245s"}
  - {"exhaustZone": {"group": "alder", "zone": "us-east-1b"}, "for": "848s", "at": "207s"}
  - {"exhaustZone": {"group": "alder", "zone": "us-east-1b"}, "for": "315s", "at": "981s"}
  - {"exhaustZone": {"group": "alder", "zone": "us-east-1b"}, "for": "157s", "at": "1144s"}
  - {"launches": {"group": "alder", "outcome": "vanishes", "chance": 1.0}, "for": "1491s", "at": "347s"}
  - {"launches": {"group": "alder", "outcome": "vanishes", "chance": 1.0}, "for": "304s", "at": "12s"}
  - {"awsCalls": {"throttled": 0.29, "failedReads": 0.0, "staleReads": 0.0, "lostReplies": 0.0, "lostWrites": 0.02, "lateWrites": 0.15, "duplicatedWrites": 0.11}, "for": "1611s", "at": "985s"}
  - {"policy": "invalid", "for": "120s", "at": "864s"}
  - {"policy": "random", "for": "726s", "at": "379s"}
  - {"policy": "random", "for": "832s", "at": "287s"}
  - {"stall": {}, "for": "98s", "at": "225s"}
  - {"stall": {}, "for": "165s", "after": "anyWrite", "skip": 17, "at": "897s"}
