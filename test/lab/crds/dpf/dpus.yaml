# The parts of DPF's DPU that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpus.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPU, listKind: DPUList, plural: dpus, singular: dpu}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                cluster:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      type: string
                      x-kubernetes-validations: [{rule: self == oldSelf, message: name is immutable}]
                    namespace:
                      type: string
                      x-kubernetes-validations: [{rule: self == oldSelf, message: namespace is immutable}]
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              default: {phase: Initializing}
              properties:
                phase: {type: string}
