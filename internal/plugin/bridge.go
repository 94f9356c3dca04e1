package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csrpolicy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Bridge handles DPFHCPBridges.
var Bridge Handler = bridges{}

type bridges struct{ defaults }

func (r *instance) bridge() *v1alpha1.DPFHCPBridge { return r.object.(*v1alpha1.DPFHCPBridge) }

func (bridges) traits() traits {
	return traits{
		noun: bridge.Noun, shortName: "dpfbridge",
		reads: []client.Object{&dpf.DPUCluster{}, &metallb.IPAddressPool{}, &metallb.L2Advertisement{}},
		makes: []client.Object{
			&hypershift.HostedCluster{}, &hypershift.NodePool{}, &metallb.IPAddressPool{}, &metallb.L2Advertisement{},
			&corev1.ConfigMap{}, &corev1.Secret{}, &coordinationv1.Lease{},
		},
		awaitsPerson: []string{v1alpha1.ReasonVIPMoveUnconfirmed},
	}
}

func (s *Session) loader(ctx context.Context, reader client.Reader) bridge.Loader {
	return bridge.Loader{
		Reader: reader, Lists: reader, DryRuns: client.NewDryRunClient(s.client),
		Hosted: hosted.NewClients(hosted.ModeKubeconfig), Namespaces: s.operator(ctx).namespaces,
	}
}

// belongings lists the metadata of what deleting a bridge would remove. Each place that cannot be read gives a line.
func (s *Session) belongings(ctx context.Context, b *v1alpha1.DPFHCPBridge) (found []client.Object, unread []view.Line) {
	state, _ := bridge.ReadState(b)
	me, namespaces := bridge.OwnerOf(b, state), s.operator(ctx).namespaces
	for _, place := range append(bridge.Places(b, namespaces), bridge.Place{Like: &coordinationv1.Lease{}, Namespace: namespaces.Own}) {
		owned, err := me.Owned(ctx, s.client, place.Like, place.Namespace)
		if found = append(found, owned...); err != nil {
			unread = append(unread, unreadable(resource.KindOf(place.Like).Kind, err))
		}
	}
	return found, unread
}

// derivedName captures the lineage in the name of an object that is never adopted.
var derivedName = regexp.MustCompile(`-([0-9a-f]{12})-(?:etcd-key|(?:os|pull|ssh)-[0-9a-f]{12})$`)

// maker tells a person's copy by its name only where that does not depend on the spec or the state, which went with the bridge.
func (bridges) maker(object client.Object) (resource.Key, bool) {
	key, made := bridge.MakerOf(object)
	local := object.GetNamespace() == key.Namespace
	switch bridge.ComponentOf(object) {
	case bridge.Claim:
		return key, made && resource.IsClaim(object)
	case bridge.HostedCluster, bridge.NodePool:
		return key, made && local
	case bridge.Override, bridge.PullSecret, bridge.SSHKey, bridge.EtcdKey:
		name := derivedName.FindStringSubmatch(object.GetName())
		return key, made && local && name != nil && name[1] == object.GetLabels()[v1alpha1.LabelLineage]
	}
	return key, made
}

func (bridges) collect(ctx context.Context, into *bundle, r *instance) {
	b := r.bridge()
	found, unread := into.belongings(ctx, b)
	into.missing = append(into.missing, unread...)
	into.add(ctx, found...)
	into.add(ctx, resource.Ref[hypershift.HostedCluster](bridge.HostedClusterKey(b)), resource.Ref[corev1.Namespace](resource.Key{Name: bridge.ControlPlaneNamespace(b)}))
	into.add(ctx, userSecrets(b)...)
	into.places[b.Spec.DPUClusterRef.Namespace] = true
}

func userSecrets(b *v1alpha1.DPFHCPBridge) (refs []client.Object) {
	for _, credential := range bridge.Credentials {
		refs = append(refs, resource.Ref[corev1.Secret](resource.Key{Namespace: b.Namespace, Name: credential.Source(b)}))
	}
	return refs
}

