# Generated from the chart for OpenShift. Apply the CRDs first.
---
# Source: dpf-hcp-bridge/templates/temporal.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dpf-hcp-bridge-temporal
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: dpf-hcp-bridge
      app.kubernetes.io/component: temporal
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {protocol: TCP, port: 7233}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: dpf-hcp-bridge
              app.kubernetes.io/component: controller

---
# Source: dpf-hcp-bridge/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dpf-hcp-bridge
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  # Neither a single replica nor an unhealthy one may block the drain of a node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: dpf-hcp-bridge
      app.kubernetes.io/component: controller

---
# Source: dpf-hcp-bridge/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dpf-hcp-bridge
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
  annotations:
    dpfhcp.io/holds-image-map: "false"
---
# Source: dpf-hcp-bridge/templates/temporal.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dpf-hcp-bridge-temporal
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
# Source: dpf-hcp-bridge/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dpf-hcp-bridge
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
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
# Source: dpf-hcp-bridge/templates/tenant-roles.yaml
# What kubectl dpfhcp plan, why and status read outside a tenant's namespace. It is for a ClusterRoleBinding,
# so it gives no Secret, no other ConfigMap, and no bridge or HostedCluster, whose spec may hold a password.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dpf-hcp-bridge-tenant
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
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
    resourceNames: [dpf-hcp-bridge]
    verbs: [get, list]
---
# Source: dpf-hcp-bridge/templates/tenant-roles.yaml
# What a tenant needs in its own namespace. It is for a RoleBinding there, and never for a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dpf-hcp-bridge-tenant-namespace
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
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

---
# Source: dpf-hcp-bridge/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dpf-hcp-bridge-viewer
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [dpfhcp.io]
    resources: ["dpfhcpbridges","dpuprofiles","dpuhosts","clusterdnses","upgradepolicies","dnsparents"]
    verbs: [get, list, watch]
  - apiGroups: [dynamic-prefix.io]
    resources: [dynamicprefixes]
    verbs: [get, list, watch]
---
# Source: dpf-hcp-bridge/templates/user-roles.yaml
# Not aggregated to edit or admin: a bridge reaches beyond its namespace, to a DPUCluster and to
# MetalLB, so owning a namespace must not be enough to create one.
# It has no UpgradePolicies or DNSParents: whoever edits a bridge must not be able to lift its gate, or to use the platform's keys.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dpf-hcp-bridge-editor
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
rules:
  - apiGroups: [dpfhcp.io]
    resources: ["dpfhcpbridges","dpuprofiles","dpuhosts","clusterdnses"]
    verbs: [get, list, watch, create, update, patch, delete]

---
# Source: dpf-hcp-bridge/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dpf-hcp-bridge
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: dpf-hcp-bridge
subjects:
  - kind: ServiceAccount
    name: dpf-hcp-bridge
    namespace: "dpf-hcp-bridge-system"
---
# Source: dpf-hcp-bridge/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dpf-hcp-bridge
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
rules:
  # Claims and leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
---
# Source: dpf-hcp-bridge/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dpf-hcp-bridge
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dpf-hcp-bridge
subjects:
  - kind: ServiceAccount
    name: dpf-hcp-bridge
    namespace: "dpf-hcp-bridge-system"

---
# Source: dpf-hcp-bridge/templates/monitoring.yaml
apiVersion: v1
kind: Service
metadata:
  name: dpf-hcp-bridge
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/component: controller
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}

---
# Source: dpf-hcp-bridge/templates/temporal.yaml
apiVersion: v1
kind: Service
metadata:
  name: dpf-hcp-bridge-temporal
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/component: temporal
  ports:
    - {name: grpc, port: 7233, targetPort: grpc}
    - {name: ui, port: 8233, targetPort: ui}
---
# Source: dpf-hcp-bridge/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dpf-hcp-bridge
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 2
  # The old pods stop before the new ones start: a workflow that two releases have run in turn may replay on neither.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}
  selector:
    matchLabels:
      app.kubernetes.io/name: dpf-hcp-bridge
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: dpf-hcp-bridge
    spec:
      serviceAccountName: dpf-hcp-bridge
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: dpf-hcp-bridge
                    app.kubernetes.io/component: controller
      containers:
        - name: controller
          image: "ghcr.io/dpfhcpbridge/dpf-hcp-bridge:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --metallb-namespace=metallb-system
            - --dpf-namespace=dpf-operator-system
            - --hosted-api=auto
            - --log-level=info
            - --log-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: TEMPORAL_ADDRESS
              value: "dpf-hcp-bridge-temporal.dpf-hcp-bridge-system.svc:7233"
            - name: TEMPORAL_NAMESPACE
              value: "default"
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
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
---
# Source: dpf-hcp-bridge/templates/temporal.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dpf-hcp-bridge-temporal
  namespace: "dpf-hcp-bridge-system"
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  # SQLite takes one writer.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: dpf-hcp-bridge
      app.kubernetes.io/component: temporal
  template:
    metadata:
      labels:
        app.kubernetes.io/component: temporal
        app.kubernetes.io/name: dpf-hcp-bridge
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
        - name: temporal
          image: "docker.io/temporalio/temporal:1.7.0"
          imagePullPolicy: IfNotPresent
          args:
            - server
            - start-dev
            - --ip=0.0.0.0
            - --port=7233
            - --ui-port=8233
            - "--namespace=default"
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
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 512Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: data
          persistentVolumeClaim:
            claimName: dpf-hcp-bridge-temporal
