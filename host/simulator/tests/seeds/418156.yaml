apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 418156
description: An instance that seemed to be born protected was not, and others of its group are released.
aws: {"decrementsTwice": true, "launchHook": "0s", "nodeDeletionDelay": "3m", "protectsPartially": false, "scalesInPending": false, "terminatesPending": true, "terminationHook": "0s"}
duration: 60m
flags:
  - "--scan-interval=10s"
  - "--instance-protection=pinned"
  - "--expander=least-waste"
  - "--max-drain-parallelism=1"
  - "--write-status-configmap=false"
  - "--memory-total=40:6400000"
  - "--cordon-node-before-terminating=false"
groups:
  - {"cpu": 4, "labels": {"pool": "alder"}, "max": 6, "maxPods": 20, "memory": "16Gi", "min": 0, "name": "alder", "size": 2, "taints": [], "zones": ["us-east-1a"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 5, "maxPods": 6, "memory": "16Gi", "min": 1, "name": "birch", "size": 1, "taints": [], "zones": ["us-east-1c"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 4, "template": {"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "api"}}, "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {"app": "api"}}, "topologyKey": "kubernetes.io/hostname"}]}}, "containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "10m"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}}
replicas: 2
seed: 418156
settle: true
timeline:
  - {"at": "93s", "scale": {"replicas": 0, "workload": "web"}}
  - {"at": "2695s", "scale": {"replicas": 8, "workload": "api"}}
  - {"at": "2781s", "scale": {"replicas": 2, "workload": "api"}}
  - {"at": "419s", "scale": {"replicas": 1, "workload": "api"}}
  - {"at": "3531s", "scale": {"replicas": 16, "workload": "web"}}
  - {"at": "3110s", "scale": {"replicas": 8, "workload": "api"}}
  - {"at": "1067s", "scale": {"replicas": 1, "workload": "web"}}
  - {"at": "1337s", "for": "235s", "watchDown": {}}
  - {"at": "893s", "for": "195s", "watchDown": {}}
  - {"at": "2636s", "awsCalls": {"duplicatedWrites": 0.03, "failedReads": 0.11, "lateWrites": 0.0, "lostReplies": 0.0, "lostWrites": 0.19, "staleReads": 0.0, "throttled": 0.39}, "for": "1111s"}
  - {"at": "478s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.07, "lateWrites": 0.23, "lostReplies": 0.27, "lostWrites": 0.13, "staleReads": 0.44, "throttled": 0.0}, "for": "1304s"}
  - {"at": "485s", "awsCalls": {"duplicatedWrites": 0.0, "failedReads": 0.0, "lateWrites": 0.0, "lostReplies": 0.0, "lostWrites": 0.18, "staleReads": 0.29, "throttled": 0.0}, "for": "1590s"}
  - {"at": "2339s", "awsCalls": {"duplicatedWrites": 0.17, "failedReads": 0.03, "lateWrites": 0.0, "lostReplies": 0.13, "lostWrites": 0.0, "staleReads": 0.0, "throttled": 0.17}, "for": "475s"}
  - {"after": "saveState", "at": "19s", "deny": ["autoscaling:DescribeAutoScalingGroups"], "for": "241s", "skip": 0}
  - {"at": "1678s", "before": "setDesiredCapacity", "deny": ["autoscaling:DescribeAutoScalingGroups"], "for": "250s", "skip": 1}
  - {"at": "302s", "exhaustZone": {"group": "alder", "zone": "us-east-1a"}, "for": "817s"}
  - {"at": "1348s", "exhaustZone": {"group": "birch", "zone": "us-east-1c"}, "for": "257s"}
  - {"at": "2744s", "exhaustZone": {"group": "birch", "zone": "us-east-1c"}, "for": "606s"}
  - {"at": "2826s", "exhaustZone": {"group": "alder", "zone": "us-east-1a"}, "for": "597s"}
  - {"at": "367s", "exhaustZone": {"group": "birch", "zone": "us-east-1c"}, "for": "403s"}
