package watcher

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/survey"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/workflows"
)

// unsettled bridges may wait for something that their spec does not name: a pool to shrink, a Node, a rival to go.
var unsettled = Interest{Kind: "unsettled"}

// Bridges watches all that bridges depend on.
type Bridges struct {
	*Keeper[*v1alpha1.DPFHCPBridge]
	surveyor    *survey.Surveyor
	cache       *survey.Cache
	approvals   *approvals
	dpuClusters *feed.Table[fingerprint]
	feeds       []feed.Feed
}

// NewBridges sets up the watches. The cache's tables are run by the caller, in every replica.
func NewBridges(source *feed.Source, surveyor *survey.Surveyor, cache *survey.Cache,
	store *status.Store[*v1alpha1.DPFHCPBridge], temporal *Temporal, checkInterval time.Duration,
) *Bridges {
	w := &Bridges{surveyor: surveyor, cache: cache}
	w.Keeper = &Keeper[*v1alpha1.DPFHCPBridge]{
		Store: store, Temporal: temporal, Definition: workflows.Bridge, CheckInterval: checkInterval,
		Interests: w.interestsOf, NeedsChild: applied.Injected, Changed: recordLost,
	}
	w.Init(source)
	w.approvals = newApprovals(w)
	w.Table.Subscribe(w.bridgeChanged)

	namespaces := surveyor.Namespaces
	w.dpuClusters = w.follow(source, kube.DPUCluster, "", []string{"spec"}, []string{"status", "phase"})
	w.follow(source, kube.HostedCluster, "", []string{"metadata", "ownerReferences"}, []string{"status"})
	w.follow(source, kube.NodePool, "", []string{"metadata", "ownerReferences"})
	w.follow(source, kube.Pool, namespaces.MetalLB, []string{"metadata", "ownerReferences"})
	w.follow(source, kube.Advertisement, namespaces.MetalLB, []string{"metadata", "ownerReferences"})
	w.stream(source, kube.Secret, "")
	w.stream(source, kube.ConfigMap, "")
	w.stream(source, kube.Namespace, "")
	w.stream(source, kube.StorageClass, "")
	w.stream(source, kube.Lease, namespaces.Own)
	w.feeds = append(w.feeds, feed.NewStream(source, kube.Node, "", func(metav1.Object) { w.notifyWaitingFor(v1alpha1.ReasonNotEnoughNodes) }))
	cache.PoolTable.Subscribe(w.poolChanged)
	return w
}

// Run signals the workflows until ctx ends.
func (w *Bridges) Run(ctx context.Context) error {
	feed.Await(ctx, w.cache.PoolTable, w.cache.DPUTable)
	for _, each := range w.feeds {
		each.OnGap(w.approvals.reconnectAll)
	}
	go w.approvals.run(ctx)
	return w.Keeper.Run(ctx, w.feeds...)
}

// All lists the bridges, which must not be changed.
func (w *Bridges) All() []*v1alpha1.DPFHCPBridge {
	return slices.Collect(maps.Values(w.Table.All()))
}

func in(kind kube.Kind, namespace, name string) Interest {
	return Interest{Kind: kind.Name, Key: kube.Key{Namespace: namespace, Name: name}}
}

func adminKubeconfig(bridge *v1alpha1.DPFHCPBridge) Interest {
	return in(kube.Secret, bridge.Namespace, bridge.Spec.ClusterName+"-admin-kubeconfig")
}

