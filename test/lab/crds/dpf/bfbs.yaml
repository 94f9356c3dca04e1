# The parts of DPF's BFB that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bfbs.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: BFB, listKind: BFBList, plural: bfbs, singular: bfb}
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
            - {rule: self.metadata.name.size() <= 187, message: the name is longer than 187 characters}
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {phase: Initializing}, properties: {phase: {type: string}}}
            spec:
              type: object
              required: [url]
              properties:
                url: {type: string, pattern: "^https?://.+$", x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]}
                versions:
                  type: object
                  required: [atf, bsp, doca, uefi]
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]
                  properties: {atf: {type: string}, bsp: {type: string}, doca: {type: string}, uefi: {type: string}}
                fileName: {type: string, pattern: '^[A-Za-z0-9_.-]+\.bfb$', x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]}
