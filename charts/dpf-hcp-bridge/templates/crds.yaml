{{- /* Helm never upgrades what is under crds/, so these are templates. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if or (ne $crd.spec.group "dynamic-prefix.io") ($.Values.prefixes).enabled }}
{{- /* Deleting a CRD would delete every bridge, and so every hosted cluster. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
---
{{ merge $crd (dict "metadata" (include "bridge.metadata" (dict "root" $ "annotations" $keep) | fromYaml)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
