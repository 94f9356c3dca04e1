# A bare DPU: the operating system, from the built-in boot template, and no services.
# Those under profiles/ can take its place.
apiVersion: dpfhcp.io/v1alpha1
kind: DPUProfile
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  bridgeRef:
    name: sample
  deletionProtection: true
  bfb:
    url: https://images.example.com/rhcos-4.19.0-installer.bfb
    # An RHCOS image may not list what it holds. Take these from its release notes.
    versions: {atf: 4.15.0, bsp: 4.15.0, doca: 3.4.1, uefi: 4.15.0}
  dpuBMCSecretRef:
    name: dpu-bmc
  flavor:
    dpuMode: zero-trust
    nvconfig:
      - device: "*"
        parameters: [INTERNAL_CPU_MODEL=1, SRIOV_EN=1, NUM_OF_VFS=8, LINK_TYPE_P1=ETH, LINK_TYPE_P2=ETH]
  rollout:
    maxUnavailable: 1
    maxInstalling: 5
