# A sample of release 0.1.0, whose names must never change.
apiVersion: dpfhcp.io/v1alpha1
kind: DPUProfile
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  bridgeRef:
    name: sample
  bfb:
    url: https://images.example.com/rhcos-4.19.0-installer.bfb
  bootTemplateRef:
    name: boot-template
  dpuBMCSecretRef:
    name: dpu-bmc
  flavor:
    dpuMode: zero-trust
    grub:
      kernelParameters: [console=hvc0, console=ttyAMA0]
  rollout:
    maxUnavailable: 1
