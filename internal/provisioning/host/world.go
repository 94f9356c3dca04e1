package host

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// World is a host and its surroundings at one moment.
type World struct {
	Host   *v1alpha1.DPUHost
	Record Record
	Owner  objects.Owner
	Now    time.Time
	// Profile is nil if there is none.
	Profile *v1alpha1.DPUProfile

	Node objects.Item
	// Devices and DPUs are in the order of the spec. A DPU that does not exist is nil.
	Devices []objects.Item
	DPUs    []*objects.DPU
	// LiveDPUs are the DPU objects that exist.
	LiveDPUs []*kube.Object
	// Strangers names the DPUs that someone else's DPUSet has made for the host. They are never touched.
	Strangers []string
	// Hold is the DPUNodeMaintenance, or nil.
	Hold *kube.Object
}

// Look reads a host's surroundings. It gets each object by name, so its cost does not grow with the fleet.
func Look(ctx context.Context, client *kube.Client, dpfNamespace string, host *v1alpha1.DPUHost) (*World, error) {
	key := kube.KeyOf(host)
	record, err := provisioning.ReadRecord[Record](objects.HostKind, host)
	if err != nil {
		return nil, err
	}
	w := &World{Host: host, Record: record, Owner: objects.OfHost(key), Now: time.Now()}
	find := func(kind kube.Kind, namespace, name string) (object *kube.Object) {
		if err == nil {
			object, err = client.Find(ctx, kind, kube.Key{Namespace: namespace, Name: name})
		}
		return object
	}

	if found := find(objects.ProfileKind, host.Namespace, host.Spec.ProfileRef.Name); found != nil {
		w.Profile = &v1alpha1.DPUProfile{}
		err = status.Decode(found, w.Profile)
	}
	w.Node.Live = find(objects.Node, dpfNamespace, objects.NodeName(key))
	w.Node.Want = objects.HostNode(dpfNamespace, host, w.set())
	// What DPF made of a DPUNode that is not ours is not ours either.
	ours := w.Node.Live == nil || w.Owner.Owns(w.Node.Live)
	w.DPUs = make([]*objects.DPU, len(host.Spec.DPUs))
	for i, dpu := range host.Spec.DPUs {
		device := objects.HostDevice(dpfNamespace, host, dpu)
		w.Devices = append(w.Devices, objects.Item{Want: device, Live: find(objects.Device, dpfNamespace, device.Key().Name)})
		live := find(kube.DPU, dpfNamespace, objects.DPUName(key, dpu.SerialNumber))
		switch {
		case !ours || live == nil:
		case kube.Text(live, "spec", "dpuNodeName") == w.Node.Want.Key().Name && objects.IsFlavorOf(w.ProfileKey(), kube.Text(live, "spec", "dpuFlavor")):
			w.DPUs[i], w.LiveDPUs = objects.ViewDPU(live), append(w.LiveDPUs, live)
		default:
			w.Strangers = append(w.Strangers, kube.DPU.Describe(kube.KeyOf(live)))
		}
	}
	if hold := find(objects.Maintenance, dpfNamespace, objects.HoldName(key)); ours && hold != nil &&
		kube.Text(hold, "spec", "dpuNodeName") == w.Node.Want.Key().Name {
		w.Hold = hold
	}
	if host.Annotations[v1alpha1.AnnotationApplied] == "" {
		w.recall()
	}
	return w, err
}

// ProfileKey names the host's profile.
func (w *World) ProfileKey() kube.Key {
	return kube.Key{Namespace: w.Host.Namespace, Name: w.Host.Spec.ProfileRef.Name}
}

// set names what should select the DPUNode. A node stays with the one it has, because moving it reflashes its DPUs.
func (w *World) set() string {
	if w.Node.Live != nil {
		has := w.Node.Live.GetLabels()[v1alpha1.LabelDPUSet]
		if has == objects.SetName(w.ProfileKey()) || has == objects.DeploymentName(w.ProfileKey()) {
			return has
		}
	}
	if w.Profile != nil && w.Profile.Status.Published != nil {
		return w.Profile.Status.Published.Set
	}
	return objects.SetName(w.ProfileKey())
}

