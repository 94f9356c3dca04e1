{{/*
Names do not depend on the release's: two releases would compete for the same bridges, and this
way Helm refuses the second.
*/}}
{{- define "bridge.name" -}}dpf-hcp-bridge{{- end }}

{{- define "bridge.labels" -}}
app.kubernetes.io/name: {{ include "bridge.name" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
{{- end }}

{{/*
An object's labels and annotations: the chart's, its own, and then the common ones.
Takes (dict "root" $), and optionally "labels" and "annotations".
*/}}
{{- define "bridge.metadata" -}}
{{- $values := .root.Values -}}
labels:
  {{- mergeOverwrite dict (default dict $values.commonLabels) (default dict .labels) (include "bridge.labels" .root | fromYaml) | toYaml | nindent 2 }}
{{- with mergeOverwrite dict (default dict $values.commonAnnotations) (default dict .annotations) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes the component: controller, temporal or prefix-agent. */}}
{{- define "bridge.selector" -}}
app.kubernetes.io/name: {{ include "bridge.name" . }}
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes (list $ IMAGE). */}}
{{- define "bridge.image" -}}
{{- $root := first . }}
{{- $image := last . }}
{{- $registry := $root.Values.global.imageRegistry | default $image.registry | trimSuffix "/" }}
{{- $name := list $registry $image.repository | compact | join "/" }}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $name $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $name ($image.tag | default $root.Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "bridge.podMetadata" -}}
{{- $values := (first .).Values -}}
labels:
  {{- mergeOverwrite dict (default dict $values.commonLabels) (default dict $values.podLabels) (include "bridge.selector" (last .) | fromYaml) | toYaml | nindent 2 }}
{{- with mergeOverwrite dict (default dict $values.commonAnnotations) (default dict $values.podAnnotations) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "bridge.podSettings" -}}
enableServiceLinks: false
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "bridge.preferControlPlane" -}}
nodeAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      preference:
        matchExpressions:
          - {key: node-role.kubernetes.io/control-plane, operator: Exists}
{{- end }}

{{- define "bridge.containerSecurity" -}}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault
{{- end }}
