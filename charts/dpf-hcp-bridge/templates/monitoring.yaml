{{- $name := include "bridge.name" . }}
{{- $monitoring := .Values.monitoring -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" . "labels" (include "bridge.selector" "controller" | fromYaml)) | nindent 2 }}
spec:
  selector:
    {{- include "bridge.selector" "controller" | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" . "labels" $monitoring.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "bridge.selector" "controller" | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" . "labels" $monitoring.alerts.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" . "labels" $monitoring.dashboard.labels) | nindent 2 }}
data:
  dpf-hcp-bridge.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
