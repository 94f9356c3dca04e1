package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (bridges) status(ctx context.Context, t *tree) {
	var dpus view.Line
	var unjoined string
	switch {
	case t.deleting():
		t.root.Add(t.remains(ctx))
	case t.progress.ObservedGeneration > 0:
		dpus, unjoined = t.dpus(ctx)
		t.root.Add(t.dpuCluster(), t.part("Secrets", v1alpha1.ConditionSecretsValid), t.image(),
			t.part("Address", v1alpha1.ConditionMetalLBConfigured), t.hostedCluster(), t.kubeconfig(), t.approval())
		if t.bridge().Spec.DNS != nil {
			line, _ := t.ownDNS(ctx)
			t.root.Add(line)
		}
		if t.bridge().Spec.DPUDeploymentRef != nil {
			t.root.Add(t.part("Boot template", v1alpha1.ConditionBootTemplatePublished))
		}
		t.root.Add(dpus)
		t.bridgeHolds()
		t.shortenValidation()
	}
	t.addDependents(ctx)
	if len(t.moves) == 0 && unjoined != "" {
		t.moves = append(t.moves, t.suggest("Ask why a DPU has not joined:", t.Key.Namespace, "why", t.Key.Name, unjoined))
	}
}

// shortfall says what a bridge lacks that its being Ready does not cover, or is "".
func (r *instance) shortfall() string {
	b, isBridge := r.object.(*v1alpha1.DPFHCPBridge)
	if !isBridge {
		return ""
	}
	var lacks []string
	if dpus := b.Status.DPUs; dpus != nil && dpus.Joined < dpus.Expected {
		lacks = append(lacks, fmt.Sprintf("%d of %s not joined", dpus.Expected-dpus.Joined, view.Plural(dpus.Expected, "DPU")))
	}
	if csrs := b.Status.CSRs; csrs != nil && csrs.Held > 0 {
		lacks = append(lacks, view.Plural(csrs.Held, "CSR")+" held")
	}
	if len(lacks) == 0 {
		return ""
	}
	return "with " + strings.Join(lacks, " and ")
}

// joined says whether a DPU is a Ready Node. Status names only the first of those that are not, so that may not be known.
func joined(counts *v1alpha1.DPUsStatus, name string) (is, known bool) {
	switch {
	case counts == nil:
		return false, false
	case slices.Contains(counts.NotJoined, name):
		return false, true
	}
	known = int(counts.Expected-counts.Joined) == len(counts.NotJoined) || len(counts.NotJoined) > 0 && name < slices.Max(counts.NotJoined)
	return known, known
}

func (t *tree) dpuCluster() view.Line {
	line, seen := t.part("DPUCluster", v1alpha1.ConditionDPUClusterValid), t.bridge().Status.DPUCluster
	if line.State == view.OK && seen.Phase != "" {
		line.Message = fmt.Sprintf("%s, in DPF's phase %s", bridge.DPUClusterKey(t.bridge()), seen.Phase)
	}
	if line.State == view.OK && seen.Hint != "" {
		line.State, line.Message = view.Warning, sentence(line.Message)+" "+seen.Hint
	}
	return line
}

func (t *tree) image() view.Line {
	line := t.part("BlueField image", v1alpha1.ConditionBlueFieldImageResolved)
	// While the spec asks for another image than the one in use, the condition says more.
	if image := t.bridge().Status.BlueFieldImage; line.State == view.OK && image != "" && strings.HasSuffix(line.Message, " "+image) {
		line.Message = image
	}
	return line
}

func (t *tree) hostedCluster() view.Line {
	line, seen := t.part("HostedCluster", v1alpha1.ConditionHostedClusterAvailable), t.bridge().Status
	if line.State != view.OK {
		return line
	}
	line.Message = fmt.Sprintf("%s runs %s at %s", bridge.HostedClusterKey(t.bridge()), cmp.Or(seen.Version.ControlPlane, "OpenShift"), seen.Endpoint)
	if wanted := seen.Version.Wanted; wanted != "" && seen.Version.ControlPlane != "" && wanted != seen.Version.ControlPlane {
		line.Message += "; the spec asks for " + wanted
	}
	return line
}

// HyperShift renews a kubeconfig 30 days before it ends, so one this close has been missed.
const expiresSoon = 14 * 24 * time.Hour

