# Schemas of the HostedCluster fields that are newer than HyperShift's Go module.
allocateNodeCIDRs:
  type: string
  enum: [Enabled, Disabled]
  x-kubernetes-validations:
    - rule: self == oldSelf
      message: allocateNodeCIDRs is immutable
controlPlaneVersion:
  type: object
  required: [desired]
  properties:
    observedGeneration: {type: integer, format: int64}
    desired:
      type: object
      properties:
        image: {type: string}
        version: {type: string}
    history:
      type: array
      items:
        type: object
        required: [image, startedTime, state, version]
        properties:
          image: {type: string}
          version: {type: string}
          state: {type: string, enum: [Completed, Partial]}
          startedTime: {type: string, format: date-time}
          completionTime: {type: string, format: date-time}
