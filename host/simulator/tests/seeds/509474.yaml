apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 509474
description: A drain under host spread is undone while launches are suspended.
seed: 509474
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=30s
  - --scale-down-unneeded-time=2m
  - --scale-down-delay-after-add=0s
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
  - --cores-total=12:320000
  - --max-nodes-total=9
  - --scale-down-utilization-threshold=0.7
aws: {"launchHook": "0s", "terminationHook": "2m", "nodeDeletionDelay": "1m", "decrementsTwice": true, "terminatesPending": false, "protectsPartially": false, "scalesInPending": false}
groups:
  - {"name": "alder", "min": 0, "size": 2, "max": 4, "zones": ["us-east-1b"], "cpu": 2, "memory": "8Gi", "maxPods": 20, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 0, "size": 1, "max": 5, "zones": ["us-east-1c"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "birch"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "topologySpreadConstraints": [{"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Ignore", "labelSelector": {"matchLabels": {"app": "api"}}}], "terminationGracePeriodSeconds": 100}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 1, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "topologySpreadConstraints": [{"topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Ignore", "labelSelector": {"matchLabels": {"app": "web"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "400m", "memory": "400Mi"}}}], "terminationGracePeriodSeconds": 600}}}}
timeline:
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin0", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "841s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin1", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "409s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1706s"}
  - {"scale": {"workload": "web", "replicas": 16}, "at": "1242s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job3"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "584s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "526s"}
  - {"scale": {"workload": "worker", "replicas": 1}, "at": "333s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job5"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "437s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1344s"}
  - {"scale": {"workload": "api", "replicas": 0}, "at": "627s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin7", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "141s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1478s"}
  - {"scale": {"workload": "api", "replicas": 0}, "at": "1515s"}
  - {"scale": {"workload": "web", "replicas": 0}, "at": "839s"}
  - {"scale": {"workload": "api", "replicas": 16}, "at": "1519s"}
  - {"partition": {}, "for": "161s", "after": "terminate", "skip": 1, "at": "158s"}
  - {"partition": {}, "for": "180s", "at": "69s"}
  - {"partition": {}, "for": "163s", "after": "hardTaint", "skip": 1, "at": "478s"}
  - {"stall": {}, "for": "159s", "after": "protect", "skip": 1, "at": "651s"}
  - {"stall": {}, "for": "93s", "before": "terminate", "skip": 0, "at": "80s"}
  - {"apiCalls": {"failed": 0.0, "lostReplies": 0.0, "conflicts": 0.3}, "for": "917s", "at": "1184s"}
  - {"suspend": {"group": "alder", "process": "Launch"}, "for": "79s", "at": "242s"}
  - {"suspend": {"group": "birch", "process": "Launch"}, "for": "984s", "at": "1263s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "late24820", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "761s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": "$that"}}, "after": "evict", "at": "558s"}
