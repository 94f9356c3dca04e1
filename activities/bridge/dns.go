package bridge

import (
	"context"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// configureDNS waits only for the API's record, and only where that is new to the bridge: in Cloud DNS the zones wait for the cluster.
func (s *scope) configureDNS(ctx context.Context) (step.Result, error) {
	for _, want := range s.build.DNS() {
		names, err := resource.Read(ctx, s.Client, want.Object)
		if err == nil {
			names, err = s.apply(ctx, want, names)
		}
		if err == nil && (s.state.HostedClusterUID == "" || s.state.LastGoodVIP != "" || s.Call.Operation == v1alpha1.OperationAdopt) {
			err = bridge.CheckAPIRecord(names.(*v1alpha1.ClusterDNS), s.state.VIP).Err()
		}
		if err != nil {
			return step.Result{}, err
		}
	}
	return s.done(), nil
}

// removeDNS comes before the HostedCluster goes, whose token deletes the zones in Cloud DNS.
func (s *scope) removeDNS(ctx context.Context) (step.Result, error) {
	names, err := resource.Get[v1alpha1.ClusterDNS](ctx, s.Client, bridge.DNSKey(s.bridge))
	if names == nil || !s.me.Mine(names) {
		return step.Done("No ClusterDNS is left."), err
	}
	// No update runs during a deletion, and this is its way out.
	if retain := v1alpha1.DNSDeletionPolicyRetain; s.bridge.Spec.DNS.DeletionPolicy == retain && names.Spec.DeletionPolicy != retain {
		if names, err = resource.Patch(ctx, s.Client, names, func(names *v1alpha1.ClusterDNS) { names.Spec.DeletionPolicy = retain }); err != nil {
			return step.Result{}, err
		}
	}
	if !resource.Terminating(names) {
		s.warnOfDPUs(ctx)
	}
	if held, err := s.writer.Delete(ctx, names); err != nil || len(held) == 0 {
		return s.done(), err
	}
	return step.Held(bridge.DNSProblem(names, "to remove its zones and records")), nil
}