func (bridges) nextMoves(s *Session, r *instance) []view.Move {
	b := r.bridge()
	annotate := func(advice, annotation, value string) []view.Move {
		return []view.Move{{Advice: advice, Command: s.kubectl(b.Namespace, "annotate", "--overwrite", strings.ToLower(r.Kind.name()), b.Name, annotation+"="+value)}}
	}
	// A predecessor's state names the lost cluster too. Without one that can be read, no command is given.
	var state bridge.State
	_, _ = resource.Applied.Decode(b, &state)
	switch reason := r.reason(); {
	case reason == v1alpha1.ReasonVIPMoveUnconfirmed:
		return annotate("Put the VIP back, or accept that the joined DPUs are cut off until they are reprovisioned:", v1alpha1.AnnotationConfirmVIP, b.Spec.MetalLBVirtualIP)
	case reason == v1alpha1.ReasonHostedClusterLost && b.Status.HostedClusterRef == nil && state.HostedClusterUID != "":
		return annotate("Restore the HostedCluster from a backup. Or make it again, with an empty etcd:", v1alpha1.AnnotationConfirmRecreate, string(state.HostedClusterUID))
	}
	return nil
}

func (bridges) status(ctx context.Context, t *tree) {
	var dpus view.Line
	var unjoined string
	switch {
	case t.deleting():
		t.root.Add(t.remains(ctx))
	case t.progress.ObservedGeneration > 0:
		dpus, unjoined = t.dpus(ctx)
		t.root.Add(t.dpuCluster(), t.part("Secrets", v1alpha1.ConditionSecretsValid), t.image(),
			t.part("Address", v1alpha1.ConditionMetalLBConfigured), t.hostedCluster(), t.kubeconfig(), t.approval(), dpus)
		t.shortenValidation()
	}
	t.addDependents(ctx)
	if len(t.moves) == 0 && unjoined != "" {
		t.moves = append(t.moves, t.suggest("Ask why a DPU has not joined:", t.Key.Namespace, "why", t.Key.Name, unjoined))
	}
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
		line.Add(view.Line{State: view.Warning, Subject: csrpolicy.Printable(held.Name), Reason: held.Reason, Message: sentence(held.Message)})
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
		switch {
		case dpu.Deleting:
			item.Message = "Being deleted"
		case dpu.Phase == dpf.PhaseReady:
			item.State = view.OK
		case dpu.Phase == dpf.PhaseError:
			item.State = view.Failed
		}
		line.Add(item)
	}
	line.Items = t.few(line.Items, "DPU")
	if line.State == view.Working && len(line.Items) > 0 {
		if unjoined = "DPU"; line.Items[0].State != view.OK {
			unjoined = line.Items[0].Subject
		}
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

func (bridges) inputs(object v1alpha1.Resource, namespaces resource.Namespaces) []client.Object {
	b := object.(*v1alpha1.DPFHCPBridge)
	return append(userSecrets(b), resource.Ref[dpf.DPUCluster](bridge.DPUClusterKey(b)), resource.Ref[corev1.ConfigMap](namespaces.ImageMap()))
}

// canPlan needs the fields by which a bridge's surroundings are looked up.
func (bridges) canPlan(r *instance, refused []string) bool {
	return r.bridge().Spec.ClusterName != "" && !slices.ContainsFunc(refused, func(path string) bool {
		return strings.Contains(path, "Ref") || strings.HasPrefix(path, "metadata") ||
			slices.Contains([]string{"spec.clusterName", "spec.clusterType", "spec.etcdStorageClass", "spec.ocpReleaseImage"}, path)
	})
}

func (bridges) plan(ctx context.Context, p *planner, r *instance) (lines []view.Line, err error) {
	b := r.bridge()
	plan, err := p.loader(ctx, p.planned).Plan(ctx, b)
	if err != nil {
		return nil, err
	}
	for _, problem := range slices.CompactFunc(slices.Concat(plan.Problems, plan.Reported), func(a, b *resource.Problem) bool { return *a == *b }) {
		lines = append(lines, problemLine(problem))
	}
	if hold := plan.Hold; hold != nil && len(plan.Problems) == 0 {
		lines = append(lines, view.Line{State: view.Warning, Subject: "Held", Reason: hold.Reason, Message: hold.Message})
	}
	lines = append(lines, warningLines(plan.Warnings)...)
	state, changes := plan.Intent, sentence(strings.Join(plan.Changes, ", "))
	if plan.Recorded {
		state = plan.State
	}
	if state == nil {
		if changes != "" {
			lines = append(lines, view.Say(view.Pending, "After that", "%s", changes))
		}
		return lines, nil
	}

	operation := view.Say(view.Working, string(plan.Operation), "%s", changes)
	if plan.State == nil {
		operation.Message = fmt.Sprintf("OpenShift %s, with its API at %s", state.Release.Version, cmp.Or(state.VIP, state.NodePortAddress))
	} else if plan.Recorded {
		operation.Message = "Under way or due already, whatever the file says."
	}
	p.reserve(bridge.OwnerOf(b, state).Claims(p.namespaces.Own), plan.Claims)
	operation.Items, err = p.bridgeChanges(ctx, b, state)
	return append(lines, operation), err
}

// bridgeChanges compares the objects that a state calls for with the live ones, in the order of the steps.
func (p *planner) bridgeChanges(ctx context.Context, b *v1alpha1.DPFHCPBridge, state *bridge.State) (lines []view.Line, err error) {
	build := bridge.Builder{Bridge: b, State: state, Namespaces: p.namespaces}
	var objects resource.Objects
	live := func(ref client.Object) client.Object {
		objects.Load(ctx, p.planned, ref)
		return objects.Live(ref)
	}
	secret := func(name string) *corev1.Secret {
		found, _ := live(resource.Ref[corev1.Secret](build.Local(name))).(*corev1.Secret)
		return found
	}
	var used []string
	ensure := func(want resource.Desired, purpose string) {
		used = append(used, want.Key().Name)
		lines = append(lines, changeLine(resource.Item{Want: want, Live: live(want.Object)}, purpose)...)
	}

	ensure(build.Override(state.Release), "puts "+state.Release.BlueFieldImage+" on the DPUs")
	for _, want := range build.MetalLB() {
		ensure(want, "for "+state.VIP)
	}
	for _, credential := range bridge.Credentials {
		entry, source := credential.In(state), credential.Source(b)
		used = append(used, entry.Name)
		if content := build.Content(credential, secret(entry.Name), secret(source)); !entry.Foreign && content != nil {
			ensure(build.Copy(credential, content), "a copy of "+source)
		}
	}
	want, served := build.HostedCluster(bridge.ClusterOptions{SetRelease: state.Upgrading || state.Replaces != ""}), state.Release
	if cluster, exists := live(want.Object).(*hypershift.HostedCluster); !exists {
		ensure(build.EtcdKey(nil), "encrypts etcd")
	} else if !state.Upgrading && state.NodePoolMustWait(cluster) {
		served = state.NodePoolRelease
		used = append(used, bridge.OverrideName(b, served))
	}
	ensure(want, "runs in Namespace "+bridge.ControlPlaneNamespace(b))
	ensure(build.NodePool(served), "with no machines, for the DPUs' ignition")

	kubeconfig := build.Kubeconfig(state.Kubeconfig, nil)
	if state.LastGoodVIP != "" || !bridge.OwnerOf(b, state).Made(live(kubeconfig.Object)) {
		ensure(kubeconfig, "the kubeconfig for DPF")
	}
	if cluster, exists := live(resource.Ref[dpf.DPUCluster](bridge.DPUClusterKey(b))).(*dpf.DPUCluster); exists && cluster.Spec.Kubeconfig == "" {
		lines = append(lines, view.Say(view.Change, "DPUCluster", "%s: spec.kubeconfig", resource.KeyOf(cluster)))
	}

	found, unread := p.belongings(ctx, b)
	for _, one := range found {
		if bridge.Replaceable(one) && !slices.Contains(used, one.GetName()) {
			lines = append(lines, view.Say(view.Delete, resource.KindOf(one).Kind, "%s, once nothing uses it", resource.KeyOf(one)))
		}
	}
	return append(lines, unread...), objects.Err()
}

func (bridges) removals(ctx context.Context, p *planner, r *instance) []view.Line {
	b, loader := r.bridge(), p.loader(ctx, p.planned)
	orphan, err := loader.Orphans(ctx, b)
	if err != nil {
		return []view.Line{unreadable("Objects", err)}
	}
	found, lines := p.belongings(ctx, b)
	claims, losesCluster, injected := 0, false, ""
	for _, one := range found {
		switch component := bridge.ComponentOf(one); {
		case component == bridge.Claim:
			claims++
		case orphan:
			lines = append(lines, view.Say(view.Keep, resource.KindOf(one).Kind, "%s stays, without the dpfhcp.io labels", resource.KeyOf(one)))
		case component == bridge.HostedCluster:
			lines, losesCluster = append(lines, removal(one, "with its control plane and all the data in its etcd")), true
		case component == bridge.Kubeconfig:
			lines, injected = append(lines, removal(one, "")), one.GetName()
		default:
			lines = append(lines, removal(one, ""))
		}
	}
	if claims > 0 {
		lines = append(lines, view.Say(view.Delete, "Lease", "%s, in namespace %s", view.Plural(claims, "claim"), p.namespaces.Own))
	}

	key := bridge.DPUClusterKey(b)
	switch cluster, err := resource.Get[dpf.DPUCluster](ctx, p.planned, key); {
	case err != nil:
		lines = append(lines, unreadable("DPUCluster", err))
	case cluster == nil:
	case cluster.Spec.Kubeconfig == injected && cluster.Annotations[v1alpha1.AnnotationKubeconfigSetBy] == bridge.KubeconfigMark(b, injected):
		lines = append(lines, view.Say(view.Change, "DPUCluster", "%s stays, without spec.kubeconfig", key))
	default:
		lines = append(lines, view.Say(view.Keep, "DPUCluster", "%s stays", key))
	}
	lines = append(lines, view.Say(view.Keep, "Secret", "Yours, %s and %s, are not touched", b.Spec.PullSecretRef.Name, b.Spec.SSHKeySecretRef.Name))

	switch dpus, err := loader.AssignedDPUs(ctx, b); {
	case !losesCluster:
	case err != nil:
		lines = append(lines, unreadable("DPUs", err))
	case len(dpus) > 0:
		lines = append(lines, view.Say(view.Warning, "DPUs", "%s would lose the control plane, without which DPF cannot delete a DPU's Node. Remove first: %s.",
			view.Plural(len(dpus), "DPU"), resource.Few(dpus)))
	}
	return lines
}

// Kubeconfig gives the admin kubeconfig of a bridge's hosted cluster. The operator's checks apply:
// one that would run a program or read a file on this machine is refused.
func (s *Session) Kubeconfig(ctx context.Context, target Target) ([]byte, error) {
	r, err := s.get(ctx, target)
	if err != nil {
		return nil, err
	}
	if r.bridge().Status.HostedClusterRef == nil {
		return nil, fmt.Errorf("%s has no hosted cluster; this says why: %s", r, s.kubectl(r.Key.Namespace, "dpfhcp", "status", r.word()))
	}
	connection, err := s.loader(ctx, s.client).Connect(ctx, r.bridge())
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return nil, fmt.Errorf("%s has no kubeconfig to give: %s", r, strings.TrimSuffix(problem.Message, "."))
	}
	return connection.Admin.Content, err
}
