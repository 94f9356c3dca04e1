# The parts of DPF's DPUServiceConfiguration that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpuserviceconfigurations.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUServiceConfiguration, listKind: DPUServiceConfigurationList, plural: dpuserviceconfigurations, singular: dpuserviceconfiguration}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [deploymentServiceName]
              properties:
                deploymentServiceName: {type: string, minLength: 1, maxLength: 28}
                serviceConfiguration: {type: object, x-kubernetes-preserve-unknown-fields: true}
                upgradePolicy: {type: object, default: {}, properties: {applyNodeEffect: {type: boolean, default: true}}}
                interfaces:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [name, network]
                    properties:
                      name: {type: string, minLength: 1, maxLength: 15}
                      network: {type: string}
                      virtualNetwork: {type: string}
