# The parts of DPF's DPUServiceTemplate that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpuservicetemplates.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUServiceTemplate, listKind: DPUServiceTemplateList, plural: dpuservicetemplates, singular: dpuservicetemplate}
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
              required: [deploymentServiceName, helmChart]
              properties:
                deploymentServiceName: {type: string, minLength: 1, maxLength: 28}
                resourceRequirements: {type: object, x-kubernetes-preserve-unknown-fields: true}
                security: {type: object, properties: {privileged: {type: boolean}}}
                helmChart:
                  type: object
                  required: [source]
                  properties:
                    values: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    source:
                      type: object
                      required: [repoURL, version]
                      properties:
                        repoURL: {type: string, pattern: "^(oci|https)://.+$"}
                        version: {type: string, minLength: 1}
                        chart: {type: string}
                        path: {type: string}
                        releaseName: {type: string}
