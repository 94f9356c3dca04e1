{{/*
"true" if the image map is part of this release. One made before the install is left alone, unless
there is something to add to it. Ours looks the same after "kubectl replace", which also drops the
annotation that stops Helm from deleting it; so the ServiceAccount remembers whose it is.
*/}}
{{- define "bridge.holdsImageMap" -}}
{{- $live := lookup "v1" "ConfigMap" .Release.Namespace "ocp-bluefield-images" }}
{{- $unmarked := and $live (not (dig "metadata" "annotations" "helm.sh/resource-policy" "" $live)) }}
{{- $account := lookup "v1" "ServiceAccount" .Release.Namespace (include "bridge.name" .) }}
{{- $held := dig "metadata" "annotations" "dpfhcp.io/holds-image-map" "" $account | eq "true" }}
{{- $wanted := and .Values.imageMap.create (or .Values.imageMap.entries (not $unmarked)) }}
{{- or $wanted (and $held $unmarked) | not | not }}
{{- end }}

{{- if include "bridge.holdsImageMap" . | eq "true" }}
{{- $live := lookup "v1" "ConfigMap" .Release.Namespace "ocp-bluefield-images" }}
{{- $entries := deepCopy .Values.imageMap.entries }}
{{- /*
Helm drops what an earlier release rendered and this one does not, so those entries are carried
over. Entries added by hand are never rendered, which keeps them safe from a rollback too.
*/}}
{{- range $key := dig "metadata" "annotations" "dpfhcp.io/chart-entries" "" $live | splitList "," }}
{{- with dig "data" $key "" $live }}
{{- $_ := merge $entries (dict $key .) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: ocp-bluefield-images
  namespace: {{ .Release.Namespace | quote }}
  {{- $annotations := dict "helm.sh/resource-policy" "keep" "dpfhcp.io/chart-entries" (keys $entries | sortAlpha | join ",") }}
  {{- include "bridge.metadata" (dict "root" . "annotations" $annotations) | nindent 2 }}
{{- with $entries }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
