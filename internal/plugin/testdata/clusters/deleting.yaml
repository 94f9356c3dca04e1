# Taken from the lab, less the fields that the plugin does not read.
apiVersion: dpfhcp.io/v1alpha1
kind: DPFHCPBridge
metadata:
  annotations:
    dpfhcp.io/abort: '2026-12-25T08:19:10.688009308Z'
    dpfhcp.io/applied: '{"format":1,"bridgeUID":"ce873954-08fe-405b-b2b4-e04af2984744","lineage":"e40c47f64be5","hostedClusterUID":"2427302d-7c22-4a5f-9382-bfbf02ae1857","wasAvailable":true,"injected":true,"release":{"image":"registry.example.com/ocp-release:4.19.0-multi","version":"4.19.0","blueFieldImage":"registry.example.com/bluefield-rhcos:4.19.0"},"vip":"192.0.2.10","infrastructurePolicy":"HighlyAvailable","pullSecret":{"name":"sample-e40c47f64be5-pull-8ea089804562","digest":"8ea089804562"},"sshKey":{"name":"sample-e40c47f64be5-ssh-397b4a19e2c9","digest":"397b4a19e2c9"},"etcdKey":{"name":"sample-e40c47f64be5-etcd-key","digest":"8c0e485fdf52"},"nodePool":"sample","pool":"sample-e40c47f64be5","advertisement":"sample-e40c47f64be5","kubeconfig":"sample-e40c47f64be5-kubeconfig"}'
    dpfhcp.io/handled: '{"retry":"2026-12-25T08:19:11.515730666Z","abort":"2026-12-25T08:19:10.688009308Z"}'
    dpfhcp.io/retry: '2026-12-25T08:19:11.515730666Z'
  creationTimestamp: '2026-12-25T08:19:07Z'
  deletionGracePeriodSeconds: 0
  deletionTimestamp: '2026-12-25T08:19:49Z'
  finalizers:
  - dpfhcp.io/cleanup
  generation: 2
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
  blueFieldImage: registry.example.com/bluefield-rhcos:4.19.0
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: Temporal runs the workflow.
    observedGeneration: 2
    reason: AsExpected
    status: 'True'
    type: OrchestratorHealthy
  - lastTransitionTime: '2026-12-25T08:19:49Z'
    message: Waiting for HostedCluster dpu-clusters/sample (held by finalizer hypershift.openshift.io/finalizer) to go. A finalizer is removed by the controller that set it; if this lasts, check that one.
    observedGeneration: 2
    reason: Deleting
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-25T08:19:49Z'
    message: Waiting for HostedCluster dpu-clusters/sample (held by finalizer hypershift.openshift.io/finalizer) to go. A finalizer is removed by the controller that set it; if this lasts, check that one.
    observedGeneration: 2
    reason: Deleting
    status: 'True'
    type: Reconciling
  - lastTransitionTime: '2026-12-25T08:19:13Z'
    message: ''
    observedGeneration: 2
    reason: AsExpected
    status: 'False'
    type: Stalled
  - lastTransitionTime: '2026-12-25T08:19:13Z'
    message: DPUCluster dpu-clusters/sample can take this bridge's kubeconfig.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: DPUClusterValid
  - lastTransitionTime: '2026-12-25T08:19:13Z'
    message: The pull secret and the SSH key are valid.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: SecretsValid
  - lastTransitionTime: '2026-12-25T08:19:13Z'
    message: OpenShift 4.19.0 goes with the BlueField image registry.example.com/bluefield-rhcos:4.19.0.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: BlueFieldImageResolved
  - lastTransitionTime: '2026-12-25T08:19:14Z'
    message: IPAddressPool metallb-system/sample-e40c47f64be5 holds 192.0.2.10 for the hosted API.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: MetalLBConfigured
  - lastTransitionTime: '2026-12-25T08:19:50Z'
    message: The bridge is being deleted.
    observedGeneration: 2
    reason: Deleting
    status: 'False'
    type: HostedClusterAvailable
  - lastTransitionTime: '2026-12-25T08:19:17Z'
    message: DPUCluster dpu-clusters/sample has the kubeconfig in Secret dpu-clusters/sample-e40c47f64be5-kubeconfig.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: KubeconfigInjected
  - lastTransitionTime: '2026-12-25T08:19:18Z'
    message: The DPUs' CSRs are approved as they arrive.
    observedGeneration: 2
    reason: AsExpected
    status: 'True'
    type: CSRApprovalActive
  csrs:
    held: 1
    newest:
    - created: '2026-12-25T08:19:37Z'
      message: no DPU is named stranger in namespace dpu-clusters or in DPF's; if this is your DPU, check that its hostname is the name of its DPU object and that --dpf-namespace is right, and otherwise
        delete the CSR
      name: csr-t4x9n
      node: stranger
      reason: UnknownDPU
  dpuCluster:
    phase: Ready
  dpus:
    expected: 0
    joined: 0
  endpoint: https://192.0.2.10:6443
  hostedClusterRef:
    name: sample
    namespace: dpu-clusters
  kubeconfigExpires: '2027-12-25T08:19:14Z'
  kubeconfigSecretRef:
    name: sample-e40c47f64be5-kubeconfig
    namespace: dpu-clusters
  lastHandledAbort: '2026-12-25T08:19:10.688009308Z'
  lastHandledRetry: '2026-12-25T08:19:11.515730666Z'
  observedGeneration: 2
  operation:
    currentStep: WaitUntilGone
    generation: 2
    startedAt: '2026-12-25T08:19:49.961292Z'
    steps:
    - attempts: 1
      finishedAt: '2026-12-25T08:19:49.984281Z'
      message: Nothing depends on the bridge.
      name: WaitForDependents
      startedAt: '2026-12-25T08:19:49.961292Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:50.107694Z'
      message: Deleted HostedCluster dpu-clusters/sample.
      name: DeleteHostedCluster
      startedAt: '2026-12-25T08:19:49.984281Z'
      state: Succeeded
    - attempts: 1
      message: Waiting for HostedCluster dpu-clusters/sample (held by finalizer hypershift.openshift.io/finalizer) to go. A finalizer is removed by the controller that set it; if this lasts, check that
        one.
      name: WaitUntilGone
      reason: Deleting
      startedAt: '2026-12-25T08:19:50.107694Z'
      state: Waiting
    - name: RemoveMetalLB
      state: Pending
    - name: StopCSRApproval
      state: Pending
    - name: RemoveKubeconfig
      state: Pending
    - name: Sweep
      state: Pending
    - name: RemoveFinalizer
      state: Pending
    type: Delete
  phase: Deleting
  version:
    controlPlane: 4.19.0
    wanted: 4.19.0
  workflow:
    id: bridge/dpu-clusters/sample/ce873954-08fe-405b-b2b4-e04af2984744
    url: https://temporal.example.com/namespaces/default/workflows/bridge%2Fdpu-clusters%2Fsample%2Fce873954-08fe-405b-b2b4-e04af2984744
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUCluster
metadata:
  annotations:
    dpfhcp.io/kubeconfig-set-by: dpu-clusters/sample/sample-e40c47f64be5-kubeconfig
  creationTimestamp: '2026-12-25T08:19:13Z'
  generation: 2
  name: sample
  namespace: dpu-clusters
  uid: 24f2c129-dc1c-41a9-9c1b-37df0dfb9ff5
