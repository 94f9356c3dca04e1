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
  blueFieldImage: registry.example.com/bluefield-rhcos:4.19.0
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:07Z'
    message: Temporal runs the workflow.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: OrchestratorHealthy
  - lastTransitionTime: '2026-12-25T08:19:18Z'
    message: The hosted cluster is available, DPF has its kubeconfig, and CSR approval is active.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T08:19:18Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Reconciling
  - lastTransitionTime: '2026-12-25T08:19:13Z'
    message: ''
    observedGeneration: 1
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
  - lastTransitionTime: '2026-12-25T08:19:17Z'
    message: HostedCluster dpu-clusters/sample is available.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: HostedClusterAvailable
  - lastTransitionTime: '2026-12-25T08:19:17Z'
    message: DPUCluster dpu-clusters/sample has the kubeconfig in Secret dpu-clusters/sample-e40c47f64be5-kubeconfig.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: KubeconfigInjected
  - lastTransitionTime: '2026-12-25T08:19:18Z'
    message: The DPUs' CSRs are approved as they arrive.
    observedGeneration: 1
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
    expected: 3
    joined: 2
    notJoined: [worker-2-db495ae7a8cf-mt0000x00021]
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
  observedGeneration: 1
  operation:
    finishedAt: '2026-12-25T08:19:18.308635Z'
    generation: 1
    startedAt: '2026-12-25T08:19:07.721067Z'
    steps:
    - attempts: 1
      finishedAt: '2026-12-25T08:19:13.630642Z'
      message: Every check passed.
      name: Validate
      startedAt: '2026-12-25T08:19:07.721067Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:13.889992Z'
      message: Holds its claims, and has recorded what it will apply.
      name: Claim
      startedAt: '2026-12-25T08:19:13.630642Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:13.992273Z'
      message: Created ConfigMap dpu-clusters/sample-e40c47f64be5-os-1f3484fa4bd3.
      name: WriteOverride
      startedAt: '2026-12-25T08:19:13.889992Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:14.116098Z'
      message: Created IPAddressPool metallb-system/sample-e40c47f64be5. Created L2Advertisement metallb-system/sample-e40c47f64be5.
      name: ConfigureMetalLB
      startedAt: '2026-12-25T08:19:13.992273Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:14.349068Z'
      message: Created Secret dpu-clusters/sample-e40c47f64be5-pull-8ea089804562. Created Secret dpu-clusters/sample-e40c47f64be5-ssh-397b4a19e2c9. Created Secret dpu-clusters/sample-e40c47f64be5-etcd-key.
      name: CopySecrets
      startedAt: '2026-12-25T08:19:14.116098Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:14.685251Z'
      message: Created HostedCluster dpu-clusters/sample. Created NodePool dpu-clusters/sample.
      name: ConfigureHostedCluster
      startedAt: '2026-12-25T08:19:14.349068Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:17.675207Z'
      message: HostedCluster dpu-clusters/sample is available at https://192.0.2.10:6443.
      name: WaitForControlPlane
      startedAt: '2026-12-25T08:19:14.685251Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:17.941050Z'
      message: Created Secret dpu-clusters/sample-e40c47f64be5-kubeconfig. Set spec.kubeconfig of DPUCluster dpu-clusters/sample to sample-e40c47f64be5-kubeconfig.
      name: InjectKubeconfig
      startedAt: '2026-12-25T08:19:17.675207Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:18.167696Z'
      message: The child workflow approves the DPUs' CSRs.
      name: StartCSRApproval
      startedAt: '2026-12-25T08:19:17.941050Z'
      state: Succeeded
    type: Create
  phase: Ready
  version:
    controlPlane: 4.19.0
    wanted: 4.19.0
  workflow:
    id: bridge/dpu-clusters/sample/ce873954-08fe-405b-b2b4-e04af2984744
    url: https://temporal.example.com/namespaces/default/workflows/bridge%2Fdpu-clusters%2Fsample%2Fce873954-08fe-405b-b2b4-e04af2984744
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPUProfile
metadata:
  creationTimestamp: '2026-12-25T08:19:19Z'
  finalizers:
  - dpfhcp.io/cleanup
  generation: 1
  name: sample
  namespace: dpu-clusters
  uid: 94014295-eabd-4e54-8008-fb6b0e4a66cf
