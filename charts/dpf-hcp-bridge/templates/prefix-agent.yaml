{{- if (.Values.prefixes).enabled }}
{{- $name := print (include "bridge.name" .) "-prefix-agent" }}
{{- /* An upgrade with --reuse-values brings none of these. */}}
{{- $agent := .Values.prefixes.agent | default dict }}
{{- $port := $agent.healthPort | default 9546 | int }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "bridge.selector" "prefix-agent" | nindent 6 }}
  template:
    metadata:
      {{- include "bridge.podMetadata" (list . "prefix-agent") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      hostNetwork: true
      enableServiceLinks: false
      {{- range $key, $value := dict "imagePullSecrets" .Values.imagePullSecrets "priorityClassName" .Values.priorityClassName "nodeSelector" $agent.nodeSelector "tolerations" $agent.tolerations }}
      {{- with $value }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: agent
          {{- include "bridge.image" (list . .Values.image) | nindent 10 }}
          args:
            - prefix-agent
            - --metrics-bind-address=0
            - --health-probe-bind-address=127.0.0.1:{{ $port }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          livenessProbe:
            httpGet: {host: 127.0.0.1, path: /healthz, port: {{ $port }}}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- $agent.resources | default dict | toYaml | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            # Kubernetes gives added capabilities to root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [NET_RAW, NET_BIND_SERVICE]
            seccompProfile:
              type: RuntimeDefault
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $name }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
allowHostNetwork: true
allowHostPorts: false
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostPID: false
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
allowedCapabilities: [NET_RAW, NET_BIND_SERVICE]
requiredDropCapabilities: [ALL]
readOnlyRootFilesystem: true
runAsUser: {type: MustRunAs, uid: 0}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [projected]
{{- end }}
{{- end }}
