package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// siteSecret is in every proxy password and in the snapshot's signature.
const siteSecret = "0pen-sesame"

const (
	snapshotURL   = "https://backups.example.com/etcd/dpus.db?X-Amz-Signature=" + siteSecret
	priorityClass = "hypershift.openshift.io/control-plane-priority-class"
)

func proxyURL(version string) string {
	return "http://dpus:" + siteSecret + version + "@proxy.example.com:3128"
}

func (s site) hostname() string { return "api." + s.Namespace + ".example.com" }

func (s site) newTrustBundle() *corev1.ConfigMap {
	s.T.Helper()
	authority, err := lab.NewAuthority("site")
	require.NoError(s.T, err)
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "site-ca"}, Data: map[string]string{"ca-bundle.crt": string(authority.PEM())}}
}

func (s site) trustBundleCopy() *corev1.ConfigMap {
	s.T.Helper()
	return labtest.Read(s.Fixture, client.ObjectKey{Namespace: s.Namespace, Name: s.HostedCluster().Spec.AdditionalTrustBundle.Name}, &corev1.ConfigMap{})
}

func (s site) toFitTheSite(b *v1alpha1.DPFHCPBridge) {
	b.Spec.FIPS, b.Spec.APIHostname, b.Spec.Etcd = new(true), s.hostname(), v1alpha1.Etcd{Size: "16Gi", RestoreSnapshotURL: snapshotURL}
	b.Spec.ImageContentSources = []v1alpha1.ImageContentSource{{Source: "registry.example.com/ocp", Mirrors: []string{"mirror.example.com:5000/ocp"}}}
	b.Spec.AdditionalTrustBundleRef = &v1alpha1.LocalObjectReference{Name: "site-ca"}
	b.Spec.Proxy = &v1alpha1.Proxy{HTTPProxy: proxyURL("1"), HTTPSProxy: proxyURL("1"), NoProxy: ".example.org, 192.0.2.0/24"}
	b.Spec.HostedCluster = v1alpha1.HostedClusterMetadata{
		Labels: map[string]string{"example.com/rack": "7", "example.com/row": "b"}, Annotations: map[string]string{priorityClass: "high"},
	}
}

// waitCluster waits until the HostedCluster satisfies a test, and then until the bridge is Ready.
func (s site) waitCluster(what string, satisfied func(*hyperv1.HostedCluster) bool) *hyperv1.HostedCluster {
	s.T.Helper()
	s.WaitFor(what, func(*v1alpha1.DPFHCPBridge) bool { return satisfied(s.HostedCluster()) })
	s.WaitReady()
	return s.HostedCluster()
}

func (s site) requireSecretKept() {
	s.T.Helper()
	bridge := s.Get()
	for place, content := range map[string]any{
		"status": bridge.Status, "annotations": bridge.Annotations, "events": s.Events(), "history": fmt.Sprint(s.History(s.WorkflowID())), "log": product.Log(),
	} {
		text, err := json.Marshal(content)
		require.NoError(s.T, err)
		require.False(s.T, strings.Contains(string(text), siteSecret), "the secret is in the %s", place)
	}
}

// quotingPolicy refuses one password, and quotes it as a careless webhook might.
const quotingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: proxy-of-%[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [hypershift.openshift.io], apiVersions: ["*"], resources: [hostedclusters], operations: [UPDATE]}]
  validations:
    - expression: 'request.namespace != "%[1]s" || object.spec.?configuration.?proxy.?httpProxy.orValue("") != "%[2]s"'
      messageExpression: '"the site forbids " + object.spec.configuration.proxy.httpProxy'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: proxy-of-%[1]s}