func (t *tree) kubeconfig() view.Line {
	line, seen := t.part("Kubeconfig", v1alpha1.ConditionKubeconfigInjected), t.bridge().Status
	if line.State != view.OK || seen.KubeconfigSecretRef == nil {
		return line
	}
	line.Message = resource.Name[corev1.Secret](resource.Key{Namespace: seen.KubeconfigSecretRef.Namespace, Name: seen.KubeconfigSecretRef.Name})
	if seen.KubeconfigExpires == nil {
		return line
	}
	left := seen.KubeconfigExpires.Sub(t.now())
	if left <= 0 {
		line.State, line.Message = view.Failed, line.Message+", expired "+view.Span(-left)+" ago"
	} else {
		line.Message += ", valid for " + view.Span(left)
	}
	if left < expiresSoon {
		line.State = view.Worst(line, view.Line{State: view.Warning})
		line.Message += ". HyperShift should have renewed it; check the HostedCluster's conditions."
	}
	return line
}

func (t *tree) approval() view.Line {
	line, csrs := t.part("CSR approval", v1alpha1.ConditionCSRApprovalActive), t.bridge().Status.CSRs
	if csrs == nil || csrs.Held == 0 {
		if line.State == view.OK {
			line.Message = "Active, and no CSR is held"
		}
		return line
	}
	if line.State == view.OK {
		line.State, line.Message = view.Warning, fmt.Sprintf("Active, and holding %s", view.Plural(csrs.Held, "CSR"))
	}
	for _, held := range csrs.Newest {
		line.Add(view.Line{State: view.Warning, Subject: csr.Printable(held.Name), Reason: held.Reason, Message: sentence(held.Message)})
	}
	line.Items = t.few(line.Items, "CSR")
	return line
}

// dpus also names one that is worth asking about, if any.
func (t *tree) dpus(ctx context.Context) (line view.Line, unjoined string) {
	line, counts := view.Line{State: view.Pending, Subject: "DPUs"}, t.bridge().Status.DPUs
	if counts != nil {
		line.Message = "None names the DPUCluster yet"
	}
	if counts != nil && counts.Expected > 0 {
		line = view.Say(view.OK, "DPUs", "%d of %d joined", counts.Joined, counts.Expected)
		if len(counts.KubeletVersions) > 0 {
			line.Message += ", kubelet " + resource.Few(counts.KubeletVersions)
		}
		if counts.Joined < counts.Expected {
			line.State = view.Working
		}
	}
	dpus, err := t.assignedDPUs(ctx, t.bridge())
	if err != nil {
		line.Add(unreadable("Phases", err))
		return line, ""
	}
	for _, dpu := range dpus {
		item := view.Say(view.Working, dpu.Name, "%s", cmp.Or(dpu.Phase, "No phase yet"))
		switch is, known := joined(counts, dpu.Name); {
		case dpu.Deleting:
			item.Message = "Being deleted"
		case dpu.Phase == dpf.PhaseReady && is:
			item.State = view.OK
		case dpu.Phase == dpf.PhaseReady && known:
			item.State, item.Message = view.Warning, "Ready in DPF, but its Node is missing or not Ready"
		case dpu.Phase == dpf.PhaseReady:
			item.State, item.Message = view.Unknown, "Ready in DPF; the bridge does not say whether it has joined"
		case dpu.Phase == dpf.PhaseError:
			item.State = view.Failed
		}
		line.Add(item)
	}
	if line.Items = t.few(line.Items, "DPU"); line.State == view.Working && len(line.Items) > 0 {
		line.State, unjoined = view.Worst(view.Line{State: view.Worst(line.Items...)}, view.Line{State: view.Working}), line.Items[0].Subject
	}
	return line, unjoined
}

func (s *Session) assignedDPUs(ctx context.Context, b *v1alpha1.DPFHCPBridge) ([]dpf.DPUView, error) {
	dpus, err := s.loader(ctx, s.client).NearbyDPUs(ctx, b)
	return slices.DeleteFunc(dpus, func(dpu dpf.DPUView) bool { return dpu.Cluster != bridge.DPUClusterKey(b) }), err
}

// remains lists what a deletion has yet to remove.
func (t *tree) remains(ctx context.Context) view.Line {
	line := view.Line{State: view.Working, Subject: "Still there"}
	found, unread := t.belongings(ctx, t.bridge())
	for _, one := range found {
		item := view.Say(view.Pending, resource.KindOf(one).Kind, "%s", resource.KeyOf(one))
		if one.GetDeletionTimestamp() != nil {
			item.State = view.Working
			item.Message += fmt.Sprintf(", deleted %s ago, held by finalizer %s", t.since(one.GetDeletionTimestamp().Time), resource.Few(one.GetFinalizers()))
		}
		line.Add(item)
	}
	if line.Add(unread...); len(line.Items) == 0 {
		line.State, line.Message = view.OK, "Nothing"
	}
	return line
}