spec:
  bfb:
    retrySeconds: 60
    url: https://images.example.com/rhcos-4.19.0-installer.bfb
  bootTemplateRef:
    name: boot-template
  bridgeRef:
    name: sample
  dpuBMCSecretRef:
    name: dpu-bmc
  flavor:
    dpuMode: zero-trust
    grub:
      kernelParameters:
      - console=hvc0
      - console=ttyAMA0
  rollout:
    maxUnavailable: 1
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:19Z'
    message: Temporal runs the workflow.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: OrchestratorHealthy
  - lastTransitionTime: '2026-12-25T08:19:22Z'
    message: DPF has the image, the flavor and the boot template, and provisions this profile's hosts with them.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T08:19:22Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Reconciling
  - lastTransitionTime: '2026-12-25T08:19:19Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Stalled
  - lastTransitionTime: '2026-12-25T08:19:20Z'
    message: The bridge, the boot template and the password are there, and DPF takes the spec.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: InputsValid
  - lastTransitionTime: '2026-12-25T08:19:21Z'
    message: BFB dpf-operator-system/sample-bef65fb42603-5467f1a38b40 is Ready.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: BFBReady
  - lastTransitionTime: '2026-12-25T08:19:22Z'
    message: ConfigMap dpf-operator-system/sample-bef65fb42603-bfcfg-de611888c3b3 holds the ignition, and so credentials.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: BootTemplatePublished
  - lastTransitionTime: '2026-12-25T08:19:22Z'
    message: DPUSet dpf-operator-system/sample-bef65fb42603-bare names revision de611888c3b3.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: DPUSetApplied
  hosts:
    outdated: 0
    ready: 1
    total: 2
  observedGeneration: 1
  operation:
    finishedAt: '2026-12-25T08:19:22.852985Z'
    generation: 1
    startedAt: '2026-12-25T08:19:20.135994Z'
    steps:
    - attempts: 1
      finishedAt: '2026-12-25T08:19:20.434211Z'
      message: The inputs are valid.
      name: ValidateProfile
      startedAt: '2026-12-25T08:19:20.135994Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:20.840047Z'
      message: Gave DPF the password of the DPUs' BMCs, and labelled the DPUCluster.
      name: PrepareDPF
      startedAt: '2026-12-25T08:19:20.434211Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:21.270851Z'
      message: DPF has the image.
      name: DownloadBFB
      startedAt: '2026-12-25T08:19:20.840047Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:22.589789Z'
      message: Published ConfigMap dpf-operator-system/sample-bef65fb42603-bfcfg-de611888c3b3 (1610 of 131072 bytes).
      name: PublishBootTemplate
      startedAt: '2026-12-25T08:19:21.270851Z'
      state: Succeeded
    - attempts: 1
      finishedAt: '2026-12-25T08:19:22.777219Z'
      message: DPUSet dpf-operator-system/sample-bef65fb42603-bare names revision de611888c3b3.
      name: ApplyDPUSet
      startedAt: '2026-12-25T08:19:22.589789Z'
      state: Succeeded
    type: Publish
  phase: Ready
  published:
    bfb: sample-bef65fb42603-5467f1a38b40
    bootTemplate: sample-bef65fb42603-bfcfg-de611888c3b3
    dpuCluster:
      name: sample
      namespace: dpu-clusters
    flavor: sample-bef65fb42603-de611888c3b3
    maxNodes: 100
    revision: de611888c3b3
    set: sample-bef65fb42603-bare
  workflow:
    id: profile/dpu-clusters/sample/94014295-eabd-4e54-8008-fb6b0e4a66cf
    url: https://temporal.example.com/namespaces/default/workflows/profile%2Fdpu-clusters%2Fsample%2F94014295-eabd-4e54-8008-fb6b0e4a66cf
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPUHost
metadata:
  annotations:
    dpfhcp.io/allow-maintenance: ce264449e4ef
    dpfhcp.io/applied: '{"format":1,"of":"dpu-clusters/worker-1","record":{"registered":"56c29139cfae","system":"System.Embedded.1","disruptions":1,"provisioned":["03f54fb5-19c6-4044-851e-2cf223fc6c29","01a0b0d0-b316-4300-8e05-ca81af118cb0"],"reboot":{"marks":["01a0b0d0-b316-4300-8e05-ca81af118cb0@2026-12-25T08:19:29Z","03f54fb5-19c6-4044-851e-2cf223fc6c29@2026-12-25T08:19:29Z"],"stage":"Done"},"powerCycles":1}}'
  creationTimestamp: '2026-12-25T08:19:19Z'
  finalizers:
  - dpfhcp.io/cleanup
  generation: 1
  name: worker-1
  namespace: dpu-clusters
  uid: 7ddb6f2d-6b77-4f63-93f0-eb15d52ffd92
