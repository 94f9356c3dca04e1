package bridge

import (
	"net/netip"
	"net/url"

	metallbv2 "go.universe.tf/metallb/api/v1beta2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// References of the bridges whose spec.advertisement depends on such objects.
const (
	bgpInput         = "a BGPPeer or a Community"
	nodeLabels       = "the labels of a Node"
	anyAdvertisement = "an advertisement"
)

func addressOf(service resource.Key) string { return "the address of Service " + service.String() }

// watchSite follows what advertisements refer to, and the address behind a host name.
func watchSite(c *controller) {
	namespace := c.Runner.Env.Namespaces.MetalLB
	c.Watch(
		watcher.Source{Object: &metallb.BGPAdvertisement{}, Namespace: namespace, Map: foreign, Predicate: watcher.Changed[*metallb.BGPAdvertisement](nil)},
		watcher.Source{Object: &metallb.BGPAdvertisement{}, Namespace: namespace, Delay: soon, Map: always(anyAdvertisement), Predicate: watcher.Changed[*metallb.BGPAdvertisement](nil)},
		watcher.Source{Object: &metallb.L2Advertisement{}, Namespace: namespace, Delay: soon, Map: always(anyAdvertisement), Predicate: watcher.Changed[*metallb.L2Advertisement](nil)},
		watcher.Source{Object: &metallb.BGPPeer{}, Namespace: namespace, Map: always(bgpInput), Predicate: existence, Trim: trimPeer},
		watcher.Source{Object: &metallb.Community{}, Namespace: namespace, Map: always(bgpInput), Predicate: watcher.Changed[*metallb.Community](nil)},
		watcher.Source{Object: &corev1.Node{}, Delay: soon, Map: always(nodeLabels), Predicate: watcher.Differs(func(node *corev1.Node) any { return node.Labels })},
	)
	// Watch would signal every bridge that names its Service, though most learn the address from their HostedCluster.
	addresses := watcher.Source{
		Object: &corev1.Service{}, Selector: bridge.APIServiceLabels.AsSelector(),
		Predicate: watcher.Differs(func(service *corev1.Service) any { return service.Status.LoadBalancer }),
	}
	c.Cache.Subscribe(addresses, func(_, after client.Object) {
		if after != nil {
			c.Notify(0, addressOf(resource.KeyOf(after)))
		}
	})
}

func siteReferences(object *v1alpha1.DPFHCPBridge, state *bridge.State) (names []string) {
	if key := bridge.TrustBundleKey(object); key.Name != "" {
		names = append(names, resource.Name[corev1.ConfigMap](key))
	}
	if state != nil && state.TrustBundle.Name != "" {
		names = append(names, resource.Name[corev1.ConfigMap](resource.Key{Namespace: object.Namespace, Name: state.TrustBundle.Name}))
	}
	announcement := bridge.Announcement{Wanted: object.Spec.Advertisement}
	if state != nil {
		announcement.Adopted = state.Announcement.Adopted
	}
	if announcement.Mode() == v1alpha1.AdvertisementNone {
		names = append(names, anyAdvertisement)
	}
	if wanted := object.Spec.Advertisement; wanted != nil {
		if wanted.Mode == v1alpha1.AdvertisementBGP {
			names = append(names, bgpInput)
		}
		if len(wanted.NodeSelectors) > 0 {
			names = append(names, nodeLabels)
		}
	}
	if object.Spec.APIHostname != "" || isNamed(object.Status.Endpoint) {
		names = append(names, addressOf(bridge.APIServiceKey(object)))
	}
	return names
}

// isNamed finds the host name that an adopted cluster may have without the spec saying so.
func isNamed(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	if err != nil || endpoint == "" {
		return false
	}
	_, err = netip.ParseAddr(parsed.Hostname())
	return err != nil
}

// trimPeer keeps a session's password out of memory. Only the name is read.
func trimPeer(object client.Object) {
	peer := object.(*metallb.BGPPeer)
	peer.Annotations, peer.Spec = nil, metallbv2.BGPPeerSpec{}
}
