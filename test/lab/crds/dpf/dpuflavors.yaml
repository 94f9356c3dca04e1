# The parts of DPF's DPUFlavor that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpuflavors.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUFlavor, listKind: DPUFlavorList, plural: dpuflavors, singular: dpuflavor}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]
              properties:
                dpuMode: {type: string, enum: [dpu, zero-trust, nic]}
