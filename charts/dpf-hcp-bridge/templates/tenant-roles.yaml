{{- $name := include "bridge.name" . -}}
# What kubectl dpfhcp plan, why and status read outside a tenant's namespace. It is for a ClusterRoleBinding,
# so it gives no Secret, no other ConfigMap, and no bridge or HostedCluster, whose spec may hold a password.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-tenant
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  - apiGroups: [metallb.io]
    resources: [ipaddresspools, l2advertisements, bgpadvertisements, communities]
    verbs: [get, list]
  - apiGroups: [provisioning.dpu.nvidia.com]
    resources: [dpuclusters, dpus, dpunodes, dpudevices, dpunodemaintenances]
    verbs: [get, list]
  - apiGroups: [dpfhcp.io]
    resources: [upgradepolicies, dnsparents]
    verbs: [get, list]
  # The claims.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ocp-bluefield-images]
    verbs: [get]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-apiserver]
    verbs: [get]
  # For the operator's flags.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [{{ $name }}]
    verbs: [get, list]
---
# What a tenant needs in its own namespace. It is for a RoleBinding there, and never for a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-tenant-namespace
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [dpfhcp.io]
    resources: [dpfhcpbridges, dpuprofiles, dpuhosts, clusterdnses]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters, nodepools]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