// interestsOf lists what a bridge reads and that does not carry its labels, or may lose them unseen.
func (w *Bridges) interestsOf(bridge *v1alpha1.DPFHCPBridge) []Interest {
	spec, local, namespaces := bridge.Spec, bridge.Namespace, w.surveyor.Namespaces
	interests := []Interest{
		in(kube.DPUCluster, spec.DPUClusterRef.Namespace, spec.DPUClusterRef.Name),
		in(kube.HostedCluster, local, spec.ClusterName),
		in(kube.NodePool, local, spec.ClusterName),
		in(kube.Secret, local, spec.PullSecretRef.Name),
		in(kube.Secret, local, spec.SSHKeySecretRef.Name),
		adminKubeconfig(bridge),
		{Kind: kube.ConfigMap.Name, Key: namespaces.ImageMap()},
	}
	record, _ := applied.Read(bridge)
	if record == nil || record.HostedClusterUID == "" || bridge.DeletionTimestamp != nil || !isReady(bridge) && record.WasAvailable {
		interests = append(interests, unsettled,
			in(kube.StorageClass, "", spec.EtcdStorageClass), in(kube.Namespace, "", namespaces.MetalLB),
			in(kube.Namespace, "", owner.ControlPlaneNamespace(bridge)), in(kube.Namespace, "", local))
	}
	if record != nil {
		interests = append(interests,
			in(kube.Secret, local, record.EtcdKey.Name), in(kube.Secret, local, record.PullSecret.Name), in(kube.Secret, local, record.SSHKey.Name),
			in(kube.Secret, spec.DPUClusterRef.Namespace, record.Kubeconfig), in(kube.ConfigMap, local, desired.OverrideName(bridge, record.Release)))
	}
	var vip string
	if parsed, err := netip.ParseAddr(spec.MetalLBVirtualIP); err == nil {
		vip = parsed.String()
	}
	for _, wanted := range claim.ForBridge(bridge, vip) {
		interests = append(interests, in(kube.Lease, namespaces.Own, wanted.LeaseName()))
	}
	return interests
}

func isReady(bridge *v1alpha1.DPFHCPBridge) bool {
	return slices.ContainsFunc(bridge.Status.Conditions, func(condition metav1.Condition) bool {
		return condition.Type == v1alpha1.ConditionReady && condition.Status == metav1.ConditionTrue && condition.ObservedGeneration == bridge.Generation
	})
}

// recordLost tells someone else's change to the record from ours, which always leaves it readable.
func recordLost(before, after *v1alpha1.DPFHCPBridge) bool {
	if before.Annotations[v1alpha1.AnnotationApplied] == after.Annotations[v1alpha1.AnnotationApplied] {
		return false
	}
	_, wasDamaged := applied.Read(before)
	record, _ := applied.Read(after)
	return record == nil || wasDamaged != nil
}

func (w *Bridges) bridgeChanged(key kube.Key, before, after **v1alpha1.DPFHCPBridge) {
	if after == nil {
		// Its claims may be free now.
		w.notifyWaitingFor(contested...)
	}
	if before == nil || after == nil || (*before).UID != (*after).UID ||
		(*before).Annotations[v1alpha1.AnnotationApplied] != (*after).Annotations[v1alpha1.AnnotationApplied] {
		w.approvals.reconnect(key)
	} else if (*before).Generation != (*after).Generation {
		// The allowed networks may have changed.
		w.approvals.notify(key)
	}
}

// contested are the reasons that end when another's object goes.
var contested = []string{
	v1alpha1.ReasonDPUClusterInUse, v1alpha1.ReasonVIPConflict, v1alpha1.ReasonNamespaceTaken,
	v1alpha1.ReasonNameTaken, v1alpha1.ReasonAdoptionRefused,
}

// notifyWaitingFor signals the bridges whose status gives one of the reasons.
func (w *Bridges) notifyWaitingFor(reasons ...string) {
	for _, key := range w.Interested(unsettled) {
		if w.waitsFor(key, reasons...) {
			w.Notify(key)
		}
	}
}

func (w *Bridges) waitsFor(key kube.Key, reasons ...string) bool {
	bridge, ok := w.Table.Get(key)
	return ok && slices.ContainsFunc(bridge.Status.Conditions, func(condition metav1.Condition) bool {
		return slices.Contains(reasons, condition.Reason)
	})
}

// poolChanged signals the bridges whose VIP a pool has stopped holding.
func (w *Bridges) poolChanged(_ kube.Key, before, _ *metallb.Pool) {
	if before == nil {
		return
	}
	for _, key := range w.Interested(unsettled) {
		if bridge, ok := w.Table.Get(key); ok {
			if vip, err := netip.ParseAddr(bridge.Spec.MetalLBVirtualIP); err == nil && before.Contains(vip) {
				w.Notify(key)
			}
		}
	}
}
