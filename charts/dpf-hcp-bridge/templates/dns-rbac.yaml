{{- if (.Values.dns).enabled }}
{{- $name := include "bridge.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-dns
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [dpfhcp.io]
    resources: [dnsparents]
    verbs: [get, list, watch]
  - apiGroups: [dpfhcp.io]
    resources: [clusterdnses/status]
    verbs: [update]
---
# A token of the operator's own, with Google as its audience, opens a parent zone in Cloud DNS.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-dns
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [{{ $name }}]
    verbs: [create]
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $name }}-dns
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  {{- include "bridge.metadata" (dict "root" $) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: {{ $name }}-dns
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
