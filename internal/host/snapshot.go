package host

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/tenancy"
)

// Snapshot is a host and its surroundings at one moment. An object that does not exist is nil.
type Snapshot struct {
	Host  *v1alpha1.DPUHost
	State State
	// Recovered says that State is not the host's own, and is yet to be saved on it.
	Recovered bool
	Owner     resource.Owner
	Now       time.Time

	Profile *v1alpha1.DPUProfile
	Node    *dpf.DPUNode
	// Devices and DPUs are in the order of the spec.
	Devices []*dpf.DPUDevice
	DPUs    []*dpf.DPU
	// Foreign names the DPUs that someone else's DPUSet has made for the host. They are never touched.
	Foreign []string
	Hold    *dpf.DPUNodeMaintenance
	// Former are the cards that are being replaced.
	Former []FormerCard

	namespaces resource.Namespaces
	bmcs       tenancy.Addresses
}

// Load reads a host's surroundings. It gets each object by name, so its cost does not grow with the fleet.
func Load(ctx context.Context, reader client.Reader, namespaces resource.Namespaces, host *v1alpha1.DPUHost) (*Snapshot, error) {
	state, err := ReadState(host)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Host: host, State: state, Owner: OwnerOf(host), Now: time.Now(), namespaces: namespaces}
	var objects resource.Objects
	node := s.inDPF(NodeName(s.Owner.Key))
	hold := s.inDPF(node.Name + "-hold")
	objects.Load(ctx, reader, resource.Ref[v1alpha1.DPUProfile](ProfileKey(host)), resource.Ref[dpf.DPUNode](node), resource.Ref[dpf.DPUNodeMaintenance](hold))
	s.Profile, s.Node = resource.Lookup[v1alpha1.DPUProfile](&objects, ProfileKey(host)), resource.Lookup[dpf.DPUNode](&objects, node)
	// What DPF made of a DPUNode that is not ours is not ours either.
	ours := s.Node == nil || s.Owner.Owns(s.Node)
	if found := resource.Lookup[dpf.DPUNodeMaintenance](&objects, hold); ours && found != nil && found.Spec.DPUNodeName == node.Name {
		s.Hold = found
	}

	// The DPUs are read after the DPUNode, so that the version of that vouches for them when DPF is told of a reboot.
	var devices, dpus []client.Object
	for i, dpu := range host.Spec.DPUs {
		devices, dpus = append(devices, resource.Ref[dpf.DPUDevice](s.inDPF(deviceName(dpu.SerialNumber)))), append(dpus, resource.Ref[dpf.DPU](s.dpuKey(i)))
	}
	objects.Load(ctx, reader, slices.Concat(devices, dpus)...)
	s.DPUs = make([]*dpf.DPU, len(dpus))
	for i, device := range devices {
		s.Devices = append(s.Devices, resource.Lookup[dpf.DPUDevice](&objects, resource.KeyOf(device)))
		switch dpu := resource.Lookup[dpf.DPU](&objects, s.dpuKey(i)); {
		case !ours || dpu == nil:
		case s.isOwnDPU(dpu):
			s.DPUs[i] = dpu
		default:
			s.Foreign = append(s.Foreign, resource.Describe(dpu))
		}
	}

	lost := resource.Applied.Text(host) == ""
	if s.recoverCheckpoint(lost); lost && host.Status.Operation != nil && (!s.Recovered || s.statusIsAhead()) {
		var secret *corev1.Secret
		if host.Spec.BMC != nil {
			secret, err = resource.Get[corev1.Secret](ctx, reader, SecretKey(host))
		}
		s.recall(secret)
	}
	return s, cmp.Or(objects.Err(), err, s.loadFormerCards(ctx, reader))
}

// isOwnDPU goes by the DPUNode and the flavor, because DPF makes a DPU, and not we.
func (s *Snapshot) isOwnDPU(dpu *dpf.DPU) bool {
	return dpu.Spec.DPUNodeName == NodeName(s.Owner.Key) && profile.IsFlavorOf(ProfileKey(s.Host), dpu.Spec.DPUFlavor)
}

// Inputs are what only Validate needs.
type Inputs struct {
	Secret *corev1.Secret
	// Unlabelled are the DPUDevices of no host: DPF's discovery, or a person, may have registered a DPU under another name.
	Unlabelled []*dpf.DPUDevice
	// Kept are claims that stand, whatever the namespace's bounds now are.
	Kept []resource.Claim
}

// LoadInputs is apart from Load, because it may have to list.
func (s *Snapshot) LoadInputs(ctx context.Context, reader client.Reader) (inputs Inputs, err error) {
	inputs.Kept, err = s.keptOutOfBounds(ctx, reader)
	if err == nil && s.UsesBMC() {
		inputs.Secret, err = resource.Get[corev1.Secret](ctx, reader, SecretKey(s.Host))
	}
	if err == nil && slices.Contains(s.Devices, nil) {
		unlabelled, _ := labels.Parse("!" + v1alpha1.LabelHostName) // It is a constant.
		inputs.Unlabelled, err = resource.List[dpf.DPUDevice](ctx, reader, client.InNamespace(s.namespaces.DPF), client.MatchingLabelsSelector{Selector: unlabelled})
	}
	return inputs, err
}

func (s *Snapshot) inDPF(name string) resource.Key {
	return resource.Key{Namespace: s.namespaces.DPF, Name: name}
}

func (s *Snapshot) dpuKey(index int) resource.Key {
	return s.inDPF(DPUName(s.Owner.Key, s.Host.Spec.DPUs[index].SerialNumber))
}

func (s *Snapshot) describeDPU(index int) string { return resource.Name[dpf.DPU](s.dpuKey(index)) }

// LiveDPUs lists the DPUs that exist.
func (s *Snapshot) LiveDPUs() (live []client.Object) {
	for _, dpu := range s.DPUs {
		if dpu != nil {
			live = append(live, dpu)
		}
	}
	return live
}

// Published gives what a DPU would get now, or the reason why none should be provisioned yet.
func (s *Snapshot) Published() (*v1alpha1.PublishedProfile, *resource.Problem) {
	name := resource.Name[v1alpha1.DPUProfile](ProfileKey(s.Host))
	switch {
	case s.Profile == nil:
		return nil, resource.Blocked(v1alpha1.ReasonProfileNotFound, "%s does not exist; create it.", name)
	case s.Profile.DeletionTimestamp != nil && resource.Protected(s.Profile):
		return nil, resource.Blocked(v1alpha1.ReasonProfileNotReady, "%s has been deleted, which its protection holds; its Ready condition says how to take that back.", name)
	case s.Profile.DeletionTimestamp != nil:
		return nil, resource.Blocked(v1alpha1.ReasonProfileNotReady, "%s is being deleted, and waits for its hosts; delete this host.", name)
	case !profile.Usable(s.Profile):
		return nil, resource.Transient(v1alpha1.ReasonProfileNotReady, "Waiting for %s to be published; its Ready condition says what it needs.", name)
	}
	return s.Profile.Status.Published, nil
}

// Finished says that DPF has nothing more to do to the host.
func (s *Snapshot) Finished() bool {
	return s.Hold == nil && !slices.ContainsFunc(s.DPUs, func(dpu *dpf.DPU) bool { return !dpu.In(dpf.PhaseReady) })
}
