package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// subject is a DPU to ask about. Where no bridge is to serve it, lost says why.
type subject struct {
	bridge *instance
	name   string
	lost   string
	// unassigned says that DPF has given it to no cluster, which holds whatever else could not be read.
	unassigned bool
}

// directory is what the user may read of the fleet.
type directory struct {
	bridges, profiles, hosts []*instance
	dpus                     []*dpf.DPU
	unread                   []view.Line
}

// Why says why DPUs have not joined. name is that of a DPU or its Node, a serial number, a host, or a bridge.
// within, if it is not nil, is the bridge to ask. The result is Yes if all have joined.
func (s *Session) Why(ctx context.Context, within *Target, name string) (*view.Report, error) {
	d := s.directory(ctx)
	subjects := d.find(name)
	if within != nil {
		r, err := s.get(ctx, *within)
		if err != nil {
			return nil, err
		}
		ours := slices.DeleteFunc(slices.Clone(subjects), func(one subject) bool { return one.bridge == nil || one.bridge.Key != r.Key })
		switch {
		case len(ours) > 0:
			subjects = ours
		case len(subjects) == 1:
			subjects[0].bridge = r
		default:
			subjects = []subject{{bridge: r, name: name}}
		}
	}
	if len(subjects) == 0 {
		return s.whyOfBridge(ctx, d, name)
	}
	return s.inquire(ctx, d, subjects), ctx.Err()
}

func (s *Session) whyOfBridge(ctx context.Context, d *directory, name string) (*view.Report, error) {
	named := slices.DeleteFunc(slices.Clone(d.bridges), func(r *instance) bool { return r.Key.Name != strings.TrimPrefix(name, "bridge/") })
	if at := slices.IndexFunc(named, func(r *instance) bool { return r.Key.Namespace == s.Namespace }); at >= 0 {
		named = named[at : at+1]
	}
	switch {
	case len(named) > 1:
		return nil, fmt.Errorf("both %s and %s have that name; give one's namespace with -n", named[0], named[1])
	case len(named) == 0 && len(d.unread) > 0:
		return &view.Report{Result: view.Incomplete, Items: d.unread, Summary: fmt.Sprintf("Nothing that could be read is called %.80q.", name)}, ctx.Err()
	case len(named) == 0:
		return nil, fmt.Errorf("no DPU, Node, serial number, host or bridge is called %.80q", name)
	}
	r, seen := named[0], named[0].bridge().Status
	switch {
	case seen.DPUs == nil:
		return s.outcome(view.No, r, "is not counting DPUs yet"), nil
	case len(seen.DPUs.NotJoined) == 0 && (r.unattended() || !r.holds(v1alpha1.ConditionCSRApprovalActive)):
		return s.outcome(view.No, r, "is not approving CSRs, so its count of DPUs may be out of date"), nil
	}
	names := slices.Clone(seen.DPUs.NotJoined)
	if seen.CSRs != nil {
		for _, held := range seen.CSRs.Newest {
			if held.Node != "" && !slices.ContainsFunc(names, func(dpu string) bool { return dpu == held.Node || csr.Resembles(held.Node, dpu) }) {
				names = append(names, held.Node)
			}
		}
	}
	if len(names) == 0 && r.shortfall() != "" {
		report := view.Answer(view.No, "%s names no DPU, though it is left %s.", r, r.shortfall())
		report.Next = []view.Move{s.suggest("See them:", r.Key.Namespace, "status", r.word())}
		return report, nil
	} else if len(names) == 0 && seen.DPUs.Expected == 0 {
		return view.Answer(view.No, "DPF has assigned no DPU to the DPUCluster of %s. Ask about one by its name, serial number or host.", r), nil
	} else if len(names) == 0 {
		return view.Answer(view.Yes, "%s has %d of %s joined, and holds no CSR.", r, seen.DPUs.Joined, view.Plural(seen.DPUs.Expected, "DPU")), nil
	}
	var subjects []subject
	for _, name := range names[:min(len(names), listed)] {
		subjects = append(subjects, subject{bridge: r, name: name})
	}
	report := s.inquire(ctx, d, subjects)
	if len(names) > listed {
		report.Summary += fmt.Sprintf(" These are the first %d. The bridge is left %s.", listed, r.shortfall())
	}
	return report, ctx.Err()
}

