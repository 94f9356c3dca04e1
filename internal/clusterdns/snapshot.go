package clusterdns

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func init() { resource.Mapper.Add(resource.KindOf(&v1alpha1.DNSParent{}), meta.RESTScopeRoot) }

// Snapshot is a ClusterDNS and its surroundings in Kubernetes at one moment. It holds nothing of the DNS servers.
type Snapshot struct {
	DNS   *v1alpha1.ClusterDNS
	State State
	// Parent is nil if it does not exist.
	Parent *v1alpha1.DNSParent
	Now    time.Time

	own     string
	objects resource.Objects
	// parentSecret is nil if it does not exist, or if the snapshot is not whole.
	parentSecret *corev1.Secret
	whole        bool
}

// Load reads all that a plan needs. own is the operator's namespace.
func Load(ctx context.Context, reader client.Reader, own string, object *v1alpha1.ClusterDNS) (*Snapshot, error) {
	s, err := LoadAsTenant(ctx, reader, own, object)
	if err != nil {
		return nil, err
	}
	return s, s.LoadParentSecret(ctx, reader)
}

// LoadAsTenant leaves out the parent's Secret, which is the platform's. Validate then passes over it.
func LoadAsTenant(ctx context.Context, reader client.Reader, own string, object *v1alpha1.ClusterDNS) (*Snapshot, error) {
	state, err := resource.ReadState[State](object)
	if err != nil {
		return nil, err
	}
	if wanted := object.Spec.Domain; wanted != "" && state.Domain != absolute(wanted) || !state.wellFormed() {
		// It came with the manifest of another domain, or was edited.
		state = State{Installation: state.Installation}
	}
	s := &Snapshot{DNS: object, State: state, Now: time.Now(), own: own}
	s.objects.Load(ctx, reader, Inputs(object)...)
	s.Parent = resource.Lookup[v1alpha1.DNSParent](&s.objects, ParentKey(object))
	return s, s.objects.Err()
}

// LoadParentSecret adds what LoadAsTenant leaves out.
func (s *Snapshot) LoadParentSecret(ctx context.Context, reader client.Reader) (err error) {
	if s.Parent != nil {
		s.parentSecret, err = resource.Get[corev1.Secret](ctx, reader, ParentSecret(s.Parent, s.own))
	}
	s.whole = err == nil
	return err
}

// Inputs stand for what a ClusterDNS names itself.
func Inputs(object *v1alpha1.ClusterDNS) []client.Object {
	inputs := []client.Object{resource.Ref[v1alpha1.DNSParent](ParentKey(object)), resource.Ref[corev1.Namespace](resource.Key{Name: object.Namespace})}
	if object.Spec.Provider.PowerDNS != nil {
		inputs = append(inputs, resource.Ref[corev1.Secret](zonesSecret(object)))
	}
	return inputs
}

// ParentKey names the DNSParent.
func ParentKey(object *v1alpha1.ClusterDNS) resource.Key {
	return resource.Key{Name: object.Spec.ParentRef.Name}
}

// ClusterKey names the HostedCluster, which need not exist.
func ClusterKey(object *v1alpha1.ClusterDNS) resource.Key {
	return resource.Key{Namespace: object.Namespace, Name: object.Spec.ClusterName}
}

// ParentSecret names the Secret of a parent's provider. Its name is empty if there is none.
func ParentSecret(parent *v1alpha1.DNSParent, own string) resource.Key {
	key := resource.Key{Namespace: own}
	switch provider := parent.Spec.Provider; {
	case provider.RFC2136 != nil:
		key.Name = provider.RFC2136.TSIGSecretRef.Name
	case provider.PowerDNS != nil:
		key.Name = provider.PowerDNS.APIKeySecretRef.Name
	}
	return key
}

func zonesSecret(object *v1alpha1.ClusterDNS) resource.Key {
	return resource.Key{Namespace: object.Namespace, Name: object.Spec.Provider.PowerDNS.APIKeySecretRef.Name}
}

// Mark says on the servers whose a zone or a domain is. A resource that is restored has the same.
func (s *Snapshot) Mark() string { return mark(s.State.Installation, resource.KeyOf(s.DNS)) }

// Retains says that a deletion leaves the servers alone.
func (s *Snapshot) Retains() bool {
	return s.DNS.Spec.DeletionPolicy == v1alpha1.DNSDeletionPolicyRetain
}

func absolute(name v1alpha1.DNSName) string {
	return dnsprovider.NewSet(string(name), "", 0).Name
}
