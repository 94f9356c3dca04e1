package bridge

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	loginProxy  = "http://dpus:hunter2@proxy.example.com:3128"
	restartDate = "hypershift.openshift.io/restart-date"
)

func (s *site) trust(seed byte) {
	key, template := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)), &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	require.NoError(s.t, err)
	find[corev1.ConfigMap](s, "roots").Data = map[string]string{"ca-bundle.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}
}

func (s *site) build() Builder {
	return Builder{Bridge: s.bridge, State: s.state, Namespaces: resource.DefaultNamespaces}
}

// finishUpdate does what the steps of an update would for the site and the advertisement.
func (s *site) finishUpdate() {
	intent := s.plan().Intent
	require.NotNil(s.t, intent)
	intent.Updating, intent.Applying, intent.Readvertising = false, "", false
	s.state = intent
	s.objects = slices.DeleteFunc(s.objects, func(object client.Object) bool {
		return ComponentOf(object) == Advertisement || ComponentOf(object) == TrustBundle
	})
	for _, want := range s.build().Advertisement() {
		s.add(want.Object)
	}
	if intent.CopiesTrustBundle() {
		s.add(s.build().TrustBundle(s.build().Certificates(find[corev1.ConfigMap](s, "roots"))).Object)
	}
	s.build().HostedCluster(ClusterOptions{}).Mutate(s.cluster())
}

// fittedSite runs with every part of the site set.
func fittedSite(t *testing.T) *site {
	s := runningSite(t)
	s.add(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "site", Name: "roots"}})
	s.trust(1)
	spec := &s.bridge.Spec
	spec.FIPS, spec.AdditionalTrustBundleRef = new(true), &v1alpha1.LocalObjectReference{Name: "roots"}
	spec.ImageContentSources = []v1alpha1.ImageContentSource{{Source: "registry.example.com", Mirrors: []string{"mirror.example.com"}}}
	spec.Proxy = &v1alpha1.Proxy{HTTPSProxy: loginProxy, NoProxy: ".example.org"}
	spec.HostedCluster = v1alpha1.HostedClusterMetadata{Labels: map[string]string{"rack": "7"}, Annotations: map[string]string{restartDate: "monday"}}
	s.finishUpdate()
	return s
}

// forAdoption leaves the objects as a person would have made them.
func forAdoption(s *site) *site {
	s.state, s.bridge.Annotations = nil, map[string]string{v1alpha1.AnnotationAdopt: "true"}
	s.objects = slices.DeleteFunc(s.objects, func(object client.Object) bool { return ComponentOf(object) == Claim })
	for _, object := range s.objects {
		OwnerOf(s.bridge, nil).Unlabel(object)
	}
	return s
}

// fromManifest leaves a new bridge with its predecessor's objects, and nothing else to go by.
func fromManifest(s *site) *site {
	s.state, s.bridge.Annotations, s.bridge.UID, s.bridge.CreationTimestamp = nil, nil, "restored", metav1.NewTime(time.Now().Add(-time.Hour))
	return s
}

