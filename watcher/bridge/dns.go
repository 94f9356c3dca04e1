package bridge

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

func watchDNS(c *controller) {
	// The steps of a ClusterDNS that is merely at work tell a bridge nothing.
	said := func(names *v1alpha1.ClusterDNS) string {
		if ready := meta.FindStatusCondition(names.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue && ready.Reason != v1alpha1.ReasonProgressing {
			return ready.Message
		}
		return ""
	}
	c.Watch(watcher.Source{Object: &v1alpha1.ClusterDNS{}, Map: foreign, Predicate: watcher.Changed(func(before, after *v1alpha1.ClusterDNS) bool {
		return !slices.Equal(before.Status.APIAddresses, after.Status.APIAddresses) || said(before) != said(after)
	})})
}
