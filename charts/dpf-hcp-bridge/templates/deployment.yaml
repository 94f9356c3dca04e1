{{- $name := include "bridge.name" . }}
{{- $temporal := .Values.temporal }}
{{- $tls := $temporal.tls }}
{{- $secure := or $tls.enabled $tls.serverName $tls.caSecret $tls.clientCertSecret $temporal.apiKey.secret }}
{{- $mounted := or $tls.caSecret $tls.clientCertSecret $temporal.apiKey.secret }}
{{- $dir := "/var/run/secrets/temporal" }}
{{- $trustedCA := (.Values.trustedCA).configMap }}
{{- $caDir := "/var/run/trusted-ca" }}
{{- if and $secure (not $temporal.address) }}
{{- fail "temporal.tls and temporal.apiKey are for your own Temporal: set temporal.address too" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # The old pods stop before the new ones start: a workflow that two releases have run in turn may replay on neither.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}
  selector:
    matchLabels:
      {{- include "bridge.selector" "controller" | nindent 6 }}
  template:
    metadata:
      {{- include "bridge.podMetadata" (list . "controller") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 30
      {{- include "bridge.podSettings" . | nindent 6 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- include "bridge.preferControlPlane" . | nindent 8 }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "bridge.selector" "controller" | nindent 20 }}
        {{- end }}
      containers:
        - name: controller
          {{- include "bridge.image" (list . .Values.image) | nindent 10 }}
          args:
            - run
            - --leader-elect
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --metallb-namespace={{ .Values.metallbNamespace }}
            - --dpf-namespace={{ .Values.dpfNamespace }}
            - --hosted-api={{ .Values.hostedAPI }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- with $temporal.taskQueue }}
            - {{ print "--task-queue=" . | quote }}
            {{- end }}
            {{- with $temporal.uiURL }}
            - {{ print "--temporal-ui-url=" . | quote }}
            {{- end }}
            {{- if .Values.provisioning.enabled }}
            - --provisioning
            {{- end }}
            {{- if (.Values.dns).enabled }}
            - --dns
            - --service-account={{ include "bridge.name" . }}
            {{- with .Values.dns.resolver }}
            - {{ print "--dns-resolver=" . | quote }}
            {{- end }}
            {{- end }}
            {{- if (.Values.prefixes).enabled }}
            - --prefixes
            {{- end }}
            {{- with (.Values.blueField).repository }}
            - {{ print "--bluefield-repository=" . | quote }}
            {{- end }}
            {{- if .Values.strictTenancy }}
            - --strict-tenancy
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: TEMPORAL_ADDRESS
              value: {{ $temporal.address | default (printf "%s-temporal.%s.svc:7233" $name .Release.Namespace) | quote }}
            - name: TEMPORAL_NAMESPACE
              value: {{ quote $temporal.namespace }}
            {{- if $secure }}
            - name: TEMPORAL_TLS
              value: "true"
            {{- end }}
            {{- with $tls.serverName }}
            - name: TEMPORAL_TLS_SERVER_NAME
              value: {{ quote . }}
            {{- end }}
            {{- if $tls.caSecret }}
            - name: TEMPORAL_TLS_SERVER_CA_CERT_PATH
              value: {{ $dir }}/ca.crt
            {{- end }}
            {{- if $tls.clientCertSecret }}
            - name: TEMPORAL_TLS_CLIENT_CERT_PATH
              value: {{ $dir }}/tls.crt
            - name: TEMPORAL_TLS_CLIENT_KEY_PATH
              value: {{ $dir }}/tls.key
            {{- end }}
            {{- if $temporal.apiKey.secret }}
            - name: TEMPORAL_API_KEY_FILE
              value: {{ $dir }}/api-key
            {{- end }}
            {{- if $trustedCA }}
            # Go reads this folder as well as the image's own bundle.
            - name: SSL_CERT_DIR
              value: {{ $caDir }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "bridge.containerSecurity" . | nindent 10 }}
          {{- if or $mounted $trustedCA .Values.extraVolumeMounts }}
          volumeMounts:
            {{- if $mounted }}
            - {name: temporal, mountPath: {{ $dir }}, readOnly: true}
            {{- end }}
            {{- if $trustedCA }}
            - {name: trusted-ca, mountPath: {{ $caDir }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or $mounted $trustedCA .Values.extraVolumes }}
      volumes:
        {{- if $mounted }}
        - name: temporal
          projected:
            sources:
              {{- with $tls.caSecret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - {key: {{ quote $tls.caKey }}, path: ca.crt}
              {{- end }}
              {{- with $tls.clientCertSecret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - {key: tls.crt, path: tls.crt}
                    - {key: tls.key, path: tls.key}
              {{- end }}
              {{- with $temporal.apiKey.secret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - {key: {{ quote $temporal.apiKey.key }}, path: api-key}
              {{- end }}
        {{- end }}
        {{- with $trustedCA }}
        - name: trusted-ca
          configMap:
            name: {{ quote . }}
            items:
              - {key: {{ $.Values.trustedCA.key | default "ca-bundle.crt" | quote }}, path: ca-bundle.crt}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "bridge.metadata" (dict "root" .) | nindent 2 }}
spec:
  # Neither a single replica nor an unhealthy one may block the drain of a node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "bridge.selector" "controller" | nindent 6 }}
{{- end }}
