{{- /*
A finalizer keeps neither a namespace's other objects nor a HostedCluster from being deleted. The resources in the
request's namespace are the policy's parameters, so it follows their spec at once, whether the operator runs or not.
A policy has one kind of parameter, hence one policy for each.
*/}}
{{- if .Values.deletionProtection.policy.enabled }}
{{- range $noun, $kind := dict "bridge" "DPFHCPBridge" "profile" "DPUProfile" "host" "DPUHost" }}
{{- $name := printf "%s-protected-%ss" (include "bridge.name" $) $noun }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" $) | nindent 2 }}
spec:
  # Without the CRD there is nothing to protect, and Fail would keep every namespace from being deleted.
  failurePolicy: Ignore
  paramKind:
    apiVersion: dpfhcp.io/v1alpha1
    kind: {{ $kind }}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
      {{- if eq $noun "bridge" }}
      - apiGroups: [hypershift.openshift.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [hostedclusters]
      {{- end }}
  variables:
    - name: protected
      expression: >-
        params.spec.?deletionProtection.orValue(false) &&
        params.metadata.?annotations[?'dpfhcp.io/confirm-delete'].orValue('') != params.metadata.uid
    - name: needed
      {{- if eq $noun "bridge" }}
      expression: >-
        request.resource.resource == 'namespaces' || oldObject.metadata.name == params.spec.clusterName &&
        oldObject.metadata.?labels[?'dpfhcp.io/bridge-name'].orValue('') == params.metadata.name
      {{- else }}
      expression: "true"
      {{- end }}
  validations:
    - expression: "!variables.protected || !variables.needed || has(oldObject.metadata.deletionTimestamp)"
      reason: Forbidden
      message: A {{ $kind }} with spec.deletionProtection needs this. Unset that field, or annotate it with dpfhcp.io/confirm-delete=ITS-UID.
      messageExpression: >-
        '{{ $kind }} ' + string(params.metadata.namespace) + '/' + string(params.metadata.name) +
        ' has spec.deletionProtection, and needs this. Unset that field, or annotate the {{ $noun }} with dpfhcp.io/confirm-delete=' + string(params.metadata.uid)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" $) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
{{- end }}
{{- end }}
