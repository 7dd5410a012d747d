# Where the Cluster Autoscaler's chart has a value for the same thing, the name is the same.

# Which Auto Scaling groups to manage: set clusterName, autoscalingGroups, or both.
autoDiscovery:
  clusterName: ""
  # A group must have all of these tags, as KEY or KEY=VALUE.
  tags:
    - k8s.io/cluster-autoscaler/enabled
    - k8s.io/cluster-autoscaler/{{ .Values.autoDiscovery.clusterName }}
autoscalingGroups: []
#  - {name: web, minSize: 1, maxSize: 10}

# Empty asks instance metadata, which pods often cannot reach.
awsRegion: ""

# No image is published: build the Dockerfile and push it to your own registry.
image:
  repository: ebbtide
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Plan and report, but write nothing and take no Lease. The service account then only reads.
dryRun: false

# More flags, as --KEY=VALUE. A list repeats its flag; a key is cut at its first _.
extraArgs: {}
#  scale-down-unneeded-time: 5m
#  balancing-ignore-label: [a, b]

# The policy's `disable` and `plugins`. Edits apply without a restart. While this is empty the
# chart leaves the ConfigMap ebbtide-policy to you.
policy: {}
#  disable: [workload]

# The priority expander's map, from a priority to patterns of group names.
expanderPriorities: {}
#  10: [".*"]
#  50: [".*-spot"]

rbac:
  create: true
  # Delete a Node once its instance is terminating, instead of waiting for the cloud controller.
  deleteNodes: true
  serviceAccount:
    create: true
    # Empty means the release's full name.
    name: ""
    # For IRSA: eks.amazonaws.com/role-arn.
    annotations: {}

# One leads; the others keep warm caches.
replicaCount: 2
priorityClassName: system-cluster-critical
# Set it to null for none.
podDisruptionBudget:
  maxUnavailable: 1
resources:
  requests: {cpu: 100m, memory: 300Mi}
  limits: {memory: 1Gi}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Empty prefers a node of its own for each replica.
affinity: {}
podAnnotations: {}
podLabels: {}
extraEnv: {}
# A Secret whose keys become environment variables, such as AWS_ACCESS_KEY_ID.
envFromSecret: ""
extraVolumes: []
extraVolumeMounts: []
fullnameOverride: ""

service:
  servicePort: 8085

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
