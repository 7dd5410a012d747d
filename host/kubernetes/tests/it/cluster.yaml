apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: n1
    annotations: {note: "größe {[\""}
    labels: {topology.kubernetes.io/zone: a}
  spec:
    providerID: aws:///a/i-1
    taints: [{key: dedicated, value: web, effect: NoSchedule}]
  status:
    capacity: {cpu: "4", memory: 16Gi, pods: "110"}
    allocatable: {cpu: 3920m, memory: 15Gi, pods: "110"}
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, labels: {team: web}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web, namespace: shop}
  spec:
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: app, image: app}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-1
    namespace: shop
    labels: {app: web}
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: hunter2
    ownerReferences: &owner
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: "1", controller: true}
  spec: &spec
    nodeName: n1
    containers:
    - name: app
      image: app
      command: [hunter2]
      args: [hunter2]
      env: [{name: PASSWORD, value: hunter2}]
      resources: {requests: {cpu: 500m, memory: 1Gi}}
    topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}
    volumes:
    - {name: data, persistentVolumeClaim: {claimName: data}}
    - {name: scratch, emptyDir: {}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-2, namespace: shop, labels: {app: web}, ownerReferences: *owner}
  spec: *spec
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web, namespace: shop}
  spec: {maxUnavailable: 50%, selector: {matchLabels: {app: web}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent, namespace: kube-system}
  spec:
    selector: {matchLabels: {app: agent}}
    template:
      metadata: {labels: {app: agent}}
      spec:
        hostNetwork: true
        containers:
        - name: agent
          image: agent
          env: [{name: PASSWORD, value: hunter2}]
          ports: [{containerPort: 9100}]
          resources: {limits: {cpu: 100m}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: shop}
  spec:
    accessModes: [ReadWriteOncePod]
    resources: {requests: {storage: 1Gi}}
    storageClassName: gp2
    volumeName: pv1
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pv1}
  spec:
    accessModes: [ReadWriteOncePod]
    awsElasticBlockStore: {volumeID: aws://a/vol-1}
    capacity: {storage: 1Gi}
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: gp2}
  provisioner: kubernetes.io/aws-ebs
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies:
  - matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata: {name: n1}
  spec:
    drivers:
    - {name: ebs.csi.aws.com, nodeID: i-1, allocatable: {count: 25}}
    - {name: efs.csi.aws.com, nodeID: i-1}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: "10: [.*]"}
  binaryData: {blob: AAEC}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, namespace: shop}
  data: {password: hunter2}
kind: List
