# Taken from the lab, less the fields that the plugin does not read.
apiVersion: dpfhcp.io/v1alpha1
kind: DPFHCPBridge
metadata:
  creationTimestamp: '2026-12-25T08:19:07Z'
  finalizers:
  - dpfhcp.io/cleanup
  generation: 1
  name: sample
  namespace: dpu-clusters
  uid: ce873954-08fe-405b-b2b4-e04af2984744
spec:
  baseDomain: example.com
  clusterName: sample
  clusterType: static
  controlPlaneAvailabilityPolicy: HighlyAvailable
  deletionPolicy: Delete
  dpuClusterRef:
    name: sample
    namespace: dpu-clusters
  etcdStorageClass: standard
  exposeThroughLoadBalancer: true
  infrastructureAvailabilityPolicy: HighlyAvailable
  metalLBVirtualIP: 192.0.2.10
  networking:
    allocateNodeCIDRs: true
    clusterNetwork: 10.132.0.0/14
    serviceNetwork: 172.31.0.0/16
  ocpReleaseImage: registry.example.com/ocp-release:4.19.0-multi
  pullSecretRef:
    name: pull-secret
  sshKeySecretRef:
    name: ssh-key
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: Temporal runs the workflow.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: OrchestratorHealthy
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: DPUCluster dpu-clusters/sample does not exist. Create it, with type static. Secret dpu-clusters/pull-secret does not exist. Create it, with the key .dockerconfigjson. Secret dpu-clusters/ssh-key
      does not exist. Create it, with the key id_rsa.pub. ConfigMap dpf-hcp-bridge-system/ocp-bluefield-images does not exist. Create it, with each OpenShift version as a key and its BlueField image as
      the value.
    observedGeneration: 1
    reason: DPUClusterNotFound
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Reconciling
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: DPUCluster dpu-clusters/sample does not exist. Create it, with type static. Secret dpu-clusters/pull-secret does not exist. Create it, with the key .dockerconfigjson. Secret dpu-clusters/ssh-key
      does not exist. Create it, with the key id_rsa.pub. ConfigMap dpf-hcp-bridge-system/ocp-bluefield-images does not exist. Create it, with each OpenShift version as a key and its BlueField image as
      the value.
    observedGeneration: 1
    reason: DPUClusterNotFound
    status: 'True'
    type: Stalled
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: DPUCluster dpu-clusters/sample does not exist. Create it, with type static.
    observedGeneration: 1
    reason: DPUClusterNotFound
    status: 'False'
    type: DPUClusterValid
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: Secret dpu-clusters/pull-secret does not exist. Create it, with the key .dockerconfigjson. Secret dpu-clusters/ssh-key does not exist. Create it, with the key id_rsa.pub.
    observedGeneration: 1
    reason: SecretNotFound
    status: 'False'
    type: SecretsValid
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: ConfigMap dpf-hcp-bridge-system/ocp-bluefield-images does not exist. Create it, with each OpenShift version as a key and its BlueField image as the value.
    observedGeneration: 1
    reason: ImageMapNotFound
    status: 'False'
    type: BlueFieldImageResolved
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: The pool is made once validation has passed.
    observedGeneration: 1
    reason: Pending
    status: 'False'
    type: MetalLBConfigured
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: HostedCluster dpu-clusters/sample is not this bridge's yet.
    observedGeneration: 1
    reason: Pending
    status: 'False'
    type: HostedClusterAvailable
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: The kubeconfig is injected once the hosted cluster is available and the DPUCluster can take it.
    observedGeneration: 1
    reason: Pending
    status: 'False'
    type: KubeconfigInjected
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: CSR approval starts once the kubeconfig is injected, and has not reached the hosted API yet.
    observedGeneration: 1
    reason: Pending
    status: 'False'
    type: CSRApprovalActive
  observedGeneration: 1
  operation:
    currentStep: Validate
    generation: 1
    startedAt: '2026-12-25T08:19:07.721067Z'
    steps:
    - attempts: 1
      message: DPUCluster dpu-clusters/sample does not exist. Create it, with type static. Secret dpu-clusters/pull-secret does not exist. Create it, with the key .dockerconfigjson. Secret dpu-clusters/ssh-key
        does not exist. Create it, with the key id_rsa.pub. ConfigMap dpf-hcp-bridge-system/ocp-bluefield-images does not exist. Create it, with each OpenShift version as a key and its BlueField image as
        the value.
      name: Validate
      reason: DPUClusterNotFound
      startedAt: '2026-12-25T08:19:07.721067Z'
      state: Blocked
    - name: Claim
      state: Pending
    - name: WriteOverride
      state: Pending
    - name: ConfigureMetalLB
      state: Pending
    - name: CopySecrets
      state: Pending
    - name: ConfigureHostedCluster
      state: Pending
    - name: WaitForControlPlane
      state: Pending
    - name: InjectKubeconfig
      state: Pending
    - name: StartCSRApproval
      state: Pending
    type: Create
  phase: Pending
  version:
    wanted: 4.19.0
  workflow:
    id: bridge/dpu-clusters/sample/ce873954-08fe-405b-b2b4-e04af2984744
    url: https://temporal.example.com/namespaces/default/workflows/bridge%2Fdpu-clusters%2Fsample%2Fce873954-08fe-405b-b2b4-e04af2984744
