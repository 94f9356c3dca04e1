{{- if not .Values.temporal.address }}
{{- $name := printf "%s-temporal" (include "bridge.name" .) }}
{{- $bundled := .Values.temporal.bundled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  # SQLite takes one writer.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "bridge.selector" "temporal" | nindent 6 }}
  template:
    metadata:
      {{- include "bridge.podMetadata" (list . "temporal") | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- include "bridge.podSettings" . | nindent 6 }}
      {{- if not (hasKey (.Values.affinity | default dict) "nodeAffinity") }}
      affinity:
        {{- include "bridge.preferControlPlane" . | nindent 8 }}
      {{- end }}
      {{- /* The image gives its user by name, which runAsNonRoot cannot verify. OpenShift assigns IDs itself, and refuses ours. */}}
      {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
      {{- end }}
      containers:
        - name: temporal
          {{- include "bridge.image" (list . $bundled.image) | nindent 10 }}
          args:
            - server
            - start-dev
            - --ip=0.0.0.0
            - --port=7233
            - --ui-port=8233
            - {{ print "--namespace=" .Values.temporal.namespace | quote }}
            - --log-format=json
            - --db-filename=/data/temporal.db
            - --sqlite-pragma=journal_mode=WAL
            - --sqlite-pragma=synchronous=NORMAL
            - --dynamic-config-value=history.transferProcessorMaxPollRPS=1000
            - --dynamic-config-value=system.enableActivityEagerExecution=true
            - --dynamic-config-value=matching.numTaskqueueReadPartitions=1
            - --dynamic-config-value=matching.numTaskqueueWritePartitions=1
          env:
            - {name: HOME, value: /tmp}
          ports:
            - {name: grpc, containerPort: 7233}
            - {name: ui, containerPort: 8233}
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 7233, service: temporal.api.workflowservice.v1.WorkflowService}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 20
            timeoutSeconds: 5
          resources:
            {{- toYaml $bundled.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "bridge.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: data
          {{- if $bundled.persistence.enabled }}
          persistentVolumeClaim:
            claimName: {{ $name }}
          {{- else }}
          emptyDir:
            sizeLimit: {{ $bundled.persistence.size }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  selector:
    {{- include "bridge.selector" "temporal" | nindent 4 }}
  ports:
    - {name: grpc, port: 7233, targetPort: grpc}
    - {name: ui, port: 8233, targetPort: ui}
{{- if $bundled.persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $bundled.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $bundled.persistence.size }}
{{- end }}
{{- if $bundled.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "bridge.selector" "temporal" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 7233}
      from:
        - podSelector:
            matchLabels:
              {{- include "bridge.selector" "controller" | nindent 14 }}
    {{- with $bundled.networkPolicy.uiFrom }}
    - ports:
        - {protocol: TCP, port: 8233}
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
{{- end }}