spec: {policyName: proxy-of-%[1]s, validationActions: [Deny]}
`

func TestABridgeFitsItsSite(t *testing.T) {
	s := newSite(t)
	s.toFitTheSite(s.Bridge)
	bundle := s.newTrustBundle()
	certificate := bundle.Data["ca-bundle.crt"]
	bundle.Data["ca-bundle.crt"] = "\ufeff# The site's CA\r\n" + strings.ReplaceAll(certificate, "\n", "\r\n")
	foreseen := planOf(s.Fixture, 0, manifestOf(s.Fixture, s.Bridge, s.PullSecret, s.SSHKey, s.DPUCluster, bundle)).
		Says("with its API at "+s.hostname(), v1alpha1.ReasonSnapshotWithoutKey).Omits(siteSecret)

	s.Apply().WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonTrustBundleNotFound, s.Namespace+"/site-ca")
	s.requireNoEffect(time.Time{})
	s.Create(bundle)
	assert.Equal(t, "https://"+s.hostname()+":6443", s.WaitReady().Status.Endpoint)

	made, vip := s.HostedCluster(), s.Bridge.Spec.MetalLBVirtualIP
	assert.True(t, made.Spec.FIPS)
	assert.Equal(t, "16Gi", made.Spec.Etcd.Managed.Storage.PersistentVolume.Size.String())
	assert.Equal(t, []string{snapshotURL}, made.Spec.Etcd.Managed.Storage.RestoreSnapshotURL)
	assert.Equal(t, []hyperv1.ImageContentSource{{Source: "registry.example.com/ocp", Mirrors: []string{"mirror.example.com:5000/ocp"}}}, made.Spec.ImageContentSources)
	assert.Equal(t, proxyURL("1"), made.Spec.Configuration.Proxy.HTTPSProxy)
	assert.Equal(t, ".example.org,192.0.2.0/24,"+vip+","+s.hostname(), made.Spec.Configuration.Proxy.NoProxy)
	assert.Subset(t, made.Labels, s.Bridge.Spec.HostedCluster.Labels)
	assert.Equal(t, "high", made.Annotations[priorityClass])
	assert.Equal(t, map[string]string{"ca-bundle.crt": certificate}, s.trustBundleCopy().Data)
	foreseen.Says(s.trustBundleCopy().Name + ", a copy of site-ca")
	s.JoinDPU()

	for _, part := range []struct {
		name string
		run  func(site)
	}{
		{"drift is repaired", site.driftFromTheSite},
		{"a new bundle gets a new copy", site.rotateTrustBundle},
		{"a new password is never quoted", site.rotateProxyPassword},
		{"the Service shows the VIP behind the name", site.moveBehindHostname},
		{"a restore changes nothing", site.restoreFromManifest},
		{"what is dropped is removed", site.dropTheSite},
	} {
		passed := t.Run(part.name, func(sub *testing.T) {
			s.T = sub
			defer func() { s.T = t }()
			part.run(s)
			s.requireSecretKept()
		})
		require.True(t, passed, "each part builds on the last")
	}
}

func (s site) driftFromTheSite() {
	before, copied := s.HostedCluster(), s.trustBundleCopy()
	s.Patch(s.HostedCluster(), `{"metadata":{"annotations":{"`+priorityClass+`":"low","example.com/theirs":"kept"}}}`)
	s.waitCluster("the annotation to be back", func(hc *hyperv1.HostedCluster) bool { return hc.Annotations[priorityClass] == "high" })
	s.Patch(s.HostedCluster(), `{"metadata":{"labels":{"example.com/rack":null,"example.com/theirs":"kept"}},
		"spec":{"fips":null,"imageContentSources":null,"additionalTrustBundle":null,"configuration":{"proxy":null}}}`)
	after := s.waitCluster("the site to be back", func(hc *hyperv1.HostedCluster) bool { return hc.Labels["example.com/rack"] == "7" })
	assert.Equal(s.T, before.Spec, after.Spec)

	s.Patch(s.trustBundleCopy(), `{"data":{"ca-bundle.crt":"overwritten"}}`)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", copied.Name)
	assert.Equal(s.T, copied.Data, s.trustBundleCopy().Data)
	s.WaitReady()
}

func (s site) rotateTrustBundle() {
	old, bundle := s.trustBundleCopy(), s.newTrustBundle()
	data, err := json.Marshal(map[string]any{"data": bundle.Data})
	require.NoError(s.T, err)
	s.Patch(bundle, `{"data":{"ca-bundle.crt":"`+brokenContent+`"}}`)
	s.WaitFalse(v1alpha1.ConditionSecretsValid, v1alpha1.ReasonTrustBundleInvalid, "no PEM certificate")
	assert.Equal(s.T, old.Name, s.trustBundleCopy().Name)

	s.Patch(bundle, string(data))
	s.WaitDeleted(old)
	s.WaitReady()
	assert.Equal(s.T, bundle.Data, s.trustBundleCopy().Data)
}

func (s site) rotateProxyPassword() {
	toPassword := func(version string) specEdit {
		return func(b *v1alpha1.DPFHCPBridge) { b.Spec.Proxy.HTTPProxy = proxyURL(version) }
	}
	edited := s.Get()
	toPassword("2")(edited)
	edited.ObjectMeta, edited.Status = metav1.ObjectMeta{Namespace: s.Namespace, Name: edited.Name}, v1alpha1.DPFHCPBridgeStatus{}
	planOf(s.Fixture, 0, manifestOf(s.Fixture, edited)).Says("spec.proxy.httpProxy", "spec.configuration.proxy.httpProxy").Omits(siteSecret)
	toPassword("#2")(edited)
	planOf(s.Fixture, 1, manifestOf(s.Fixture, edited)).Says("percent-encoded").Omits(siteSecret)

	policy, err := lab.Decode(fmt.Appendf(nil, quotingPolicy, s.Namespace, proxyURL("2")))
	require.NoError(s.T, err)
	s.Create(policy[0], policy[1])
	defer s.Remove(policy[1], policy[0])
	s.Eventually(func() error {
		probe := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"configuration":{"proxy":{"httpProxy":%q}}}}`, proxyURL("2")))
		if err := s.Lab.Client.Patch(s.Ctx, s.HostedCluster(), probe, client.DryRunAll); !strings.Contains(fmt.Sprint(err), "forbids "+proxyURL("2")) {
			return errors.Join(errors.New("the policy does not quote the password yet"), err)
		}
		return nil
	})
	s.change(toPassword("2"))
	s.WaitFor("the refusal", func(b *v1alpha1.DPFHCPBridge) bool {
		return b.Status.Operation != nil && slices.ContainsFunc(b.Status.Operation.Steps, func(step v1alpha1.Step) bool {
			return strings.Contains(step.LastError, "the site forbids http://REDACTED@proxy.example.com:3128")
		})
	})
	s.requireSecretKept()
	s.change(toPassword("3"))
	s.waitCluster("the third password", func(hc *hyperv1.HostedCluster) bool { return hc.Spec.Configuration.Proxy.HTTPProxy == proxyURL("3") })

	s.behave(hypershift.Behavior{ReconcileError: "cannot fetch " + snapshotURL + " through " + proxyURL("3")})
	s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, "", "cannot fetch REDACTED through http://REDACTED@proxy.example.com:3128")
	path := filepath.Join(s.T.TempDir(), "bundle.tar.gz")
	s.Plugin(0, "support-bundle", path)
	content := s.Unpack(path)
	assert.Contains(s.T, content, `"loginDigest":"REDACTED"`)
	assert.NotContains(s.T, content, siteSecret)
	s.requireSecretKept()
	s.recover()
	s.WaitReady()
}

