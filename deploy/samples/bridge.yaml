# A hosted cluster for the DPUs of one DPUCluster. Replace the example values with your own.
apiVersion: v1
kind: Namespace
metadata:
  name: dpu-clusters
---
apiVersion: v1
kind: Secret
metadata:
  name: pull-secret
  namespace: dpu-clusters
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: |
    {"auths": {"registry.example.com": {"auth": "ZXhhbXBsZTpleGFtcGxl"}}}
---
apiVersion: v1
kind: Secret
metadata:
  name: ssh-key
  namespace: dpu-clusters
stringData:
  id_rsa.pub: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDLFxum6anYMIkb+P21xpdeDsSsxCEcVPNsVKC9VeuwV admin@example.com
---
# DPF serves a static DPUCluster only if its DPFOperatorConfig has "staticClusterManager: {}".
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUCluster
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  type: static
  maxNodes: 100
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPFHCPBridge
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  dpuClusterRef:
    name: sample
    namespace: dpu-clusters
  clusterType: static
  clusterName: sample
  baseDomain: example.com
  # Its version needs an entry in the image map: see images.yaml.
  ocpReleaseImage: registry.example.com/ocp-release:4.19.0-multi
  pullSecretRef:
    name: pull-secret
  sshKeySecretRef:
    name: ssh-key
  etcdStorageClass: standard
  controlPlaneAvailabilityPolicy: HighlyAvailable
  infrastructureAvailabilityPolicy: HighlyAvailable
  exposeThroughLoadBalancer: true
  # A free address on the management cluster's network, in no MetalLB pool.
  metalLBVirtualIP: 192.0.2.10
  # Deleting the bridge destroys the cluster. This holds a deletion, such as a prune, until a person confirms it.
  deletionProtection: true
  # DPUs need no OLM catalogs. From 4.20, a control plane that cannot pull them never becomes available.
  disableDefaultCatalogSources: true
  # To boot the DPUs of a DPUDeployment that you manage, such as the one in dpudeployment.yaml:
  # dpuDeploymentRef: {name: sample, namespace: dpf-operator-system}
  # Keeps the control plane off the DPUs' hosts, which are power-cycled when their DPUs are provisioned.
  nodeSelector:
    node-role.kubernetes.io/control-plane: ""
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
