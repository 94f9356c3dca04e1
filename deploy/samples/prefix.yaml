# Needs the chart's prefixes.enabled.
apiVersion: dynamic-prefix.io/v1alpha1
kind: DynamicPrefix
metadata:
  name: uplink
spec:
  acquisition:
    dhcpv6pd:
      interface: eth1
      requestedPrefixLength: 56
  nodeSelector:
    example.com/uplink: "true"
  allowedPrefixes: ["2001:db8::/32"]
  subnets:
    - {name: services, offset: 1, prefixLength: 64}
    - {name: apis, offset: 2, prefixLength: 64}
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: services
  namespace: metallb-system
  annotations:
    dynamic-prefix.io/name: uplink
    dynamic-prefix.io/subnet: services
spec:
  # MetalLB refuses an empty pool. This entry stays, and the prefix's is added.
  addresses: [192.0.2.128/28]
