package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// renamed is for a bridge that asks for the cluster of another that exists. All its other problems follow from that.
func (p *planner) renamed(ctx context.Context, b *v1alpha1.DPFHCPBridge) []view.Line {
	// The plan has read the cluster, and a bridge that cannot be read is told of as a claim's holder.
	cluster, _ := resource.Get[hypershift.HostedCluster](ctx, p.planned, bridge.HostedClusterKey(b))
	key, made := bridge.MakerOf(cluster)
	if !made || key == resource.KeyOf(b) {
		return nil
	}
	old, _ := resource.Get[v1alpha1.DPFHCPBridge](ctx, p.planned, key)
	if old == nil {
		return nil
	}
	advice := fmt.Sprintf("%s belongs to %s. Keep that name, or for a second cluster use another clusterName and DPUCluster.", cluster, resource.Describe(old))
	// Profiles hold a bridge's deletion, and its zones cannot be adopted.
	if profiles, err := p.dependents(ctx, p.kind(Bridge).instance(old), p.kind(Profile)); err == nil && len(profiles) == 0 && old.Spec.DNS == nil {
		first := fmt.Sprintf("set deletionPolicy to Orphan on %s, delete it", key.Name)
		if old.Spec.DeletionPolicy == v1alpha1.DeletionPolicyOrphan {
			first = "delete " + key.Name + ", which has deletionPolicy Orphan"
		}
		advice += fmt.Sprintf(" To rename the bridge, %s, and apply this one with the annotation %s=true.", first, v1alpha1.AnnotationAdopt)
	}
	lines := []view.Line{verdictLine(v1alpha1.ReasonNameTaken, advice, false)}
	if old.Spec.DeletionPolicy != v1alpha1.DeletionPolicyOrphan {
		lines = append(lines, disruption(reasonRenamed, "Deleting %s as it is, as Argo CD and Flux do when they prune it, destroys the cluster and its etcd.", key.Name))
	}
	return lines
}

// bridgeDisruptions also count what a window, a wave or a confirmation would only put off.
func (p *planner) bridgeDisruptions(ctx context.Context, r *instance, plan *bridge.Plan) (lines []view.Line) {
	b, state := r.bridge(), plan.State
	switch {
	case state == nil || slices.ContainsFunc(plan.Problems, func(problem *resource.Problem) bool { return !problem.Transient }):
		return nil
	case plan.Operation == v1alpha1.OperationCreate && plan.Intent != nil && state.HostedClusterUID != "":
		return []view.Line{disruption("Recreate", "The cluster is made again without its data, and every DPU has to be reflashed.")}
	case !state.WasAvailable:
		return nil
	case len(plan.Disruptive) > 0:
		lines = append(lines, disruption("", "The control plane restarts, or what DPUs reach changes, to %s.", strings.Join(plan.Disruptive, ", and to ")))
	}
	if b.Spec.OCPReleaseImage != state.Release.Image && !plan.NewIgnition && len(plan.Problems) > 0 {
		lines = append(lines, disruption("", "The control plane restarts to change the release, once that has been looked up."))
	} else if !plan.NewIgnition {
		return lines
	}
	hosts, err := p.hostsOf(ctx, b)
	if err != nil {
		return append(lines, unreadable("Hosts", err))
	}
	if hosts = slices.DeleteFunc(hosts, func(one *v1alpha1.DPUHost) bool { return !one.Status.Outdated("any other") }); len(hosts) > 0 {
		lines = append(lines, outdates(hosts))
	} else if dpus := b.Status.DPUs; dpus != nil && dpus.Expected > 0 {
		lines = append(lines, disruption(v1alpha1.ReasonOutdated, "%s would need reflashing to follow. The bridge reflashes none.", view.Plural(dpus.Expected, "DPU")))
	}
	return lines
}
