package profile

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

var clusterKey = resource.Key{Namespace: "site", Name: "dpus"}

func sample(t *testing.T, file string) *v1alpha1.DPUProfile {
	text, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	profile := &v1alpha1.DPUProfile{}
	require.NoError(t, yaml.UnmarshalStrict(text, profile))
	return profile
}

func build(profile *v1alpha1.DPUProfile, template string) *Builder {
	return NewBuilder("dpf", profile, clusterKey, template, "ignition")
}

func rawText(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

// patched gives a copy of an object after a merge patch.
func patched(t *testing.T, object client.Object, patch string) client.Object {
	text, err := json.Marshal(object)
	require.NoError(t, err)
	text, err = jsonpatch.MergePatch(text, []byte(patch))
	require.NoError(t, err)
	changed := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	require.NoError(t, json.Unmarshal(text, changed))
	return changed
}

// A release that named these differently would take every DPU for a stranger's, or for outdated.
func TestNamesNeverChange(t *testing.T) {
	bare, served := build(sample(t, "profile.yaml"), "template"), build(sample(t, "profiles/hbn.yaml"), "template")
	var names []string
	for _, want := range append([]resource.Desired{bare.BFB(), bare.Flavor(), bare.BootTemplate("", nil), bare.Set(), served.Set(), served.Flavor()}, served.Services()...) {
		names = append(names, strings.TrimPrefix(want.Key().Name, "sample-bef65fb42603"))
		assert.True(t, bare.owner.Owns(want.Object), want)
		for _, copied := range []string{"copy-of-" + want.Key().Name, want.Key().Name + "-backup", want.Key().Name + "-202601010000"} {
			assert.False(t, bare.owner.Owns(patched(t, want.Object, `{"metadata":{"name":"`+copied+`"}}`)), copied)
		}
	}
	assert.Equal(t, []string{"-5467f1a38b40", "-01c8c67321bd", "-bfcfg-01c8c67321bd", "-bare", "", "-d7ec4ff7faf5", "-0d473f7f2e62", "-84171adcbccd", "-7deb72cb4209", "-cec67da8c20f"}, names)
}

func TestNamesFitDPFsLimitsAndDoNotCollide(t *testing.T) {
	seen := map[string]bool{}
	for length := 1; length <= 63; length++ {
		for _, namespace := range []string{"a", "b"} {
			key := resource.Key{Namespace: namespace, Name: strings.Repeat("a.b-", 16)[:length-1] + "z"}
			for _, name := range []string{SetName(key), DeploymentName(key), prefix(key) + bootTemplateInfix + resource.Digest()} {
				require.Empty(t, validation.IsDNS1123Label(name))
				require.False(t, seen[name], name)
				seen[name] = true
			}
			require.LessOrEqual(t, len(DeploymentName(key)), 20)
		}
	}
}

func TestTheRevisionFollowsWhatIsFlashedAndNothingElse(t *testing.T) {
	revision := func(edit func(*v1alpha1.DPUProfileSpec), boot string) string {
		profile := sample(t, "profiles/telemetry.yaml")
		edit(&profile.Spec)
		built := build(profile, boot)
		require.Equal(t, built.Revision, RevisionOf(built.Flavor().Key().Name))
		require.Equal(t, built.Revision, RevisionOf(built.BootTemplate("", nil).Key().Name))
		return built.Revision
	}
	base := revision(func(*v1alpha1.DPUProfileSpec) {}, "one")
	require.NotEqual(t, base, revision(func(*v1alpha1.DPUProfileSpec) {}, "two"))
	require.NotEqual(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.BFB.URL += "2" }, "one"))
	require.NotEqual(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Flavor = rawText(`{"dpuMode":"dpu"}`) }, "one"))
	require.NotEqual(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Services = nil }, "one"))

	seen := map[string]bool{base: true}
	for _, edit := range []func(*v1alpha1.DPUProfileSpec){
		func(s *v1alpha1.DPUProfileSpec) { s.BFB.DownloadID = "2" },
		func(s *v1alpha1.DPUProfileSpec) { s.BFB.Versions = &v1alpha1.BFBVersions{DOCA: "3.4.1"} },
		func(s *v1alpha1.DPUProfileSpec) { s.SecureBoot = new(true) },
		func(s *v1alpha1.DPUProfileSpec) { s.SecureBoot = new(false) },
		func(s *v1alpha1.DPUProfileSpec) { s.DPUAnnotations = map[string]string{"a": "b"} },
	} {
		require.NotContains(t, seen, revision(edit, "one"))
		seen[revision(edit, "one")] = true
	}

	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) {
		s.DPUAnnotations, s.NodeLabels, s.Services[0].Security = map[string]string{}, map[string]string{"a": "b"}, &v1alpha1.ServiceSecurity{Privileged: new(true)}
	}, "one"))
	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Flavor = rawText(`{ "dpuMode": "zero-trust" }`) }, "one"))
	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Services[0].Chart.Version = "2" }, "one"))
	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Rollout.MaxUnavailable, s.BFB.RetrySeconds = 9, 9 }, "one"))
}

