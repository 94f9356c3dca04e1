// Package applied reads and writes the annotation in which a bridge remembers what was applied for it.
// Every effect derives from this record and never from the spec, so a held or invalid edit changes nothing.
package applied

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// format rises only with a change that an older release would misread. Adding a field is not one.
const format = 1

// Record is what was last applied for a bridge, or is about to be.
type Record struct {
	Format    int       `json:"format"`
	BridgeUID types.UID `json:"bridgeUID"`
	Lineage   string    `json:"lineage"`

	// Opening is Create, Adopt or Restore until that operation has ended.
	Opening v1alpha1.OperationType `json:"opening,omitempty"`
	// Applying is the operation that has yet to bring the objects in line with this record.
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
	// NodePoolRelease is set during an upgrade: the last good release, on which the NodePool stays until the end.
	NodePoolRelease Release `json:"nodePoolRelease,omitzero"`

	VIP string `json:"vip,omitempty"`
	// LastGoodVIP is set while the VIP moves.
	LastGoodVIP     string `json:"lastGoodVIP,omitempty"`
	NodePortAddress string `json:"nodePortAddress,omitempty"`

	InfrastructurePolicy v1alpha1.AvailabilityPolicy `json:"infrastructurePolicy"`
	NodeSelector         map[string]string           `json:"nodeSelector,omitempty"`
	Tolerations          []corev1.Toleration         `json:"tolerations,omitempty"`
	// FormerPlacement is what Placement gave before the last change of those two.
	FormerPlacement string `json:"formerPlacement,omitempty"`

	PullSecret Secret `json:"pullSecret"`
	SSHKey     Secret `json:"sshKey"`
	EtcdKey    Secret `json:"etcdKey"`

	// An adopted object keeps its name, so names are remembered.
	NodePool      string `json:"nodePool"`
	Pool          string `json:"pool,omitempty"`
	Advertisement string `json:"advertisement,omitempty"`
	Kubeconfig    string `json:"kubeconfig,omitempty"`

	// Pruned lists the fields, as "Kind path", that the installed CRDs drop.
	Pruned []string `json:"pruned,omitempty"`
}

// Release is an OpenShift release and the BlueField image that goes with it.
type Release struct {
	Image          string `json:"image"`
	Version        string `json:"version"`
	BlueFieldImage string `json:"blueFieldImage"`
}

// Secret is a Secret that the HostedCluster refers to.
type Secret struct {
	Name string `json:"name,omitempty"`
	// Digest identifies the content. For a foreign Secret, it is that of the user's Secret at adoption.
	Digest string `json:"digest,omitempty"`
	// Foreign marks a Secret that came with an adopted cluster. It is never changed or deleted.
	Foreign bool `json:"foreign,omitempty"`
}

// New starts a record for a bridge.
func New(bridge *v1alpha1.DPFHCPBridge) *Record {
	return &Record{Format: format, BridgeUID: bridge.UID, Lineage: owner.Of(bridge).Lineage}
}

// Read gives the bridge's own record, or nil if it has none yet.
func Read(bridge *v1alpha1.DPFHCPBridge) (*Record, error) {
	record, err := parse(bridge)
	if record == nil || record.BridgeUID != bridge.UID {
		return nil, err
	}
	return record, nil
}

// Inherited gives the record of a predecessor that came along in a backup, or nil.
func Inherited(bridge *v1alpha1.DPFHCPBridge) *Record {
	record, _ := parse(bridge)
	if record == nil || record.BridgeUID == bridge.UID {
		return nil
	}
	return record
}

func parse(bridge *v1alpha1.DPFHCPBridge) (*Record, error) {
	text := bridge.Annotations[v1alpha1.AnnotationApplied]
	if text == "" {
		return nil, nil
	}
	var version struct{ Format int }
	if json.Unmarshal([]byte(text), &version) == nil && version.Format > format {
		return nil, fmt.Errorf("it has format %d, and this release reads up to %d; go back to the newer release", version.Format, format)
	}
	record := &Record{}
	if err := json.Unmarshal([]byte(text), record); err != nil || record.Format < 1 || record.Release.Image == "" || record.NodePool == "" {
		return nil, errors.New("it is damaged; remove it, and it is rebuilt from the live objects")
	}
	if record.Lineage != owner.Of(bridge).Lineage {
		// The manifest was copied from another bridge.
		return nil, nil
	}
	return record, nil
}

// String gives the annotation's value.
func (r *Record) String() string {
	text, _ := json.Marshal(r) // Plain fields cannot fail.
	return string(text)
}

// Copy gives a record whose fields can be replaced without touching this one.
func (r *Record) Copy() *Record {
	copied := *r
	return &copied
}

// Placement identifies the node selector and the tolerations.
func (r *Record) Placement() string {
	text, _ := json.Marshal(corev1.PodSpec{NodeSelector: r.NodeSelector, Tolerations: r.Tolerations}) // Plain fields cannot fail.
	return owner.Digest(string(text))
}

// ServedRelease is the release that the NodePool, and so the DPUs' ignition, is on.
// liveImage is the NodePool's present image: the last step of an upgrade may have got that far.
func (r *Record) ServedRelease(liveImage string) Release {
	if r.NodePoolRelease.Image == "" || liveImage == r.Release.Image {
		return r.Release
	}
	return r.NodePoolRelease
}

// Injected says whether a bridge has injected its kubeconfig, from which point on it approves CSRs.
func Injected(bridge *v1alpha1.DPFHCPBridge) bool {
	record, _ := Read(bridge)
	if record == nil || record.Opening == v1alpha1.OperationRestore && !record.Injected {
		// A record that is damaged, or that kubectl replace has dropped, must not lock DPUs out.
		return bridge.Status.DPUs != nil
	}
	return record.Injected
}
