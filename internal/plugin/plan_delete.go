package plugin

import (
	"context"
	"fmt"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
)

// PlanDelete tells what deleting a resource would remove, what it would leave, and what would hold it up.
func (s *Session) PlanDelete(ctx context.Context, target Target) (*view.Report, error) {
	r, err := s.get(ctx, target)
	if err != nil {
		return nil, err
	}
	p, root := s.planner(ctx), view.Say(view.Delete, r.String(), "would be deleted")
	if r.deleting() {
		root.Message = "is being deleted already, and this is what is left"
	}
	dependents, err := s.dependents(ctx, r)
	if err != nil && (r.Kind == Profile || s.operator(ctx).provisioning) {
		root.Add(unreadable("Dependents", err))
	}
	if len(dependents) > 0 {
		names := make([]string, len(dependents))
		for i, one := range dependents {
			names[i] = one.String()
		}
		going := !slices.ContainsFunc(dependents, func(one *resource) bool { return !one.deleting() })
		root.Add(problemLine(v1alpha1.ReasonDeletionBlocked, fmt.Sprintf("It would wait for %s to be deleted first.", kube.Few(names)), going))
	}
	if r.Kind == Bridge {
		root.Add(p.bridgeRemovals(ctx, r.bridge)...)
	} else {
		found, err := p.provisioned(ctx, r)
		for _, one := range found {
			root.Add(removal(one))
		}
		if err != nil {
			root.Add(unreadable("DPF", err))
		}
	}
	return conclude(&view.Report{Items: []view.Line{root}}), ctx.Err()
}

func removal(one belonging) view.Line {
	line := view.Say(view.Delete, one.kind.Name, "%s", kube.KeyOf(one.object))
	switch {
	case one.object.GetDeletionTimestamp() != nil:
		line.Message += ", going, and held by finalizer " + kube.Few(one.object.GetFinalizers())
	case one.kind == kube.HostedCluster:
		line.Message += ", with its control plane and all the data in its etcd"
	case one.kind == kube.DPU:
		line.Message += ", and its Node in the hosted cluster"
	}
	return line
}

func (p *planner) bridgeRemovals(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) []view.Line {
	surveyor := p.surveyor(ctx, p.planned)
	orphan, err := surveyor.Orphans(ctx, bridge)
	if err != nil {
		return []view.Line{unreadable("Objects", err)}
	}
	found, lines := p.belongings(ctx, p.planned, bridge)
	var claims []string
	cluster, injected := false, ""
	for _, one := range found {
		switch {
		case one.kind == kube.Lease:
			claims = append(claims, one.object.GetName())
		case orphan:
			lines = append(lines, view.Say(view.Keep, one.kind.Name, "%s stays, without the dpfhcp.io labels", kube.KeyOf(one.object)))
		default:
			lines = append(lines, removal(one))
			cluster = cluster || one.kind == kube.HostedCluster
			if owner.ComponentOf(one.object) == owner.Kubeconfig {
				injected = one.object.GetName()
			}
		}
	}
	if len(claims) > 0 {
		lines = append(lines, view.Say(view.Delete, kube.Lease.Name, "%s, in namespace %s", view.Plural(len(claims), "claim"), p.namespaces.Own))
	}

	key := owner.DPUClusterKey(bridge)
	switch object, err := p.planned.Find(ctx, kube.DPUCluster, key); {
	case err != nil:
		lines = append(lines, unreadable(kube.DPUCluster.Name, err))
	case object == nil:
	case dpf.ViewCluster(object).Kubeconfig == injected && object.GetAnnotations()[v1alpha1.AnnotationKubeconfigSetBy] == desired.KubeconfigMark(bridge, injected):
		lines = append(lines, view.Say(view.Change, kube.DPUCluster.Name, "%s stays, without spec.kubeconfig", key))
	default:
		lines = append(lines, view.Say(view.Keep, kube.DPUCluster.Name, "%s stays", key))
	}
	lines = append(lines, view.Say(view.Keep, kube.Secret.Name, "Yours, %s and %s, are not touched", bridge.Spec.PullSecretRef.Name, bridge.Spec.SSHKeySecretRef.Name))

	switch dpus, err := surveyor.AssignedDPUs(ctx, bridge); {
	case !cluster:
	case err != nil:
		lines = append(lines, unreadable("DPUs", err))
	case len(dpus) > 0:
		lines = append(lines, view.Say(view.Warning, "DPUs", "%s would lose the control plane, without which DPF cannot delete a DPU's Node. Remove first: %s.",
			view.Plural(len(dpus), "DPU"), kube.Few(dpus)))
	}
	return lines
}
