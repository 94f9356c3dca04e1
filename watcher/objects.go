package watcher

import (
	"encoding/json"
	"hash/fnv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

// fingerprint is all that the watcher keeps of an object.
type fingerprint struct {
	hash uint64
	// bridge is the one that the object was made for, if any.
	bridge kube.Key
	// fresh says that no one but us has written the object.
	fresh bool
	// kubeconfig is the Secret that a DPUCluster names.
	kubeconfig string
}

// Fingerprint changes with an object's spec, labels or deletion, and with the given values, which must be fit for JSON.
func Fingerprint(object *kube.Object, more ...any) uint64 {
	relevant := []any{object.GetUID(), object.GetGeneration(), object.GetLabels(), object.GetDeletionTimestamp(), more}
	if object.GetDeletionTimestamp() != nil {
		relevant = append(relevant, object.GetFinalizers())
	}
	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(relevant) // It was JSON a moment ago.
	return hash.Sum64()
}

// follow signals on a change to an object's spec, labels or deletion, or to one of the given fields.
func (w *Bridges) follow(source *feed.Source, kind kube.Kind, namespace string, fields ...[]string) *feed.Table[fingerprint] {
	table := feed.NewTable(source, kind, namespace, func(object *kube.Object) fingerprint {
		var more []any
		for _, path := range fields {
			more = append(more, kube.Field(object, path...))
		}
		found := fingerprint{hash: Fingerprint(object, more...), fresh: feed.WrittenOnlyByUs(object)}
		if maker, ok := owner.Read(kind, object); ok {
			found.bridge = maker.Bridge
		}
		if kind == kube.DPUCluster {
			found.kubeconfig = dpf.ViewCluster(object).Kubeconfig
		}
		return found
	})
	table.Subscribe(func(key kube.Key, before, after *fingerprint) {
		if before == nil && after.fresh || before != nil && after != nil && before.hash == after.hash {
			return
		}
		w.objectChanged(kind, key, before, after)
	})
	w.feeds = append(w.feeds, table)
	return table
}

func (w *Bridges) objectChanged(kind kube.Kind, key kube.Key, before, after *fingerprint) {
	interest := Interest{Kind: kind.Name, Key: key}
	w.NotifyInterested(interest)
	foreign := true
	for _, found := range []*fingerprint{before, after} {
		if found != nil && found.bridge.Name != "" {
			w.Notify(found.bridge)
			foreign = false
		}
	}
	if foreign && kind != kube.DPUCluster || after == nil {
		w.notifyWaitingFor(contested...)
	}
	if kind == kube.HostedCluster {
		for _, bridge := range w.Interested(interest) {
			w.approvals.reconnect(bridge)
		}
	}
}

// stream signals on any change to an object that a bridge names, or that was made for one.
func (w *Bridges) stream(source *feed.Source, kind kube.Kind, namespace string) {
	w.feeds = append(w.feeds, feed.NewStream(source, kind, namespace, func(object metav1.Object) {
		interest := Interest{Kind: kind.Name, Key: kube.KeyOf(object)}
		w.NotifyInterested(interest)
		if maker, ok := owner.FromLabels(kind, object.GetLabels()); ok {
			w.Notify(maker.Bridge)
		}
		if kind == kube.Secret {
			w.secretChanged(interest)
		}
	}))
}

func (w *Bridges) secretChanged(secret Interest) {
	for _, key := range w.Interested(secret) {
		if bridge, ok := w.Table.Get(key); ok && adminKubeconfig(bridge) == secret {
			w.approvals.reconnect(key)
		}
	}
	for _, key := range w.Interested(unsettled) {
		bridge, ok := w.Table.Get(key)
		if !ok || bridge.Spec.DPUClusterRef.Namespace != secret.Key.Namespace || !w.waitsFor(key, v1alpha1.ReasonDPUClusterInUse) {
			continue
		}
		if dpuCluster, _ := w.dpuClusters.Get(owner.DPUClusterKey(bridge)); dpuCluster.kubeconfig == secret.Key.Name {
			w.Notify(key)
		}
	}
}
