package bridge

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
)

// Proxy is spec.proxy without its logins, which only the spec and the HostedCluster hold.
type Proxy struct {
	HTTP    ProxyURL `json:"http,omitzero"`
	HTTPS   ProxyURL `json:"https,omitzero"`
	NoProxy []string `json:"noProxy,omitempty"`
}

// ProxyURL is a proxy's URL, with a digest in place of its user and password.
type ProxyURL struct {
	Server      string `json:"server,omitempty"`
	LoginDigest string `json:"loginDigest,omitempty"`
}

// everything, in noProxy, must stand alone.
const everything = "*"

func proxyOf(bridge *v1alpha1.DPFHCPBridge, proxy *v1alpha1.Proxy) *Proxy {
	if proxy == nil {
		return nil
	}
	conceal := func(url string) ProxyURL {
		server, login := hypershift.CutLogin(url)
		if login == "" {
			return ProxyURL{Server: server}
		}
		return ProxyURL{Server: server, LoginDigest: ContentDigest(bridge, []byte(login))}
	}
	return &Proxy{HTTP: conceal(proxy.HTTPProxy), HTTPS: conceal(proxy.HTTPSProxy), NoProxy: splitNoProxy(proxy.NoProxy)}
}

// splitNoProxy takes the spaces and line breaks of a folded YAML scalar, which OpenShift would refuse, for commas.
func splitNoProxy(list string) (entries []string) {
	for _, entry := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// fault says what is wrong with noProxy. It gives the entry's place, as the entry may be a pasted URL with its password.
func (p *Proxy) fault() string {
	if p == nil || slices.Equal(p.NoProxy, []string{everything}) {
		return ""
	}
	for i, entry := range p.NoProxy {
		_, notAddress := netip.ParseAddr(entry)
		_, notNetwork := netip.ParsePrefix(entry)
		domain := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(entry, "."), "."))
		if notAddress != nil && notNetwork != nil && len(validation.IsDNS1123Subdomain(domain)) > 0 {
			return fmt.Sprintf("entry %d is not an IP address, a CIDR, a name or a domain such as .example.com; * is only allowed alone", i+1)
		}
	}
	return ""
}

// apiAddresses are how DPUs reach the hosted API. HyperShift does not exempt them from the proxy.
func (b Builder) apiAddresses(cluster *hypershift.HostedCluster) []string {
	return splitNoProxy(strings.Join([]string{b.State.VIP, b.State.NodePortAddress, cluster.APIHostname()}, ","))
}

func (b Builder) noProxy(cluster *hypershift.HostedCluster, entries []string) []string {
	if slices.Contains(entries, everything) {
		return entries
	}
	return splitNoProxy(strings.Join(slices.Concat(entries, b.apiAddresses(cluster)), ","))
}

func sameEntries(a, b []string) bool { return sets.New(a...).Equal(sets.New(b...)) }

// proxyURL puts a login back, from the spec or the cluster, whichever still has the one that the digest vouches for.
func (b Builder) proxyURL(entry ProxyURL, live hypershift.Proxy) (url string, found bool) {
	if entry.LoginDigest == "" {
		return entry.Server, true
	}
	wanted := cmp.Or(b.Bridge.Spec.Proxy, &v1alpha1.Proxy{})
	for _, candidate := range []string{wanted.HTTPProxy, wanted.HTTPSProxy, live.HTTPProxy, live.HTTPSProxy} {
		if _, login := hypershift.CutLogin(candidate); ContentDigest(b.Bridge, []byte(login)) == entry.LoginDigest {
			return strings.Replace(entry.Server, "://", "://"+login+"@", 1), true
		}
	}
	return "", false
}

func (b Builder) knowsLogins(cluster *hypershift.HostedCluster) bool {
	proxy := cmp.Or(b.State.Proxy, &Proxy{})
	_, http := b.proxyURL(proxy.HTTP, cluster.Proxy())
	_, https := b.proxyURL(proxy.HTTPS, cluster.Proxy())
	return http && https
}

// setProxy leaves the cluster as it is if a login is gone. The spec then has another, and that change comes next.
func (b Builder) setProxy(cluster *hypershift.HostedCluster) {
	if !b.knowsLogins(cluster) {
		return
	}
	live := cluster.Proxy()
	wanted := live
	wanted.HTTPProxy, wanted.HTTPSProxy, wanted.NoProxy = "", "", ""
	if proxy := b.State.Proxy; proxy != nil {
		wanted.HTTPProxy, _ = b.proxyURL(proxy.HTTP, live)
		wanted.HTTPSProxy, _ = b.proxyURL(proxy.HTTPS, live)
		// Another order is not worth a new ignition.
		entries := b.noProxy(cluster, proxy.NoProxy)
		if wanted.NoProxy = live.NoProxy; !sameEntries(entries, strings.Split(live.NoProxy, ",")) {
			wanted.NoProxy = strings.Join(entries, ",")
		}
	}
	cluster.SetProxy(wanted)
}

// liveProxy is the cluster's proxy as a state would have it, or nil.
func (p *planner) liveProxy(state *State) *Proxy {
	live, build := p.cluster.Proxy(), p.builder(state)
	if live.HTTPProxy == "" && live.HTTPSProxy == "" {
		return nil
	}
	proxy := proxyOf(p.bridge, &v1alpha1.Proxy{HTTPProxy: live.HTTPProxy, HTTPSProxy: live.HTTPSProxy, NoProxy: live.NoProxy})
	if wanted := p.desired.Proxy; wanted != nil && sameEntries(build.noProxy(p.cluster, wanted.NoProxy), proxy.NoProxy) {
		proxy.NoProxy = wanted.NoProxy
	}
	return proxy
}
