package bridge

import (
	"fmt"
	"net/netip"
	"regexp"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/address"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/credentials"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Annotations on our objects, from which a lost state is rebuilt and drift is told from renewal.
const (
	annotationVersion = "dpfhcp.io/version"
	annotationImage   = "dpfhcp.io/bluefield-image"
	annotationDigest  = "dpfhcp.io/content-digest"
)

// EtcdKeyKey is where HyperShift looks for the encryption key.
const EtcdKeyKey = "key"

// APIServiceLabels select the Service of a hosted API.
var APIServiceLabels = labels.Set{"app": "kube-apiserver"}

// Builder builds the objects that a state calls for. It reads from the spec only immutable fields, and a proxy's login that the state vouches for.
type Builder struct {
	Bridge     *v1alpha1.DPFHCPBridge
	State      *State
	Namespaces resource.Namespaces
}

// Local names an object in the bridge's namespace.
func (b Builder) Local(name string) resource.Key {
	return resource.Key{Namespace: b.Bridge.Namespace, Name: name}
}

func (b Builder) meta(key resource.Key, component Component) metav1.ObjectMeta {
	return resource.Meta(key, OwnerOf(b.Bridge, b.State).LabelsFor(component))
}

// OverrideName names the ConfigMap with a release's BlueField image. It follows the content,
// so that a NodePool never serves one release with another's image.
func OverrideName(bridge *v1alpha1.DPFHCPBridge, release Release) string {
	return Name(bridge, "os", resource.Digest(release.Version, release.BlueFieldImage))
}

// overrideName matches the name of any bridge's override.
var overrideName = regexp.MustCompile(`-[0-9a-f]{12}-os-[0-9a-f]{12}$`)

// Override is the ConfigMap that puts the BlueField image into a release's ignition.
func (b Builder) Override(release Release) resource.Desired {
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

	override := &corev1.ConfigMap{ObjectMeta: b.meta(b.Local(OverrideName(b.Bridge, release)), Override)}
	override.Annotations = release.annotations()
	return resource.Want(override, func(override *corev1.ConfigMap) { override.Data = map[string]string{"config": config} })
}

func (b Builder) inMetalLB(name string) resource.Key {
	return resource.Key{Namespace: b.Namespaces.MetalLB, Name: name}
}

// MetalLB is the pool and its advertisement, if it has one, and nothing in NodePort mode.
func (b Builder) MetalLB() []resource.Desired {
	vip, err := netip.ParseAddr(b.State.VIP)
	if err != nil {
		return nil
	}
	pool := resource.Want(&metallb.IPAddressPool{ObjectMeta: b.meta(b.inMetalLB(b.State.Pool), Pool)}, func(pool *metallb.IPAddressPool) {
		pool.Spec.Addresses = []string{address.PoolEntry(vip)}
		// MetalLB skips a pool without autoAssign, even one that is pinned.
		pool.Spec.AutoAssign = new(true)
		pool.Spec.AllocateTo = &metallbv1.ServiceAllocation{
			Priority: 1, Namespaces: []string{ControlPlaneNamespace(b.Bridge)},
			ServiceSelectors: []metav1.LabelSelector{{MatchLabels: APIServiceLabels}},
		}
	})
	return append([]resource.Desired{pool}, b.Advertisement()...)
}

// APIServiceKey names the Service of a bridge's hosted API.
func APIServiceKey(bridge *v1alpha1.DPFHCPBridge) resource.Key {
	return resource.Key{Namespace: ControlPlaneNamespace(bridge), Name: "kube-apiserver"}
}

// APIService is HyperShift's, and is never created. Without our annotation, it would take
// an address from any unrestricted pool while ours is away, and keep it.
func (b Builder) APIService() resource.Desired {
	service := resource.Ref[corev1.Service](APIServiceKey(b.Bridge))
	service.Annotations = map[string]string{metallb.AnnotationPool: b.State.Pool}
	return resource.Want(service, nil)
}

// Credential is one of the two Secrets of the user's that are copied for HyperShift.
type Credential struct {
	Component Component
	// Source names the user's Secret.
	Source func(*v1alpha1.DPFHCPBridge) string
	// In points to the credential's entry in a state.
	In func(*State) *Secret
	// UsedBy names the Secret that a HostedCluster uses for it.
	UsedBy func(*hypershift.HostedCluster) string

	// key is the data key, in the user's Secret and in the copy.
	key, suffix string
	kind        corev1.SecretType
	clean       func(map[string][]byte) ([]byte, error)
}

// Credentials are the pull secret and the SSH key.
var Credentials = []Credential{{
	Component: PullSecret,
	Source:    func(bridge *v1alpha1.DPFHCPBridge) string { return bridge.Spec.PullSecretRef.Name },
	In:        func(state *State) *Secret { return &state.PullSecret },
	UsedBy:    func(cluster *hypershift.HostedCluster) string { return cluster.Spec.PullSecret.Name },
	key:       credentials.PullSecretKey, suffix: "pull", kind: corev1.SecretTypeDockerConfigJson, clean: credentials.PullSecret,
}, {
	Component: SSHKey,
	Source:    func(bridge *v1alpha1.DPFHCPBridge) string { return bridge.Spec.SSHKeySecretRef.Name },
	In:        func(state *State) *Secret { return &state.SSHKey },
	UsedBy:    func(cluster *hypershift.HostedCluster) string { return cluster.Spec.SSHKey.Name },
	key:       credentials.SSHKeyKey, suffix: "ssh", kind: corev1.SecretTypeOpaque, clean: credentials.SSHKey,
}}

// Read gives the cleaned content of the user's Secret, which may be nil.
func (c Credential) Read(bridge *v1alpha1.DPFHCPBridge, secret *corev1.Secret) ([]byte, *resource.Problem) {
	name := resource.Name[corev1.Secret](resource.Key{Namespace: bridge.Namespace, Name: c.Source(bridge)})
	if secret == nil {
		return nil, blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretNotFound, "%s does not exist. Create it, with the key %s.", name, c.key)
	}
	content, err := c.clean(secret.Data)
	if err != nil {
		return nil, blocked(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonSecretInvalid, "%s: %s", name, err)
	}
	return content, nil
}