func (s site) moveBehindHostname() {
	old, vip := s.Bridge.Spec.MetalLBVirtualIP, labtest.NewVIP()
	s.change(toVIP(vip))
	s.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonVIPMoveUnconfirmed, "until "+s.hostname()+" resolves to it")
	s.Lab.MetalLB.Hold(s.ControlPlaneNamespace(), true)
	s.change(toConfirmedVIP(vip))
	s.waitStep(v1alpha1.OperationUpdate, "WaitForControlPlane", v1alpha1.StepWaiting)
	s.WaitFalse(v1alpha1.ConditionMetalLBConfigured, v1alpha1.ReasonProgressing, "to move from "+old+" to "+vip)
	s.Lab.MetalLB.Hold(s.ControlPlaneNamespace(), false)
	assert.Equal(s.T, "https://"+s.hostname()+":6443", s.WaitReady().Status.Endpoint)
	assert.Equal(s.T, vip, s.apiService().Status.LoadBalancer.Ingress[0].IP)
	assert.Equal(s.T, ".example.org,192.0.2.0/24,"+vip+","+s.hostname(), s.HostedCluster().Spec.Configuration.Proxy.NoProxy)
}

func (s site) restoreFromManifest() {
	spec, before, copied := s.Get().Spec, s.HostedCluster(), s.trustBundleCopy()
	s.lose()
	s.reapply(func(b *v1alpha1.DPFHCPBridge) { b.Spec = spec })
	s.WaitReady()
	s.requireAlive(before, copied)
	assert.Equal(s.T, before.Generation, s.HostedCluster().Generation)
	assert.Equal(s.T, string(s.Bridge.UID), s.trustBundleCopy().Labels[v1alpha1.LabelBridgeUID])
}

