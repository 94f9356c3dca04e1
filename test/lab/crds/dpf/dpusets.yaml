# The parts of DPF's DPUSet that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpusets.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUSet, listKind: DPUSetList, plural: dpusets, singular: dpuset}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - {rule: self.metadata.name.size() <= 63, message: the name is longer than 63 characters}
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [dpuTemplate, strategy]
              properties:
                strategy: {type: object, x-kubernetes-preserve-unknown-fields: true, required: [type], properties: {type: {type: string, enum: [OnDelete, RollingUpdate]}}}
                dpuNodeSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                dpuDeviceSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                dpuSelector: {type: object, additionalProperties: {type: string}}
                dpuTemplate:
                  type: object
                  properties:
                    annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      type: object
                      required: [dpuFlavor, nodeEffect]
                      properties:
                        bfb: {type: object, properties: {name: {type: string, minLength: 1}}}
                        dpuFlavor: {type: string, minLength: 1}
                        nodeEffect: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        secureBoot: {type: boolean}
                        cluster:
                          type: object
                          properties:
                            nodeLabels: {type: object, additionalProperties: {type: string}}
                            selector: {type: object, x-kubernetes-preserve-unknown-fields: true}