spec:
  kubeconfig: sample-e40c47f64be5-kubeconfig
  maxNodes: 100
  type: static
status:
  phase: Ready
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata:
  creationTimestamp: '2026-12-25T08:19:14Z'
  deletionGracePeriodSeconds: 0
  deletionTimestamp: '2026-12-25T08:19:50Z'
  finalizers:
  - hypershift.openshift.io/finalizer
  generation: 3
  labels:
    dpfhcp.io/bridge-name: sample
    dpfhcp.io/bridge-namespace: dpu-clusters
    dpfhcp.io/bridge-uid: ce873954-08fe-405b-b2b4-e04af2984744
    dpfhcp.io/component: hosted-cluster
    dpfhcp.io/lineage: e40c47f64be5
  name: sample
  namespace: dpu-clusters
  uid: 2427302d-7c22-4a5f-9382-bfbf02ae1857
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  creationTimestamp: '2026-12-25T08:19:14Z'
  generation: 1
  labels:
    dpfhcp.io/bridge-name: sample
    dpfhcp.io/bridge-namespace: dpu-clusters
    dpfhcp.io/bridge-uid: ce873954-08fe-405b-b2b4-e04af2984744
    dpfhcp.io/component: pool
    dpfhcp.io/lineage: e40c47f64be5
  name: sample-e40c47f64be5
  namespace: metallb-system
  uid: 055f1ed6-b255-4fc2-a969-8a4280379cf8
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata:
  creationTimestamp: '2026-12-25T08:19:14Z'
  generation: 1
  labels:
    dpfhcp.io/bridge-name: sample
    dpfhcp.io/bridge-namespace: dpu-clusters
    dpfhcp.io/bridge-uid: ce873954-08fe-405b-b2b4-e04af2984744
    dpfhcp.io/component: advertisement
    dpfhcp.io/lineage: e40c47f64be5
  name: sample-e40c47f64be5
  namespace: metallb-system
  uid: 8ba24c51-0562-43d9-b85d-b1fdd272ce78
