package bridge

import "github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"

func watchGates(*controller) {}

func gateReferences(*v1alpha1.DPFHCPBridge) []string { return nil }
