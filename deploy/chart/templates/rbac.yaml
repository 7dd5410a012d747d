{{- $name := include "ebbtide.fullname" . }}
{{- $writes := not .Values.dryRun }}
{{- if .Values.rbac.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "ebbtide.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "ebbtide.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.rbac.serviceAccount.annotations }}
{{- end }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "ebbtide.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  {{- if $writes }}
  - {apiGroups: [""], resources: [nodes], verbs: [update{{ if .Values.rbac.deleteNodes }}, delete{{ end }}]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "ebbtide.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch{{ if $writes }}, create{{ end }}]}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ get .Values.extraArgs "status-config-map-name" | default "cluster-autoscaler-status" | quote }}]
    verbs: [get{{ if $writes }}, update{{ end }}]
  {{- if $writes }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ get .Values.extraArgs "leader-elect-resource-name" | default "cluster-autoscaler" | quote }}]
    verbs: [get, update]
  {{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "ebbtide.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "ebbtide.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