spec:
  bmc:
    address: https://192.0.2.21
    credentialsSecretRef:
      name: host-bmc
  dpus:
  - bmcAddress: 198.51.100.11
    serialNumber: MT0000X00011
  - bmcAddress: 198.51.100.12
    serialNumber: MT0000X00012
  maintenance: Manual
  profileRef:
    name: sample
  reboot: Redfish
  timing:
    errorRetrySeconds: 600
    powerOffSeconds: 1
    powerRetrySeconds: 60
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:19Z'
    message: Temporal runs the workflow.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: OrchestratorHealthy
  - lastTransitionTime: '2026-12-25T08:19:35Z'
    message: Every DPU is provisioned, and is a Ready Node of the hosted cluster.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T08:19:35Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Reconciling
  - lastTransitionTime: '2026-12-25T08:19:28Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Stalled
  - lastTransitionTime: '2026-12-25T08:19:24Z'
    message: DPUNode dpf-operator-system/worker-1-2dcf8e20eb0c and its DPUDevices are in place.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: Registered
  - lastTransitionTime: '2026-12-25T08:19:35Z'
    message: Every DPU is Ready.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: DPUsReady
  - lastTransitionTime: '2026-12-25T08:19:23Z'
    message: No DPU is on another revision than de611888c3b3.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: UpToDate
  - lastTransitionTime: '2026-12-25T08:19:23Z'
    message: BMC https://192.0.2.21 answered when it was last needed.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: BMCReachable
  dpuNodeRef:
    name: worker-1-2dcf8e20eb0c
    namespace: dpf-operator-system
  dpus:
  - name: worker-1-2dcf8e20eb0c-mt0000x00011
    phase: Ready
    ready: true
    revision: de611888c3b3
    serialNumber: MT0000X00011
  - name: worker-1-2dcf8e20eb0c-mt0000x00012
    phase: Ready
    ready: true
    revision: de611888c3b3
    serialNumber: MT0000X00012
  observedGeneration: 1
  operation:
    finishedAt: '2026-12-25T08:19:35.213642Z'
    generation: 1
    startedAt: '2026-12-25T08:19:34.691770Z'
    steps:
    - attempts: 1
      finishedAt: '2026-12-25T08:19:35.113431Z'
      message: Every DPU is Ready.
      name: WaitForDPUs
      startedAt: '2026-12-25T08:19:34.691770Z'
      state: Succeeded
    type: Provision
  phase: Ready
  powerCycles: 1
  readyDPUs: 2/2
  reboot:
    request: bd13fb270c94
    stage: Done
  workflow:
    id: host/dpu-clusters/worker-1/7ddb6f2d-6b77-4f63-93f0-eb15d52ffd92
    url: https://temporal.example.com/namespaces/default/workflows/host%2Fdpu-clusters%2Fworker-1%2F7ddb6f2d-6b77-4f63-93f0-eb15d52ffd92
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPUHost
metadata:
  annotations:
    dpfhcp.io/allow-maintenance: 08d21561c59b
    dpfhcp.io/applied: '{"format":1,"of":"dpu-clusters/worker-2","record":{"registered":"098b29b542d3","disruption":{"since":"2026-12-25T08:19:29.18358387Z"}}}'
  creationTimestamp: '2026-12-25T08:19:19Z'
  finalizers:
  - dpfhcp.io/cleanup
  generation: 1
  name: worker-2
  namespace: dpu-clusters
  uid: 20d152e7-0830-4c58-981d-57739549b483
