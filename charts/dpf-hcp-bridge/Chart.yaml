apiVersion: v2
name: dpf-hcp-bridge
description: Runs HyperShift hosted control planes for NVIDIA DPF clusters, as Temporal workflows
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.31.0-0"
home: https://github.com/dpfhcpbridge/dpf-hcp-bridge
keywords: [dpu, bluefield, dpf, hypershift, openshift, temporal]
annotations:
  artifacthub.io/license: Apache-2.0
