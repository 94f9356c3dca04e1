{{- $name := include "bridge.name" . }}
{{- $labels := include "bridge.labels" . | fromYaml }}
{{- $monitoring := .Values.monitoring -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "bridge.selector" "controller" | fromYaml) $labels | toYaml | nindent 4 }}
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
  labels:
    {{- merge dict $labels $monitoring.serviceMonitor.labels | toYaml | nindent 4 }}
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
  labels:
    {{- merge dict $labels $monitoring.alerts.labels | toYaml | nindent 4 }}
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
  labels:
    {{- merge dict $labels $monitoring.dashboard.labels | toYaml | nindent 4 }}
data:
  dpf-hcp-bridge.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
