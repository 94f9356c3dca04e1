---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterdnses.dpfhcp.io
spec:
  group: dpfhcp.io
  names:
    categories:
    - dpfhcp
    kind: ClusterDNS
    listKind: ClusterDNSList
    plural: clusterdnses
    singular: clusterdns
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.domain
      name: Domain
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.operation.currentStep
      name: Step
      type: string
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
        description: ClusterDNS gives one hosted cluster a name for its API in the
          platform's zone, and zones of its own that are delegated from there.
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
            description: Spec is the names that are wanted.
            properties:
              apiAddresses:
                description: APIAddresses are the IPv4 and IPv6 addresses of api.DOMAIN.
                items:
                  description: IPAddress is one IPv4 or IPv6 address.
                  maxLength: 45
                  type: string
                  x-kubernetes-validations:
                  - message: must be one IPv4 or IPv6 address without a prefix length,
                      such as 192.0.2.10
                    rule: isIP(self)
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              clusterName:
                description: ClusterName is the name of the HostedCluster in this
                  namespace, if there is one. Immutable.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: clusterName must be lower-case letters, digits and dashes,
                    and start and end with a letter or digit
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: clusterName is immutable
                  rule: self == oldSelf
              deletionPolicy:
                default: Delete
                description: DeletionPolicy says what a deletion does. Delete removes
                  the zones and the records, and Retain leaves them.
                enum:
                - Delete
                - Retain
                type: string
              domain:
                description: |-
                  Domain lies under one of the parent's zones. By default it is chosen once: the clusterName, a dash and four characters,
                  in the first zone that has room. Immutable.
                maxLength: 254
                type: string
                x-kubernetes-validations:
                - message: domain is immutable
                  rule: self == oldSelf
                - message: must be a DNS name such as east.example.com
                  rule: self.matches('^([a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.])*[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?[.]?$')
              ingressAddresses:
                description: IngressAddresses are those of *.apps.in.DOMAIN. Without
                  them that name is left to others.
                items:
                  description: IPAddress is one IPv4 or IPv6 address.
                  maxLength: 45
                  type: string
                  x-kubernetes-validations:
                  - message: must be one IPv4 or IPv6 address without a prefix length,
                      such as 192.0.2.10
                    rule: isIP(self)
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              parentRef:
                description: ParentRef names the DNSParent from whose zone the cluster's
                  are delegated. Immutable.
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
                - message: parentRef is immutable
                  rule: self == oldSelf
              provider:
                description: Provider holds the cluster's own zones. Its Secrets are
                  in this namespace. Its kind is immutable.
                properties:
                  cloudDNS:
                    description: CloudDNS is Google's, reached with a token of the
                      hosted cluster.
                    properties:
                      networks:
                        description: Networks see the private zones, each given by
                          its URL, or by its name in the project. Without any there
                          are none.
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
                            description: 'Audience is the provider''s full name: //iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER.'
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
                        description: APIKeySecretRef names a Secret with the key apiKey.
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
                      caBundle:
                        description: CABundle holds the PEM certificates that vouch
                          for the server. Without it the system's roots do.
                        maxLength: 32768
                        type: string
                      nameServers:
                        description: NameServers are the names under which the server
                          and its secondaries answer. The public zone is delegated
                          to them.
                        items:
                          description: DNSName is a name in DNS, in any case, with
                            or without the final dot.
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
                        description: PrivateURL is the API of a second PowerDNS, with
                          the same key, for the private zones. Without it there are
                          none.
                        maxLength: 512
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http or https URL with no user name
                            or query, such as https://dns.example.com
                          rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                      url:
                        description: URL is where the API is, without /api/v1. Over
                          http the key travels in the clear.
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
                description: TTL is that of every record, in seconds. A deletion waits
                  as long.
                format: int32
                maximum: 86400
                minimum: 1
                type: integer
            required:
            - apiAddresses
            - clusterName
            - parentRef
            - provider
            type: object
            x-kubernetes-validations:
            - message: 'domain is immutable: it cannot be added or removed later'
              rule: has(self.domain) == has(oldSelf.domain)
          status:
            default:
              observedGeneration: -1
              phase: Pending
            description: Status is what is in place, and what is waited for.
            properties:
              apiAddresses:
                description: APIAddresses are those that the parent zone's servers
                  were last seen to give for api.DOMAIN.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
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
              domain:
                description: Domain is the cluster's domain, once it is claimed.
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
              zones:
                description: Zones are the cluster's own. Each is listed before it
                  is made.
                items:
                  description: DNSZoneStatus is one of a cluster's zones.
                  properties:
                    id:
                      description: ID is the provider's name for the zone.
                      type: string
                    name:
                      description: Name is the zone's name in DNS.
                      type: string
                    nameServers:
                      description: NameServers serve the zone. They are set once it
                        exists.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    visibility:
                      description: Visibility is public or private.
                      type: string
                  required:
                  - id
                  - name
                  - visibility
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
