package provisioning

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// A profile reads all its hosts, so the more it has, the longer their changes are gathered.
// Its work then grows with their number, and not with the square of it.
const (
	gatherAtLeast = 50 * time.Millisecond
	gatherPerHost = 10 * time.Millisecond
)

// contested hosts wait for another's claim or object to go.
var contested = watcher.Interest{Kind: "contested"}

func isContested(host *v1alpha1.DPUHost) bool {
	return slices.Contains([]string{
		v1alpha1.ReasonSerialNumberInUse, v1alpha1.ReasonBMCInUse, v1alpha1.ReasonDPUClusterFull, v1alpha1.ReasonNameTaken,
	}, stalledBy(host))
}

func stalledBy(host *v1alpha1.DPUHost) string {
	if stalled := meta.FindStatusCondition(host.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return stalled.Reason
	}
	return ""
}

// hostNews has a host that has just lost look once more: its rival may have gone before its status said so.
func hostNews(before, after *v1alpha1.DPUHost) bool {
	return recordRemoved(before, after) || isContested(after) && !isContested(before)
}

func profileOf(host *v1alpha1.DPUHost) watcher.Interest {
	return in(objects.ProfileKind, host.Namespace, host.Spec.ProfileRef.Name)
}

func (w *Watcher) hostInterests(host *v1alpha1.DPUHost) []watcher.Interest {
	interests := []watcher.Interest{profileOf(host), in(objects.Node, "", objects.NodeName(kube.KeyOf(host)))}
	if host.Spec.BMC != nil {
		interests = append(interests, in(kube.Secret, host.Namespace, host.Spec.BMC.CredentialsSecretRef.Name))
	}
	if isContested(host) {
		interests = append(interests, contested)
	}
	return interests
}

func (w *Watcher) watchForHosts() {
	dpf := w.namespaces.DPF
	toNode := func(_ kube.Key, found trace) { w.hosts.NotifyInterested(in(objects.Node, "", found.refers)) }
	w.follow(objects.Node, dpf, func(node *kube.Object) (any, string) {
		_, asked := node.GetAnnotations()[objects.AnnotationReboot]
		return asked, node.GetName()
	}, toNode)
	w.follow(objects.Maintenance, dpf, func(hold *kube.Object) (any, string) {
		return hold.GetAnnotations()[objects.AnnotationHold], kube.Text(hold, "spec", "dpuNodeName")
	}, toNode)
	w.follow(kube.DPU, dpf, func(object *kube.Object) (any, string) {
		dpu := objects.ViewDPU(object)
		return dpu, dpu.Node
	}, toNode)
	w.follow(objects.Device, dpf, nil, func(_ kube.Key, found trace) {
		host, _ := objects.HostOf(found.labels)
		if _, exists := w.hosts.Table.Get(host); exists {
			w.hosts.Notify(host)
		} else {
			w.hosts.NotifyInterested(contested)
		}
	})
	w.feeds = append(w.feeds, feed.NewStream(w.source, kube.Lease, w.namespaces.Own, func(lease metav1.Object) {
		if _, made := objects.HostOf(lease.GetLabels()); made {
			w.hosts.NotifyInterested(contested)
		}
	}))
	w.hosts.Table.Subscribe(w.hostChanged)
}

// forProfile is what a profile reads of a host.
func forProfile(host *v1alpha1.DPUHost) []any {
	relevant := []any{
		host.UID, host.Generation, host.DeletionTimestamp != nil, host.Annotations[v1alpha1.AnnotationRolloutTurn],
		meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.ConditionReady), stalledBy(host),
		host.Status.DisruptedSince != nil, host.Status.LastHandledRollout, host.Status.LastHandledRetry,
	}
	for _, dpu := range host.Status.DPUs {
		relevant = append(relevant, dpu.Revision, dpu.Phase == objects.PhaseError)
	}
	return relevant
}

func (w *Watcher) hostChanged(_ kube.Key, before, after **v1alpha1.DPUHost) {
	if after == nil {
		// If it was removed by force, its claims are free now.
		w.hosts.NotifyInterested(contested)
	}
	if before != nil && after != nil && reflect.DeepEqual(forProfile(*before), forProfile(*after)) {
		return
	}
	for _, host := range []**v1alpha1.DPUHost{before, after} {
		if host != nil {
			w.gather(profileOf(*host))
		}
	}
}

// gather signals a profile after a while, once for all the changes until then.
func (w *Watcher) gather(profile watcher.Interest) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.gathering[profile.Key] {
		return
	}
	w.gathering[profile.Key] = true
	time.AfterFunc(gatherAtLeast+gatherPerHost*time.Duration(len(w.hosts.Interested(profile))), func() {
		w.lock.Lock()
		delete(w.gathering, profile.Key)
		w.lock.Unlock()
		w.profiles.Notify(profile.Key)
	})
}