spec:
  bmc:
    address: https://192.0.2.22
    credentialsSecretRef:
      name: host-bmc
  dpus:
  - bmcAddress: 198.51.100.21
    serialNumber: MT0000X00021
  maintenance: Manual
  profileRef:
    name: sample
  reboot: Manual
  timing:
    errorRetrySeconds: 600
    powerOffSeconds: 1
    powerRetrySeconds: 60
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:19Z'
    message: Temporal runs the workflow.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: OrchestratorHealthy
  - lastTransitionTime: '2026-12-25T08:19:19Z'
    message: 'DPF needs the host power-cycled. Switch it off and on again, then run: kubectl annotate --overwrite -n dpu-clusters dpuhost worker-2 dpfhcp.io/rebooted=1ac965d89da4'
    observedGeneration: 1
    reason: ManualRebootNeeded
    status: 'False'
    type: Ready
  - lastTransitionTime: '2026-12-25T08:19:30Z'
    message: ''
    observedGeneration: 1
    reason: AsExpected
    status: 'False'
    type: Reconciling
  - lastTransitionTime: '2026-12-25T08:19:30Z'
    message: 'DPF needs the host power-cycled. Switch it off and on again, then run: kubectl annotate --overwrite -n dpu-clusters dpuhost worker-2 dpfhcp.io/rebooted=1ac965d89da4'
    observedGeneration: 1
    reason: ManualRebootNeeded
    status: 'True'
    type: Stalled
  - lastTransitionTime: '2026-12-25T08:19:23Z'
    message: DPUNode dpf-operator-system/worker-2-db495ae7a8cf and its DPUDevices are in place.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: Registered
  - lastTransitionTime: '2026-12-25T08:19:20Z'
    message: 'Waiting for DPF: DPU dpf-operator-system/worker-2-db495ae7a8cf-mt0000x00021 is in phase Rebooting (WaitingForManualPowerCycleOrReboot).'
    observedGeneration: 1
    reason: Progressing
    status: 'False'
    type: DPUsReady
  - lastTransitionTime: '2026-12-25T08:19:23Z'
    message: No DPU is on another revision than de611888c3b3.
    observedGeneration: 1
    reason: AsExpected
    status: 'True'
    type: UpToDate
  disruptedSince: '2026-12-25T08:19:29Z'
  dpuNodeRef:
    name: worker-2-db495ae7a8cf
    namespace: dpf-operator-system
  dpus:
  - message: WaitingForManualPowerCycleOrReboot
    name: worker-2-db495ae7a8cf-mt0000x00021
    phase: Rebooting
    ready: false
    revision: de611888c3b3
    serialNumber: MT0000X00021
  observedGeneration: 1
  operation:
    currentStep: WaitForManualReboot
    generation: 1
    startedAt: '2026-12-25T08:19:30.338209Z'
    steps:
    - attempts: 1
      message: 'DPF needs the host power-cycled. Switch it off and on again, then run: kubectl annotate --overwrite -n dpu-clusters dpuhost worker-2 dpfhcp.io/rebooted=1ac965d89da4'
      name: WaitForManualReboot
      reason: ManualRebootNeeded
      startedAt: '2026-12-25T08:19:30.338209Z'
      state: Blocked
    - name: AcknowledgeReboot
      state: Pending
    type: ManualReboot
  phase: Rebooting
  readyDPUs: 0/1
  reboot:
    request: 1ac965d89da4
    stage: Requested
  workflow:
    id: host/dpu-clusters/worker-2/20d152e7-0830-4c58-981d-57739549b483
    url: https://temporal.example.com/namespaces/default/workflows/host%2Fdpu-clusters%2Fworker-2%2F20d152e7-0830-4c58-981d-57739549b483
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPU
metadata:
  creationTimestamp: '2026-12-25T08:19:24Z'
  finalizers:
  - provisioning.dpu.nvidia.com/dpu-protection
  generation: 2
  name: worker-1-2dcf8e20eb0c-mt0000x00011
  namespace: dpf-operator-system
  uid: 03f54fb5-19c6-4044-851e-2cf223fc6c29