// Entry names the copy of some content. HyperShift does not follow a pull secret that is edited in place.
func (c Credential) Entry(bridge *v1alpha1.DPFHCPBridge, content []byte) Secret {
	digest := ContentDigest(bridge, content)
	return Secret{Name: Name(bridge, c.suffix, digest), Digest: digest}
}

// ContentDigest identifies secret content. The lineage salts it, so that equal Secrets cannot be told by their names.
func ContentDigest(bridge *v1alpha1.DPFHCPBridge, content []byte) string {
	return resource.Digest(Lineage(bridge), string(content))
}

// Content finds what the state names for a credential in one of some Secrets, which may be nil.
func (b Builder) Content(credential Credential, secrets ...*corev1.Secret) []byte {
	for _, secret := range secrets {
		// As it is first: a copy was cleaned by the rules of its day.
		content := DataOf(secret, credential.key)
		if ContentDigest(b.Bridge, content) != credential.In(b.State).Digest {
			content, _ = credential.Read(b.Bridge, secret)
		}
		if content != nil && ContentDigest(b.Bridge, content) == credential.In(b.State).Digest {
			return content
		}
	}
	return nil
}

// DataOf gives one entry of a Secret, which may be nil.
func DataOf(secret *corev1.Secret, key string) []byte {
	if secret == nil {
		return nil
	}
	return secret.Data[key]
}

// Copy is the copy of a credential that the state names.
func (b Builder) Copy(credential Credential, content []byte) resource.Desired {
	secret := &corev1.Secret{ObjectMeta: b.meta(b.Local(credential.In(b.State).Name), credential.Component), Type: credential.kind}
	return resource.Want(secret, holding(content, credential.key))
}

// EtcdKey is the Secret with the key that encrypts the hosted etcd. Its content is never written twice.
func (b Builder) EtcdKey(key []byte) resource.Desired {
	return resource.Want(&corev1.Secret{
		ObjectMeta: b.meta(b.Local(b.State.EtcdKey.Name), EtcdKey), Type: corev1.SecretTypeOpaque, Data: map[string][]byte{EtcdKeyKey: key},
	}, nil)
}

// Kubeconfig is the Secret in which DPF finds the admin kubeconfig.
func (b Builder) Kubeconfig(name string, content []byte) resource.Desired {
	key := resource.Key{Namespace: b.Bridge.Spec.DPUClusterRef.Namespace, Name: name}
	secret := &corev1.Secret{ObjectMeta: b.meta(key, Kubeconfig), Type: corev1.SecretTypeOpaque}
	secret.Annotations = map[string]string{annotationDigest: ContentDigest(b.Bridge, content)}
	return resource.Want(secret, holding(content, dpf.KubeconfigKeys...))
}

// IntactKubeconfig gives the content of an injected kubeconfig, and says whether it is still what was written.
func (b Builder) IntactKubeconfig(injected *corev1.Secret) ([]byte, bool) {
	content := DataOf(injected, dpf.KubeconfigKeys[0])
	return content, injected != nil && len(b.Kubeconfig(injected.Name, content).Diff(injected)) == 0
}

// KubeconfigMark is the value of the annotation on a DPUCluster whose reference to a Secret we set.
func KubeconfigMark(bridge *v1alpha1.DPFHCPBridge, secretName string) string {
	return fmt.Sprintf("%s/%s/%s", bridge.Namespace, bridge.Name, secretName)
}

func holding(content []byte, keys ...string) func(*corev1.Secret) {
	return func(secret *corev1.Secret) {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for _, key := range keys {
			secret.Data[key] = content
		}
	}
}
