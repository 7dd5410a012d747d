apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 428223
description: Of two drains, the second has a place for a spread pod only after the first has moved its sibling.
aws: {"decrementsTwice": true, "launchHook": "0s", "nodeDeletionDelay": "3m", "protectsPartially": false, "scalesInPending": false, "terminatesPending": false, "terminationHook": "0s"}
duration: 30m
flags:
  - "--instance-protection=pinned"
  - "--expander=least-waste"
  - "--max-drain-parallelism=3"
  - "--write-status-configmap=true"
  - "--scan-interval=45s"
  - "--scale-down-unneeded-time=0s"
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
  - "--memory-total=40:6400000"
  - "--max-nodes-total=9"
  - "--cordon-node-before-terminating=false"
groups:
  - {"cpu": 2, "labels": {"pool": "alder"}, "max": 5, "maxPods": 20, "memory": "8Gi", "min": 1, "name": "alder", "size": 3, "taints": [], "zones": ["us-east-1b"]}
  - {"cpu": 4, "labels": {"pool": "birch"}, "max": 6, "maxPods": 6, "memory": "16Gi", "min": 2, "name": "birch", "size": 5, "taints": [], "zones": ["us-east-1a", "us-east-1b", "us-east-1c"]}
  - {"cpu": 4, "labels": {"pool": "cedar"}, "max": 6, "maxPods": 110, "memory": "16Gi", "min": 0, "name": "cedar", "size": 1, "taints": ["dedicated=yes:NoSchedule"], "zones": ["us-east-1a"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 5, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "3m", "simulate.ebbtide.io/stop-time": "10s"}, "labels": {"app": "api"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "priority": -100, "terminationGracePeriodSeconds": 600}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 6, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1500m", "memory": "1500Mi"}}}], "terminationGracePeriodSeconds": 30, "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}, "maxSkew": 1, "nodeTaintsPolicy": "Honor", "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}]}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 3, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/start-time": "6m", "simulate.ebbtide.io/stop-time": "0s"}, "labels": {"app": "worker"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}], "nodeSelector": {"pool": "cedar"}, "terminationGracePeriodSeconds": 30, "tolerations": [{"key": "dedicated", "operator": "Exists"}]}}}}
replicas: 2
seed: 428223
settle: true
timeline:
  - {"at": "976s", "scale": {"replicas": 16, "workload": "web"}}
  - {"at": "1705s", "scale": {"replicas": 2, "workload": "api"}}
  - {"at": "1491s", "scale": {"replicas": 2, "workload": "web"}}
  - {"at": "575s", "scale": {"replicas": 4, "workload": "web"}}
  - {"at": "903s", "scale": {"replicas": 12, "workload": "api"}}
  - {"at": "452s", "scale": {"replicas": 16, "workload": "worker"}}
  - {"at": "1323s", "scale": {"replicas": 1, "workload": "api"}}
  - {"at": "664s", "before": "saveState", "restart": {}, "skip": 1}
  - {"at": "1182s", "restart": {}}
  - {"at": "1481s", "exhaustZone": {"group": "alder", "zone": "us-east-1b"}}
  - {"at": "1s", "exhaustZone": {"group": "birch", "zone": "us-east-1b"}}
  - {"at": "340s", "exhaustZone": {"group": "cedar", "zone": "us-east-1a"}}
  - {"at": "1034s", "for": "522s", "launches": {"chance": 1.0, "group": "birch", "outcome": "noCapacity"}}
  - {"at": "834s", "for": "132s", "slowPlanning": "23s"}
  - {"at": "64s", "for": "844s", "slowPlanning": "28s"}
  - {"at": "1425s", "slowPlanning": "18s"}
  - {"at": "1460s", "for": "859s", "lateBinding": "38s"}
  - {"at": "184s", "for": "710s", "lateBinding": "8s"}
