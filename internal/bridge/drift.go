package bridge

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Drift is one of our objects that is not as it was applied.
type Drift struct {
	Component Component
	Message   string
}

// inspect compares our objects with the state. What can be put right is drift; what cannot is reported.
func (p *planner) inspect(state *State) {
	if p.bridge.Spec.OCPReleaseImage == state.Release.Image {
		p.report(state.CheckRelease(p.cluster))
		p.report(state.checkPayload(p.cluster))
	}
	p.inspectEtcdKey(state)
	p.checkImmutable(p.report)
	if state.Applying != "" {
		return
	}

	p.inspectClaims(state)
	build, served := p.builder(state), state.Served(p.cluster, p.nodePool(state.NodePool))
	p.compare(build.Override(served))
	if state.VIP != "" {
		p.inspectMetalLB(state)
	}
	for _, credential := range Credentials {
		p.inspectCopy(credential, state)
	}
	p.inspectTrustBundle(state)
	for _, want := range build.DNS() {
		p.compare(want)
	}
	p.compare(build.HostedCluster(ClusterOptions{}))
	if p.cluster.UID != state.HostedClusterUID {
		p.drift(HostedCluster, "%s was restored with a new UID", p.cluster)
	}
	p.compare(build.NodePool(served))
	if state.Injected {
		p.inspectKubeconfig(state)
	}
}

// mutableObjects are those of other projects, whose CRDs may be older than we are.
func (s *Snapshot) mutableObjects(state *State) []resource.Desired {
	build := s.builder(state)
	return append(build.MetalLB(), build.HostedCluster(ClusterOptions{}), build.NodePool(state.Served(s.cluster, s.nodePool(state.NodePool))))
}

// FieldName names one of an object's fields in a state's list of pruned ones.
func FieldName(want resource.Desired, path string) string {
	return resource.KindOf(want.Object).Kind + " " + path
}

func (s *State) wasPruned(want resource.Desired, path string) bool {
	return slices.Contains(s.Pruned, FieldName(want, path))
}

// mayHaveSpareClaims is true after an edit: a VIP move may have been taken back between its claim and its intent. An update ends by giving them back.
func (s *Snapshot) mayHaveSpareClaims() bool {
	return s.state != nil && s.bridge.Generation > 1 && !s.state.Updating
}

func (p *planner) inspectClaims(state *State) {
	for _, claim := range p.out.Claims {
		if !claim.Held && claim.Holder == "" {
			p.drift(Claim, "the claim on %s is missing", claim.Key)
		}
	}
	needed := ClaimsOf(p.bridge, state.VIP, state.LastGoodVIP, p.desired.VIP)
	for _, lease := range p.belongings {
		spare := !slices.ContainsFunc(needed, func(claim resource.Claim) bool { return claim.LeaseName() == lease.GetName() })
		if spare && p.me.Made(lease) && !resource.Terminating(lease) {
			p.drift(Claim, "%s claims what the bridge no longer needs", resource.Describe(lease))
		}
	}
}

func (p *planner) inspectMetalLB(state *State) {
	if missing := p.checkMetalLB(state); missing != nil {
		p.report(missing)
		return
	}
	// A repair may no more take another's address than an edit may.
	if taken := p.checkVIPKept(state); taken != nil {
		p.report(taken)
		return
	}
	build, reported := p.builder(state), len(p.out.Reported)
	for _, want := range build.MetalLB() {
		p.compare(want)
	}
	// Until the cluster is first up, the wait for it sees to the Service.
	service, mine := p.objects.Item(build.APIService()), len(p.out.Reported) == reported
	if mine && state.Opening == "" && len(service.Diff()) > 0 && !resource.Terminating(service.Live) {
		p.drift(Pool, "%s does not name the pool", service.Want)
	}
}

// checkVIPKept tells of another pool or bridge that has the VIP, now that our pool has lost it.
func (s *Snapshot) checkVIPKept(state *State) *resource.Problem {
	if metallb.Only(s.pool(state.Pool)) == state.VIP {
		return nil
	}
	return cmp.Or(vipClaimed(s.claim(resource.Claim{Kind: claimVIP, Key: state.VIP})), s.checkOtherPools(state))
}