// directory looks in every namespace, since the one who is paged seldom knows which. A tenant's looks in the tenant's own.
func (s *Session) directory(ctx context.Context) *directory {
	d := &directory{}
	for _, one := range []struct {
		handler Handler
		into    *[]*instance
	}{{Bridge, &d.bridges}, {Profile, &d.profiles}, {Host, &d.hosts}} {
		kind := s.kind(one.handler)
		listed, err := s.list(ctx, kind, "")
		if apierrors.IsForbidden(err) {
			listed, err = s.list(ctx, kind, s.Namespace)
		}
		if *one.into = listed; err != nil && s.operator(ctx).mayServe(kind) {
			d.unread = append(d.unread, unreadable(capital(kind.plural()), err))
		}
	}
	var err error
	if d.dpus, err = resource.List[dpf.DPU](ctx, s.client); apierrors.IsForbidden(err) {
		d.dpus, err = resource.List[dpf.DPU](ctx, s.client, client.InNamespace(s.operator(ctx).namespaces.DPF))
	}
	if err != nil {
		d.unread = append(d.unread, unreadable("DPUs", err))
	}
	return d
}

// find gives the DPUs that a name stands for. The nearest match wins.
func (d *directory) find(name string) (found []subject) {
	bare := strings.TrimPrefix(strings.TrimPrefix(name, "node/"), "dpu/")
	for _, matches := range []func(dpu, serial, server string) bool{
		func(dpu, serial, _ string) bool {
			return dpu == bare || serial != "" && strings.EqualFold(serial, bare)
		},
		func(_, _, server string) bool { return server != "" && server == strings.TrimPrefix(bare, "host/") },
		func(dpu, _, server string) bool {
			return csr.Resembles(bare, dpu) || server != "" && csr.Resembles(bare, server)
		},
	} {
		for _, r := range d.hosts {
			for _, card := range r.host().Spec.DPUs {
				if dpu := host.DPUName(r.Key, card.SerialNumber); matches(dpu, card.SerialNumber, r.Key.Name) {
					found = append(found, d.ofHost(r, dpu))
				}
			}
		}
		for _, dpu := range d.dpus {
			if matches(dpu.Name, dpu.Spec.SerialNumber, dpu.Spec.DPUNodeName) && !slices.ContainsFunc(found, func(one subject) bool { return one.name == dpu.Name && d.hostOf(dpu.Name) != nil }) {
				found = append(found, d.ofDPU(dpu))
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	for _, r := range d.bridges {
		if csrs := r.bridge().Status.CSRs; csrs != nil && slices.ContainsFunc(csrs.Newest, func(held v1alpha1.HeldCSR) bool { return held.Node == bare }) {
			found = append(found, subject{bridge: r, name: bare})
		}
	}
	return found
}

func (d *directory) hostOf(dpu string) *instance {
	for _, r := range d.hosts {
		if slices.ContainsFunc(r.host().Spec.DPUs, func(card v1alpha1.HostDPU) bool { return host.DPUName(r.Key, card.SerialNumber) == dpu }) {
			return r
		}
	}
	return nil
}

func withKey(among []*instance, key resource.Key) *instance {
	if at := slices.IndexFunc(among, func(r *instance) bool { return r.Key == key }); at >= 0 {
		return among[at]
	}
	return nil
}

func (d *directory) ofHost(r *instance, dpu string) subject {
	one := subject{name: dpu, lost: fmt.Sprintf("Its host names %s, which does not lead to a bridge.", resource.Name[v1alpha1.DPUProfile](host.ProfileKey(r.host())))}
	if profile := withKey(d.profiles, host.ProfileKey(r.host())); profile != nil {
		one.bridge = withKey(d.bridges, resource.Key{Namespace: r.Key.Namespace, Name: profile.profile().Spec.BridgeRef.Name})
	}
	return one
}

func (d *directory) ofDPU(dpu *dpf.DPU) subject {
	one, cluster := subject{name: dpu.Name}, dpu.View().Cluster
	if cluster == (resource.Key{}) {
		one.lost = fmt.Sprintf("%s is in phase %q, and DPF has not assigned it to a DPUCluster, which it does once one is Ready and has room.", resource.Describe(dpu), dpu.Status.Phase)
		one.unassigned = true
		return one
	}
	one.lost = fmt.Sprintf("It belongs to DPUCluster %s, which no bridge that you may see names.", cluster)
	for _, r := range d.bridges {
		// Of two that name it, the one that has it.
		if bridge.DPUClusterKey(r.bridge()) == cluster && (one.bridge == nil || r.bridge().Status.KubeconfigSecretRef != nil) {
			one.bridge = r
		}
	}
	return one
}
