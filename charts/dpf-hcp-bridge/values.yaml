image:
  registry: ghcr.io
  repository: dpfhcpbridge/dpf-hcp-bridge
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent

global:
  # A mirror that replaces the registry of every image, such as mirror.example.com:5000.
  imageRegistry: ""

# As in a pod: [{name: mirror-credentials}].
imagePullSecrets: []

# The ConfigMap ocp-bluefield-images. Upgrades and uninstalling never remove an entry from it.
imageMap:
  create: true
  # OpenShift version -> BlueField image, such as "4.19.0": registry.example.com/bluefield:4.19.0
  entries: {}

blueField:
  # Where to look up a version that the image map lacks, as REPOSITORY:VERSION, such as
  # registry.example.com/bluefield-rhcos. While it is empty, the controller contacts no registry.
  repository: ""

trustedCA:
  # A ConfigMap in the release's namespace with CAs for the controller to trust beside the public ones.
  # It is read when a pod starts.
  configMap: ""
  key: ca-bundle.crt

# Allow no claim outside a resource's own namespace, unless an annotation dpfhcp.io/allowed-* does.
strictTenancy: false

deletionProtection:
  policy:
    # Refuse to delete the namespace or HostedCluster of a resource with spec.deletionProtection.
    enabled: true

crds:
  # They are upgraded with the chart, and stay when it is uninstalled.
  install: true

metallbNamespace: metallb-system
dpfNamespace: dpf-operator-system
# How to reach a hosted API server: auto, service or kubeconfig.
hostedAPI: auto

log:
  # debug, info, warn or error.
  level: info
  # json or console.
  format: json

provisioning:
  # Provision hosts through DPF (DPUProfile and DPUHost), with the permissions that this takes.
  enabled: false

dns:
  # Give clusters their DNS zones (ClusterDNS and DNSParent), with the permissions that this takes.
  enabled: false
  # host:port of the resolver that finds name servers' addresses. Empty is the pod's.
  resolver: ""

prefixes:
  # Follow changing IPv6 prefixes (DynamicPrefix). This adds its CRD, and an agent on the network of each node.
  enabled: false
  agent:
    # Keep the agent to the nodes that have the link.
    nodeSelector: {}
    tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
    # The liveness probe's port, on the node's 127.0.0.1.
    healthPort: 9546
    resources:
      requests: {cpu: 5m, memory: 32Mi}
      limits: {memory: 128Mi}

temporal:
  # host:port of your own Temporal. Empty runs the bundled one.
  address: ""
  # In your own Temporal it must exist already.
  namespace: default
  # Empty derives one from the cluster's identity, so that clusters can share a Temporal.
  taskQueue: ""
  # Where people open Temporal's UI, for the links in status.
  uiURL: ""
  # The Secrets below are in the release's namespace. Editing them needs no restart.
  tls:
    # Implied by any other setting here, and by an API key.
    enabled: false
    # The name in the server's certificate, if it is not the host in the address.
    serverName: ""
    # A Secret with the CA that signed the server's certificate. Empty trusts the public CAs.
    caSecret: ""
    caKey: ca.crt
    # A Secret with tls.crt and tls.key, for mTLS.
    clientCertSecret: ""
  apiKey:
    secret: ""
    key: api-key
  # One pod of Temporal's development server, with its UI.
  bundled:
    image:
      registry: docker.io
      repository: temporalio/temporal
      tag: 1.7.0
      digest: ""
      pullPolicy: IfNotPresent
    persistence:
      # Without a volume, a restart of the pod costs the history and nothing else.
      enabled: true
      # Empty means the cluster's default class.
      storageClass: ""
      size: 5Gi
    networkPolicy:
      # The server asks nobody for a password, so only our own pods may reach it.
      enabled: true
      # NetworkPolicy peers that may also open the UI. Port forwarding needs none.
      uiFrom: []
    resources:
      requests: {cpu: 100m, memory: 512Mi}
      limits: {memory: 2Gi}

# Every replica runs workflows; the leader also watches.
replicas: 2
podDisruptionBudget:
  enabled: true

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}

# These five apply to the bundled Temporal too.
nodeSelector: {}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# Empty prefers control-plane nodes, as workers may be DPU hosts that get power-cycled, and spreads
# the replicas where it can. The bundled Temporal has the same preference unless this has a nodeAffinity.
affinity: {}

# More flags for "dpf-hcp-bridge run", and more variables, such as HTTPS_PROXY and NO_PROXY.
extraArgs: []
extraEnv: []
# As in a pod, for the controller.
extraVolumes: []
extraVolumeMounts: []

# For every object of the chart, and its pods. The chart's own keys win.
commonLabels: {}
commonAnnotations: {}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
