apiVersion: ebbtide.io/v1
kind: Scenario
name: seed 2194
description: A group that spans zones is chosen, and then serves no pod.
seed: 2194
duration: 30m
settle: true
replicas: 2
flags:
  - --scan-interval=30s
  - --scale-down-unneeded-time=0s
  - --scale-down-delay-after-add=0s
  - --instance-protection=pinned
  - --expander=least-waste
  - --max-drain-parallelism=1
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
  - --scale-down-utilization-threshold=0.7
aws: {"launchHook": "0s", "terminationHook": "0s", "nodeDeletionDelay": "3m", "decrementsTwice": true, "terminatesPending": false, "protectsPartially": false, "scalesInPending": true}
groups:
  - {"name": "alder", "min": 0, "size": 0, "max": 4, "zones": ["us-east-1b"], "cpu": 4, "memory": "16Gi", "maxPods": 20, "labels": {"pool": "alder"}, "taints": []}
  - {"name": "birch", "min": 1, "size": 4, "max": 6, "zones": ["us-east-1a", "us-east-1b", "us-east-1c"], "cpu": 2, "memory": "8Gi", "maxPods": 20, "labels": {"pool": "birch"}, "taints": []}
  - {"name": "cedar", "min": 0, "size": 1, "max": 4, "zones": ["us-east-1a"], "cpu": 2, "memory": "8Gi", "maxPods": 110, "labels": {"pool": "cedar"}, "taints": ["dedicated=yes:NoSchedule"]}
manifests:
  - {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "api"}, "spec": {"replicas": 4, "template": {"metadata": {"labels": {"app": "api"}, "annotations": {"simulate.ebbtide.io/start-time": "10s", "simulate.ebbtide.io/stop-time": "0s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}], "nodeSelector": {"pool": "alder"}, "tolerations": [{"key": "dedicated", "operator": "Exists"}], "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 5, "template": {"metadata": {"labels": {"app": "web"}, "annotations": {"simulate.ebbtide.io/start-time": "5s", "simulate.ebbtide.io/stop-time": "10s"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m", "memory": "900Mi"}}}], "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}]}}, "terminationGracePeriodSeconds": 30}}}}
  - {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m", "memory": "100Mi"}}}]}}}}
timeline:
  - {"scale": {"workload": "api", "replicas": 12}, "at": "224s"}
  - {"scale": {"workload": "web", "replicas": 0}, "at": "1506s"}
  - {"scale": {"workload": "api", "replicas": 4}, "at": "1743s"}
  - {"scale": {"workload": "web", "replicas": 2}, "at": "1698s"}
  - {"scale": {"workload": "web", "replicas": 8}, "at": "243s"}
  - {"scale": {"workload": "web", "replicas": 8}, "at": "1322s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job6"}, "spec": {"parallelism": 4, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "268s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1435s"}
  - {"scale": {"workload": "web", "replicas": 8}, "at": "749s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job8"}, "spec": {"parallelism": 1, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "457s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "104s"}
  - {"apply": {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job9"}, "spec": {"parallelism": 2, "template": {"metadata": {"annotations": {"simulate.ebbtide.io/run-time": "89s", "cluster-autoscaler.kubernetes.io/safe-to-evict": "on-completion"}}, "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "700m", "memory": "700Mi"}}}]}}}}, "at": "1374s"}
  - {"scale": {"workload": "web", "replicas": 1}, "at": "1037s"}
  - {"scale": {"workload": "web", "replicas": 1}, "at": "1590s"}
