apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 6252
description: A protected instance loses its Node while the policy fails.
seed: 6252
duration: 30m
settle: true
replicas: 1
flags:
  - --scan-interval=60s
  - --scale-down-unneeded-time=1m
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
  - --max-nodes-total=9
  - --cordon-node-before-terminating=false
aws: {"launchHook": "60s", "terminationHook": "0s", "nodeDeletionDelay": "1m", "decrementsTwice": false, "terminatesPending": true, "protectsPartially": true, "scalesInPending": true}
groups:
  - {"name": "alder", "min": 0, "size": 0, "max": 4, "zones": ["us-east-1a"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 1, "size": 3, "max": 7, "zones": ["us-east-1b"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "birch"}, "taints": []}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 3, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "nodeSelector": {"pool": "alder"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "web"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10m"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "topologySpreadConstraints": [{"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Ignore", "labelSelector": {"matchLabels": {"app": "web"}}}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "worker"}, "spec": {"replicas": 2, "template": {"metadata": {"labels": {"app": "worker"}, "annotations": {"simulate.ebbtide.io/start-time": "60s", "simulate.ebbtide.io/stop-time": "0s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2500m", "memory": "2500Mi"}}}], "nodeSelector": {"pool": "alder"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
timeline:
  - {"scale": {"workload": "worker", "replicas": 12}, "at": "1342s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin1", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "305s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "1687s"}
  - {"scale": {"workload": "api", "replicas": 8}, "at": "54s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin3", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "370s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "394s"}
  - {"apply": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pin4", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "simulate.ebbtide.io/run-time": "349s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "0m", "memory": "0Mi"}}}], "nodeName": null}}, "at": "702s"}
  - {"scale": {"workload": "web", "replicas": 0}, "at": "139s"}
  - {"policy": "invalid", "for": "437s", "at": "811s"}
  - {"policy": "invalid", "for": "840s", "at": "947s"}
  - {"policy": "fails", "for": "263s", "at": "772s"}
  - {"deleteNode": "$that", "after": "softTaint", "at": "884s"}
  - {"deleteNode": "$any", "at": "1450s"}
