package bridge

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/tenancy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

func watchTenancy(c *controller) {
	c.Watch(
		watcher.Source{Object: &dpf.DPUCluster{}, Predicate: watcher.Differs(func(cluster *dpf.DPUCluster) any {
			return tenancy.BoundOn(cluster, v1alpha1.AnnotationAllowedNamespaces)
		})},
		watcher.Source{
			Object: &corev1.Namespace{},
			Predicate: watcher.Differs(func(namespace *corev1.Namespace) any {
				return tenancy.BoundOn(namespace, v1alpha1.AnnotationAllowedVIPs)
			}),
			Map: func(namespace client.Object) []string { return []string{vipsOf(namespace.GetName())} },
		},
	)
}

func tenancyReferences(object *v1alpha1.DPFHCPBridge) []string {
	return []string{vipsOf(object.Namespace)}
}

func vipsOf(namespace string) string { return "the VIPs of " + namespace }
