---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: upgradepolicies.dpfhcp.io
spec:
  group: dpfhcp.io
  names:
    categories:
    - dpfhcp
    kind: UpgradePolicy
    listKind: UpgradePolicyList
    plural: upgradepolicies
    singular: upgradepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.currentWave
      name: Wave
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
        description: UpgradePolicy says in which order, and how many at a time, bridges
          may change their release or BlueField image. It edits no bridge.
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
            description: Spec is the order of the bridges.
            properties:
              waves:
                description: Waves go in this order. A bridge belongs to the first
                  that selects it, and one that none selects is not held.
                items:
                  description: Wave is a group of bridges that waits for the groups
                    before it.
                  properties:
                    maxConcurrent:
                      default: 1
                      description: MaxConcurrent is how many of them may change at
                        a time.
                      format: int32
                      minimum: 1
                      type: integer
                    name:
                      description: Name identifies the wave in status and in the Temporal
                        UI.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: a wave's name must be letters and digits, with -,
                          _ or . between them
                        rule: self.matches('^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$')
                    selector:
                      description: Selector picks bridges of any namespace by their
                        labels. Empty or unset, it picks all that are left.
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
                    soak:
                      description: Soak is how long each must have been healthy since
                        its change, such as 24h, before a later wave follows.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: soak must be in h, m and s, such as 24h or 1h30m
                        rule: self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')
                  required:
                  - name
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: each wave needs a name of its own
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
            required:
            - waves
            type: object
          status:
            default:
              observedGeneration: -1
              phase: Pending
            description: Status is how far each wave has come.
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
              currentWave:
                description: CurrentWave is the first wave with a bridge that waits,
                  changes or soaks.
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
              waves:
                description: Waves are in the order of the spec.
                items:
                  description: WaveStatus is how far one wave has come. Each of its
                    bridges is in one of the last five counts.
                  properties:
                    bridges:
                      description: Bridges is how many belong to it.
                      format: int32
                      type: integer
                    failed:
                      description: Failed is how many have stopped the rollout.
                      format: int32
                      type: integer
                    message:
                      description: Message names the bridges that it waits for.
                      type: string
                    name:
                      description: Name is the wave's.
                      type: string
                    soaking:
                      description: Soaking is how many have changed, and have not
                        been healthy for long enough since.
                      format: int32
                      type: integer
                    state:
                      description: State is Idle, Waiting, Upgrading, Soaking or Failed.
                      type: string
                    upToDate:
                      description: UpToDate is how many have no change to make.
                      format: int32
                      type: integer
                    upgrading:
                      description: Upgrading is how many have their turn.
                      format: int32
                      type: integer
                    waiting:
                      description: Waiting is how many have a change that has not
                        begun.
                      format: int32
                      type: integer
                    waitingFor:
                      description: WaitingFor names the earlier wave that holds this
                        one.
                      type: string
                  required:
                  - bridges
                  - failed
                  - name
                  - soaking
                  - state
                  - upToDate
                  - upgrading
                  - waiting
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
