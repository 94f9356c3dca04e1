package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// State is what was last applied for a bridge, or is about to be.
// Every effect derives from it and never from the spec, so a held or invalid edit changes nothing.
type State struct {
	Format    int       `json:"format"`
	BridgeUID types.UID `json:"bridgeUID"`
	Lineage   string    `json:"lineage"`
	// Revision rises with every save. The objects that can change are stamped with it.
	Revision int64 `json:"revision,omitempty"`

	// Opening is Create, Adopt or Restore until that operation has ended.
	Opening v1alpha1.OperationType `json:"opening,omitempty"`
	// Applying is the operation that has yet to bring the objects in line with this state.
	// Until it has, a difference is unfinished work and not drift.
	Applying  v1alpha1.OperationType `json:"applying,omitempty"`
	Updating  bool                   `json:"updating,omitempty"`
	Upgrading bool                   `json:"upgrading,omitempty"`
	// Adopting lasts until the adopted cluster has been reached. While it does, deletion deletes nothing.
	Adopting bool `json:"adopting,omitempty"`

	HostedClusterUID types.UID `json:"hostedClusterUID,omitempty"`
	WasAvailable     bool      `json:"wasAvailable,omitempty"`
	Injected         bool      `json:"injected,omitempty"`

	// Release is the HostedCluster's release.
	Release Release `json:"release"`
	// Replaces is the only image that may be patched to Release; any other was set behind our back.
	Replaces string `json:"replaces,omitempty"`
	// NodePoolRelease is the last good release, on which the NodePool stays until the end of an upgrade, and until HyperShift would take the new one.
	NodePoolRelease Release `json:"nodePoolRelease,omitzero"`

	// LastGoodImage is set during an upgrade: the release that the control plane ran before.
	LastGoodImage string `json:"lastGoodImage,omitempty"`

	VIP string `json:"vip,omitempty"`
	// VIPPrefix names the DynamicPrefix that VIP was taken from.
	VIPPrefix string `json:"vipPrefix,omitempty"`
	// LastGoodVIP is set while the VIP moves.
	LastGoodVIP     string `json:"lastGoodVIP,omitempty"`
	NodePortAddress string `json:"nodePortAddress,omitempty"`
	// Confirmations are the last values of dpfhcp.io/confirm-vip that went with a move. One that comes back with an old manifest allows no other.
	Confirmations []string `json:"confirmations,omitempty"`

	InfrastructurePolicy v1alpha1.AvailabilityPolicy `json:"infrastructurePolicy"`
	NodeSelector         map[string]string           `json:"nodeSelector,omitempty"`
	Tolerations          []corev1.Toleration         `json:"tolerations,omitempty"`
	// FormerPlacement is what Placement gave before the last change of those two.
	FormerPlacement string `json:"formerPlacement,omitempty"`

	// DisableCatalogs is nil while the default catalog sources are left to others.
	DisableCatalogs *bool `json:"disableCatalogs,omitempty"`

	Site `json:"site,omitzero"`
	// FormerSite has, for each part of Site that was ever changed, a digest of what it was before.
	FormerSite map[string]string `json:"formerSite,omitempty"`

	Announcement Announcement `json:"announcement,omitzero"`
	// Readvertising lasts until the update that changed Announcement has ended. An advertisement of the other kind may exist meanwhile.
	Readvertising bool `json:"readvertising,omitempty"`

	DNS *v1alpha1.DNSSettings `json:"dns,omitempty"`

	PullSecret Secret `json:"pullSecret"`
	SSHKey     Secret `json:"sshKey"`
	EtcdKey    Secret `json:"etcdKey"`

	// An adopted object keeps its name, so names are remembered.
	NodePool      string `json:"nodePool"`
	Pool          string `json:"pool,omitempty"`
	Advertisement string `json:"advertisement,omitempty"`
	Kubeconfig    string `json:"kubeconfig,omitempty"`

	// BootTemplates says that some may have been published, and so have to be looked for once the spec asks for none.
	BootTemplates bool `json:"bootTemplates,omitempty"`

	GateState

	// Pruned lists the fields, as "Kind path", that the installed CRDs have dropped.
	Pruned []string `json:"pruned,omitempty"`
}

// Secret is a Secret, or the ConfigMap of certificates, that the HostedCluster refers to.
type Secret struct {
	Name string `json:"name,omitempty"`
	// Digest identifies the content. For a foreign Secret, it is that of the user's Secret at adoption.
	Digest string `json:"digest,omitempty"`
	// Foreign marks a Secret that came with an adopted cluster. It is never changed or deleted.
	Foreign bool `json:"foreign,omitempty"`
}

func newState(bridge *v1alpha1.DPFHCPBridge) *State {
	return &State{Format: resource.StateFormat, BridgeUID: bridge.UID, Lineage: Lineage(bridge)}
}

// ReadState gives the bridge's own state, or nil if it has none to work from.
func ReadState(bridge *v1alpha1.DPFHCPBridge) (*State, error) {
	own, _, err := readStates(bridge)
	return own, err
}

// readStates gives either the bridge's own state, or one that only helps to rebuild it: a predecessor's, or one with parts missing.
func readStates(bridge *v1alpha1.DPFHCPBridge) (own, inherited *State, err error) {
	state := &State{}
	switch found, err := resource.Applied.Decode(bridge, state); {
	case errors.Is(err, resource.ErrDamaged):
		return nil, nil, fmt.Errorf("%w; remove it and any copy in status.applied, and it is rebuilt from the live objects", err)
	case !found || state.Lineage != Lineage(bridge):
		// If there is one, the manifest was copied from another bridge.
		return nil, nil, err
	case state.BridgeUID != bridge.UID || !state.complete(bridge):
		return nil, state, nil
	}
	return state, nil, nil
}

func (s *State) complete(bridge *v1alpha1.DPFHCPBridge) bool {
	needed := []string{s.Release.Image, s.NodePool, s.PullSecret.Name, s.Kubeconfig}
	if bridge.Spec.ExposeThroughLoadBalancer {
		needed = append(needed, s.VIP, s.Pool, s.Advertisement)
	}
	return !slices.Contains(needed, "")
}

// Copy gives a state whose fields can be replaced without touching this one.
func (s *State) Copy() *State {
	copied := *s
	return &copied
}

// Placement identifies the node selector and the tolerations.
func (s *State) Placement() string {
	text, _ := json.Marshal(corev1.PodSpec{NodeSelector: s.NodeSelector, Tolerations: s.Tolerations}) // Plain fields cannot fail.
	return resource.Digest(string(text))
}

// ServedRelease is the release that the NodePool, and so the DPUs' ignition, is on.
// liveImage is the NodePool's present image: the last step of an upgrade may have got that far.
func (s *State) ServedRelease(liveImage string) Release {
	if s.NodePoolRelease.Image == "" || liveImage == s.Release.Image {
		return s.Release
	}
	return s.NodePoolRelease
}

// Injected says whether a bridge has injected its kubeconfig, from which point on it approves CSRs.
func Injected(bridge *v1alpha1.DPFHCPBridge) bool {
	state, _ := ReadState(bridge)
	if state == nil || state.Opening == v1alpha1.OperationRestore && !state.Injected {
		// A state that is damaged, or is being rebuilt, must not lock DPUs out.
		return bridge.Status.DPUs != nil
	}
	return state.Injected
}
