{{- $resources := list "dpfhcpbridges" "dpuprofiles" "dpuhosts" "clusterdnses" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "bridge.name" . }}-viewer
  {{- include "bridge.metadata" (dict "root" . "labels" (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 2 }}
rules:
  - apiGroups: [dpfhcp.io]
    resources: {{ concat $resources (list "upgradepolicies" "dnsparents") | toJson }}
    verbs: [get, list, watch]
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes]
    verbs: [get, list, watch]
---
# Not aggregated to edit or admin: a bridge reaches beyond its namespace, to a DPUCluster and to
# MetalLB, so owning a namespace must not be enough to create one.
# It has no UpgradePolicies or DNSParents: whoever edits a bridge must not be able to lift its gate, or to use the platform's keys.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "bridge.name" . }}-editor
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [dpfhcp.io]
    resources: {{ toJson $resources }}
    verbs: [get, list, watch, create, update, patch, delete]
