{{- if .Values.provisioning.enabled }}
{{- $name := include "bridge.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-provisioning
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [dpfhcp.io]
    resources: [dpuprofiles, dpuhosts]
    verbs: [get, list, watch, patch]
  - apiGroups: [dpfhcp.io]
    resources: [dpuprofiles/status, dpuhosts/status]
    verbs: [update]
  # To warn if the policy that protects the DPUs is missing.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
  # The rest is used only in DPF's namespace, but a Role there would fail the install until it exists.
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [bfbs, dpuflavors, dpusets, dpudevices, dpunodes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [svc.dpu.nvidia.com]
    resources: [dpudeployments, dpuservicetemplates, dpuserviceconfigurations]
    verbs: [get, list, watch, create, patch, delete]
  # To check that DPF reads boot templates.
  - apiGroups: [operator.dpu.nvidia.com]
    resources: [dpfoperatorconfigs]
    verbs: [list, watch]
  # To release a hold, and to remove it in a forced deletion.
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [dpunodemaintenances]
    verbs: [get, list, watch, patch, delete]
  # To reprovision. Only a forced deletion patches a DPU, to lift DPF's finalizer.
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [dpus]
    verbs: [patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-provisioning
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-provisioning
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
