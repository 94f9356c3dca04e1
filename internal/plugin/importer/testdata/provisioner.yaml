apiVersion: provisioning.dpu.hcp.io/v1alpha1
kind: DPFHCPProvisioner
metadata:
  name: east
spec:
  dpuClusterRef: {namespace: dpf-operator-system, name: east}
  dpuDeploymentRef: {namespace: dpf-operator-system, name: services}
  baseDomain: example.com
  ocpReleaseImage: registry.example.com/ocp-release:4.19.0-multi
  machineOSURL: registry.example.com/bluefield-rhcos:4.19.0
  sshKeySecretRef: {name: ssh-key}
  pullSecretRef: {name: pull-secret}
  etcdStorageClass: standard
  virtualIP: 192.0.2.10
  flannelEnabled: false
  networking:
    clusterNetwork: [{cidr: 10.132.0.0/14}]
