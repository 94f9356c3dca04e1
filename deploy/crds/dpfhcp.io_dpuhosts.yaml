---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuhosts.dpfhcp.io
spec:
  group: dpfhcp.io
  names:
    categories:
    - dpfhcp
    kind: DPUHost
    listKind: DPUHostList
    plural: dpuhosts
    singular: dpuhost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.profileRef.name
      name: Profile
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.operation.currentStep
      name: Step
      type: string
    - description: DPUs that are Ready
      jsonPath: .status.readyDPUs
      name: DPUs
      type: string
    - jsonPath: .status.conditions[?(@.type=="UpToDate")].status
      name: Up-to-date
      type: string
    - jsonPath: .status.disruptedSince
      name: Disrupted
      type: date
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
        description: DPUHost is one server whose DPUs are provisioned through DPF.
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
            description: Spec describes the server.
            properties:
              bmc:
                description: BMC is the server's own BMC, through which it is power-cycled.
                  No two hosts may share a system.
                properties:
                  address:
                    description: Address is the BMC's URL, such as https://192.0.2.21.
                    maxLength: 270
                    type: string
                    x-kubernetes-validations:
                    - message: address must be https://HOST or https://HOST:PORT,
                        without a path, user or password
                      rule: self.matches('^https://([a-zA-Z0-9]([-a-zA-Z0-9.]*[a-zA-Z0-9])?|\\[[0-9a-fA-F:.]+\\])(:[1-9][0-9]{0,4})?/?$')
                  authentication:
                    description: Authentication is Basic, unless set to Session for
                      a BMC that takes no other.
                    enum:
                    - Basic
                    - Session
                    type: string
                  caBundle:
                    description: |-
                      CABundle holds the PEM certificates that vouch for the BMC.
                      Without it, the key ca.crt of the credentials Secret is used, and without that the system's roots.
                    maxLength: 32768
                    type: string
                  certificateSHA256:
                    description: |-
                      CertificateSHA256 pins the BMC's certificate by its fingerprint, in hex, with or without colons.
                      That one certificate is then trusted, whatever its issuer, names and dates, and no other is.
                    maxLength: 95
                    type: string
                    x-kubernetes-validations:
                    - message: 'certificateSHA256 must be 64 hex digits, with or without
                        colons, as after the = of: openssl x509 -noout -fingerprint
                        -sha256'
                      rule: self.matches('^([0-9a-fA-F]{2}:?){31}[0-9a-fA-F]{2}$')
                  credentialsSecretRef:
                    description: CredentialsSecretRef names a Secret in the host's
                      namespace with the keys username and password.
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
                  fullPowerCycle:
                    description: |-
                      FullPowerCycle, if WhenNeeded, has the standby power cut too when DPF needs the DPU's own BMC reset.
                      That takes the server's BMC away for some minutes. Unless set, it is Never: the host is only switched off and on.
                    enum:
                    - Never
                    - WhenNeeded
                    type: string
                  systemID:
                    description: SystemID picks a member of /redfish/v1/Systems. It
                      is needed only if the BMC has several.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: systemID must be the last part of the system's path,
                        such as System.Embedded.1
                      rule: self.matches('^[a-zA-Z0-9][-a-zA-Z0-9._:]*$')
                  timeoutSeconds:
                    description: 'TimeoutSeconds is how long the BMC may take over
                      one request: 10, unless set.'
                    format: int32
                    maximum: 60
                    minimum: 1
                    type: integer
                  tlsServerName:
                    description: TLSServerName is the name in the BMC's certificate,
                      if that is not the host in address.
                    maxLength: 253
                    type: string
                required:
                - address
                - credentialsSecretRef
                type: object
                x-kubernetes-validations:
                - message: certificateSHA256 replaces caBundle; give one of the two
                  rule: '!has(self.certificateSHA256) || !has(self.caBundle)'
              bmcFactoryResetPolicy:
                default: Never
                description: |-
                  BMCFactoryResetPolicy says whether DPF, from 26.8, resets each DPU's own BMC when it first meets it.
                  A reset erases the BMC's accounts and network settings, a static address included.
                enum:
                - Never
                - OnInitialization
                type: string
              deletionProtection:
                description: DeletionProtection holds a deletion, which then touches
                  nothing, until this is unset or the annotation dpfhcp.io/confirm-delete
                  is the resource's UID.
                type: boolean
              dpus:
                description: |-
                  DPUs are the server's DPUs. No two hosts may share a serial number or a bmcAddress.
                  A new serial number in the place of an old one replaces that card, and no other is reflashed.
                items:
                  description: HostDPU is one DPU of a server.
                  properties:
                    bmcAddress:
                      description: BMCAddress is the IPv4 address of the DPU's own
                        BMC, through which DPF flashes it.
                      maxLength: 15
                      type: string
                      x-kubernetes-validations:
                      - message: bmcAddress must be an IPv4 address, because DPF takes
                          no other
                        rule: isIP(self) && ip(self).family() == 4
                    serialNumber:
                      description: SerialNumber is the DPU's serial number, as its
                        BMC gives it.
                      maxLength: 30
                      type: string
                      x-kubernetes-validations:
                      - message: serialNumber must be letters, digits and dashes
                        rule: self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?$')
                  required:
                  - bmcAddress
                  - serialNumber
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: a serial number is listed twice
                  rule: self.all(a, self.exists_one(b, a.serialNumber.lowerAscii()
                    == b.serialNumber.lowerAscii()))
                - message: two DPUs have the same bmcAddress
                  rule: self.all(a, self.exists_one(b, a.bmcAddress == b.bmcAddress))
                - message: the number of DPUs is immutable; to add or remove one,
                    delete the DPUHost and apply it again
                  rule: self.size() == oldSelf.size()
              maintenance:
                default: Automatic
                description: |-
                  Maintenance says who allows the host to be disrupted. With Manual, a person does,
                  each time and before its deletion too, with the annotation dpfhcp.io/allow-maintenance.
                enum:
                - Automatic
                - Manual
                type: string
              nodeLabels:
                additionalProperties:
                  type: string
                description: NodeLabels go on the DPUs' Nodes in the hosted cluster,
                  beside the profile's. A change reflashes nothing. They need DPF
                  26.8.
                maxProperties: 64
                type: object
              paused:
                description: Paused stops all work on the host but its deletion. A
                  power cycle that has begun is finished first.
                type: boolean
              profileRef:
                description: ProfileRef names the DPUProfile, in the host's namespace,
                  that the DPUs get. Immutable.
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
                - message: profileRef is immutable
                  rule: self == oldSelf
              reboot:
                default: Redfish
                description: |-
                  Reboot says who power-cycles the host when DPF asks. With Manual, a person does,
                  and confirms it with the annotation dpfhcp.io/rebooted.
                enum:
                - Redfish
                - Manual
                type: string
              timing:
                default: {}
                description: Timing holds the pauses that depend on the hardware.
                properties:
                  errorRetrySeconds:
                    default: 600
                    description: |-
                      ErrorRetrySeconds is the pause before a DPU that failed to install is provisioned again,
                      which happens twice at most. Its BMC may still be busy with the failed install.
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                  gracefulShutdownSeconds:
                    description: |-
                      GracefulShutdownSeconds, if above 0, has the host's operating system asked to shut down first.
                      The power is cut if it has not done so after this long.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    type: integer
                  powerOffSeconds:
                    default: 30
                    description: PowerOffSeconds is how long the host stays off, counted
                      from when its BMC reports Off.
                    format: int32
                    maximum: 300
                    minimum: 1
                    type: integer
                  powerRetrySeconds:
                    default: 60
                    description: PowerRetrySeconds is how long a power command may
                      show no effect before it is sent again.
                    format: int32
                    maximum: 3600
                    minimum: 1
                    type: integer
                type: object
            required:
            - dpus
            - profileRef
            type: object
            x-kubernetes-validations:
            - message: bmc is required unless reboot is Manual
              rule: self.reboot == 'Manual' || has(self.bmc)
          status:
            default:
              observedGeneration: -1
              phase: Pending
            description: Status is how far its DPUs have come, and what the host is
              waiting for.
            properties:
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
              disruptedSince:
                description: DisruptedSince is set from when a disruption was allowed
                  until DPF has finished with every DPU.
                format: date-time
                type: string
              dpuNodeRef:
                description: DPUNodeRef names the host's DPUNode, while it exists.
                  The DPUDevices and DPUs are in the same namespace.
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
              dpus:
                description: DPUs describes each DPU of the spec.
                items:
                  description: HostDPUStatus describes one DPU.
                  properties:
                    message:
                      description: Message is what DPF says of a DPU that is not ready.
                      type: string
                    name:
                      description: Name is the name of DPF's DPU object, and of the
                        Node in the hosted cluster.
                      type: string
                    phase:
                      description: Phase is DPF's phase. It is empty while there is
                        no DPU object, and Deleting while an old one lingers.
                      type: string
                    ready:
                      description: Ready says that DPF reports the DPU, and so its
                        Node, as ready.
                      type: boolean
                    revision:
                      description: Revision is the revision of the profile that the
                        DPU has or is getting.
                      type: string
                    serialNumber:
                      description: SerialNumber is the one in the spec.
                      type: string
                  required:
                  - name
                  - ready
                  - serialNumber
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              handled:
                description: Handled is such a copy of the annotation dpfhcp.io/handled.
                type: string
              lastHandledAbort:
                description: LastHandledAbort echoes the annotation dpfhcp.io/abort
                  once it has been acted on.
                type: string
              lastHandledReprovision:
                description: LastHandledReprovision echoes the annotation dpfhcp.io/reprovision
                  once it has been acted on.
                type: string
              lastHandledRetry:
                description: LastHandledRetry echoes the annotation dpfhcp.io/retry
                  once it has been acted on.
                type: string
              lastHandledRollout:
                description: LastHandledRollout echoes the annotation dpfhcp.io/rollout-turn
                  once it has been acted on.
                type: string
              maintenanceRequest:
                description: |-
                  MaintenanceRequest is set while a disruption waits for a person.
                  The annotation dpfhcp.io/allow-maintenance, set to it, allows that one disruption.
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
              powerCycles:
                description: PowerCycles counts the power cycles that have been completed
                  for DPF.
                format: int32
                type: integer
              readyDPUs:
                description: ReadyDPUs counts the DPUs for people, such as 1/2.
                type: string
              reboot:
                description: Reboot is the reboot that DPF is asking for, or else
                  the last one.
                properties:
                  request:
                    description: Request identifies the request. The annotation dpfhcp.io/rebooted,
                      set to it, says that a person has served it.
                    type: string
                  stage:
                    description: Stage is Requested, PoweringOff, Off, PoweringOn,
                      On or Done.
                    type: string
                required:
                - request
                - stage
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
