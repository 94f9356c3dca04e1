# The parts of DPF's DPUNodeMaintenance that the product and the stand-ins use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dpunodemaintenances.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  scope: Namespaced
  names: {kind: DPUNodeMaintenance, listKind: DPUNodeMaintenanceList, plural: dpunodemaintenances, singular: dpunodemaintenance}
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
              required: [dpuNodeName]
              properties:
                dpuNodeName: {type: string}
                nodeEffect: {type: object, x-kubernetes-preserve-unknown-fields: true}
                requestor: {type: array, items: {type: string}}
