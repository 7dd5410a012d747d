apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ebbtide.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "ebbtide.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ebbtide.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "ebbtide.serviceAccount" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      # Time to undo the drains under way and hand the Lease over.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ebbtide
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "ebbtide.args" . | nindent 12 }}
          env:
            {{- with .Values.awsRegion }}
            - {name: AWS_REGION, value: {{ quote . }}}
            {{- end }}
            {{- range $name, $value := .Values.extraEnv }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          {{- with .Values.envFromSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 8085}
          startupProbe:
            httpGet: {path: /health-check, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health-check, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health-check, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{ toJson .Values.resources }}
          volumeMounts: {{ toJson .Values.extraVolumeMounts }}
      volumes: {{ toJson .Values.extraVolumes }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "ebbtide.selector" . | nindent 20 }}
        {{- end }}
{{- with .Values.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ebbtide.metadata" $ | nindent 2 }}
spec:
  {{- toYaml . | nindent 2 }}
  selector:
    matchLabels:
      {{- include "ebbtide.selector" $ | nindent 6 }}
{{- end }}
