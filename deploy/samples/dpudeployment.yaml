# DPF's own objects for the DPUs of bridge.yaml, in trusted-host mode. They stay yours: the bridge only reads them,
# once its spec has dpuDeploymentRef. Replace the example values with your own.
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: BFB
metadata:
  name: sample-rhcos
  namespace: dpf-operator-system
spec:
  url: https://images.example.com/rhcos-4.19.bfb
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUFlavor
metadata:
  name: sample-flavor
  namespace: dpf-operator-system
  annotations:
    # A hosted cluster's ignition takes the boot template past DPF's 128 KiB.
    provisioning.dpu.nvidia.com/skip-bfcfg-size-check: "true"
spec:
  nvconfig:
    - device: "*"
      parameters: [INTERNAL_CPU_MODEL=1, SRIOV_EN=1, NUM_OF_VFS=8, LINK_TYPE_P1=ETH, LINK_TYPE_P2=ETH]
---
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceTemplate
metadata:
  name: sample-telemetry
  namespace: dpf-operator-system
spec:
  deploymentServiceName: telemetry
  helmChart:
    source: {repoURL: "https://charts.example.com", chart: doca-telemetry, version: 1.0.0}
---
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceConfiguration
metadata:
  name: sample-telemetry
  namespace: dpf-operator-system
spec:
  deploymentServiceName: telemetry
---
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUDeployment
metadata:
  name: sample
  namespace: dpf-operator-system
spec:
  dpus:
    bfb: sample-rhcos
    flavor: sample-flavor
    nodeEffect: {drain: true}
    # With OnDelete, a new BFB or flavor reflashes a DPU only when you delete it.
    dpuSetStrategy: {type: OnDelete}
    dpuSets:
      - nameSuffix: dpus
        dpuNodeSelector:
          matchLabels: {example.com/dpus: sample}
  services:
    telemetry: {serviceTemplate: sample-telemetry, serviceConfiguration: sample-telemetry}