---
# Source: dpf-hcp-bridge/templates/deletion-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dpf-hcp-bridge-protected-bridges
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  # Without the CRD there is nothing to protect, and Fail would keep every namespace from being deleted.
  failurePolicy: Ignore
  paramKind:
    apiVersion: dpfhcp.io/v1alpha1
    kind: DPFHCPBridge
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
      - apiGroups: [hypershift.openshift.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [hostedclusters]
  variables:
    - name: protected
      expression: >-
        params.spec.?deletionProtection.orValue(false) &&
        params.metadata.?annotations[?'dpfhcp.io/confirm-delete'].orValue('') != params.metadata.uid
    - name: needed
      expression: >-
        request.resource.resource == 'namespaces' || oldObject.metadata.name == params.spec.clusterName &&
        oldObject.metadata.?labels[?'dpfhcp.io/bridge-name'].orValue('') == params.metadata.name
  validations:
    - expression: "!variables.protected || !variables.needed || has(oldObject.metadata.deletionTimestamp)"
      reason: Forbidden
      message: A DPFHCPBridge with spec.deletionProtection needs this. Unset that field, or annotate it with dpfhcp.io/confirm-delete=ITS-UID.
      messageExpression: >-
        'DPFHCPBridge ' + string(params.metadata.namespace) + '/' + string(params.metadata.name) +
        ' has spec.deletionProtection, and needs this. Unset that field, or annotate the bridge with dpfhcp.io/confirm-delete=' + string(params.metadata.uid)
---
# Source: dpf-hcp-bridge/templates/deletion-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dpf-hcp-bridge-protected-hosts
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  # Without the CRD there is nothing to protect, and Fail would keep every namespace from being deleted.
  failurePolicy: Ignore
  paramKind:
    apiVersion: dpfhcp.io/v1alpha1
    kind: DPUHost
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
  variables:
    - name: protected
      expression: >-
        params.spec.?deletionProtection.orValue(false) &&
        params.metadata.?annotations[?'dpfhcp.io/confirm-delete'].orValue('') != params.metadata.uid
    - name: needed
      expression: "true"
  validations:
    - expression: "!variables.protected || !variables.needed || has(oldObject.metadata.deletionTimestamp)"
      reason: Forbidden
      message: A DPUHost with spec.deletionProtection needs this. Unset that field, or annotate it with dpfhcp.io/confirm-delete=ITS-UID.
      messageExpression: >-
        'DPUHost ' + string(params.metadata.namespace) + '/' + string(params.metadata.name) +
        ' has spec.deletionProtection, and needs this. Unset that field, or annotate the host with dpfhcp.io/confirm-delete=' + string(params.metadata.uid)
---
# Source: dpf-hcp-bridge/templates/deletion-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: dpf-hcp-bridge-protected-profiles
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  # Without the CRD there is nothing to protect, and Fail would keep every namespace from being deleted.
  failurePolicy: Ignore
  paramKind:
    apiVersion: dpfhcp.io/v1alpha1
    kind: DPUProfile
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
  variables:
    - name: protected
      expression: >-
        params.spec.?deletionProtection.orValue(false) &&
        params.metadata.?annotations[?'dpfhcp.io/confirm-delete'].orValue('') != params.metadata.uid
    - name: needed
      expression: "true"
  validations:
    - expression: "!variables.protected || !variables.needed || has(oldObject.metadata.deletionTimestamp)"
      reason: Forbidden
      message: A DPUProfile with spec.deletionProtection needs this. Unset that field, or annotate it with dpfhcp.io/confirm-delete=ITS-UID.
      messageExpression: >-
        'DPUProfile ' + string(params.metadata.namespace) + '/' + string(params.metadata.name) +
        ' has spec.deletionProtection, and needs this. Unset that field, or annotate the profile with dpfhcp.io/confirm-delete=' + string(params.metadata.uid)
---
# Source: dpf-hcp-bridge/templates/deletion-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: dpf-hcp-bridge-protected-bridges
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  policyName: dpf-hcp-bridge-protected-bridges
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# Source: dpf-hcp-bridge/templates/deletion-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: dpf-hcp-bridge-protected-hosts
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  policyName: dpf-hcp-bridge-protected-hosts
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# Source: dpf-hcp-bridge/templates/deletion-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: dpf-hcp-bridge-protected-profiles
  labels:
    app.kubernetes.io/name: dpf-hcp-bridge
    app.kubernetes.io/version: 0.3.0
spec:
  policyName: dpf-hcp-bridge-protected-profiles
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
