package survey

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// inspect compares our objects with the record. What can be put right is drift; what cannot is a fault.
func (l *look) inspect(record *applied.Record) {
	builder := l.builder(record)
	l.read(
		objectID{kube.NodePool, l.local(record.NodePool)},
		objectID{kube.Secret, l.local(record.EtcdKey.Name)},
		objectID{kube.Pool, kube.Key{Namespace: l.Namespaces.MetalLB, Name: record.Pool}},
		objectID{kube.Advertisement, kube.Key{Namespace: l.Namespaces.MetalLB, Name: record.Advertisement}},
	)
	if builder.ReleaseChangedOutside(l.cluster.Object) && l.bridge.Spec.OCPReleaseImage == record.Release.Image {
		l.fault(ReleaseChangedOutside(l.cluster.Object, record))
	}
	l.inspectEtcdKey(record)
	if record.Applying != "" {
		return
	}
	for _, state := range l.out.Claims {
		if !state.Held && state.Rival == "" {
			l.drift(owner.Claim, "the claim on %s is missing", state.Thing)
		}
	}
	l.inspectSpareClaims(record)
	nodePool, served := builder.ServingNodePool(l.cluster.Object, l.get(kube.NodePool, l.local(record.NodePool)))
	l.compare(builder.Override(served))
	if record.VIP != "" {
		if missing := l.checkMetalLB(record); missing != nil {
			l.fault(missing)
		} else {
			for _, object := range builder.MetalLB() {
				l.compare(object)
			}
		}
	}
	for _, credential := range desired.Credentials {
		l.inspectCopy(credential, record)
	}
	cluster, err := builder.HostedCluster()
	if l.fail(err); err == nil {
		l.compare(cluster)
	}
	if l.cluster.Object.GetUID() != record.HostedClusterUID {
		l.drift(owner.HostedCluster, "%s was restored with a new UID", l.cluster)
	}
	l.compare(nodePool)
	if record.Injected {
		l.inspectKubeconfig(record)
	}
}

// inspectSpareClaims finds the claim of a VIP move that was taken back between its claim and its record.
func (l *look) inspectSpareClaims(record *applied.Record) {
	// Only an edit can leave one, and an update ends by giving them back.
	if l.bridge.Generation <= 1 || record.Updating {
		return
	}
	needed := claim.ForBridge(l.bridge, record.VIP, record.LastGoodVIP, l.wish.VIP)
	for _, lease := range l.list(kube.Lease, l.Namespaces.Own, l.me.Selector()) {
		spare := !slices.ContainsFunc(needed, func(one claim.Claim) bool { return one.LeaseName() == lease.GetName() })
		if spare && l.me.Owns(kube.Lease, lease) && lease.GetDeletionTimestamp() == nil {
			l.drift(owner.Claim, "%s claims what the bridge no longer needs", kube.Lease.Describe(kube.KeyOf(lease)))
		}
	}
}

// ReleaseChangedOutside tells of a release that someone else set. Going back could be a downgrade, so it is only told.
func ReleaseChangedOutside(cluster *kube.Object, record *applied.Record) *Problem {
	return problem(v1alpha1.ConditionBlueFieldImageResolved, v1alpha1.ReasonReleaseChangedOutside,
		"The release of %s was changed to %s outside the bridge, which applied %s. It is not reverted. Set spec.ocpReleaseImage to it, or change it back.",
		kube.HostedCluster.Describe(kube.KeyOf(cluster)), desired.ReleaseImage(cluster), record.Release.Image)
}

func (l *look) drift(component owner.Component, format string, args ...any) {
	l.out.Drift = append(l.out.Drift, Drift{Component: component, Message: fmt.Sprintf(format, args...)})
}

func (l *look) compare(want desired.Object) {
	component := owner.ComponentOf(want.Body)
	switch live := l.get(want.Kind, want.Key()); {
	case live == nil:
		l.drift(component, "%s is missing", want)
	case !l.me.Inherits(want.Kind, live):
		l.fault(NameTaken(want.Kind, live))
	case live.GetDeletionTimestamp() != nil:
		l.drift(component, "%s is being deleted", want)
	default:
		differences := slices.DeleteFunc(want.Differences(live), func(path desired.Path) bool {
			return slices.Contains(l.out.Record.Pruned, want.Name(path))
		})
		if len(differences) > 0 {
			l.drift(component, "%s differs in %s", want, desired.Names(differences))
		}
	}
}

