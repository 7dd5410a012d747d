apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 109551
description: A spread pod's place depends on the taint of a node whose group does not answer.
seed: 109551
duration: 30m
settle: true
replicas: 1
flags:
  - "--instance-protection=pinned"
  - "--expander=random"
  - "--max-drain-parallelism=3"
  - "--write-status-configmap=false"
  - "--scan-interval=60s"
  - "--scale-down-unneeded-time=0s"
  - "--scale-down-delay-after-add=3m"
  - "--max-graceful-termination-sec=120"
  - "--scale-down-unready-time=3m"
  - "--scale-down-delay-after-failure=1m"
  - "--unremovable-node-recheck-timeout=2m"
  - "--max-node-provision-time=5m"
  - "--max-node-startup-time=5m"
  - "--initial-node-group-backoff-duration=3m"
  - "--max-node-group-backoff-duration=5m"
  - "--cordon-node-before-terminating=false"
aws: {"decrementsTwice": true, "launchHook": "60s", "nodeDeletionDelay": "3m", "protectsPartially": true, "scalesInPending": false, "terminatesPending": true, "terminationHook": "0s"}
groups:
  - {"cpu": 8, "labels": {"pool": "alder"}, "max": 6, "maxPods": 6, "memory": "32Gi", "min": 1, "name": "alder", "size": 3, "taints": [], "zones": ["us-east-1a"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 9, "maxPods": 110, "memory": "16Gi", "min": 1, "name": "birch", "size": 1, "taints": [], "zones": ["us-east-1a", "us-east-1b"]}
  - {"cpu": 2, "labels": {"pool": "cedar"}, "max": 8, "maxPods": 20, "memory": "8Gi", "min": 1, "name": "cedar", "size": 4, "taints": ["dedicated=yes:NoSchedule"], "zones": ["us-east-1b"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 600, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}, "maxSkew": 1, "nodeTaintsPolicy": "Honor", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "worker"}}, "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {"app": "worker"}}, "topologyKey": "kubernetes.io/hostname"}]}}, "containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "worker"}, "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "worker"}}}}
timeline:
  - {"at": "1760s", "scale": {"replicas": 1, "workload": "web"}}
  - {"at": "397s", "scale": {"replicas": 12, "workload": "worker"}}
  - {"at": "589s", "scale": {"replicas": 16, "workload": "api"}}
  - {"at": "479s", "scale": {"replicas": 4, "workload": "api"}}
  - {"at": "693s", "scale": {"replicas": 1, "workload": "worker"}}
  - {"at": "382s", "scale": {"replicas": 16, "workload": "worker"}}
  - {"at": "736s", "scale": {"replicas": 8, "workload": "web"}}
  - {"at": "420s", "for": "475s", "launches": {"available": 0, "group": "cedar"}}
  - {"at": "664s", "launches": {"available": 2, "group": "alder"}}
  - {"after": "protect", "at": "715s", "crash": {}, "for": "0s", "skip": 1}
  - {"at": "1111s", "breakGroup": "alder", "for": "723s"}
  - {"at": "1362s", "for": "288s", "refresh": "birch"}
  - {"after": "evict", "at": "497s", "for": "493s", "unready": "$that"}
  - {"at": "1215s", "for": "167s", "unready": "$any"}
  - {"at": "42s", "for": "1188s", "stuckPods": {}}
  - {"at": "1439s", "for": "322s", "stuckPods": {}}
  - {"at": "317s", "for": "522s", "stuckPods": {}}
