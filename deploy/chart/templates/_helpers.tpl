{{- define "ebbtide.fullname" -}}
{{- $derived := ternary .Release.Name (printf "%s-ebbtide" .Release.Name) (contains "ebbtide" .Release.Name) -}}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "ebbtide.serviceAccount" -}}
{{- .Values.rbac.serviceAccount.name | default (include "ebbtide.fullname" .) -}}
{{- end -}}

{{- define "ebbtide.selector" -}}
app.kubernetes.io/name: ebbtide
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "ebbtide.labels" -}}
{{ include "ebbtide.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Name, namespace and labels; more labels may follow. */}}
{{- define "ebbtide.metadata" -}}
name: {{ include "ebbtide.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "ebbtide.labels" . | nindent 2 }}
{{- end -}}

{{- define "ebbtide.args" -}}
{{- if not (or .Values.autoDiscovery.clusterName .Values.autoscalingGroups) }}
{{- fail "set autoDiscovery.clusterName or autoscalingGroups, to say which groups to manage" }}
{{- end -}}
- run
- --namespace={{ .Release.Namespace }}
{{- if .Values.autoDiscovery.clusterName }}
- {{ printf "--node-group-auto-discovery=asg:tag=%s" (tpl (join "," .Values.autoDiscovery.tags) .) | quote }}
{{- end }}
{{- range .Values.autoscalingGroups }}
- {{ printf "--nodes=%d:%d:%s" (int .minSize) (int .maxSize) .name | quote }}
{{- end }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
{{- range $key, $values := .Values.extraArgs }}
{{- $flag := splitList "_" $key | first }}
{{- range ternary $values (list $values) (kindIs "slice" $values) }}
{{- if kindIs "invalid" . }}
- {{ printf "--%s" $flag | quote }}
{{- else }}
{{- /* toJson keeps a large number from turning into 1e+06. */}}
- {{ printf "--%s=%s" $flag (ternary (toString .) (toJson .) (kindIs "string" .)) | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}
