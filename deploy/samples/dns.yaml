# Names in DNS for the cluster of bridge.yaml. The chart needs dns.enabled=true. See docs/kinds/dns.md.

# The platform's part: a zone on BIND, and the key that may update it.
apiVersion: v1
kind: Secret
metadata:
  name: east-tsig
  namespace: dpf-hcp-bridge-system
stringData:
  name: platform
  algorithm: hmac-sha256
  secret: Y2hhbmdlLW1l
---
apiVersion: dpfhcp.io/v1alpha1
kind: DNSParent
metadata:
  name: east
spec:
  zones:
    - name: east-1.example.com
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: dpu-clusters
  provider:
    rfc2136:
      server: 192.0.2.53:53
      tsigSecretRef:
        name: east-tsig
---
# The cluster's part: zones of its own on PowerDNS, with a key of its own.
apiVersion: v1
kind: Secret
metadata:
  name: powerdns
  namespace: dpu-clusters
stringData:
  apiKey: change-me
---
apiVersion: dpfhcp.io/v1alpha1
kind: ClusterDNS
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  parentRef:
    name: east
  clusterName: sample
  apiAddresses: [192.0.2.10]
  ingressAddresses: [192.0.2.80]
  ttl: 60
  provider:
    powerDNS:
      url: https://dns.example.com
      apiKeySecretRef:
        name: powerdns
      nameServers: [ns2.example.com]