func (s site) dropTheSite() {
	copied := s.trustBundleCopy()
	s.Patch(s.HostedCluster(), `{"spec":{"configuration":{"proxy":{"trustedCA":{"name":"theirs"}},"image":{"registrySources":{"blockedRegistries":["example.net"]}}}}}`)
	s.change(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.ImageContentSources, b.Spec.AdditionalTrustBundleRef, b.Spec.Proxy = nil, nil, nil
		b.Spec.HostedCluster = v1alpha1.HostedClusterMetadata{Labels: map[string]string{"example.com/row": "c"}}
	})
	s.WaitReady()
	s.WaitDeleted(copied)
	hc := s.HostedCluster()
	assert.Empty(s.T, hc.Spec.ImageContentSources)
	assert.Nil(s.T, hc.Spec.AdditionalTrustBundle)
	proxy := hc.Spec.Configuration.Proxy
	assert.Equal(s.T, []string{"", "", "", "theirs"}, []string{proxy.HTTPProxy, proxy.HTTPSProxy, proxy.NoProxy, proxy.TrustedCA.Name})
	assert.NotNil(s.T, hc.Spec.Configuration.Image)
	assert.NotContains(s.T, hc.Labels, "example.com/rack")
	assert.NotContains(s.T, hc.Annotations, priorityClass)
	assert.Equal(s.T, []string{"c", "kept", "kept"}, []string{hc.Labels["example.com/row"], hc.Labels["example.com/theirs"], hc.Annotations["example.com/theirs"]})
}

func TestAdoptionKeepsTheSiteAndHowTheVIPIsAnnounced(t *testing.T) {
	s := newSite(t)
	bundle, vip := s.newTrustBundle(), s.Bridge.Spec.MetalLBVirtualIP
	s.Create(bundle)
	made := s.buildByHand(
		"kind: L2Advertisement", "kind: BGPAdvertisement", "spec: {ipAddressPools:", "spec: {communities: ['64496:7'], ipAddressPools:",
		"{type: LoadBalancer}", "{type: LoadBalancer, loadBalancer: {hostname: "+s.hostname()+"}}",
		"persistentVolume: {size: 8Gi,", "restoreSnapshotURL: ['"+snapshotURL+"'], persistentVolume: {size: 16384Mi,",
		"  dns:", fmt.Sprintf(`  fips: true
  imageContentSources: [{source: registry.example.com/ocp, mirrors: ["mirror.example.com:5000/ocp"]}]
  additionalTrustBundle: {name: site-ca}
  configuration: {proxy: {httpProxy: %[1]q, httpsProxy: %[1]q, noProxy: "%[2]s,192.0.2.0/24,.example.org,%[3]s"}}
  dns:`, proxyURL("0"), s.hostname(), vip))
	before := s.HostedCluster()
	s.toFitTheSite(s.Bridge)
	s.Create(s.Bridge)
	s.WaitFalse(v1alpha1.ConditionHostedClusterAvailable, v1alpha1.ReasonAdoptionRefused, "spec.proxy differs", "spec.hostedCluster.annotations differs")
	s.requireNoEffect(time.Time{})

	s.change(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.Proxy.HTTPProxy, b.Spec.Proxy.HTTPSProxy, b.Spec.HostedCluster.Annotations = proxyURL("0"), proxyURL("0"), nil
	})
	s.WaitEvent(corev1.EventTypeNormal, "Adopted")
	s.WaitReady()
	s.requireAlive(made.all()...)
	assert.Equal(t, before.Generation, s.HostedCluster().Generation)
	assert.Equal(t, "7", s.HostedCluster().Labels["example.com/rack"])
	l2, bgp := s.advertisements()
	assert.Empty(t, l2)
	require.Len(t, bgp, 1)
	assert.Equal(t, []string{"64496:7"}, bgp[0].Spec.Communities)
	s.requireSecretKept()

	s.Delete()
	s.WaitGone()
	s.WaitDeleted(made.advertisement)
	requireUntouched(s.Fixture, bundle)
}
