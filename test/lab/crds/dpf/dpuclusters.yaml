# The parts of DPF's DPUCluster that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpuclusters.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUCluster, listKind: DPUClusterList, plural: dpuclusters, singular: dpucluster}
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
              required: [type]
              properties:
                type: {type: string, pattern: "kamaji|static|[^/]+/.*"}
                maxNodes: {type: integer, default: 1000, minimum: 1, maximum: 1000}
                kubeconfig:
                  type: string
                  x-kubernetes-validations:
                    - rule: oldSelf == "" || self == oldSelf
                      message: kubeconfig is immutable
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              default: {phase: Pending}
              properties:
                phase: {type: string, enum: [Pending, Creating, Ready, NotReady, Failed]}
