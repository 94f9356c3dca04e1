# The parts of DPF's DPUDevice that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpudevices.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUDevice, listKind: DPUDeviceList, plural: dpudevices, singular: dpudevice}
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
              required: [serialNumber]
              properties:
                serialNumber: {type: string, minLength: 1, x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]}
                bmcIp: {type: string, format: ipv4}
                bmcPort: {type: integer, default: 443, minimum: 1, x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]}
                numberOfPFs: {type: integer, default: 1, minimum: 1, x-kubernetes-validations: [{rule: self == oldSelf, message: the value is immutable}]}
                bmcFactoryResetPolicy: {type: string, default: OnInitialization, enum: [OnInitialization, Never]}
                cluster:
                  type: object
                  properties:
                    nodeLabels: {type: object, additionalProperties: {type: string}}
