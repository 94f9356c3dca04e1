// Package clusterdns says which changes in Kubernetes concern a ClusterDNS.
package clusterdns

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

const secretIndex = "dnsparent.secret"

// Setup gives the controller its references and sources.
func Setup(c *watcher.Controller[*v1alpha1.ClusterDNS]) {
	own := c.Runner.Env.Namespaces.Own
	c.References = func(object *v1alpha1.ClusterDNS) (names []string) {
		for _, input := range clusterdns.Inputs(object) {
			names = append(names, resource.Describe(input))
		}
		if object.Spec.Provider.CloudDNS != nil {
			names = append(names, resource.Name[hypershift.HostedCluster](clusterdns.ClusterKey(object)))
		}
		return names
	}
	gone := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }, UpdateFunc: func(event.UpdateEvent) bool { return false }}
	contested := func(client.Object) []string {
		return watcher.WaitingFor(v1alpha1.ReasonDomainInUse, v1alpha1.ReasonParentZonesFull, v1alpha1.ReasonNameTaken)
	}
	c.Watch(
		watcher.Source{Object: &v1alpha1.DNSParent{}, Predicate: watcher.Changed[*v1alpha1.DNSParent](nil)},
		watcher.Source{Object: &corev1.Namespace{}, Predicate: watcher.Differs(func(namespace *corev1.Namespace) any { return namespace.Labels })},
		watcher.Source{Object: &hypershift.HostedCluster{}, Predicate: watcher.Differs(func(cluster *hypershift.HostedCluster) any { return cluster.Available() })},
		watcher.Source{Object: &corev1.Secret{}, Map: func(secret client.Object) (parents []string) {
			for _, parent := range watcher.Indexed[*v1alpha1.DNSParent](c.Cache, secretIndex, resource.KeyOf(secret).String()) {
				parents = append(parents, resource.Describe(parent))
			}
			return parents
		}},
		watcher.Source{Object: &v1alpha1.ClusterDNS{}, Predicate: gone, Map: contested},
		// A claim that was given back for lack of room may have kept another out.
		watcher.Source{Object: &coordinationv1.Lease{}, Namespace: own, Predicate: gone, Map: func(lease client.Object) []string {
			if _, ours := clusterdns.Noun.OwnerOf(lease); !ours {
				return nil
			}
			return contested(lease)
		}},
	)
	c.Cache.Index(&v1alpha1.DNSParent{}, secretIndex, func(parent client.Object) []string {
		return []string{clusterdns.ParentSecret(parent.(*v1alpha1.DNSParent), own).String()}
	})
}