// Published gives what a DPU would get now, or the reason why none should be provisioned yet.
func (w *World) Published() (*v1alpha1.PublishedProfile, *provisioning.Fault) {
	name := objects.ProfileKind.Describe(w.ProfileKey())
	switch {
	case w.Profile == nil:
		return nil, provisioning.Blocked(v1alpha1.ReasonProfileNotFound, "%s does not exist; create it.", name)
	case w.Profile.DeletionTimestamp != nil:
		return nil, provisioning.Blocked(v1alpha1.ReasonProfileNotReady, "%s is being deleted, and waits for its hosts; delete this host.", name)
	case !profile.Usable(w.Profile):
		return nil, provisioning.Passing(v1alpha1.ReasonProfileNotReady, "Waiting for %s to be published; its Ready condition says what it needs.", name)
	}
	return w.Profile.Status.Published, nil
}

// Items are the objects that are made for the host, in the order in which they are made.
func (w *World) Items() []objects.Item { return append(slices.Clone(w.Devices), w.Node) }

// Drift tells of the outside edits to a registered host's objects, or gives nil.
func (w *World) Drift() *provisioning.Fault {
	if len(w.Strangers) > 0 {
		return provisioning.Blocked(v1alpha1.ReasonDriftDetected,
			"%s does not have a flavor of this host's profile, so another DPUSet selects %s; narrow that set's selector.", kube.Few(w.Strangers), w.Node.Want)
	}
	var edits []string
	for _, item := range w.Items() {
		switch {
		case item.Live == nil || item.Going():
			edits = append(edits, fmt.Sprintf("%s was deleted", item.Want))
		case !item.InPlace():
			edits = append(edits, fmt.Sprintf("%s was changed in %s", item.Want, desired.Names(item.Differences())))
		}
	}
	if w.lostDPU() {
		for i, dpu := range w.DPUs {
			if dpu == nil || dpu.Deleting || !w.wasProvisioned(dpu) {
				edits = append(edits, w.describeDPU(i)+" was deleted")
			}
		}
	}
	if len(edits) == 0 {
		return nil
	}
	return provisioning.Blocked(v1alpha1.ReasonDriftDetected,
		"%s. Undo that, or retry this host to have it put back, which reflashes any DPU that DPF has dropped.", strings.Join(edits, "; "))
}

// lostDPU says that someone else has deleted a provisioned DPU, or its set. DPF would flash whatever is published now.
func (w *World) lostDPU() bool {
	present := w.Provisioned()
	return len(present) < len(w.DPUs) && slices.ContainsFunc(w.Record.Provisioned, func(uid types.UID) bool { return !slices.Contains(present, uid) })
}

// Doomed lists the DPUs whose DPUNode or DPUDevice someone has deleted. Older DPF keeps those until the DPU is deleted too.
func (w *World) Doomed() (dpus []*objects.DPU) {
	for i, dpu := range w.DPUs {
		if dpu != nil && !dpu.Deleting && (w.Node.Going() || w.Devices[i].Going()) {
			dpus = append(dpus, dpu)
		}
	}
	return dpus
}

func (w *World) describeDPU(index int) string {
	return kube.DPU.Describe(kube.Key{Namespace: w.Node.Want.Key().Namespace, Name: objects.DPUName(w.Owner.Key, w.Host.Spec.DPUs[index].SerialNumber)})
}

// Held says that DPF waits for the hold to be released.
func (w *World) Held() bool {
	return w.Hold != nil && w.Hold.GetDeletionTimestamp() == nil && w.Hold.GetAnnotations()[objects.AnnotationHold] != "false"
}

// Finished says that DPF has nothing more to do to the host.
func (w *World) Finished() bool {
	return w.Hold == nil && !slices.ContainsFunc(w.DPUs, func(dpu *objects.DPU) bool { return !dpu.In(dpf.PhaseReady) })
}
