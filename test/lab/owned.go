package lab

import (
	"context"
	"fmt"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// ownedKinds are the kinds that the product creates for a bridge.
var ownedKinds = []schema.GroupVersionKind{
	hyperv1.GroupVersion.WithKind("HostedCluster"),
	hyperv1.GroupVersion.WithKind("NodePool"),
	metallbv1.GroupVersion.WithKind("IPAddressPool"),
	metallbv1.GroupVersion.WithKind("L2Advertisement"),
	metallbv1.GroupVersion.WithKind("BGPAdvertisement"),
	corev1.SchemeGroupVersion.WithKind("Secret"),
	corev1.SchemeGroupVersion.WithKind("ConfigMap"),
	coordinationv1.SchemeGroupVersion.WithKind("Lease"),
	v1alpha1.GroupVersion.WithKind("ClusterDNS"),
}

// OwnedBy selects what carries a bridge's namespace and name, whatever its UID.
func OwnedBy(bridge client.ObjectKey) client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.LabelBridgeNamespace: bridge.Namespace, v1alpha1.LabelBridgeName: bridge.Name}
}

// Owned lists, as "Kind namespace/name", all that carries a bridge's labels.
func (l *Lab) Owned(ctx context.Context, bridge client.ObjectKey) ([]string, error) {
	var names []string
	for _, kind := range ownedKinds {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := l.Client.List(ctx, list, OwnedBy(bridge)); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			names = append(names, fmt.Sprintf("%s %s/%s", kind.Kind, item.Namespace, item.Name))
		}
	}
	return names, nil
}
