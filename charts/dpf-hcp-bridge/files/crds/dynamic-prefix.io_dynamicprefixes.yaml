---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dynamicprefixes.dynamic-prefix.io
spec:
  group: dynamic-prefix.io
  names:
    kind: DynamicPrefix
    listKind: DynamicPrefixList
    plural: dynamicprefixes
    shortNames:
    - dp
    - dprefix
    singular: dynamicprefix
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.currentPrefix
      name: Prefix
      type: string
    - jsonPath: .status.prefixSource
      name: Source
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      priority: 1
      type: string
    - jsonPath: .status.agent.node
      name: Node
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DynamicPrefix is an IPv6 prefix that the network hands out and
          may change. Pools and bridges follow it.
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
            description: Spec says how to get the prefix, and how to divide it.
            properties:
              acquisition:
                description: Acquisition says where the prefix comes from. With both
                  sources, a delegation wins and advertisements are the fallback.
                properties:
                  dhcpv6pd:
                    description: DHCPv6PD asks a DHCPv6 server to delegate a prefix.
                    properties:
                      interface:
                        description: Interface is the node's interface towards the
                          server. No other DHCPv6 client may use it.
                        maxLength: 15
                        minLength: 1
                        type: string
                      requestedPrefixLength:
                        description: RequestedPrefixLength is a hint, which the server
                          may ignore.
                        format: int32
                        maximum: 64
                        minimum: 48
                        type: integer
                    required:
                    - interface
                    type: object
                  routerAdvertisement:
                    description: RouterAdvertisement takes the prefix that a router
                      advertises on a link.
                    properties:
                      allowedRouters:
                        description: AllowedRouters are the link-local addresses of
                          the routers to believe. Empty believes any.
                        items:
                          maxLength: 45
                          type: string
                          x-kubernetes-validations:
                          - message: must be a link-local IPv6 address without a zone,
                              such as fe80::1
                            rule: isIP(self) && ip(self).family() == 6 && ip(self).isLinkLocalUnicast()
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      enabled:
                        description: Enabled is true unless it is set to false.
                        type: boolean
                      interface:
                        description: Interface is the node's interface on the link.
                          It defaults to that of dhcpv6pd.
                        maxLength: 15
                        minLength: 1
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give dhcpv6pd, or an enabled routerAdvertisement with an
                    interface
                  rule: has(self.dhcpv6pd) || has(self.routerAdvertisement) && self.routerAdvertisement.?enabled.orValue(true)
                    && has(self.routerAdvertisement.interface)
              addressRanges:
                description: AddressRanges are spans of the prefix's first /64. They
                  are the only use of an advertised prefix, which others share.
                items:
                  description: AddressRangeSpec is a span of the prefix's first /64.
                  properties:
                    end:
                      description: End is the suffix of the last address.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be the last 64 bits of an IPv6 address, such
                          as ::10 or ::f000:0:0:1
                        rule: isIP(self) && cidr('::/64').containsIP(self)
                    name:
                      description: Name is what pools and bridges call it.
                      minLength: 1
                      type: string
                    start:
                      description: Start is the suffix of the first address.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be the last 64 bits of an IPv6 address, such
                          as ::10 or ::f000:0:0:1
                        rule: isIP(self) && cidr('::/64').containsIP(self)
                  required:
                  - end
                  - name
                  - start
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              allowedPrefixes:
                description: AllowedPrefixes are the networks within which a prefix
                  must lie. Empty allows any.
                items:
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be an IPv6 CIDR such as 2001:db8::/32
                    rule: isCIDR(self) && cidr(self).ip().family() == 6
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              nodeSelector:
                additionalProperties:
                  type: string
                description: NodeSelector chooses the nodes whose agent may hold the
                  prefix. Empty is any node.
                type: object
              subnets:
                description: Subnets divide a delegated prefix.
                items:
                  description: SubnetSpec is one part of a delegated prefix.
                  properties:
                    name:
                      description: Name is what pools and bridges call it.
                      minLength: 1
                      type: string
                    offset:
                      description: 'Offset counts subnets of this size from the start
                        of the prefix: offset 2 of a /64 is the third /64.'
                      format: int64
                      minimum: 0
                      type: integer
                    prefixLength:
                      description: PrefixLength is the subnet's size.
                      format: int32
                      maximum: 128
                      minimum: 48
                      type: integer
                  required:
                  - name
                  - prefixLength
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              transition:
                default: {}
                description: Transition says how long a former prefix stays.
                properties:
                  drainPeriodMinutes:
                    default: 60
                    description: DrainPeriodMinutes is how long pools keep the former
                      prefix, unless it expires or is withdrawn sooner.
                    format: int32
                    maximum: 5256000
                    minimum: 0
                    type: integer
                  maxPrefixHistory:
                    default: 2
                    description: MaxPrefixHistory is how many former prefixes are
                      kept. The drain of any beyond that ends at once.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
            required:
            - acquisition
            type: object
          status:
            default:
              observedGeneration: -1
              phase: Pending
            description: Status is the prefix in use, and what is being waited for.
            properties:
              addressRanges:
                description: AddressRanges are those of the spec that fit in the current
                  prefix.
                items:
                  description: AddressRangeStatus is an address range of the current
                    prefix.
                  properties:
                    end:
                      description: End is the last address.
                      type: string
                    name:
                      description: Name is the range's in the spec.
                      type: string
                    start:
                      description: Start is the first address.
                      type: string
                  required:
                  - end
                  - name
                  - start
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              agent:
                description: Agent is what the agent that holds the prefix last reported.
                properties:
                  duid:
                    description: DUID is the DHCPv6 client's identifier, in hexadecimal.
                      Every node uses the same.
                    type: string
                  iaid:
                    description: IAID identifies the client's delegation.
                    format: int64
                    type: integer
                  node:
                    description: Node is where the agent runs. The router sends a
                      delegated prefix's traffic there.
                    type: string
                  prefixes:
                    description: Prefixes are all that the agent has learned and that
                      are still valid.
                    items:
                      description: LearnedPrefix is a prefix that was delegated or
                        advertised.
                      properties:
                        preferredUntil:
                          description: PreferredUntil is when it becomes deprecated.
                          format: date-time
                          type: string
                        prefix:
                          description: Prefix is its CIDR.
                          type: string
                        renewedAt:
                          description: RenewedAt is when its lifetimes were last given.
                          format: date-time
                          type: string
                        router:
                          description: Router is the link-local address of the router
                            that first advertised it.
                          type: string
                        since:
                          description: Since is when it was learned, or last ceased
                            to be deprecated.
                          format: date-time
                          type: string
                        source:
                          description: Source is dhcpv6-pd or router-advertisement.
                          type: string
                        validUntil:
                          description: ValidUntil is when it expires. An infinite
                            lifetime counts as 136 years.
                          format: date-time
                          type: string
                      required:
                      - preferredUntil
                      - prefix
                      - renewedAt
                      - since
                      - source
                      - validUntil
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  problems:
                    description: Problems are what keeps the agent from getting or
                      keeping a prefix.
                    items:
                      description: Warning is a risk that holds nothing up.
                      properties:
                        message:
                          description: Message names the object, the risk and the
                            next move.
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
                  released:
                    description: Released says that the agent has given the delegation
                      back, as the last part of a deletion.
                    type: boolean
                  serverDUID:
                    description: ServerDUID is the identifier of the server that made
                      the delegation.
                    type: string
                  since:
                    description: Since is when an agent first reported.
                    format: date-time
                    type: string
                required:
                - duid
                - iaid
                - node
                - since
                type: object
              applied:
                description: Applied is a copy of the annotation dpfhcp.io/applied,
                  which no apply or replace can write. Its content is not an API.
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
              currentPrefix:
                description: CurrentPrefix is the prefix that pools and bridges follow.
                  It is empty while there is none.
                type: string
              handled:
                description: Handled is such a copy of the annotation dpfhcp.io/handled.
                type: string
              lastHandledAbort:
                description: LastHandledAbort echoes the annotation dpfhcp.io/abort
                  once it has been acted on.
                type: string
              lastHandledRetry:
                description: LastHandledRetry echoes the annotation dpfhcp.io/retry
                  once it has been acted on.
                type: string
              leaseExpiresAt:
                description: LeaseExpiresAt is when the current prefix ends, unless
                  it is renewed.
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
              phase:
                description: Phase sums up the conditions in one word, for people.
                  Scripts should read the conditions.
                type: string
              prefixSource:
                description: PrefixSource is dhcpv6-pd or router-advertisement.
                type: string
              prefixes:
                description: Prefixes are the current prefix and the former ones,
                  the newest first.
                items:
                  description: PrefixStatus is a prefix that is or was in use.
                  properties:
                    drainUntil:
                      description: DrainUntil is when it leaves the pools, if no bridge
                        still uses it.
                      format: date-time
                      type: string
                    preferredUntil:
                      description: PreferredUntil is when it becomes deprecated, unless
                        it is renewed.
                      format: date-time
                      type: string
                    prefix:
                      description: Prefix is its CIDR.
                      type: string
                    source:
                      description: Source is dhcpv6-pd or router-advertisement.
                      type: string
                    state:
                      description: State is Current, Draining while pools still have
                        it, or Removed.
                      type: string
                    validUntil:
                      description: ValidUntil is when it expires, unless it is renewed.
                      format: date-time
                      type: string
                  required:
                  - prefix
                  - source
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              subnets:
                description: Subnets are those of the spec that fit in the current
                  prefix.
                items:
                  description: SubnetStatus is a subnet of the current prefix.
                  properties:
                    cidr:
                      description: CIDR is the subnet.
                      type: string
                    name:
                      description: Name is the subnet's in the spec.
                      type: string
                  required:
                  - cidr
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
    served: true
    storage: true
    subresources:
      status: {}
