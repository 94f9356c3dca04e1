# The parts of DPF's DPUNode that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpunodes.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUNode, listKind: DPUNodeList, plural: dpunodes, singular: dpunode}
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
            - {rule: self.metadata.name.size() <= 48, message: the name is longer than 48 characters}
          properties:
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                rebootMethod: {type: string}
            spec:
              type: object
              properties:
                dpus:
                  type: array
                  items: {type: object, required: [name], properties: {name: {type: string, minLength: 1}}}
                nodeRebootMethod:
                  type: object
                  default: {hostAgent: {}}
                  maxProperties: 1
                  properties:
                    external: {type: object}
                    hostAgent: {type: object}
