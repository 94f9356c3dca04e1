package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
)

func (p *planner) planBridge(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) ([]view.Line, error) {
	found, err := p.surveyor(ctx, p.planned).Survey(ctx, bridge)
	if err != nil {
		return nil, err
	}
	var lines []view.Line
	for _, problem := range slices.Compact(slices.Concat(found.Problems, found.Faults)) {
		lines = append(lines, problemLine(problem.Reason, problem.Message, problem.Passing))
	}
	if hold := found.Hold; hold != nil && len(found.Problems) == 0 {
		lines = append(lines, view.Line{State: view.Warning, Subject: "Held", Reason: hold.Reason, Message: hold.Message})
	}
	record := found.Intent
	if found.Recorded {
		record = found.Record
	}
	if record == nil {
		if len(found.Changes) > 0 {
			lines = append(lines, view.Say(view.Pending, "After that", "%s", sentence(strings.Join(found.Changes, ", "))))
		}
		return lines, nil
	}

	operation := view.Say(view.Working, string(found.Operation), "%s", sentence(strings.Join(found.Changes, ", ")))
	if found.Record == nil {
		operation.Message = fmt.Sprintf("OpenShift %s, with its API at %s", record.Release.Version, cmp.Or(record.VIP, record.NodePortAddress))
	} else if found.Recorded {
		operation.Message = "Under way or due already, whatever the file says."
	}
	for _, state := range found.Claims {
		if err := p.reserve(ctx, p.ledger().Bridge(bridge), state.Claim, state.State); err != nil {
			return lines, err
		}
	}
	operation.Items, err = p.bridgeChanges(ctx, bridge, record)
	return append(lines, operation), err
}

// bridgeChanges compares the objects that a record calls for with the live ones, in the order of the steps.
func (p *planner) bridgeChanges(ctx context.Context, bridge *v1alpha1.DPFHCPBridge, record *applied.Record) (lines []view.Line, err error) {
	build := desired.Builder{Bridge: bridge, Record: record, Namespaces: p.namespaces}
	find := func(kind kube.Kind, key kube.Key) (object *kube.Object) {
		if err == nil && key.Name != "" {
			object, err = p.planned.Find(ctx, kind, key)
		}
		return object
	}
	var used []string
	ensure := func(want desired.Object, purpose string) {
		used = append(used, want.Key().Name)
		lines = append(lines, changeLine(want, find(want.Kind, want.Key()), purpose)...)
	}

	ensure(build.Override(record.Release), "puts "+record.Release.BlueFieldImage+" on the DPUs")
	for _, object := range build.MetalLB() {
		ensure(object, "for "+record.VIP)
	}
	for _, credential := range desired.Credentials {
		entry, source := credential.In(record), build.Local(credential.Source(bridge))
		used = append(used, entry.Name)
		content := survey.AppliedContent(bridge, record, credential, find(kube.Secret, build.Local(entry.Name)), find(kube.Secret, source))
		if !entry.Foreign && content != nil {
			ensure(build.Copy(credential, content), "a copy of "+source.Name)
		}
	}
	cluster, invalid := build.HostedCluster()
	if invalid != nil {
		return lines, invalid
	}
	if find(kube.HostedCluster, cluster.Key()) == nil {
		ensure(build.EtcdKey(nil), "encrypts etcd")
	}
	if record.Upgrading || record.Replaces != "" {
		cluster.Owned = append(cluster.Owned, desired.ReleasePath)
	}
	ensure(cluster, "runs in Namespace "+owner.ControlPlaneNamespace(bridge))
	ensure(build.NodePool(record.Release, find(kube.NodePool, build.Local(record.NodePool))), "with no machines, for the DPUs' ignition")

	kubeconfig := build.Kubeconfig(record.Kubeconfig, nil)
	if live := find(kube.Secret, kubeconfig.Key()); live == nil || record.LastGoodVIP != "" || !owner.Of(bridge).Owns(kube.Secret, live) {
		ensure(kubeconfig, "the kubeconfig for DPF")
	}
	if object := find(kube.DPUCluster, owner.DPUClusterKey(bridge)); object != nil && dpf.ViewCluster(object).Kubeconfig == "" {
		lines = append(lines, view.Say(view.Change, kube.DPUCluster.Name, "%s: spec.kubeconfig", kube.KeyOf(object)))
	}

	found, unread := p.belongings(ctx, p.planned, bridge)
	for _, one := range found {
		replaceable := slices.Contains([]owner.Component{owner.PullSecret, owner.SSHKey, owner.Override}, owner.ComponentOf(one.object))
		if replaceable && !slices.Contains(used, one.object.GetName()) {
			lines = append(lines, view.Say(view.Delete, one.kind.Name, "%s, once nothing uses it", kube.KeyOf(one.object)))
		}
	}
	return append(lines, unread...), err
}

// changeLine says what would be done to make a live object, which may be nil, as it should be. It gives no line if nothing.
func changeLine(want desired.Object, live *kube.Object, purpose string) []view.Line {
	if live == nil {
		return []view.Line{view.Say(view.Create, want.Kind.Name, "%s", strings.TrimSuffix(want.Key().String()+", "+purpose, ", "))}
	}
	differences := want.Differences(live)
	if len(differences) == 0 {
		return nil
	}
	for i, path := range differences {
		if path[0] == "metadata" {
			differences[i] = path[:2]
		}
	}
	return []view.Line{view.Say(view.Change, want.Kind.Name, "%s: %s", want.Key(), desired.Names(slices.CompactFunc(differences, slices.Equal)))}
}

// belonging is an object that was made for a bridge, a profile or a host.
type belonging struct {
	kind   kube.Kind
	object *kube.Object
}

// belongings lists what deleting a bridge would remove. Each place that cannot be read gives a line.
func (s *Session) belongings(ctx context.Context, client *kube.Client, bridge *v1alpha1.DPFHCPBridge) (found []belonging, unread []view.Line) {
	me, namespaces := owner.Of(bridge), s.operator(ctx).namespaces
	record, _ := applied.Read(bridge)
	for _, place := range append(namespaces.Places(bridge), owner.Place{Kind: kube.Lease, Namespace: namespaces.Own}) {
		listed, err := client.List(ctx, place.Kind, place.Namespace, me.Selector())
		if err != nil {
			unread = append(unread, unreadable(place.Kind.Name, err))
		}
		for _, object := range listed {
			if me.Owns(place.Kind, object) || record != nil && me.Inherits(place.Kind, object) {
				found = append(found, belonging{place.Kind, object})
			}
		}
	}
	return found, unread
}
