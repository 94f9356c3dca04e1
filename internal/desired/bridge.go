package desired

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// Annotations on our objects, from which a lost record is rebuilt and drift is told from renewal.
const (
	annotationVersion = "dpfhcp.io/version"
	annotationImage   = "dpfhcp.io/bluefield-image"
	annotationDigest  = "dpfhcp.io/content-digest"
)

// EtcdKeyKey is where HyperShift looks for the encryption key.
const EtcdKeyKey = "key"

// Builder builds one bridge's objects. It reads only immutable fields from the spec.
type Builder struct {
	Bridge     *v1alpha1.DPFHCPBridge
	Record     *applied.Record
	Namespaces owner.Namespaces
}

// Local names an object in the bridge's namespace.
func (b Builder) Local(name string) kube.Key {
	return kube.Key{Namespace: b.Bridge.Namespace, Name: name}
}

func (b Builder) labels(component owner.Component) map[string]string {
	return owner.Of(b.Bridge).Labels(component)
}

// Override is the ConfigMap that puts the BlueField image into a release's ignition. It is named
// by content, so that a NodePool never serves one release with another's image.
func (b Builder) Override(release applied.Release) Object {
	// The last osImageURL in name order wins, hence the 99.
	config := fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 99-worker-bluefield-os-image
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  osImageURL: %q
`, release.BlueFieldImage)
	object := New(kube.ConfigMap, b.Local(OverrideName(b.Bridge, release)), b.labels(owner.Override),
		map[string]any{"data": map[string]any{"config": config}}, Path{"data"})
	object.Body.SetAnnotations(map[string]string{annotationVersion: release.Version, annotationImage: release.BlueFieldImage})
	return object
}

// overrideName matches the name of any bridge's override.
var overrideName = regexp.MustCompile(`-[0-9a-f]{12}-os-[0-9a-f]{12}$`)

// ReadOverride gives the version and BlueField image that an override was made for.
func ReadOverride(override *kube.Object) (version, blueFieldImage string) {
	annotations := override.GetAnnotations()
	return annotations[annotationVersion], annotations[annotationImage]
}

// MetalLB is the pool and its advertisement, and nothing in NodePort mode.
func (b Builder) MetalLB() []Object {
	vip, err := netip.ParseAddr(b.Record.VIP)
	if err != nil {
		return nil
	}
	pool := New(kube.Pool, kube.Key{Namespace: b.Namespaces.MetalLB, Name: b.Record.Pool}, b.labels(owner.Pool),
		map[string]any{"spec": map[string]any{
			"addresses": []any{address.PoolEntry(vip)},
			// MetalLB skips a pool without autoAssign, even one that is pinned.
			"autoAssign": true,
			"serviceAllocation": map[string]any{
				"priority":         int64(1),
				"namespaces":       []any{owner.ControlPlaneNamespace(b.Bridge)},
				"serviceSelectors": []any{map[string]any{"matchLabels": map[string]any{"app": "kube-apiserver"}}},
			},
		}},
		Path{"spec", "addresses"}, Path{"spec", "autoAssign"}, Path{"spec", "serviceAllocation"})
	advertisement := New(kube.Advertisement, kube.Key{Namespace: b.Namespaces.MetalLB, Name: b.Record.Advertisement}, b.labels(owner.Advertisement),
		map[string]any{"spec": map[string]any{"ipAddressPools": []any{b.Record.Pool}}}, Path{"spec", "ipAddressPools"})
	return []Object{pool, advertisement}
}

// Credential is one of the two Secrets of the user's that are copied for HyperShift.
type Credential struct {
	Component owner.Component
	// Key is the data key, in the user's Secret and in the copy.
	Key string
	// Source names the user's Secret.
	Source func(*v1alpha1.DPFHCPBridge) string
	// Clean checks a Secret's data and gives the canonical content.
	Clean func(map[string][]byte) ([]byte, error)
	// In points to the credential's entry in a record.
	In func(*applied.Record) *applied.Secret

	suffix string
	kind   corev1.SecretType
}

// Credentials are the pull secret and the SSH key.
var Credentials = []Credential{{
	Component: owner.PullSecret,
	Key:       credentials.PullSecretKey,
	Source:    func(bridge *v1alpha1.DPFHCPBridge) string { return bridge.Spec.PullSecretRef.Name },
	Clean:     credentials.PullSecret,
	In:        func(record *applied.Record) *applied.Secret { return &record.PullSecret },
	suffix:    "pull",
	kind:      corev1.SecretTypeDockerConfigJson,
}, {
	Component: owner.SSHKey,
	Key:       credentials.SSHKeyKey,
	Source:    func(bridge *v1alpha1.DPFHCPBridge) string { return bridge.Spec.SSHKeySecretRef.Name },
	Clean:     credentials.SSHKey,
	In:        func(record *applied.Record) *applied.Secret { return &record.SSHKey },
	suffix:    "ssh",
	kind:      corev1.SecretTypeOpaque,
}}

// Entry names the copy of some content. HyperShift does not follow a pull secret that is edited in place.
func (c Credential) Entry(bridge *v1alpha1.DPFHCPBridge, content []byte) applied.Secret {
	digest := ContentDigest(bridge, content)
	return applied.Secret{Name: owner.Name(bridge, c.suffix, digest), Digest: digest}
}

// ContentDigest identifies secret content. The lineage salts it, so that equal Secrets cannot be told by their names.
func ContentDigest(bridge *v1alpha1.DPFHCPBridge, content []byte) string {
	return owner.Digest(owner.Of(bridge).Lineage, string(content))
}

// Copy is the copy of a credential that the record names.
func (b Builder) Copy(credential Credential, content []byte) Object {
	return secret(b.Local(credential.In(b.Record).Name), b.labels(credential.Component), credential.kind, content, credential.Key)
}

// EtcdKey is the Secret with the key that encrypts the hosted etcd. Its content is not owned: it is never written twice.
func (b Builder) EtcdKey(key []byte) Object {
	object := secret(b.Local(b.Record.EtcdKey.Name), b.labels(owner.EtcdKey), corev1.SecretTypeOpaque, key, EtcdKeyKey)
	object.Owned = nil
	return object
}

// Kubeconfig is the Secret in which DPF finds the admin kubeconfig.
func (b Builder) Kubeconfig(name string, content []byte) Object {
	key := kube.Key{Namespace: b.Bridge.Spec.DPUClusterRef.Namespace, Name: name}
	object := secret(key, b.labels(owner.Kubeconfig), corev1.SecretTypeOpaque, content, dpf.KubeconfigKeys...)
	object.Body.SetAnnotations(map[string]string{annotationDigest: ContentDigest(b.Bridge, content)})
	return object
}

// IntactKubeconfig gives the content of an injected kubeconfig, if it is still what was written.
func (b Builder) IntactKubeconfig(injected *kube.Object) ([]byte, bool) {
	content := kube.SecretData(injected)[dpf.KubeconfigKeys[0]]
	return content, injected != nil && len(b.Kubeconfig(injected.GetName(), content).Differences(injected)) == 0
}

// KubeconfigMark is the value of the annotation on a DPUCluster whose reference to a Secret we set.
func KubeconfigMark(bridge *v1alpha1.DPFHCPBridge, secretName string) string {
	return fmt.Sprintf("%s/%s/%s", bridge.Namespace, bridge.Name, secretName)
}

// IsKubeconfigMark says whether a mark was made by a bridge of this name.
func IsKubeconfigMark(bridge *v1alpha1.DPFHCPBridge, mark string) bool {
	return strings.HasPrefix(mark, KubeconfigMark(bridge, ""))
}

func secret(key kube.Key, labels map[string]string, kind corev1.SecretType, content []byte, dataKeys ...string) Object {
	data := map[string]any{}
	var owned []Path
	for _, dataKey := range dataKeys {
		data[dataKey] = base64.StdEncoding.EncodeToString(content)
		owned = append(owned, Path{"data", dataKey})
	}
	return New(kube.Secret, key, labels, map[string]any{"type": string(kind), "data": data}, owned...)
}

// OverrideName names the ConfigMap with a release's BlueField image.
func OverrideName(bridge *v1alpha1.DPFHCPBridge, release applied.Release) string {
	return owner.Name(bridge, "os", owner.Digest(release.Version, release.BlueFieldImage))
}
