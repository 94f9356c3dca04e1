package agent

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	electionPeriod = 3 * time.Second
	leaseDuration  = 15 * time.Second
	// annotationDisabled, on a Lease, invites a node that has working sockets to take over.
	annotationDisabled = "dpfhcp.io/disabled"
)

// election decides which node holds a prefix. Unlike client-go's, it lets a holder go on while the API server is down,
// and does not count that time against the holder afterwards: a move of the prefix moves its route.
type election struct {
	*Agent
	// version is that of another's Lease, as it has been since seenAt.
	version string
	seenAt  time.Time
}

// standing is what a round depends on.
type standing struct {
	// disabled says that this node holds the prefix and cannot open its sockets.
	disabled bool
	// able says whether it could open them now.
	able func() bool
}

// round says whether this node holds the prefix. After an error, whoever held it still does.
func (e *election) round(ctx context.Context, object *prefixv1.DynamicPrefix, own standing) (holds bool, err error) {
	defer func() {
		if err != nil && !resource.IsRace(err) {
			e.version = ""
		}
	}()
	if selected, err := e.selected(ctx, object); !selected {
		return false, err
	}
	key := prefix.LeaseKey(e.Namespace, object)
	lease, err := resource.Get[coordinationv1.Lease](ctx, e.Client, key)
	if err != nil {
		return false, err
	}
	if lease == nil {
		lease = resource.Ref[coordinationv1.Lease](key)
		version, kind := resource.KindOf(object).ToAPIVersionAndKind()
		lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: kind, Name: object.Name, UID: object.UID}}
		e.claim(lease, own.disabled)
		_, err = resource.Create(ctx, e.Client, lease)
		return err == nil, err
	}
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder != e.Node && holder != "" {
		if lease.ResourceVersion != e.version {
			e.version, e.seenAt = lease.ResourceVersion, time.Now()
		}
		if time.Since(e.seenAt) < leaseDuration && (lease.Annotations[annotationDisabled] != "true" || !own.able()) {
			return false, nil
		}
	}
	_, err = resource.Patch(ctx, e.Client, lease, func(lease *coordinationv1.Lease) { e.claim(lease, own.disabled) })
	return err == nil, err
}

func (e *election) selected(ctx context.Context, object *prefixv1.DynamicPrefix) (bool, error) {
	if len(object.Spec.NodeSelector) == 0 {
		return true, nil
	}
	node := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: e.Node}}
	node.SetGroupVersionKind(resource.KindOf(&corev1.Node{}))
	found, err := resource.Read(ctx, e.Client, node)
	if err == nil && found == nil {
		err = fmt.Errorf("there is no Node %q to compare with spec.nodeSelector; check --node-name", e.Node)
	}
	return err == nil && labels.SelectorFromSet(object.Spec.NodeSelector).Matches(labels.Set(found.GetLabels())), err
}

func (e *election) claim(lease *coordinationv1.Lease, disabled bool) {
	now := metav1.NowMicro()
	if ptr.Deref(lease.Spec.HolderIdentity, "") != e.Node {
		lease.Spec.HolderIdentity, lease.Spec.AcquireTime = &e.Node, &now
	}
	lease.Spec.RenewTime, lease.Spec.LeaseDurationSeconds = &now, new(int32(leaseDuration/time.Second))
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationDisabled, fmt.Sprint(disabled))
}