// AppliedContent finds the content that a record names for a credential, in the copy or else in the user's Secret.
func AppliedContent(bridge *v1alpha1.DPFHCPBridge, record *applied.Record, credential desired.Credential, secrets ...*kube.Object) []byte {
	for _, secret := range secrets {
		content, err := credential.Clean(kube.SecretData(secret))
		if err == nil && desired.ContentDigest(bridge, content) == credential.In(record).Digest {
			return content
		}
	}
	return nil
}

func (l *look) copyIntact(credential desired.Credential, record *applied.Record) bool {
	entry := credential.In(record)
	secret := l.get(kube.Secret, l.local(entry.Name))
	if entry.Foreign {
		return secret != nil || entry.Name == ""
	}
	return AppliedContent(l.bridge, record, credential, secret) != nil
}

func (l *look) inspectCopy(credential desired.Credential, record *applied.Record) {
	key := l.local(credential.In(record).Name)
	if credential.In(record).Foreign {
		if !l.copyIntact(credential, record) {
			l.fault(problem(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound,
				"%s, which came with the adopted cluster, is gone. Restore it, or edit %s to rotate away from it.",
				kube.Secret.Describe(key), kube.Secret.Describe(l.local(credential.Source(l.bridge)))))
		}
		return
	}
	// Without the content, either the user's Secret is reported as broken, or its new content is about to be rotated in.
	if content := AppliedContent(l.bridge, record, credential, l.get(kube.Secret, key), l.get(kube.Secret, l.local(credential.Source(l.bridge)))); content != nil {
		l.compare(l.builder(record).Copy(credential, content))
	}
}

func (l *look) inspectEtcdKey(record *applied.Record) {
	// The live reference counts: HyperShift has a procedure of its own for rotating the key.
	name := l.cluster.EtcdKeyName()
	if name == "" {
		return
	}
	secret := l.get(kube.Secret, l.local(name))
	key := kube.SecretData(secret)[desired.EtcdKeyKey]
	ours := name == record.EtcdKey.Name && !record.EtcdKey.Foreign
	if len(key) == 0 || ours && record.EtcdKey.Digest != "" && desired.ContentDigest(l.bridge, key) != record.EtcdKey.Digest {
		l.fault(problem(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonEtcdKeyLost,
			"%s no longer holds the key that encrypts the hosted etcd. A new key could not read the data, so none is made. Restore it from a backup, or from the Secret of that name in Namespace %s.",
			kube.Secret.Describe(l.local(name)), owner.ControlPlaneNamespace(l.bridge)))
	}
}

func (l *look) inspectKubeconfig(record *applied.Record) {
	if CheckDPUCluster(l.bridge, l.dpuCluster(), true) != nil {
		return
	}
	key := l.namedKubeconfig()
	secret := l.get(kube.Secret, key)
	if secret != nil && !l.me.Inherits(kube.Secret, secret) {
		return
	}
	admin, found := ReadAdmin(l.cluster, l.get(kube.Secret, l.cluster.KubeconfigKey()))
	usable := found == nil && l.cluster.IsVIP(admin.Host, record.VIP)
	injected, intact := l.builder(record).IntactKubeconfig(secret)
	switch {
	case !usable:
		if !intact {
			l.fault(found)
		}
	case key.Name != record.Kubeconfig:
		l.drift(owner.Kubeconfig, "%s no longer names %s", kube.DPUCluster.Describe(owner.DPUClusterKey(l.bridge)), record.Kubeconfig)
	case !intact:
		l.compare(l.builder(record).Kubeconfig(key.Name, admin.Content))
	case !bytes.Equal(injected, admin.Content) && record.LastGoodVIP == "":
		// During a VIP move, the update itself follows the kubeconfig.
		l.out.Drift = append(l.out.Drift, Drift{Component: owner.Kubeconfig, Renewal: true, Message: "HyperShift has renewed the admin kubeconfig"})
	}
}
