{{- if (.Values.prefixes).enabled }}
{{- $name := include "bridge.name" . }}
{{- $agent := print $name "-prefix-agent" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-prefixes
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes]
    verbs: [get, list, watch, patch]
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes/status]
    verbs: [update]
  - apiGroups: [cilium.io]
    resources: [ciliumloadbalancerippools, ciliumcidrgroups]
    verbs: [get, list, watch, patch]
  - apiGroups: [projectcalico.org]
    resources: [ippools]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $agent }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $agent }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes]
    verbs: [get, list, watch]
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes/status]
    verbs: [patch]
  # Its own node's labels, for spec.nodeSelector.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $agent }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
  {{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [{{ $agent }}]
    verbs: [use]
  {{- end }}
{{- range list (list "ClusterRole" (print $name "-prefixes") $name) (list "ClusterRole" $agent $agent) (list "Role" $agent $agent) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ first . }}Binding
metadata:
  name: {{ index . 1 }}
  {{- if eq (first .) "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  {{- include "bridge.metadata" (dict "root" $) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ first . }}
  name: {{ index . 1 }}
subjects:
  - kind: ServiceAccount
    name: {{ last . }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
---
# RBAC cannot keep the agent from the namespace's other Leases, nor from the operator's part of a status.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $agent }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [leases]
      - apiGroups: [dynamic-prefix.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [dynamicprefixes/status]
    # This selects the cluster-scoped kind too.
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  matchConditions:
    - name: agent
      expression: {{ printf "request.userInfo.username == 'system:serviceaccount:%s:%s'" .Release.Namespace $agent | quote }}
  validations:
    - expression: request.resource.resource != 'leases' || object.metadata.name.startsWith('dpfhcp-prefix-')
      reason: Forbidden
      message: The prefix agent may write only the Leases of prefixes.
    - expression: >-
        request.resource.resource == 'leases' || ['applied', 'handled', 'currentPrefix', 'subnets', 'addressRanges'].all(
        field, dyn(object).status[?field] == dyn(oldObject).status[?field])
      reason: Forbidden
      message: The prefix agent may only report. The operator decides which prefix is followed.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $agent }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  policyName: {{ $agent }}
  validationActions: [Deny]
{{- end }}
