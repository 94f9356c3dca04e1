---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuprofiles.dpfhcp.io
spec:
  group: dpfhcp.io
  names:
    categories:
    - dpfhcp
    kind: DPUProfile
    listKind: DPUProfileList
    plural: dpuprofiles
    singular: dpuprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.bridgeRef.name
      name: Bridge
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
    - jsonPath: .status.published.revision
      name: Revision
      type: string
    - jsonPath: .status.hosts.total
      name: Hosts
      type: integer
    - jsonPath: .status.hosts.outdated
      name: Outdated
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
        description: 'DPUProfile is what goes on the DPUs of one bridge: an image,
          a flavor, a boot template and services.'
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
            description: Spec is what the DPUs are to run.
            properties:
              bfb:
                description: BFB is the image that DPF flashes. A change reaches a
                  host only with a rollout or a reprovision.
                properties:
                  downloadID:
                    description: DownloadID is any text. With a new value, DPF fetches
                      the file at url again, as a new image.
                    maxLength: 128
                    type: string
                  retrySeconds:
                    default: 60
                    description: RetrySeconds is the pause before a failed download
                      is tried again. It is tried three times in all.
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                  url:
                    description: URL is the image's address. It shows in DPF's objects,
                      so it may hold no password.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: url must be an http or https address of a file, without
                        a user or password
                      rule: self.matches('^https?://[^/@\\s]+/\\S+$')
                  versions:
                    description: Versions tell DPF what the image holds. Without them
                      it reads them from the image, and fails one that does not list
                      them.
                    properties:
                      atf:
                        description: ATF is the version of the Arm Trusted Firmware.
                        maxLength: 128
                        minLength: 1
                        type: string
                      bsp:
                        description: BSP is the version of the board support package.
                        maxLength: 128
                        minLength: 1
                        type: string
                      doca:
                        description: DOCA is the version of DOCA, against which DPF
                          checks the services' charts.
                        maxLength: 128
                        minLength: 1
                        type: string
                      uefi:
                        description: UEFI is the version of the UEFI firmware.
                        maxLength: 128
                        minLength: 1
                        type: string
                    required:
                    - atf
                    - bsp
                    - doca
                    - uefi
                    type: object
                required:
                - url
                type: object
              bootAdditions:
                description: BootAdditions are files and units for the built-in template.
                  A change reaches a host only with a rollout or a reprovision.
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
              bootTemplateRef:
                description: |-
                  BootTemplateRef names a ConfigMap in the profile's namespace with a DPF bf.cfg template under bf.cfg.
                  The hosted cluster's ignition replaces @IGNITION_GZIP_BASE64@ or @IGNITION_BASE64@ in it.
                  Without it, the DPUs get the built-in template. A change reaches a host only with a rollout or a reprovision.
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
              bridgeRef:
                description: BridgeRef names the bridge, in the profile's namespace,
                  whose hosted cluster the DPUs join. Immutable.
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
                - message: bridgeRef is immutable
                  rule: self == oldSelf
              chains:
                description: |-
                  Chains connect the services' interfaces to each other and to the DPU's ports.
                  Each is an entry of a DPUDeployment's serviceChains.switches.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              deletionProtection:
                description: DeletionProtection holds a deletion, which then touches
                  nothing, until this is unset or the annotation dpfhcp.io/confirm-delete
                  is the resource's UID.
                type: boolean
              dpuAnnotations:
                additionalProperties:
                  type: string
                description: DPUAnnotations go on DPF's DPU objects, when it makes
                  them. A change reaches a host only with a rollout or a reprovision.
                maxProperties: 50
                type: object
              dpuBMCSecretRef:
                description: |-
                  DPUBMCSecretRef names a Secret in the profile's namespace with the root password of the DPUs' own BMCs
                  under password. DPF keeps one such password, so all profiles must agree on it.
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
              flavor:
                description: |-
                  Flavor is the spec of a DPF DPUFlavor. Its dpuMode defaults to zero-trust, and nic is refused.
                  A change reaches a host only with a rollout or a reprovision.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maintenanceWindows:
                description: MaintenanceWindows, if there are any, are the only times
                  at which a host's turn in a rollout may begin.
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
              nodeLabels:
                additionalProperties:
                  type: string
                description: |-
                  NodeLabels go on the DPUs' Nodes in the hosted cluster. DPF applies a change without reflashing.
                  It takes them only for a profile without services; with services, use the hosts' nodeLabels.
                maxProperties: 50
                type: object
              rollout:
                default: {}
                description: Rollout says how hosts are brought up to date once that
                  is asked for.
                properties:
                  maxInstalling:
                    description: MaxInstalling is how many hosts may be in their first
                      install at a time, which power-cycles each. Unset, there is
                      no limit.
                    format: int32
                    minimum: 1
                    type: integer
                  maxUnavailable:
                    default: 1
                    description: MaxUnavailable is how many hosts may be disrupted
                      at a time.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              secureBoot:
                description: |-
                  SecureBoot has DPF turn UEFI Secure Boot on or off. Unset, each DPU keeps its setting.
                  A change reaches a host only with a rollout or a reprovision.
                type: boolean
              services:
                description: |-
                  Services are Helm charts that DPF runs on the DPUs. DPF applies a change without reflashing,
                  but adding the first service, or removing the last, needs a rollout.
                items:
                  description: DPUService is a Helm chart that runs on every DPU.
                  properties:
                    chart:
                      description: Chart is the Helm chart.
                      properties:
                        name:
                          description: Name is the chart's name in the repository.
                          maxLength: 253
                          minLength: 1
                          type: string
                        repoURL:
                          description: RepoURL is the chart's repository.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: repoURL must start with oci:// or https://
                            rule: self.startsWith('oci://') || self.startsWith('https://')
                        version:
                          description: Version is the chart's version.
                          maxLength: 128
                          minLength: 1
                          type: string
                      required:
                      - name
                      - repoURL
                      - version
                      type: object
                    configuration:
                      description: |-
                        Configuration holds further fields of a DPUServiceConfiguration's serviceConfiguration,
                        such as configPorts and serviceDaemonSet.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    interfaces:
                      description: Interfaces are the service's network interfaces,
                        which chains can connect.
                      items:
                        description: ServiceInterface is a network interface of a
                          service.
                        properties:
                          name:
                            description: Name is the interface's name in the service's
                              pod.
                            maxLength: 15
                            minLength: 1
                            type: string
                          network:
                            description: Network names the NetworkAttachmentDefinition
                              that it is on.
                            maxLength: 317
                            minLength: 1
                            type: string
                        required:
                        - name
                        - network
                        type: object
                      maxItems: 50
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    name:
                      description: Name identifies the service in chains and in DPF.
                      maxLength: 28
                      type: string
                      x-kubernetes-validations:
                      - message: a service's name must be lower-case letters, digits
                          and dashes
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    security:
                      description: Security says what the service's pods may do. It
                        is refused if the installed DPF has no such setting.
                      properties:
                        privileged:
                          description: Privileged allows or forbids privileged containers.
                            Unset, DPF decides.
                          type: boolean
                      type: object
                    values:
                      description: Values are the chart's values.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - chart
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - bfb
            - bridgeRef
            - dpuBMCSecretRef
            type: object
            x-kubernetes-validations:
            - message: chains need at least one service
              rule: '!has(self.chains) || self.chains.size() == 0 || has(self.services)
                && self.services.size() > 0'
            - message: bootAdditions are for the built-in template; remove them, or
                bootTemplateRef
              rule: '!has(self.bootAdditions) || !has(self.bootTemplateRef)'
            - message: nodeLabels cannot be set together with services, because DPF's
                DPUDeployment has no field for them; set them on the hosts
              rule: '!has(self.nodeLabels) || !has(self.services) || self.services.size()
                == 0'
          status:
            default:
              observedGeneration: -1
              phase: Pending
            description: Status is what DPF has been given, and how far the hosts
              have followed.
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
              handled:
                description: Handled is such a copy of the annotation dpfhcp.io/handled.
                type: string
              hosts:
                description: Hosts counts the hosts that name this profile.
                properties:
                  outdated:
                    description: Outdated is how many have a DPU on another revision
                      than the published one.
                    format: int32
                    type: integer
                  ready:
                    description: Ready is how many of them are Ready.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of hosts.
                    format: int32
                    type: integer
                required:
                - outdated
                - ready
                - total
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
              phase:
                description: Phase sums up the conditions in one word, for people.
                  Scripts should read the conditions.
                type: string
              published:
                description: Published is what a DPU gets that is provisioned now.
                properties:
                  bfb:
                    description: BFB names the BFB.
                    type: string
                  bootTemplate:
                    description: BootTemplate names the ConfigMap with the finished
                      bf.cfg template. It holds credentials.
                    type: string
                  dpuCluster:
                    description: DPUCluster is the only cluster in which the DPUs
                      can land.
                    properties:
                      name:
                        description: Name is the object's name.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be an object''s name: lower-case letters,
                            digits, dashes and dots'
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                      namespace:
                        description: Namespace is the object's namespace.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be a namespace''s name: lower-case letters,
                            digits and dashes'
                          rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                    required:
                    - name
                    - namespace
                    type: object
                  flavor:
                    description: Flavor names the DPUFlavor.
                    type: string
                  maxNodes:
                    description: MaxNodes is how many DPUs that cluster takes.
                    format: int32
                    type: integer
                  revision:
                    description: 'Revision is a digest of all that is flashed: the
                      image, the flavor, the boot template and the ignition''s version.'
                    type: string
                  set:
                    description: Set names the DPUDeployment, or the DPUSet if there
                      are no services.
                    type: string
                required:
                - bfb
                - bootTemplate
                - dpuCluster
                - flavor
                - maxNodes
                - revision
                - set
                type: object
              rollout:
                description: Rollout is the rollout that is running, or else the last
                  one.
                properties:
                  message:
                    description: Message names the host that failed, or those that
                      were left out.
                    type: string
                  request:
                    description: Request echoes the annotation dpfhcp.io/rollout once
                      it has been acted on.
                    type: string
                  revision:
                    description: Revision is what the hosts are brought to.
                    type: string
                  state:
                    description: State is Running, Stopped, Completed or Superseded.
                    type: string
                required:
                - request
                - revision
                - state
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
