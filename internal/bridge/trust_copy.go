package bridge

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const trustBundleSuffix = "ca"

// trustBundleEntry names the copy of some certificates. HyperShift cannot build an ignition from a bundle that is edited in place.
func trustBundleEntry(bridge *v1alpha1.DPFHCPBridge, content []byte) Secret {
	digest := ContentDigest(bridge, content)
	return Secret{Name: Name(bridge, trustBundleSuffix, digest), Digest: digest}
}

// CopiesTrustBundle says that the state names a trust bundle which is ours to make.
func (s Site) CopiesTrustBundle() bool { return s.TrustBundle.Name != "" && !s.TrustBundle.Foreign }

// Certificates finds the state's trust bundle in one of some ConfigMaps, which may be nil.
func (b Builder) Certificates(configMaps ...*corev1.ConfigMap) []byte {
	for _, configMap := range configMaps {
		if content, err := certificatesIn(configMap); err == nil && ContentDigest(b.Bridge, content) == b.State.TrustBundle.Digest {
			return content
		}
	}
	return nil
}

// TrustBundle is the copy of the certificates that the state names.
func (b Builder) TrustBundle(content []byte) resource.Desired {
	return resource.Want(&corev1.ConfigMap{ObjectMeta: b.meta(b.Local(b.State.TrustBundle.Name), TrustBundle)}, func(copied *corev1.ConfigMap) {
		copied.Data, copied.BinaryData = map[string]string{credentials.TrustBundleKey: string(content)}, nil
	})
}

func (p *planner) trustBundleIntact(state *State) bool {
	entry := state.TrustBundle
	if entry.Foreign {
		return p.configMap(entry.Name) != nil
	}
	return entry.Name == "" || p.builder(state).Certificates(p.configMap(entry.Name)) != nil
}

func (p *planner) inspectTrustBundle(state *State) {
	build, name, source := p.builder(state), state.TrustBundle.Name, TrustBundleKey(p.bridge).Name
	if state.CopiesTrustBundle() {
		// Without the content, either the user's ConfigMap is reported as broken, or its new content is about to be rotated in.
		if content := build.Certificates(p.configMap(name), p.configMap(source)); content != nil {
			p.compare(build.TrustBundle(content))
		}
	} else if !p.trustBundleIntact(state) && name != source {
		p.report(blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonTrustBundleNotFound,
			"%s, which came with the adopted cluster, is gone. Restore it, or change the certificates in spec.additionalTrustBundleRef to rotate away from it.",
			resource.Name[corev1.ConfigMap](p.local(name))))
	}
}

// liveTrustBundle is the cluster's bundle as a state would have it. known is an earlier state's.
func (p *planner) liveTrustBundle(known Secret) Secret {
	name := p.cluster.TrustBundleName()
	digest, named := strings.CutPrefix(name, Name(p.bridge, trustBundleSuffix, ""))
	switch {
	case name == "":
		return Secret{}
	case name == known.Name:
		return known
	case named:
		return Secret{Name: name, Digest: digest}
	default:
		content, _ := certificatesIn(p.configMap(name)) // One that cannot be read matches no other.
		return Secret{Name: name, Digest: ContentDigest(p.bridge, content), Foreign: true}
	}
}
