# The fields and rules of Calico's IPPool that bear on a prefix. LAB_CRDS replaces it with the real one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ippools.projectcalico.org}
spec:
  group: projectcalico.org
  scope: Cluster
  names: {kind: IPPool, listKind: IPPoolList, plural: ippools}
  versions:
    - name: v3
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [cidr]
              properties:
                cidr: {type: string, format: cidr, maxLength: 48, x-kubernetes-validations: [{rule: self == oldSelf}]}
                blockSize: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}
                allowedUses: {type: array, items: {type: string, enum: [Workload, Tunnel, LoadBalancer]}}
                assignmentMode: {type: string, default: Automatic, enum: [Automatic, Manual]}
                nodeSelector: {type: string, default: all()}
                disabled: {type: boolean}
