package bridge

import "github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"

func watchTenancy(*controller) {}

func tenancyReferences(*v1alpha1.DPFHCPBridge) []string { return nil }
