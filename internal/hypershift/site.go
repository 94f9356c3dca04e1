package hypershift

import (
	"maps"
	"regexp"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
)

// FIPS says whether the nodes run in FIPS mode.
func (c *HostedCluster) FIPS() bool { return c.Spec.FIPS != nil && *c.Spec.FIPS }

// APIHostname is the name that stands for the load balancer's address in the endpoint, if there is one.
func (c *HostedCluster) APIHostname() string {
	if balancer := c.APIStrategy().LoadBalancer; balancer != nil {
		return balancer.Hostname
	}
	return ""
}

// EtcdSize is that of each of etcd's volumes, or zero if the cluster names none.
func (c *HostedCluster) EtcdSize() resource.Quantity {
	if managed := c.Spec.Etcd.Managed; managed != nil && managed.Storage.PersistentVolume != nil && managed.Storage.PersistentVolume.Size != nil {
		return managed.Storage.PersistentVolume.Size.DeepCopy()
	}
	return resource.Quantity{}
}

// SnapshotURL is where etcd's first data came from, if from anywhere. It may be pre-signed.
func (c *HostedCluster) SnapshotURL() string {
	if managed := c.Spec.Etcd.Managed; managed != nil && len(managed.Storage.RestoreSnapshotURL) > 0 {
		return managed.Storage.RestoreSnapshotURL[0]
	}
	return ""
}

// TrustBundleName names the ConfigMap of further certificates, if there is one.
func (c *HostedCluster) TrustBundleName() string {
	if ref := c.Spec.AdditionalTrustBundle; ref != nil {
		return ref.Name
	}
	return ""
}

// Proxy is the nodes' proxy, which may be empty.
func (c *HostedCluster) Proxy() Proxy {
	if configuration := c.Spec.Configuration; configuration != nil && configuration.Proxy != nil {
		return *configuration.Proxy
	}
	return Proxy{}
}

// SetProxy sets the nodes' proxy, or removes an empty one.
func (c *HostedCluster) SetProxy(proxy Proxy) {
	switch {
	case equality.Semantic.DeepEqual(proxy, c.Proxy()):
	case equality.Semantic.DeepEqual(proxy, Proxy{}):
		c.Configure().Proxy = nil
	default:
		c.Configure().Proxy = &proxy
	}
}

// Configure gives spec.configuration to change. That is never removed, as it may hold fields that our type lacks.
func (c *HostedCluster) Configure() *Configuration {
	if c.Spec.Configuration == nil {
		c.Spec.Configuration = &Configuration{}
	}
	return c.Spec.Configuration
}

// ControlPlaneAnnotations gives the annotations that may restart the control plane's pods.
// Which do depends on the release, so that is taken of all in HyperShift's domain but the one that only lets an upgrade begin.
func (c *HostedCluster) ControlPlaneAnnotations() map[string]string {
	annotations := maps.Clone(c.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return !strings.HasSuffix(domain, hyperv1.GroupVersion.Group) || key == hyperv1.ForceUpgradeToAnnotation
	})
	return annotations
}

// CutLogin takes the user and password out of a URL. It does not parse: a URL with a password pasted into it is often not a valid one.
func CutLogin(url string) (rest, login string) {
	at := strings.LastIndex(url, "@")
	if at < 0 {
		return url, ""
	}
	scheme, login, found := strings.Cut(url[:at], "://")
	if !found {
		return url[at+1:], scheme
	}
	return scheme + "://" + url[at+1:], login
}

const concealed = "REDACTED"

var loginInURL = regexp.MustCompile(`://[^\s/"]+@`)

// Conceal takes the proxy's logins and the snapshot's URL out of what others say of the cluster.
func (c *HostedCluster) Conceal(text string) string {
	if url := c.SnapshotURL(); url != "" {
		text = strings.ReplaceAll(text, url, concealed)
		// The signature is in the query, which may be quoted in pieces.
		_, query, _ := strings.Cut(url, "?")
		for parameter := range strings.SplitSeq(query, "&") {
			if strings.Contains(parameter, "=") {
				text = strings.ReplaceAll(text, parameter, concealed)
			}
		}
	}
	for _, url := range []string{c.Proxy().HTTPProxy, c.Proxy().HTTPSProxy} {
		if _, login := CutLogin(url); login != "" {
			text = strings.ReplaceAll(text, login+"@", concealed+"@")
		}
	}
	// A message may be about an earlier proxy.
	return loginInURL.ReplaceAllString(text, "://"+concealed+"@")
}
