# The parts of DPF's DPUDeployment that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpudeployments.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUDeployment, listKind: DPUDeploymentList, plural: dpudeployments, singular: dpudeployment}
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
            - {rule: self.metadata.name.size() <= 20, message: the name is longer than 20 characters}
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [dpus, services]
              properties:
                serviceChains: {type: object, x-kubernetes-preserve-unknown-fields: true, required: [switches], properties: {switches: {type: array, minItems: 1, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
                services:
                  type: object
                  minProperties: 1
                  maxProperties: 50
                  x-kubernetes-validations:
                    - {rule: "self.all(name, name.size() <= 28)", message: a service's name is longer than 28 characters}
                  additionalProperties:
                    type: object
                    required: [serviceTemplate, serviceConfiguration]
                    properties:
                      serviceTemplate: {type: string}
                      serviceConfiguration: {type: string}
                      dependsOn: {type: array, minItems: 1, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                dpus:
                  type: object
                  required: [bfb, flavor, nodeEffect, dpuSetStrategy]
                  properties:
                    bfb: {type: string}
                    flavor: {type: string}
                    nodeEffect: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    secureBoot: {type: boolean}
                    dpuSetStrategy: {type: object, x-kubernetes-preserve-unknown-fields: true, required: [type], properties: {type: {type: string, enum: [OnDelete, RollingUpdate]}}}
                    dpuSets:
                      type: array
                      minItems: 1
                      maxItems: 50
                      items:
                        type: object
                        required: [nameSuffix]
                        properties:
                          nameSuffix: {type: string, minLength: 1, maxLength: 24}
                          dpuAnnotations: {type: object, additionalProperties: {type: string}}
                          dpuClusterSelector: {type: object, additionalProperties: {type: string}}
                          dpuNodeSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                          dpuDeviceSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                          nodeSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                          dpuSelector: {type: object, additionalProperties: {type: string}}
