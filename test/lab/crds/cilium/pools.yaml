# The fields and rules of Cilium 1.18's two kinds that bear on a prefix. A test stops serving v2 to be an earlier release.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ciliumloadbalancerippools.cilium.io}
spec:
  group: cilium.io
  scope: Cluster
  names: {kind: CiliumLoadBalancerIPPool, listKind: CiliumLoadBalancerIPPoolList, plural: ciliumloadbalancerippools}
  versions:
    - name: v2alpha1
      served: true
      storage: true
      schema: &pool
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                disabled: {type: boolean, default: false}
                allowFirstLastIPs: {type: string, enum: ["Yes", "No"]}
                blocks:
                  type: array
                  items:
                    type: object
                    properties:
                      cidr: {type: string, format: cidr}
                      start: {type: string}
                      stop: {type: string}
    - {name: v2, served: true, storage: false, schema: *pool}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ciliumcidrgroups.cilium.io}
spec:
  group: cilium.io
  scope: Cluster
  names: {kind: CiliumCIDRGroup, listKind: CiliumCIDRGroupList, plural: ciliumcidrgroups}
  versions:
    - name: v2alpha1
      served: true
      storage: true
      schema: &group
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [externalCIDRs]
              properties:
                externalCIDRs: {type: array, items: {type: string, format: cidr}}
    - {name: v2, served: true, storage: false, schema: *group}