func (p *planner) drift(component Component, format string, args ...any) {
	p.out.Drift = append(p.out.Drift, Drift{Component: component, Message: fmt.Sprintf(format, args...)})
}

func (p *planner) compare(want resource.Desired) {
	component := ComponentOf(want.Object)
	switch live := p.objects.Live(want.Object); {
	case live == nil:
		p.drift(component, "%s is missing", want)
	case !p.me.Inherits(live):
		p.report(NameTaken(live))
	case resource.Terminating(live):
		p.drift(component, "%s is being deleted", want)
	default:
		diff := slices.DeleteFunc(want.Diff(live), func(path string) bool {
			return p.state.wasPruned(want, path) && !slices.Contains(p.regained, FieldName(want, path))
		})
		if len(diff) > 0 {
			p.drift(component, "%s differs in %s", want, resource.Few(diff))
		}
	}
}

func (p *planner) copyIntact(credential Credential, state *State) bool {
	entry := credential.In(state)
	if entry.Foreign {
		return entry.Name == "" || p.secret(entry.Name) != nil
	}
	return p.builder(state).Content(credential, p.secret(entry.Name)) != nil
}

func (p *planner) inspectCopy(credential Credential, state *State) {
	build, entry, source := p.builder(state), credential.In(state), credential.Source(p.bridge)
	if entry.Foreign {
		if !p.copyIntact(credential, state) {
			p.report(blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound,
				"%s, which came with the adopted cluster, is gone. Restore it, or edit %s to rotate away from it.",
				resource.Describe(p.secretRef(entry.Name)), resource.Describe(p.secretRef(source))))
		}
		return
	}
	// Without the content, either the user's Secret is reported as broken, or its new content is about to be rotated in.
	if content := build.Content(credential, p.secret(entry.Name), p.secret(source)); content != nil {
		p.compare(build.Copy(credential, content))
	}
}

func (p *planner) inspectEtcdKey(state *State) {
	// The live reference counts: HyperShift has a procedure of its own for rotating the key.
	name := p.cluster.EtcdKeyName()
	if name == "" {
		return
	}
	key := DataOf(p.secret(name), EtcdKeyKey)
	ours := name == state.EtcdKey.Name && !state.EtcdKey.Foreign
	if len(key) == 0 || ours && state.EtcdKey.Digest != "" && ContentDigest(p.bridge, key) != state.EtcdKey.Digest {
		p.report(blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonEtcdKeyLost,
			"%s no longer holds the key that encrypts the hosted etcd. A new key could not read the data, so none is made. Restore it from a backup, or from the Secret of that name in Namespace %s.",
			resource.Name[corev1.Secret](p.local(name)), ControlPlaneNamespace(p.bridge)))
	}
}

func (p *planner) inspectKubeconfig(state *State) {
	if CheckDPUCluster(p.bridge, p.dpuCluster, true) != nil {
		return
	}
	key := p.namedKubeconfig()
	secret := p.injectedSecret()
	if secret != nil && !p.me.Inherits(secret) {
		return
	}
	admin, problem := ReadAdmin(p.cluster, p.secret(p.cluster.KubeconfigKey().Name))
	usable := problem == nil && p.cluster.IsVIP(admin.Host, state.VIP)
	injected, intact := p.builder(state).IntactKubeconfig(secret)
	switch {
	case !usable:
		if !intact {
			p.report(problem)
		}
	case key.Name != state.Kubeconfig:
		p.drift(Kubeconfig, "%s no longer names %s", resource.Name[dpf.DPUCluster](DPUClusterKey(p.bridge)), state.Kubeconfig)
	case !intact:
		p.compare(p.builder(state).Kubeconfig(key.Name, admin.Content))
	case !bytes.Equal(injected, admin.Content) && state.LastGoodVIP == "":
		// During a VIP move, the update itself follows the kubeconfig.
		p.drift(Kubeconfig, "HyperShift has renewed the admin kubeconfig")
	}
}
