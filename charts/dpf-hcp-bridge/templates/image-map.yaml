{{- $live := lookup "v1" "ConfigMap" .Release.Namespace "ocp-bluefield-images" }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $entries := deepCopy .Values.imageMap.entries }}
{{- /* A map made before the install is left alone, unless there is something to add to it. */}}
{{- $foreign := and $live (not (hasKey $annotations "meta.helm.sh/release-name")) }}
{{- if and .Values.imageMap.create (or $entries (not $foreign)) }}
{{- /*
Helm drops what an earlier release rendered and this one does not, so those entries are carried
over. Entries added by hand are never rendered, which keeps them safe from a rollback too.
*/}}
{{- range $key := get $annotations "dpfhcp.io/chart-entries" | splitList "," }}
{{- with dig "data" $key "" $live }}
{{- $_ := merge $entries (dict $key .) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: ocp-bluefield-images
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bridge.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    dpfhcp.io/chart-entries: {{ keys $entries | sortAlpha | join "," | quote }}
{{- with $entries }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
