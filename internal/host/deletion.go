package host

import (
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// ForceGrace is the time that DPF gets, in a forced deletion, to clean up after an object by itself.
const ForceGrace = 30 * time.Second

// Forced says that a person wants the deletion to end, whatever DPF leaves undone. No later host of this name has the UID.
func (s *Snapshot) Forced() bool {
	return s.Host.DeletionTimestamp != nil && s.Host.Annotations[v1alpha1.AnnotationForceDelete] == string(s.Host.UID)
}

// DeletionAsks says that deleting the host waits for a person's approval. A deletion that has begun goes on.
func (s *Snapshot) DeletionAsks() bool {
	return s.Host.Spec.Maintenance == v1alpha1.MaintenanceManual && !s.State.Disrupted() && !s.Forced() &&
		s.Host.Annotations[v1alpha1.AnnotationAllowMaintenance] != deletionRequest(s.Host) &&
		s.Owner.Owns(s.Node) && s.Node.Labels[v1alpha1.LabelDPUSet] != "" && (slices.ContainsFunc(s.DPUs, s.touched) || s.RetiringDisrupts())
}

// Overdue lists the finalizers of DPF's that a forced deletion lifts from an object now.
func (s *Snapshot) Overdue(object client.Object) []string {
	if !s.Forced() || !resource.Terminating(object) {
		return nil
	}
	// Deleting the Node is the last thing that DPF does for a DPU.
	dpu, _ := object.(*dpf.DPU)
	if !dpu.NodeUndeletable() && s.Now.Before(object.GetDeletionTimestamp().Add(ForceGrace)) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(object.GetFinalizers()), func(name string) bool { return !strings.HasPrefix(name, dpf.FinalizerPrefix) })
}
