package plugin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// hostsOf lists, as they would be, the hosts of a bridge's profiles.
func (p *planner) hostsOf(ctx context.Context, b *v1alpha1.DPFHCPBridge) ([]*v1alpha1.DPUHost, error) {
	profiles, err := resource.List[v1alpha1.DPUProfile](ctx, p.planned, client.InNamespace(b.Namespace))
	profiles = slices.DeleteFunc(profiles, func(profile *v1alpha1.DPUProfile) bool { return profile.Spec.BridgeRef.Name != b.Name })
	if len(profiles) == 0 {
		if apierrors.IsForbidden(err) && !p.operator(ctx).mayServe(p.kind(Profile)) {
			err = nil
		}
		return nil, err
	}
	hosts, err := resource.List[v1alpha1.DPUHost](ctx, p.planned, client.InNamespace(b.Namespace))
	return slices.DeleteFunc(hosts, func(one *v1alpha1.DPUHost) bool {
		return !slices.ContainsFunc(profiles, func(profile *v1alpha1.DPUProfile) bool { return profile.Name == one.Spec.ProfileRef.Name })
	}), err
}

// capacities counts the DPUs of each DPUCluster that the file adds hosts to, or edits, against its maxNodes.
func (p *planner) capacities(ctx context.Context, inputs []*input) (lines []view.Line) {
	bridges, profiles := map[resource.Key]*v1alpha1.DPFHCPBridge{}, sets.Set[resource.Key]{}
	clusters := sets.Set[resource.Key]{}
	for _, in := range inputs {
		switch {
		case in.stored == nil:
		case in.kind == resource.KindOf(&v1alpha1.DPUHost{}):
			profiles.Insert(resource.Key{Namespace: in.stored.GetNamespace(), Name: textField(in.stored, "spec", "profileRef", "name")})
		case in.kind == resource.KindOf(&dpf.DPUCluster{}) && in.live != nil && field(in.live, "spec", "maxNodes") != field(in.stored, "spec", "maxNodes"):
			clusters.Insert(resource.KeyOf(in.stored))
		}
	}
	// What cannot be read here has been told of by the object that needs it.
	for key := range profiles {
		if profile, _ := resource.Get[v1alpha1.DPUProfile](ctx, p.planned, key); profile != nil {
			if b, _ := resource.Get[v1alpha1.DPFHCPBridge](ctx, p.planned, resource.Key{Namespace: key.Namespace, Name: profile.Spec.BridgeRef.Name}); b != nil {
				bridges[bridge.DPUClusterKey(b)] = b
			}
		}
	}
	if len(clusters) > 0 {
		all, _ := resource.List[v1alpha1.DPFHCPBridge](ctx, p.planned)
		for _, b := range all {
			if clusters.Has(bridge.DPUClusterKey(b)) {
				bridges[bridge.DPUClusterKey(b)] = b
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(bridges), func(a, b resource.Key) int { return strings.Compare(a.String(), b.String()) }) {
		lines = append(lines, p.capacity(ctx, bridges[key])...)
	}
	return lines
}

func (p *planner) capacity(ctx context.Context, b *v1alpha1.DPFHCPBridge) []view.Line {
	const subject = "Capacity"
	cluster, noCluster := resource.Get[dpf.DPUCluster](ctx, p.planned, bridge.DPUClusterKey(b))
	hosts, noHosts := p.hostsOf(ctx, b)
	assigned, noDPUs := p.assignedDPUs(ctx, b)
	if err := cmp.Or(noCluster, noHosts, noDPUs); err != nil {
		return []view.Line{unreadable(subject, err)}
	} else if cluster == nil {
		return nil
	}
	// A card that is being replaced takes no second place, so a host counts by its spec alone.
	count := 0
	for _, one := range hosts {
		count += len(one.Spec.DPUs)
		assigned = slices.DeleteFunc(assigned, func(dpu dpf.DPUView) bool { return strings.HasPrefix(dpu.Name, host.DPUName(resource.KeyOf(one), "")) })
	}
	if count += len(assigned); count > int(cluster.Capacity()) {
		return []view.Line{{State: view.Failed, Subject: subject, Reason: v1alpha1.ReasonDPUClusterFull, Message: fmt.Sprintf(
			"%s would have %d DPUs, and its maxNodes is %d. Raise that, or leave hosts out.", resource.Describe(cluster), count, cluster.Capacity())}}
	}
	return []view.Line{view.Say(view.OK, subject, "%s would have %d of its %s.", resource.Describe(cluster), count, view.Plural(cluster.Capacity(), "DPU"))}
}
