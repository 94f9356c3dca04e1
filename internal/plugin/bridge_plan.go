package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// operatorConfigName is the only one that DPF takes.
const operatorConfigName = "dpfoperatorconfig"

func (bridges) inputs(object v1alpha1.Resource, namespaces resource.Namespaces) []client.Object {
	b := object.(*v1alpha1.DPFHCPBridge)
	refs := append(userSecrets(b), resource.Ref[dpf.DPUCluster](bridge.DPUClusterKey(b)), resource.Ref[corev1.ConfigMap](namespaces.ImageMap()))
	if key := bridge.TrustBundleKey(b); key.Name != "" {
		refs = append(refs, resource.Ref[corev1.ConfigMap](key))
	}
	if b.Spec.DPUDeploymentRef != nil {
		refs = append(refs, resource.Ref[dpf.DPUDeployment](bridge.DPUDeploymentKey(b)),
			resource.Ref[dpf.DPFOperatorConfig](resource.Key{Namespace: namespaces.DPF, Name: operatorConfigName}))
	}
	return refs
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
	p, tenant := p.forTenant(b)
	defer func() { lines = append(lines, tenant.unchecked...) }()
	plan, err := p.loader(ctx, p.planned).Preview(ctx, b)
	if err != nil {
		return nil, err
	}
	if renamed := p.renamed(ctx, b); plan.State == nil && len(renamed) > 0 {
		return renamed, nil
	}
	for _, problem := range slices.Concat(plan.Problems, plan.Reported) {
		lines = append(lines, problemLine(problem))
	}
	if hold := plan.Hold; hold != nil && len(plan.Problems) == 0 {
		lines = append(lines, view.Line{State: view.Warning, Subject: "Held", Reason: hold.Reason, Message: hold.Message})
	}
	lines = append(lines, warningLines(plan.Warnings)...)
	operation, err := p.bridgeOperation(ctx, b, plan)
	return slices.Concat(lines, operation, bootLines(plan.Boot), p.bridgeDisruptions(ctx, r, plan)), err
}

func (p *planner) bridgeOperation(ctx context.Context, b *v1alpha1.DPFHCPBridge, plan *bridge.Plan) (lines []view.Line, err error) {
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
		operation.Message = fmt.Sprintf("OpenShift %s, with its API at %s", state.Release.Version, cmp.Or(bridge.APIHostname(b), state.VIP, state.NodePortAddress))
	} else if plan.Recorded {
		operation.Message = "Under way or due already, whatever the file says."
	}
	p.reserve(bridge.OwnerOf(b, state).Claims(p.namespaces.Own), plan.Claims)
	operation.Items, err = p.bridgeChanges(ctx, b, state)
	lines = append(lines, p.planOwnDNS(ctx, bridge.Builder{Bridge: b, State: state, Namespaces: p.namespaces})...)
	return append(lines, operation), err
}

// bootLines tells what would become of the boot templates, which follow whatever else a bridge does.
func bootLines(plan *bridge.BootPlan) (lines []view.Line) {
	if plan == nil {
		return nil
	}
	if plan.Err != nil {
		return []view.Line{unreadable("Boot template", plan.Err)}
	}
	for _, problem := range plan.Problems {
		lines = append(lines, problemLine(problem))
	}
	operation := view.Line{State: view.Working, Subject: "Boot template"}
	for _, template := range plan.Stale() {
		state := view.Change
		if template.Live == nil {
			state = view.Create
		}
		operation.Add(view.Say(state, "ConfigMap", "%s, for BFB %s and DPUFlavor %s", template.Key, template.BFB.Name, template.Flavor.Name))
	}
	for _, unused := range plan.Unused {
		operation.Add(removal(unused, ""))
	}
	if len(operation.Items) > 0 {
		lines = append(lines, operation)
	}
	return lines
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
	configMap := func(name string) *corev1.ConfigMap {
		found, _ := live(resource.Ref[corev1.ConfigMap](build.Local(name))).(*corev1.ConfigMap)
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
	for _, want := range build.DNS() {
		ensure(want, "for "+bridge.APIHostname(b))
	}
	for _, former := range build.FormerAdvertisements() {
		if state.Readvertising && bridge.OwnerOf(b, state).Mine(live(former)) {
			lines = append(lines, removal(former, ""))
		}
	}
	for _, credential := range bridge.Credentials {
		entry, source := credential.In(state), credential.Source(b)
		used = append(used, entry.Name)
		if content := build.Content(credential, secret(entry.Name), secret(source)); !entry.Foreign && content != nil {
			ensure(build.Copy(credential, content), "a copy of "+source)
		}
	}
	if used = append(used, state.TrustBundle.Name); state.CopiesTrustBundle() {
		source := bridge.TrustBundleKey(b).Name
		if content := build.Certificates(configMap(state.TrustBundle.Name), configMap(source)); content != nil {
			ensure(build.TrustBundle(content), "a copy of "+source)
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
		case component == bridge.DNS && b.Spec.DNS.DeletionPolicy != v1alpha1.DNSDeletionPolicyRetain:
			lines = append(lines, removal(one, "with its zones, and the record of "+bridge.APIHostname(b)))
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
		lines = append(lines, disruption("", "%s would lose the control plane, without which DPF cannot delete a DPU's Node. Remove first: %s.",
			view.Plural(len(dpus), "DPU"), resource.Few(dpus)))
	}
	return lines
}
