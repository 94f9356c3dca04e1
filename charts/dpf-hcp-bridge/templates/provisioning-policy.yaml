{{- /* DPF deletes every DPU whose DPUCluster loses the label by which a profile's set selects it. */}}
{{- if .Values.provisioning.enabled }}
{{- $name := printf "%s-dpucluster-labels" (include "bridge.name" .) }}
{{- /* The DPUs outlive the release, so their protection does too. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" . "annotations" $keep) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [provisioning.dpu.nvidia.com]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [dpuclusters]
  variables:
    - name: before
      expression: "has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}"
    - name: after
      expression: "has(object.metadata.labels) ? object.metadata.labels : {}"
    - name: lost
      expression: >-
        variables.before.filter(key, key.startsWith('profile.dpfhcp.io/') && variables.before[key] == 'true' &&
        !(key in variables.after && variables.after[key] in ['true', 'released']))
  validations:
    - expression: size(variables.lost) == 0
      reason: Forbidden
      message: DPF would delete every DPU of a DPUProfile if this DPUCluster lost a label profile.dpfhcp.io/*. Keep those labels.
      messageExpression: >-
        'DPF would delete every DPU of a DPUProfile if this DPUCluster lost the label ' + string(variables.lost[0]) +
        '. Use kubectl apply, or put that label into the manifest with the value "true". If the profile has no DPUs here, set the label to "released" and then remove it.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" . "annotations" $keep) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