spec:
  cluster:
    name: sample
    namespace: dpu-clusters
    selector:
      matchLabels:
        profile.dpfhcp.io/bef65fb42603: 'true'
  dpuNodeName: worker-1-2dcf8e20eb0c
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:34Z'
    message: ''
    reason: DPUReady
    status: 'True'
    type: Ready
  phase: Ready
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPU
metadata:
  creationTimestamp: '2026-12-25T08:19:24Z'
  finalizers:
  - provisioning.dpu.nvidia.com/dpu-protection
  generation: 2
  name: worker-1-2dcf8e20eb0c-mt0000x00012
  namespace: dpf-operator-system
  uid: 01a0b0d0-b316-4300-8e05-ca81af118cb0
spec:
  cluster:
    name: sample
    namespace: dpu-clusters
    selector:
      matchLabels:
        profile.dpfhcp.io/bef65fb42603: 'true'
  dpuNodeName: worker-1-2dcf8e20eb0c
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:34Z'
    message: ''
    reason: DPUReady
    status: 'True'
    type: Ready
  phase: Ready
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPU
metadata:
  creationTimestamp: '2026-12-25T08:19:23Z'
  finalizers:
  - provisioning.dpu.nvidia.com/dpu-protection
  generation: 2
  name: worker-2-db495ae7a8cf-mt0000x00021
  namespace: dpf-operator-system
  uid: 0e893148-5fe6-45a6-a00e-569e09d03404
spec:
  cluster:
    name: sample
    namespace: dpu-clusters
    selector:
      matchLabels:
        profile.dpfhcp.io/bef65fb42603: 'true'
  dpuNodeName: worker-2-db495ae7a8cf
status:
  conditions:
  - lastTransitionTime: '2026-12-25T08:19:30Z'
    message: ''
    reason: WaitingForManualPowerCycleOrReboot
    status: 'False'
    type: Rebooted
  phase: Rebooting
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUCluster
metadata:
  annotations:
    dpfhcp.io/kubeconfig-set-by: dpu-clusters/sample/sample-e40c47f64be5-kubeconfig
  creationTimestamp: '2026-12-25T08:19:13Z'
  generation: 2
  labels:
    profile.dpfhcp.io/bef65fb42603: 'true'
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
  finalizers:
  - hypershift.openshift.io/finalizer
  generation: 2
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
apiVersion: hypershift.openshift.io/v1beta1
kind: NodePool
metadata:
  creationTimestamp: '2026-12-25T08:19:14Z'
  finalizers:
  - hypershift.openshift.io/finalizer
  generation: 1
  labels:
    dpfhcp.io/bridge-name: sample
    dpfhcp.io/bridge-namespace: dpu-clusters
    dpfhcp.io/bridge-uid: ce873954-08fe-405b-b2b4-e04af2984744
    dpfhcp.io/component: node-pool
    dpfhcp.io/lineage: e40c47f64be5
  name: sample
  namespace: dpu-clusters
  uid: 116fb440-cdd8-4e5e-98c9-38d94b96431f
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
