---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpfhcpbridges.dpfhcp.io
spec:
  group: dpfhcp.io
  names:
    categories:
    - dpfhcp
    kind: DPFHCPBridge
    listKind: DPFHCPBridgeList
    plural: dpfhcpbridges
    shortNames:
    - dpfbridge
    singular: dpfhcpbridge
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.operation.currentStep
      name: Step
      type: string
    - jsonPath: .status.version.controlPlane
      name: Version
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - description: DPUs that have joined
      jsonPath: .status.dpus.joined
      name: DPUs
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPFHCPBridge is a HyperShift hosted control plane for the DPUs
          of one DPF DPUCluster.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the cluster that is wanted.
            properties:
              additionalTrustBundleRef:
                description: |-
                  AdditionalTrustBundleRef names a ConfigMap in the bridge's namespace with PEM certificates under ca-bundle.crt,
                  which the control plane and the DPUs then trust. Editing the ConfigMap rotates them.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                required:
                - name
                type: object
              advertisement:
                description: Advertisement says how MetalLB announces the VIP. Without
                  it a new bridge uses L2, and an adopted VIP stays announced as it
                  was.
                properties:
                  communities:
                    description: Communities go with the route. Each is like 64496:100
                      or large:64496:1:100, or is an alias from one of MetalLB's Community
                      objects.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  interfaces:
                    description: Interfaces are the network interfaces on which L2
                      announces. Every Node that may announce needs one of them. Empty
                      allows all.
                    items:
                      maxLength: 15
                      type: string
                      x-kubernetes-validations:
                      - message: must be the name of one network interface, such as
                          br-ex
                        rule: self.matches('^[^/:,[:space:]]+$')
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  mode:
                    default: L2
                    description: Mode is L2 for an L2Advertisement, BGP for a BGPAdvertisement,
                      or None where the site announces the pool itself.
                    enum:
                    - L2
                    - BGP
                    - None
                    type: string
                  nodeSelectors:
                    description: 'NodeSelectors choose the management Nodes that may
                      announce: those that match any. Empty allows all.'
                    items:
                      description: |-
                        A label selector is a label query over a set of resources. The result of matchLabels and
                        matchExpressions are ANDed. An empty label selector matches all objects. A null
                        label selector matches no objects.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  peers:
                    description: Peers name the BGPPeers to which BGP announces. Empty
                      means all.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be the name of a BGPPeer: lower-case letters,
                          digits, dashes and dots'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                type: object
                x-kubernetes-validations:
                - message: interfaces is only used with the mode L2; remove it
                  rule: self.mode == 'L2' || !has(self.interfaces) || size(self.interfaces)
                    == 0
                - message: peers is only used with the mode BGP; remove it
                  rule: self.mode == 'BGP' || !has(self.peers) || size(self.peers)
                    == 0
                - message: communities is only used with the mode BGP; remove it
                  rule: self.mode == 'BGP' || !has(self.communities) || size(self.communities)
                    == 0
                - message: nodeSelectors is not used with the mode None; remove it
                  rule: self.mode != 'None' || !has(self.nodeSelectors) || size(self.nodeSelectors)
                    == 0
              apiHostname:
                description: |-
                  APIHostname is a DNS name that takes the VIP's place in the API's certificate, the kubeconfig and the DPUs' ignition.
                  You make its record. Immutable.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: apiHostname must be a lower-case DNS name with a dot, without
                    a port or a final dot, such as api.dpus.example.com
                  rule: self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]{2,63}$')
                - message: apiHostname is immutable
                  rule: self == oldSelf
              baseDomain:
                description: BaseDomain is the DNS domain of the hosted cluster, such
                  as clusters.example.com. Immutable.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: baseDomain must be a lower-case DNS name without a final
                    dot, such as clusters.example.com
                  rule: self.matches('^(([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]{2,63}|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$')
                - message: baseDomain is immutable
                  rule: self == oldSelf
              blueFieldImage:
                description: BlueFieldImage is the DPUs' operating system image. It
                  overrides the image map for this bridge, whatever the release.
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: must be a pull-spec with either a tag or a sha256 digest,
                    such as registry.example.com/bluefield-rhcos:4.19.0
                  rule: self.matches('^[a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*)+(:[a-zA-Z0-9_][-a-zA-Z0-9._]{0,127}|@sha256:[0-9a-f]{64})$')
              bootAdditions:
                description: BootAdditions are files and units to add to the boot
                  template for dpuDeploymentRef.
                properties:
                  files:
                    description: Files are written before the system first starts.
                      They show to whoever can read this resource, so they may hold
                      no secret.
                    items:
                      description: BootFile is a text file on a DPU.
                      properties:
                        append:
                          description: Append adds the contents to the end of the
                            file, and keeps what it has.
                          type: boolean
                        contents:
                          description: 'Contents is the file''s text. It is no template:
                            it arrives as it is written.'
                          maxLength: 131072
                          type: string
                        path:
                          description: Path is the file's absolute path. RHCOS can
                            write only under /etc, /var and the links to /var, such
                            as /usr/local and /opt.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: path must be the absolute path of a file
                            rule: self.startsWith('/') && !self.endsWith('/')
                        permissions:
                          description: Permissions are the file's mode in octal, such
                            as "0755". The default is "0644", or the mode of the file
                            that this replaces or adds to.
                          maxLength: 4
                          type: string
                          x-kubernetes-validations:
                          - message: permissions must be octal digits in quotes, such
                              as "0644"
                            rule: self.matches('^0?[0-7]{3}$')
                        stage:
                          default: Target
                          description: Stage is Target, the system on the DPU's disk,
                            or Live, the one in memory that installs it.
                          enum:
                          - Target
                          - Live
                          type: string
                      required:
                      - path
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    - stage
                    x-kubernetes-list-type: map
                  units:
                    description: Units are new systemd units, or changes to those
                      that are there.
                    items:
                      description: BootUnit is a systemd unit on a DPU.
                      properties:
                        contents:
                          description: Contents is the unit file. Without it, the
                            unit that is there stays.
                          maxLength: 32768
                          type: string
                        dropIns:
                          description: DropIns change single settings of the unit.
                          items:
                            description: BootDropIn is a systemd drop-in.
                            properties:
                              contents:
                                description: Contents is the drop-in's text.
                                maxLength: 32768
                                minLength: 1
                                type: string
                              name:
                                description: Name is the file's name, such as 50-example.conf.
                                maxLength: 128
                                type: string
                                x-kubernetes-validations:
                                - message: a drop-in's name must be like 50-example.conf
                                  rule: self.matches('^[-A-Za-z0-9_.]+[.]conf$')
                            required:
                            - contents
                            - name
                            type: object
                          maxItems: 8
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        enabled:
                          description: Enabled says whether the unit's [Install] section
                            takes effect. The default is true for a unit with contents,
                            and otherwise no change.
                          type: boolean
                        mask:
                          description: Mask keeps the unit from starting, even if
                            another asks for it.
                          type: boolean
                        name:
                          description: Name is the unit's name with its type, such
                            as example.service.
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: name must be that of a systemd unit, such as
                              example.service
                            rule: self.matches('^[-A-Za-z0-9:_.@\\\\]+[.](service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$')
                        stage:
                          default: Target
                          description: Stage is Target, the system on the DPU's disk,
                            or Live, the one in memory that installs it.
                          enum:
                          - Target
                          - Live
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    - stage
                    x-kubernetes-list-type: map
                type: object
              clusterName:
                description: |-
                  ClusterName is the name of the HostedCluster, which is made in the bridge's namespace.
                  HyperShift runs it in the namespace NAMESPACE-CLUSTERNAME, which must fit in 63 characters. Immutable.
                maxLength: 61
                type: string
                x-kubernetes-validations:
                - message: clusterName must be lower-case letters, digits and dashes,
                    and start and end with a letter or digit
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: clusterName is immutable
                  rule: self == oldSelf
              clusterType:
                description: ClusterType is the spec.type that the DPUCluster must
                  have, normally static. Immutable.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: clusterType is immutable
                  rule: self == oldSelf
              controlPlaneAvailabilityPolicy:
                description: |-
                  ControlPlaneAvailabilityPolicy says whether the control plane runs one replica or three.
                  HighlyAvailable needs three management nodes. Immutable.
                enum:
                - SingleReplica
                - HighlyAvailable
                type: string
                x-kubernetes-validations:
                - message: controlPlaneAvailabilityPolicy is immutable
                  rule: self == oldSelf
              csrApproval:
                description: CSRApproval narrows which certificate requests are approved.
                properties:
                  allowedNetworks:
                    description: AllowedNetworks lists the CIDRs in which the IP addresses
                      of a DPU's serving certificate must lie. Empty allows any.
                    items:
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be a CIDR such as 192.0.2.0/24
                        rule: isCIDR(self)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              deletionPolicy:
                default: Delete
                description: |-
                  DeletionPolicy says what deleting the bridge does. Delete removes the cluster and all that was made for it.
                  Orphan leaves it running.
                enum:
                - Delete
                - Orphan
                type: string
              deletionProtection:
                description: DeletionProtection holds a deletion, which then touches
                  nothing, until this is unset or the annotation dpfhcp.io/confirm-delete
                  is the resource's UID.
                type: boolean
              disableDefaultCatalogSources:
                description: |-
                  DisableDefaultCatalogSources turns off the hosted cluster's default OLM catalogs, which DPUs do not need.
                  From OpenShift 4.20, a control plane that cannot pull them never becomes available.
                type: boolean
              dns:
                description: |-
                  DNS gives the cluster a ClusterDNS for CLUSTERNAME.BASEDOMAIN, and publishes the API as api under that.
                  It cannot be added or removed later.
                properties:
                  deletionPolicy:
                    default: Delete
                    description: DeletionPolicy says what a deletion does. Delete
                      removes the zones and the records, and Retain leaves them.
                    enum:
                    - Delete
                    - Retain
                    type: string
                  ingressAddresses:
                    description: IngressAddresses are those of *.apps.in.DOMAIN. Without
                      them that name is left to others.
                    items:
                      description: IPAddress is one IPv4 or IPv6 address.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be one IPv4 or IPv6 address without a prefix
                          length, such as 192.0.2.10
                        rule: isIP(self)
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  parentRef:
                    description: ParentRef names the DNSParent from whose zone the
                      cluster's are delegated. Immutable.
                    properties:
                      name:
                        description: Name is the object's name.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, dashes and dots'
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: parentRef is immutable
                      rule: self == oldSelf
                  provider:
                    description: Provider holds the cluster's own zones. Its Secrets
                      are in this namespace. Its kind is immutable.
                    properties:
                      cloudDNS:
                        description: CloudDNS is Google's, reached with a token of
                          the hosted cluster.
                        properties:
                          networks:
                            description: Networks see the private zones, each given
                              by its URL, or by its name in the project. Without any
                              there are none.
                            items:
                              maxLength: 256
                              minLength: 1
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          project:
                            description: Project is the project's ID.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: project must be a Google Cloud project's ID
                              rule: self.matches('^[a-z0-9][-a-z0-9.:]*$')
                          workloadIdentity:
                            description: WorkloadIdentity says how a Kubernetes token
                              becomes one of Google's. No key is stored.
                            properties:
                              audience:
                                description: 'Audience is the provider''s full name:
                                  //iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.'
                                maxLength: 512
                                minLength: 1
                                type: string
                              serviceAccountEmail:
                                description: ServiceAccountEmail is the Google service
                                  account to act as. Without it, the federated identity
                                  needs the rights itself.
                                maxLength: 254
                                type: string
                                x-kubernetes-validations:
                                - message: serviceAccountEmail must be an email address
                                  rule: self.matches('^[-a-zA-Z0-9._]+@[-a-zA-Z0-9.]+$')
                            required:
                            - audience
                            type: object
                        required:
                        - project
                        - workloadIdentity
                        type: object
                      powerDNS:
                        description: PowerDNS is a PowerDNS Authoritative Server.
                        properties:
                          apiKeySecretRef:
                            description: APIKeySecretRef names a Secret with the key
                              apiKey.
                            properties:
                              name:
                                description: Name is the object's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: 'must be an object''s name: lower-case
                                    letters, digits, dashes and dots'
                                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                            required:
                            - name
                            type: object
                          caBundle:
                            description: CABundle holds the PEM certificates that
                              vouch for the server. Without it the system's roots
                              do.
                            maxLength: 32768
                            type: string
                          nameServers:
                            description: NameServers are the names under which the
                              server and its secondaries answer. The public zone is
                              delegated to them.
                            items:
                              description: DNSName is a name in DNS, in any case,
                                with or without the final dot.
                              maxLength: 254
                              type: string
                              x-kubernetes-validations:
                              - message: must be a DNS name such as east.example.com
                                rule: self.matches('^([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.])*[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.]?$')
                            maxItems: 8
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          privateURL:
                            description: PrivateURL is the API of a second PowerDNS,
                              with the same key, for the private zones. Without it
                              there are none.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL with no user name
                                or query, such as https://dns.example.com
                              rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                          url:
                            description: URL is where the API is, without /api/v1.
                              Over http the key travels in the clear.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL with no user name
                                or query, such as https://dns.example.com
                              rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                        required:
                        - apiKeySecretRef
                        - nameServers
                        - url
                        type: object
                        x-kubernetes-validations:
                        - message: privateURL must be another server than url
                          rule: '!has(self.privateURL) || self.privateURL != self.url'
                    type: object
                    x-kubernetes-validations:
                    - message: provider must have exactly one of powerDNS and cloudDNS
                      rule: has(self.powerDNS) != has(self.cloudDNS)
                    - message: the provider's kind is immutable
                      rule: has(self.powerDNS) == has(oldSelf.powerDNS)
                  ttl:
                    default: 60
                    description: TTL is that of every record, in seconds. A deletion
                      waits as long.
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                required:
                - parentRef
                - provider
                type: object
              dpuClusterRef:
                description: DPUClusterRef names the DPUCluster that receives the
                  kubeconfig. No two bridges may share one. Immutable.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  namespace:
                    description: Namespace is the object's namespace.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a namespace''s name: lower-case letters, digits
                        and dashes'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                required:
                - name
                - namespace
                type: object
                x-kubernetes-validations:
                - message: dpuClusterRef is immutable
                  rule: self == oldSelf
              dpuDeploymentRef:
                description: |-
                  DPUDeploymentRef names a DPUDeployment that you manage. The bridge then keeps the built-in boot template
                  published for its BFB and flavor, and changes none of the three. DPUProfiles publish their own, and need no such reference.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  namespace:
                    description: Namespace is the object's namespace.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a namespace''s name: lower-case letters, digits
                        and dashes'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                required:
                - name
                - namespace
                type: object
              etcd:
                description: Etcd sets the size of the hosted etcd's volumes, and
                  a snapshot to start from. Immutable.
                properties:
                  restoreSnapshotURL:
                    description: RestoreSnapshotURL is where etcd fetches a snapshot
                      when it starts on an empty volume. It may be pre-signed, and
                      is never quoted.
                    maxLength: 1024
                    type: string
                  size:
                    description: Size is that of each member's volume. The default
                      is 8Gi.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: size must be a number with the unit Mi, Gi, Ti, M,
                        G or T, such as 16Gi
                      rule: self.matches('^[1-9][0-9]{0,6}([.][0-9]{1,3})?[MGT]i?$')
                type: object
                x-kubernetes-validations:
                - message: 'etcd is immutable: none of its fields can be changed,
                    added or removed'
                  rule: self == oldSelf
                - message: restoreSnapshotURL must be an https:// or s3:// URL without
                    spaces
                  rule: '!has(self.restoreSnapshotURL) || self.restoreSnapshotURL.matches(''^(https|s3)://[^[:space:]]+$'')'
              etcdStorageClass:
                description: EtcdStorageClass is the StorageClass of the hosted etcd's
                  volumes. Immutable.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'etcdStorageClass must be the name of a StorageClass: lower-case
                    letters, digits, dashes and dots'
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                - message: etcdStorageClass is immutable
                  rule: self == oldSelf
              exposeThroughLoadBalancer:
                description: ExposeThroughLoadBalancer publishes the hosted API on
                  a MetalLB address if true, and on a node port if false. Immutable.
                type: boolean
                x-kubernetes-validations:
                - message: exposeThroughLoadBalancer is immutable
                  rule: self == oldSelf
              fips:
                description: FIPS makes the hosted cluster's nodes run in FIPS mode.
                  Immutable.
                type: boolean
              hostedCluster:
                description: HostedCluster holds labels and annotations for the HostedCluster.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations go into its metadata.annotations.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: annotations under dpfhcp.io/ are the bridge's own;
                        remove them
                      rule: self.all(key, !key.startsWith('dpfhcp.io/'))
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels go into its metadata.labels.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: labels under dpfhcp.io/ are the bridge's own; remove
                        them
                      rule: self.all(key, !key.startsWith('dpfhcp.io/'))
                type: object
              imageContentSources:
                description: ImageContentSources name the mirrors from which the DPUs
                  pull images that are given by digest.
                items:
                  description: ImageContentSource names the mirrors of a repository.
                  properties:
                    mirrors:
                      description: Mirrors hold the same images, and are tried in
                        this order.
                      items:
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: must be a registry or repository without a scheme,
                            tag or digest, such as mirror.example.com:5000/openshift
                          rule: self.matches('^[a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*$')
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    source:
                      description: Source is the registry or repository that pull-specs
                        name. *.example.com stands for every registry in a domain.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be a registry or repository without a scheme,
                          tag or digest, such as registry.example.com/openshift
                        rule: self.matches('^([*]([.][-a-zA-Z0-9]+)+|[a-zA-Z0-9][-a-zA-Z0-9.]*(:[0-9]+)?(/[a-z0-9][-a-z0-9._]*)*)$')
                  required:
                  - mirrors
                  - source
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              infrastructureAvailabilityPolicy:
                description: InfrastructureAvailabilityPolicy is the policy for the
                  services that run on the hosted cluster's nodes.
                enum:
                - SingleReplica
                - HighlyAvailable
                type: string
              maintenanceWindows:
                description: MaintenanceWindows, if there are any, are the only times
                  at which an upgrade or a disruptive update may begin.
                items:
                  description: MaintenanceWindow is a time that recurs.
                  properties:
                    duration:
                      description: Duration is how long it stays open, such as 4h.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: duration must be a second or more, in h, m and s,
                          such as 4h or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                          && duration(self) >= duration('1s')
                    schedule:
                      description: Schedule says, in cron's five fields, when the
                        window opens.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: schedule must be cron's five fields (minute, hour,
                          day of month, month, day of week), such as '0 22 * * sat';
                          a zone goes in timeZone
                        rule: self.matches('^\\s*(@[a-z]+|[^\\s=@]+(\\s+\\S+){4})\\s*$')
                    timeZone:
                      description: TimeZone is the schedule's, such as Europe/Berlin.
                        The default is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - schedule
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              metalLBVirtualIP:
                description: |-
                  MetalLBVirtualIP is the IPv4 or IPv6 address of the hosted API. It, or virtualIPFrom, is required with, and only allowed with,
                  exposeThroughLoadBalancer. Changing it strands DPUs that have joined, so it then waits for the annotation dpfhcp.io/confirm-vip.
                maxLength: 45
                type: string
                x-kubernetes-validations:
                - message: metalLBVirtualIP must be one IPv4 or IPv6 address without
                    a prefix length, such as 192.0.2.10
                  rule: isIP(self)
              networking:
                default: {}
                description: Networking sets the hosted cluster's address ranges.
                  Immutable.
                properties:
                  allocateNodeCIDRs:
                    default: true
                    description: |-
                      AllocateNodeCIDRs gives each Node a pod range, which DPF's Flannel needs.
                      A HyperShift that does not know the field ignores it, and the bridge then warns.
                    type: boolean
                  clusterNetwork:
                    default: 10.132.0.0/14
                    description: ClusterNetwork is the CIDR for pods. For dual stack,
                      give two with a comma between them.
                    maxLength: 99
                    type: string
                    x-kubernetes-validations:
                    - message: must be a CIDR such as 10.132.0.0/14, or two with a
                        comma and no space between them
                      rule: self.split(',').size() <= 2 && self.split(',', 2).all(c,
                        isCIDR(c))
                  machineNetwork:
                    description: MachineNetwork is the CIDR of the DPUs' own addresses.
                      For dual stack, give two with a comma between them.
                    maxLength: 99
                    type: string
                    x-kubernetes-validations:
                    - message: must be a CIDR such as 10.132.0.0/14, or two with a
                        comma and no space between them
                      rule: self.split(',').size() <= 2 && self.split(',', 2).all(c,
                        isCIDR(c))
                  serviceNetwork:
                    default: 172.31.0.0/16
                    description: ServiceNetwork is the CIDR for Services. For dual
                      stack, give two with a comma between them.
                    maxLength: 99
                    type: string
                    x-kubernetes-validations:
                    - message: must be a CIDR such as 10.132.0.0/14, or two with a
                        comma and no space between them
                      rule: self.split(',').size() <= 2 && self.split(',', 2).all(c,
                        isCIDR(c))
                type: object
                x-kubernetes-validations:
                - message: 'networking is immutable: none of its fields can be changed,
                    added or removed'
                  rule: self == oldSelf
              nodePortAddress:
                description: |-
                  NodePortAddress is the IP address or DNS name at which DPUs reach the node ports.
                  By default the address of a Ready management node is chosen, once. Immutable.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: nodePortAddress must be an IP address or a lower-case DNS
                    name with a dot, without a port
                  rule: isIP(self) || self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z]{2,63}$')
                - message: nodePortAddress is immutable
                  rule: self == oldSelf
              nodeSelector:
                additionalProperties:
                  type: string
                description: NodeSelector chooses the management nodes that run the
                  control plane.
                maxProperties: 20
                type: object
              ocpReleaseImage:
                description: |-
                  OCPReleaseImage is the pull-spec of the OpenShift release, by tag or digest. Its BlueField image comes from
                  blueFieldImage, the ConfigMap ocp-bluefield-images or the operator's --bluefield-repository. Changing it upgrades the control plane.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: ocpReleaseImage must be a pull-spec with a tag or a sha256
                    digest, such as registry.example.com/ocp-release:4.19.0-multi
                  rule: self.matches('^[a-zA-Z0-9][-a-zA-Z0-9._:]*(/[-a-z0-9._]+)+(:[a-zA-Z0-9_][-a-zA-Z0-9._]*(@sha256:[0-9a-f]{64})?|@sha256:[0-9a-f]{64})$')
              paused:
                description: Paused holds every operation but deletion. CSR approval,
                  the kubeconfig's renewal and status go on.
                type: boolean
              proxy:
                description: Proxy is the way out for the hosted cluster's nodes and
                  workloads.
                properties:
                  httpProxy:
                    description: HTTPProxy is the URL of the proxy for HTTP. A login
                      in it goes to the HostedCluster, and is never quoted.
                    maxLength: 1024
                    type: string
                  httpsProxy:
                    description: HTTPSProxy is the URL of the proxy for HTTPS.
                    maxLength: 1024
                    type: string
                  noProxy:
                    description: |-
                      NoProxy lists, with commas between them, the domains, addresses and CIDRs that are reached directly.
                      The hosted API's address and host name are added.
                    maxLength: 8192
                    type: string
                type: object
                x-kubernetes-validations:
                - message: proxy needs httpProxy or httpsProxy
                  rule: has(self.httpProxy) || has(self.httpsProxy)
                - message: httpProxy must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT,
                    with special characters in the login percent-encoded
                  rule: '!has(self.httpProxy) || self.httpProxy.matches(''^http://(([-a-zA-Z0-9._~!$&()*+,;=:]|%[0-9a-fA-F]{2})+@)?([a-zA-Z0-9][-a-zA-Z0-9.]*|[[][0-9a-fA-F:.]+[]])(:[0-9]{1,5})?/?$'')'
                - message: httpsProxy must be http:// or https://, then HOST:PORT
                    or USER:PASSWORD@HOST:PORT, with special characters in the login
                    percent-encoded
                  rule: '!has(self.httpsProxy) || self.httpsProxy.matches(''^https?://(([-a-zA-Z0-9._~!$&()*+,;=:]|%[0-9a-fA-F]{2})+@)?([a-zA-Z0-9][-a-zA-Z0-9.]*|[[][0-9a-fA-F:.]+[]])(:[0-9]{1,5})?/?$'')'
              pullSecretRef:
                description: |-
                  PullSecretRef names a Secret in the bridge's namespace with registry credentials under .dockerconfigjson.
                  The name is immutable; editing the Secret rotates the credentials.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: pullSecretRef is immutable; to rotate the credentials,
                    edit the Secret
                  rule: self == oldSelf
              sshKeySecretRef:
                description: |-
                  SSHKeySecretRef names a Secret in the bridge's namespace with a public key under id_rsa.pub.
                  The name is immutable; editing the Secret rotates the key.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: sshKeySecretRef is immutable; to rotate the key, edit the
                    Secret
                  rule: self == oldSelf
              tolerations:
                description: Tolerations let the control plane run on tainted management
                  nodes.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                maxItems: 25
                type: array
                x-kubernetes-list-type: atomic
              virtualIPFrom:
                description: |-
                  VirtualIPFrom takes the hosted API's address from a DynamicPrefix, in place of metalLBVirtualIP. When the prefix changes,
                  the address moves with no confirmation and outside any maintenance window. It needs dns or apiHostname.
                properties:
                  addressRange:
                    description: AddressRange names one of its address ranges. No
                      MetalLB pool may be bound to it.
                    minLength: 1
                    type: string
                  prefixName:
                    description: PrefixName is the name of the DynamicPrefix.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  subnet:
                    description: Subnet names one of its subnets. No MetalLB pool
                      may be bound to it.
                    minLength: 1
                    type: string
                  suffix:
                    description: Suffix counts from the start of the subnet. In an
                      address range it is written as the range's start and end are,
                      and lies between them.
                    maxLength: 45
                    type: string
                    x-kubernetes-validations:
                    - message: must be the last 64 bits of an IPv6 address, such as
                        ::10 or ::f000:0:0:1
                      rule: isIP(self) && cidr('::/64').containsIP(self)
                required:
                - prefixName
                - suffix
                type: object
                x-kubernetes-validations:
                - message: give either subnet or addressRange
                  rule: has(self.subnet) != has(self.addressRange)
            required:
            - baseDomain
            - clusterName
            - clusterType
            - controlPlaneAvailabilityPolicy
            - dpuClusterRef
            - etcdStorageClass
            - exposeThroughLoadBalancer
            - infrastructureAvailabilityPolicy
            - ocpReleaseImage
            - pullSecretRef
            - sshKeySecretRef
            type: object
            x-kubernetes-validations:
            - message: metalLBVirtualIP is required when exposeThroughLoadBalancer
                is true, unless virtualIPFrom is given
              rule: '!self.exposeThroughLoadBalancer || has(self.metalLBVirtualIP)
                || has(self.virtualIPFrom)'
            - message: give either metalLBVirtualIP or virtualIPFrom
              rule: '!has(self.metalLBVirtualIP) || !has(self.virtualIPFrom)'
            - message: virtualIPFrom needs dns or apiHostname, because DPUs can follow
                a moving address only by its name
              rule: '!has(self.virtualIPFrom) || has(self.dns) || has(self.apiHostname)'
            - message: metalLBVirtualIP is only used when exposeThroughLoadBalancer
                is true; remove it
              rule: self.exposeThroughLoadBalancer || !has(self.metalLBVirtualIP)
            - message: nodePortAddress is only used when exposeThroughLoadBalancer
                is false; remove it
              rule: '!self.exposeThroughLoadBalancer || !has(self.nodePortAddress)'
            - message: 'nodePortAddress is immutable: it cannot be added or removed
                later'
              rule: has(self.nodePortAddress) == has(oldSelf.nodePortAddress)
            - message: bootAdditions is only used with dpuDeploymentRef; remove it
              rule: has(self.dpuDeploymentRef) || !has(self.bootAdditions)
            - message: apiHostname is only used when exposeThroughLoadBalancer is
                true; give the name as nodePortAddress
              rule: self.exposeThroughLoadBalancer || !has(self.apiHostname)
            - message: advertisement is only used when exposeThroughLoadBalancer is
                true; remove it
              rule: self.exposeThroughLoadBalancer || !has(self.advertisement)
            - message: fips is immutable
              rule: self.?fips.orValue(false) == oldSelf.?fips.orValue(false)
            - message: 'apiHostname is immutable: it cannot be added or removed later'
              rule: has(self.apiHostname) == has(oldSelf.apiHostname)
            - message: 'etcd is immutable: it cannot be added or removed later'
              rule: (has(self.etcd) && (has(self.etcd.size) || has(self.etcd.restoreSnapshotURL)))
                == (has(oldSelf.etcd) && (has(oldSelf.etcd.size) || has(oldSelf.etcd.restoreSnapshotURL)))
            - message: dns cannot be added or removed later, because the API is published
                under its name
              rule: has(self.dns) == has(oldSelf.dns)
            - message: dns is only used when exposeThroughLoadBalancer is true; apply
                a ClusterDNS of your own, and give its name as nodePortAddress
              rule: self.exposeThroughLoadBalancer || !has(self.dns)
            - message: with dns, the API's name is api.CLUSTERNAME.BASEDOMAIN; remove
                apiHostname
              rule: '!has(self.dns) || !has(self.apiHostname) || self.apiHostname
                == ''api.'' + self.clusterName + ''.'' + self.baseDomain'
          status:
            default:
              observedGeneration: -1
              phase: Pending
            description: Status is what is in place, and what the bridge is waiting
              for.
            properties:
              applied:
                description: Applied is a copy of the annotation dpfhcp.io/applied,
                  which no apply or replace can write. Its content is not an API.
                type: string
              blueFieldImage:
                description: BlueFieldImage is the operating system image in the DPUs'
                  ignition.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  defines them, and one for each part of the work.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              csrs:
                description: CSRs reports the kubelet certificate requests that are
                  not being approved.
                properties:
                  held:
                    description: Held is how many there are.
                    format: int32
                    type: integer
                  newest:
                    description: Newest lists up to 20 of them, those of known DPUs
                      first.
                    items:
                      description: HeldCSR is a certificate request that is left pending,
                        and why.
                      properties:
                        created:
                          description: Created is when the request was made.
                          format: date-time
                          type: string
                        message:
                          description: Message gives the fault and the next move.
                          type: string
                        name:
                          description: Name is the CertificateSigningRequest's name
                            in the hosted cluster.
                          type: string
                        node:
                          description: Node is the node that the request is for.
                          type: string
                        reason:
                          description: Reason names the rule that holds it.
                          type: string
                      required:
                      - message
                      - name
                      - reason
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - held
                type: object
              dpuCluster:
                description: DPUCluster is DPF's view of the cluster.
                properties:
                  hint:
                    description: Hint says what to check when DPF does not take up
                      the cluster.
                    type: string
                  phase:
                    description: Phase is the DPUCluster's phase.
                    type: string
                type: object
              dpus:
                description: DPUs counts the DPUs. It is set once CSR approval has
                  reached the hosted API.
                properties:
                  expected:
                    description: Expected is the number of DPUs that DPF has assigned
                      to the DPUCluster.
                    format: int32
                    type: integer
                  joined:
                    description: Joined is the number of them that are Ready Nodes
                      of the hosted cluster.
                    format: int32
                    type: integer
                  kubeletVersions:
                    description: KubeletVersions lists the kubelet versions that the
                      joined DPUs run.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  notJoined:
                    description: NotJoined names the first 20 of the others, in the
                      order of their names.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - expected
                - joined
                type: object
              endpoint:
                description: Endpoint is the URL of the hosted API.
                type: string
              handled:
                description: Handled is such a copy of the annotation dpfhcp.io/handled.
                type: string
              hostedClusterRef:
                description: HostedClusterRef names the HostedCluster, while it exists.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  namespace:
                    description: Namespace is the object's namespace.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a namespace''s name: lower-case letters, digits
                        and dashes'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                required:
                - name
                - namespace
                type: object
              imageLookups:
                description: ImageLookups are the newest answers from registries.
                  They are asked only with --bluefield-repository.
                items:
                  description: ImageLookup is what a registry said of an image.
                  properties:
                    architectures:
                      description: Architectures are those that the release is built
                        for.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    image:
                      description: 'Image is what was asked for: a BlueField image
                        by tag, or a release by digest.'
                      type: string
                    message:
                      description: Message then says how, at each mirror and at the
                        source.
                      type: string
                    pinned:
                      description: Pinned is the BlueField image by its digest.
                      type: string
                    reason:
                      description: Reason is set if the look-up failed.
                      type: string
                    time:
                      description: Time is when it was asked for.
                      format: date-time
                      type: string
                    version:
                      description: Version is the release's.
                      type: string
                  required:
                  - image
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              kubeconfigExpires:
                description: KubeconfigExpires is when the injected kubeconfig's certificate
                  runs out. HyperShift renews it 30 days before.
                format: date-time
                type: string
              kubeconfigSecretRef:
                description: KubeconfigSecretRef names the Secret in which the DPUCluster
                  finds its kubeconfig.
                properties:
                  name:
                    description: Name is the object's name.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be an object''s name: lower-case letters, digits,
                        dashes and dots'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  namespace:
                    description: Namespace is the object's namespace.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a namespace''s name: lower-case letters, digits
                        and dashes'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                required:
                - name
                - namespace
                type: object
              lastHandledAbort:
                description: LastHandledAbort echoes the annotation dpfhcp.io/abort
                  once it has been acted on.
                type: string
              lastHandledRetry:
                description: LastHandledRetry echoes the annotation dpfhcp.io/retry
                  once it has been acted on.
                type: string
              nextWindow:
                description: NextWindow is when the next maintenance window opens.
                  It is unset while one is open.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              operation:
                description: Operation is the operation that is running, or else the
                  last one.
                properties:
                  currentStep:
                    description: CurrentStep names the step in progress. It is empty
                      once the operation has ended.
                    type: string
                  finishedAt:
                    description: FinishedAt is when the operation ended, whether it
                      was completed or is no longer wanted.
                    format: date-time
                    type: string
                  generation:
                    description: Generation is the generation of the spec that the
                      operation works towards.
                    format: int64
                    type: integer
                  startedAt:
                    description: StartedAt is when the first step began.
                    format: date-time
                    type: string
                  steps:
                    description: Steps lists every step in order, those still to come
                      too.
                    items:
                      description: Step is one step of an operation.
                      properties:
                        attempts:
                          description: Attempts counts the first try and every try
                            after an error.
                          format: int32
                          type: integer
                        finishedAt:
                          description: FinishedAt is when the step succeeded.
                          format: date-time
                          type: string
                        lastError:
                          description: LastError is the newest error, kept after the
                            step has succeeded.
                          type: string
                        message:
                          description: Message says what the step did, or what it
                            waits for.
                          type: string
                        name:
                          description: Name identifies the step. It is also the activity's
                            type in Temporal.
                          type: string
                        reason:
                          description: Reason says in one word why the step has not
                            succeeded yet.
                          type: string
                        resumedAt:
                          description: ResumedAt is when the step last went on after
                            being blocked or aborted. Its deadline counts from then.
                          format: date-time
                          type: string
                        startedAt:
                          description: StartedAt is when the step was first tried.
                          format: date-time
                          type: string
                        state:
                          description: State is Pending, Running, Waiting, Blocked,
                            Failing, Aborted, Succeeded or Skipped.
                          type: string
                      required:
                      - name
                      - state
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  type:
                    description: Type is the kind of operation, such as Create, Update,
                      Upgrade, Repair or Delete.
                    type: string
                required:
                - type
                type: object
              pendingRelease:
                description: PendingRelease is the change for which the bridge needs
                  a turn from an UpgradePolicy.
                properties:
                  blueFieldImage:
                    description: BlueFieldImage goes with it.
                    type: string
                  eligible:
                    description: Eligible says that nothing but the turn holds the
                      change.
                    type: boolean
                  image:
                    description: Image is the release's.
                    type: string
                  policy:
                    description: Policy names the UpgradePolicy.
                    type: string
                  version:
                    description: Version is the release's.
                    type: string
                  wave:
                    description: Wave names the bridge's wave in it.
                    type: string
                required:
                - blueFieldImage
                - eligible
                - image
                - policy
                - version
                - wave
                type: object
              phase:
                description: Phase sums up the conditions in one word, for people.
                  Scripts should read the conditions.
                type: string
              version:
                description: Version gives the OpenShift versions that are wanted
                  and running.
                properties:
                  controlPlane:
                    description: ControlPlane is the version that the control plane
                      runs.
                    type: string
                  dpus:
                    description: |-
                      DPUs is the newest version that has rolled out on the DPUs too. It is empty while none has,
                      and stays behind the control plane after an upgrade until the DPUs are reprovisioned.
                    type: string
                  wanted:
                    description: Wanted is the version of spec.ocpReleaseImage.
                    type: string
                type: object
              warnings:
                description: Warnings are risks that a person should know of. They
                  hold nothing up, and do not affect Ready.
                items:
                  description: Warning is a risk that holds nothing up.
                  properties:
                    message:
                      description: Message names the object, the risk and the next
                        move.
                      type: string
                    reason:
                      description: Reason names the risk in one word.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              workflow:
                description: Workflow is the Temporal workflow that does the work.
                properties:
                  id:
                    description: ID is the workflow ID.
                    type: string
                  url:
                    description: URL opens the workflow in the Temporal UI. It is
                      set when the UI's address is configured.
                    type: string
                required:
                - id
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 63 characters, because it is used as a
            label value
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
