# DPF's DPFOperatorConfig, which the product only reads.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpfoperatorconfigs.operator.dpu.nvidia.com
spec:
  group: operator.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPFOperatorConfig, listKind: DPFOperatorConfigList, plural: dpfoperatorconfigs, singular: dpfoperatorconfig}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