func TestPlanForTheSite(t *testing.T) {
	copied := func(s *site) *corev1.ConfigMap { return find[corev1.ConfigMap](s, "-ca-") }
	degrade := func(s *site) { s.condition("Degraded", metav1.ConditionTrue, "") }
	toProxy := func(url string) func(*site) { return func(s *site) { s.bridge.Spec.Proxy.HTTPSProxy = url } }
	const otherProxy = "http://other:secret@proxy.example.net"
	cases{
		"in place":                             {func(*site) {}, "idle"},
		"new certificates":                     {func(s *site) { s.trust(2) }, "Update"},
		"a broken bundle is not a dropped one": {func(s *site) { find[corev1.ConfigMap](s, "roots").Data = nil }, "idle"},
		"noProxy spelt another way":            {func(s *site) { s.bridge.Spec.Proxy.NoProxy = " .example.org,\n.example.org," }, "idle"},
		"a URL in noProxy":                     {func(s *site) { s.bridge.Spec.Proxy.NoProxy = loginProxy }, "Update held:SiteInvalid"},
		"a star among others":                  {func(s *site) { s.bridge.Spec.Proxy.NoProxy = "*,.example.org" }, "Update held:SiteInvalid"},
		"a bad label":                          {func(s *site) { s.bridge.Spec.HostedCluster.Labels = map[string]string{"rack": "row 7"} }, "Update held:SiteInvalid"},
		"a bad annotation":                     {func(s *site) { s.bridge.Spec.HostedCluster.Annotations = map[string]string{"a b": ""} }, "Update held:SiteInvalid"},
		"more than the state can hold": {func(s *site) {
			s.bridge.Spec.HostedCluster.Annotations = map[string]string{"note": strings.Repeat("x", maxSiteBytes)}
		}, "Update held:SiteInvalid"},

		"another proxy, degraded":    {func(s *site) { degrade(s); toProxy(otherProxy)(s) }, "Update held:UpdateHeld"},
		"another password, degraded": {func(s *site) { degrade(s); toProxy(strings.Replace(loginProxy, "2", "3", 1))(s) }, "Update"},
		"the way back, degraded":     {func(s *site) { toProxy(otherProxy)(s); s.finishUpdate(); degrade(s); toProxy(loginProxy)(s) }, "Update"},
		"new certificates, degraded": {func(s *site) { degrade(s); s.trust(2) }, "Update"},
		"the way back to none":       {func(s *site) { degrade(s); s.bridge.Spec.Proxy = nil }, "Update"},

		"the copy deleted":              {func(s *site) { s.remove(copied(s)) }, "Repair resumed drift:trust-bundle"},
		"and its content gone for good": {func(s *site) { s.remove(copied(s)); degrade(s); s.trust(2) }, "Update"},
		"the mirrors removed":           {func(s *site) { s.cluster().Spec.ImageContentSources = nil }, "Repair resumed drift:hosted-cluster"},
		"the proxy removed":             {func(s *site) { s.cluster().SetProxy(hypershift.Proxy{}) }, "Repair resumed drift:hosted-cluster"},
		"and its login gone for good":   {func(s *site) { s.cluster().SetProxy(hypershift.Proxy{}); degrade(s); toProxy(otherProxy)(s) }, "Update"},
		"FIPS removed":                  {func(s *site) { s.cluster().Spec.FIPS = nil }, "Repair resumed drift:hosted-cluster"},
		"FIPS turned off":               {func(s *site) { s.cluster().Spec.FIPS = new(false) }, "idle reported:ImmutableFieldDiffers"},
		"another's label and trustedCA": {func(s *site) {
			s.cluster().Labels["team"], s.cluster().Spec.Configuration.Proxy.TrustedCA.Name = "network", "theirs"
		}, "idle"},
	}.run(t, fittedSite)

	cases{
		"set by hand, and not in the spec": {func(s *site) {
			s.cluster().Spec.ImageContentSources = []hyperv1.ImageContentSource{{Source: "registry.example.com"}}
			s.cluster().Spec.AdditionalTrustBundle = &corev1.LocalObjectReference{Name: "theirs"}
			s.cluster().SetProxy(hypershift.Proxy{HTTPProxy: loginProxy})
		}, "idle"},
	}.run(t, runningSite)
}

func TestAHeldPasswordIsNotUsedByARepair(t *testing.T) {
	s := fittedSite(t)
	assert.NotContains(t, asJSON(s.state), "hunter2")
	s.bridge.Spec.Proxy.HTTPSProxy = "http://dpus:held@proxy.example.net"
	s.cluster().Spec.Configuration.Proxy.NoProxy = ""
	s.build().HostedCluster(ClusterOptions{}).Mutate(s.cluster())
	assert.Equal(t, hypershift.Proxy{HTTPSProxy: loginProxy, NoProxy: ".example.org," + firstVIP}, s.cluster().Proxy())
}

func TestNoProxyGainsTheAPIsAddress(t *testing.T) {
	for _, tc := range []struct{ vip, nodePort, hostname, given, want string }{
		{firstVIP, "", "", "", firstVIP},
		{firstVIP, "", "api.example.com", firstVIP + ",.example.org", firstVIP + ",.example.org,api.example.com"},
		{"", "node.example.com", "", ".example.org", ".example.org,node.example.com"},
		{firstVIP, "", "", "*", "*"},
	} {
		bridge := newSite(t).bridge
		bridge.Spec.APIHostname = tc.hostname
		state := &State{VIP: tc.vip, NodePortAddress: tc.nodePort, Site: Site{Proxy: proxyOf(bridge, &v1alpha1.Proxy{HTTPProxy: "http://proxy.example.com", NoProxy: tc.given})}}
		cluster := Builder{Bridge: bridge, State: state}.HostedCluster(ClusterOptions{}).Object.(*hypershift.HostedCluster)
		assert.Equal(t, tc.want, cluster.Proxy().NoProxy)
	}
}

func TestWhichChangesAreDisruptive(t *testing.T) {
	annotate := func(key string) func(*site) {
		return func(s *site) {
			s.bridge.Spec.HostedCluster.Annotations = map[string]string{restartDate: "monday", key: "tuesday"}
		}
	}
	for name, tc := range map[string]struct {
		edit func(*site)
		want bool
	}{
		"the mirrors":             {func(s *site) { s.bridge.Spec.ImageContentSources = nil }, true},
		"the certificates":        {func(s *site) { s.trust(2) }, true},
		"the proxy":               {func(s *site) { s.bridge.Spec.Proxy.NoProxy = "" }, true},
		"HyperShift's annotation": {annotate(restartDate), true},
		"a resource override":     {annotate("resource-request-override.hypershift.openshift.io/etcd.etcd"), true},
		"the placement":           {func(s *site) { s.bridge.Spec.NodeSelector = map[string]string{"a": "b"} }, true},
		"the VIP":                 {func(s *site) { s.bridge.Spec.MetalLBVirtualIP = otherVIP }, true},
		"the advertisement":       {func(s *site) { s.bridge.Spec.Advertisement = &v1alpha1.Advertisement{Mode: v1alpha1.AdvertisementNone} }, true},
		"the same, spelt out":     {func(s *site) { s.bridge.Spec.Advertisement = &v1alpha1.Advertisement{Mode: v1alpha1.AdvertisementL2} }, false},
		"the VIP put in noProxy":  {func(s *site) { s.bridge.Spec.Proxy.NoProxy += "," + firstVIP }, false},
		"a label":                 {func(s *site) { s.bridge.Spec.HostedCluster.Labels = nil }, false},
		"another annotation":      {annotate("example.com/owner"), false},
		"forcing an upgrade":      {annotate(hyperv1.ForceUpgradeToAnnotation), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := fittedSite(t)
			tc.edit(s)
			s.annotate(v1alpha1.AnnotationConfirmVIP, otherVIP)
			snapshot, err := s.loader().Load(t.Context(), s.bridge)
			require.NoError(t, err)
			p := &planner{Snapshot: snapshot}
			p.desired, _ = snapshot.desiredState()
			changes := p.changes(snapshot.state)
			require.Len(t, changes, 1)
			assert.Equal(t, tc.want, changes[0].disruptive)
			assert.False(t, changes[0].repair)
		})
	}
}