func TestDPFsDefaultsAreNoDriftButAWiderSelectorIs(t *testing.T) {
	served := build(sample(t, "profiles/hbn.yaml"), "")
	set, deployment, template := build(sample(t, "profile.yaml"), "").Set(), served.Set(), served.Services()[0]
	for _, test := range []struct {
		want       resource.Desired
		spec, diff string
	}{
		{set, `{"dpuTemplate":{"spec":{"nodeEffect":{"force":false}}},"dpuDeviceSelector":{}}`, ""},
		{set, `{"dpuNodeSelector":{"matchLabels":null}}`, "spec.dpuNodeSelector"},
		{set, `{"dpuSelector":{"a":"b"}}`, "spec.dpuSelector"},
		{set, `{"dpuTemplate":{"spec":{"cluster":null}}}`, "spec.dpuTemplate.spec.cluster.selector"},
		{set, `{"dpuTemplate":{"spec":{"nodeEffect":{"drain":true}}}}`, "spec.dpuTemplate.spec.nodeEffect.drain"},
		{set, `{"strategy":{"type":"RollingUpdate"}}`, "spec.strategy.type"},
		{deployment, `{"serviceChains":{"upgradePolicy":{"applyNodeEffect":true}}}`, ""},
		{deployment, `{"serviceChains":{"switches":[{"ports":[]}]}}`, "spec.serviceChains.switches"},
		{deployment, `{"dpus":{"dpuSets":[{"nameSuffix":"dpus"}]}}`, "spec.dpus.dpuSets"},
		{deployment, `{"services":{"more":{"serviceTemplate":"t"}}}`, "spec.services.more"},
		{template, `{"helmChart":{"values":{"added":"by a webhook"}}}`, ""},
		{template, `{"helmChart":{"values":{"configuration":null}}}`, "spec.helmChart.values.configuration"},
		{served.Services()[1], `{"deploymentServiceName":"other"}`, "spec.deploymentServiceName"},
	} {
		live := patched(t, test.want.Object, `{"spec":`+test.spec+`}`)
		assert.Equal(t, test.diff, strings.Join(test.want.Diff(live), " "), test.spec)
		test.want.Mutate(live)
		assert.Empty(t, test.want.Diff(live), test.spec)
	}
}

func TestASettingIsTakenBackOnlyIfTheProfileMadeIt(t *testing.T) {
	for file, secureBoot := range map[string]string{
		"profile.yaml": `{"spec":{"dpuTemplate":{"spec":{"secureBoot":true}}}}`, "profiles/hbn.yaml": `{"spec":{"dpus":{"secureBoot":true}}}`,
	} {
		profile := sample(t, file)
		plain := build(profile, "").Set()
		assert.Empty(t, plain.Diff(patched(t, plain.Object, secureBoot)), "a person's setting stays")

		profile.Spec.SecureBoot, profile.Spec.DPUAnnotations = new(true), map[string]string{"a": "b"}
		both := build(profile, "").Set()
		assert.Empty(t, both.Diff(patched(t, both.Object, secureBoot)))
		assert.Contains(t, fmt.Sprint(fieldsOf(both.Object)["spec"]), "nnotations:map[a:b]")

		profile.Spec.SecureBoot = nil
		live, one := patched(t, both.Object, `{}`), build(profile, "").Set()
		one.Mutate(live)
		assert.Equal(t, fieldsOf(one.Object), fieldsOf(live))
		plain.Mutate(live)
		assert.Equal(t, fieldsOf(plain.Object), fieldsOf(live))
	}
}

func TestABootTemplateIsKnownToBeWholeAndFresh(t *testing.T) {
	built := build(sample(t, "profile.yaml"), "one")
	template := built.BootTemplate("content", []byte("token")).Object
	for _, test := range []struct {
		patch, token string
		whole, fresh bool
	}{
		{`{}`, "token", true, true},
		{`{}`, "next", true, false},
		{`{"data":{"BF_CFG_TEMPLATE":"other"}}`, "token", false, false},
		{`{"metadata":{"labels":null}}`, "token", false, false},
		{`{"metadata":{"annotations":{"provisioning.dpu.nvidia.com/bfcfg-template-cluster-namespace":"other"}}}`, "token", false, false},
	} {
		whole, fresh := built.target().Inspect(patched(t, template, test.patch).(*corev1.ConfigMap), []byte(test.token))
		assert.Equal(t, []bool{test.whole, test.fresh}, []bool{whole, fresh}, test.patch)
	}
	assert.False(t, build(sample(t, "profile.yaml"), "two").target().Picks(template))
}
