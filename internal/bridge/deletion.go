package bridge

import (
	"fmt"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// loadDeletion reads the DPUs that a deletion would leave without their cluster. Once that is going, it is too late to warn.
func (l loading) loadDeletion() {
	if l.objects.Err() == nil && l.ownsCluster() && !resource.Terminating(l.cluster) && !Orphans(l.bridge, l.cluster, l.namespace(l.bridge.Namespace)) {
		// Only a warning depends on them, and nothing may keep a deletion from being planned.
		l.dpus, _ = l.AssignedDPUs(l.ctx, l.bridge)
	}
}

func (p *planner) planDeletion() {
	p.out.Operation, p.out.Orphan = v1alpha1.OperationDelete, Orphans(p.bridge, p.cluster, p.namespace(p.bridge.Namespace))
	if len(p.dpus) > 0 {
		p.out.Warnings = append(p.out.Warnings, DPUsRemain(p.bridge, p.dpus))
	}
}

// DPUsRemain tells what deleting a bridge's cluster does to the DPUs that name its DPUCluster.
func DPUsRemain(bridge *v1alpha1.DPFHCPBridge, dpus []string) v1alpha1.Warning {
	return v1alpha1.Warning{Reason: v1alpha1.ReasonDPUsRemain, Message: fmt.Sprintf(
		"The DPUs %s still name %s. Without the hosted cluster DPF cannot delete their Nodes, so they may hang in Deleting. Delete DPUs before their bridge.",
		resource.Few(dpus), resource.Name[dpf.DPUCluster](DPUClusterKey(bridge)))}
}