func TestAdoptionComparesTheSite(t *testing.T) {
	const refused = "Adopt held:AdoptionRefused"
	cases{
		"the same": {func(*site) {}, "Adopt"},
		"a spec that says less": {func(s *site) {
			s.bridge.Spec.FIPS, s.bridge.Spec.Proxy, s.bridge.Spec.ImageContentSources, s.bridge.Spec.AdditionalTrustBundleRef = nil, nil, nil, nil
		}, "Adopt"},
		"another label":           {func(s *site) { s.bridge.Spec.HostedCluster.Labels = map[string]string{"rack": "8"} }, "Adopt"},
		"its own ConfigMap":       {func(s *site) { s.cluster().Spec.AdditionalTrustBundle.Name = "roots" }, "Adopt"},
		"other certificates":      {func(s *site) { s.trust(2) }, refused},
		"no FIPS":                 {func(s *site) { s.cluster().Spec.FIPS = nil }, refused},
		"FIPS, against the spec":  {func(s *site) { s.bridge.Spec.FIPS = new(false) }, refused},
		"no host name":            {func(s *site) { s.bridge.Spec.APIHostname, s.bridge.Spec.Proxy = "api.example.com", nil }, refused},
		"a smaller etcd":          {func(s *site) { s.bridge.Spec.Etcd.Size = "16Gi" }, refused},
		"no snapshot":             {func(s *site) { s.bridge.Spec.Etcd.RestoreSnapshotURL = "s3://backups/dpus.db" }, refused},
		"no mirrors":              {func(s *site) { s.cluster().Spec.ImageContentSources = nil }, refused},
		"noProxy without the VIP": {func(s *site) { s.cluster().Spec.Configuration.Proxy.NoProxy = ".example.org" }, refused},
	}.run(t, func(t *testing.T) *site { return forAdoption(fittedSite(t)) })
}

func TestARestoreReadsTheSiteFromTheCluster(t *testing.T) {
	s := fittedSite(t)
	applied := s.state.Site
	assert.Equal(t, applied, fromManifest(s).plan().Intent.Site)

	spec := &s.bridge.Spec
	spec.ImageContentSources, spec.AdditionalTrustBundleRef, spec.Proxy, spec.HostedCluster = nil, nil, nil, v1alpha1.HostedClusterMetadata{}
	s.state = s.plan().Intent
	assert.Empty(t, s.build().HostedCluster(ClusterOptions{}).Diff(s.cluster())[1:], "a manifest that says less changes nothing but the bridge's UID")
	assert.Equal(t, s.cluster().TrustBundleName(), s.state.TrustBundle.Name)

	s.cluster().Spec.FIPS = nil
	assert.Equal(t, "Restore held:ImmutableFieldDiffers", outline(fromManifest(s).plan()))
}

func TestTheServiceShowsTheVIPBehindAHostName(t *testing.T) {
	bridge, state := newSite(t).bridge, &State{VIP: firstVIP}
	bridge.Spec.APIHostname = "api.example.com"
	cluster := Builder{Bridge: bridge, State: state}.HostedCluster(ClusterOptions{}).Object.(*hypershift.HostedCluster)
	at := func(addresses ...string) *corev1.Service {
		service := &corev1.Service{}
		for _, address := range addresses {
			service.Status.LoadBalancer.Ingress = append(service.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{IP: address})
		}
		return service
	}
	assert.Nil(t, CheckService(cluster, at(firstVIP), state))
	assert.Nil(t, CheckService(cluster, at("2001:db8::1", firstVIP), state))
	assert.Equal(t, v1alpha1.ReasonProgressing, CheckService(cluster, nil, state).Reason)
	assert.Equal(t, v1alpha1.ReasonProgressing, CheckService(cluster, at(), state).Reason)
	assert.Equal(t, v1alpha1.ReasonEndpointMismatch, CheckService(cluster, at(otherVIP), state).Reason)
}
