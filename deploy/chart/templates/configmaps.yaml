{{- with .Values.policy }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ebbtide-policy
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "ebbtide.labels" $ | nindent 4 }}
data:
  policy.yaml: |
    apiVersion: ebbtide.io/v1
    kind: Policy
    {{- omit . "apiVersion" "kind" | toYaml | nindent 4 }}
{{- end }}
{{- with .Values.expanderPriorities }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "ebbtide.labels" $ | nindent 4 }}
data:
  priorities: |
    {{- if kindIs "string" . }}
    {{- nindent 4 . }}
    {{- else }}
    {{- range $priority, $patterns := . }}
    {{ $priority }}: {{ toJson $patterns }}
    {{- end }}
    {{- end }}
{{- end }}
