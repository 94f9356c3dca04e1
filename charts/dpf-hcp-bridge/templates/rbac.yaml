{{- $name := include "bridge.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" . "annotations" (dict "dpfhcp.io/holds-image-map" (include "bridge.holdsImageMap" .))) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  # A bridge with spec.dns has one.
  - apiGroups: [dpfhcp.io]
    resources: [clusterdnses]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [dpfhcp.io]
    resources: [dpfhcpbridges, upgradepolicies]
    verbs: [get, list, watch, patch]
  - apiGroups: [dpfhcp.io]
    resources: [dpfhcpbridges/status, upgradepolicies/status]
    verbs: [update, patch]
  # For a bridge with spec.virtualIPFrom to say that prefixes are off.
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes]
    verbs: [get]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters, nodepools]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [dpuclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [dpus]
    verbs: [get, list, watch]
  # To build the boot template for a bridge's dpuDeploymentRef.
  - apiGroups: [svc.dpu.nvidia.com]
    resources: [dpudeployments]
    verbs: [get, list, watch]
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [dpuflavors]
    verbs: [get, list, watch]
  - apiGroups: [operator.dpu.nvidia.com]
    resources: [dpfoperatorconfigs]
    verbs: [list, watch]
  # Used only in MetalLB's namespace, but a Role there would fail the install until it exists.
  - apiGroups: [metallb.io]
    resources: [ipaddresspools, l2advertisements, bgpadvertisements]
    verbs: [get, list, watch, create, patch, delete]
  # To check the peers and community aliases that a bridge's advertisement names.
  - apiGroups: [metallb.io]
    resources: [bgppeers, communities]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [namespaces, nodes, services]
    verbs: [get, list, watch]
  # To name the bridge's pool on the hosted API's Service.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-apiserver]
    verbs: [patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  # Claims and leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
