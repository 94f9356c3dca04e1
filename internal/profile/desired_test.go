package objects

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

var cluster = kube.Key{Namespace: "site", Name: "dpus"}

func sample(t *testing.T, file string) *v1alpha1.DPUProfile {
	text, err := os.ReadFile("../../../deploy/samples/provisioning/" + file)
	require.NoError(t, err)
	profile := &v1alpha1.DPUProfile{}
	require.NoError(t, yaml.UnmarshalStrict(text, profile))
	return profile
}

func build(t *testing.T, profile *v1alpha1.DPUProfile, boot ...string) *Profile {
	built, err := ForProfile("dpf", profile, cluster, boot...)
	require.NoError(t, err)
	return built
}

func raw(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

// A release that named these differently would take every DPU for a stranger's, or for outdated.
func TestNamesNeverChange(t *testing.T) {
	built := build(t, sample(t, "profile.yaml"), "template", "ignition")
	require.Equal(t, []string{
		"sample-bef65fb42603-5467f1a38b40", "sample-bef65fb42603-01c8c67321bd", "sample-bef65fb42603-bfcfg-01c8c67321bd",
		"sample-bef65fb42603-bare", "sample-bef65fb42603", "worker-1-62046b2df04c-mt0000x00011",
	}, []string{
		built.BFB().Key().Name, built.Flavor().Key().Name, built.BootTemplate("", nil).Key().Name, built.Set().Key().Name,
		build(t, sample(t, "profiles/hbn.yaml")).Set().Key().Name, DPUName(kube.Key{Namespace: "site", Name: "worker-1"}, "MT0000X00011"),
	})
}

func TestNamesFitDPFsLimitsAndDoNotCollide(t *testing.T) {
	seen := map[string]bool{}
	for length := 1; length <= 63; length++ {
		for _, namespace := range []string{"a", "b"} {
			key := kube.Key{Namespace: namespace, Name: strings.Repeat("a.b-", 16)[:length-1] + "z"}
			for _, name := range []struct {
				text  string
				limit int
			}{{NodeName(key), 48}, {DPUName(key, strings.Repeat("X", 30)), 63}, {HoldName(key), 63}, {SetName(key), 63}} {
				require.LessOrEqual(t, len(name.text), name.limit)
				require.Empty(t, validation.IsDNS1123Label(name.text))
				require.False(t, seen[name.text], name.text)
				seen[name.text] = true
			}
			require.LessOrEqual(t, len(DeploymentName(key)), 20)
			require.Empty(t, validation.IsDNS1123Label(DeploymentName(key)))
		}
	}
}

func TestTheRevisionFollowsWhatIsFlashedAndNothingElse(t *testing.T) {
	revision := func(edit func(*v1alpha1.DPUProfileSpec), boot string) string {
		profile := sample(t, "profiles/telemetry.yaml")
		edit(&profile.Spec)
		built := build(t, profile, boot)
		require.Equal(t, built.Revision, RevisionOf(built.Flavor().Key().Name))
		require.Equal(t, built.Revision, RevisionOf(built.BootTemplate("", nil).Key().Name))
		return built.Revision
	}
	base := revision(func(*v1alpha1.DPUProfileSpec) {}, "one")
	require.NotEqual(t, base, revision(func(*v1alpha1.DPUProfileSpec) {}, "two"))
	require.NotEqual(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.BFB.URL += "2" }, "one"))
	require.NotEqual(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Flavor = raw(`{"dpuMode":"dpu"}`) }, "one"))
	require.NotEqual(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Services = nil }, "one"))

	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Flavor = raw(`{ "dpuMode": "zero-trust" }`) }, "one"))
	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Services[0].Chart.Version = "2" }, "one"))
	require.Equal(t, base, revision(func(s *v1alpha1.DPUProfileSpec) { s.Rollout.MaxUnavailable, s.BFB.RetrySeconds = 9, 9 }, "one"))
}

func TestMistakesInTheOpenPartsAreAllNamed(t *testing.T) {
	profile := sample(t, "profiles/hbn.yaml")
	profile.Spec.Flavor = raw(`{"dpuMode":"nic"}`)
	profile.Spec.Services[0].Interfaces[1].Name = "other"
	_, err := ForProfile("dpf", profile, cluster)
	require.ErrorContains(t, err, "dpuMode is nic")
	require.ErrorContains(t, err, "chains[1] names interface p1_if of service hbn")
}

func edited(t *testing.T, want desired.Object, value any, path ...string) Item {
	live := want.Body.DeepCopy()
	require.NoError(t, unstructured.SetNestedField(live.Object, value, path...))
	return Item{Want: want, Live: live}
}

func TestDPFsDefaultsAreNoDriftButAWiderSelectorIs(t *testing.T) {
	set := build(t, sample(t, "profile.yaml")).Set()
	require.True(t, edited(t, set, false, "spec", "dpuTemplate", "spec", "nodeEffect", "force").InPlace())
	require.False(t, edited(t, set, fields{}, "spec", "dpuNodeSelector").InPlace())
	require.False(t, edited(t, set, nil, "spec", "dpuTemplate", "spec", "cluster").InPlace())
	require.False(t, edited(t, set, "RollingUpdate", "spec", "strategy", "type").InPlace())

	configuration := build(t, sample(t, "profiles/telemetry.yaml")).Services()[1]
	require.True(t, edited(t, configuration, fields{"applyNodeEffect": true}, "spec", "upgradePolicy").InPlace())
	require.False(t, edited(t, configuration, "other", "spec", "deploymentServiceName").InPlace())
}

func TestARebootMethodIsPutBackWhole(t *testing.T) {
	node := edited(t, HostNode("dpf", &v1alpha1.DPUHost{}, "set"), fields{"hostAgent": fields{}}, "spec", "nodeRebootMethod")
	require.Equal(t, fields{"spec": fields{"nodeRebootMethod": fields{"hostAgent": nil, "external": fields{}}}},
		node.Want.Patch(node.Live, node.Differences()))
}

func TestAPrunedSelectorIsFound(t *testing.T) {
	deployment := build(t, sample(t, "profiles/hbn.yaml")).Set()
	require.Empty(t, Lost(deployment, deployment.Body.DeepCopy()))
	pruned := edited(t, deployment, []any{fields{"nameSuffix": "dpus"}}, "spec", "dpus", "dpuSets")
	require.Equal(t, []string{"spec.dpus.dpuSets[0].dpuClusterSelector", "spec.dpus.dpuSets[0].dpuNodeSelector"}, Lost(deployment, pruned.Live))
}

func TestABootTemplateIsKnownToBeWholeAndFresh(t *testing.T) {
	built := build(t, sample(t, "profile.yaml"), "one")
	template := built.BootTemplate("content", []byte("token"))
	state := func(live *kube.Object, token string) []bool {
		whole, fresh := built.InspectBootTemplate(live, []byte(token))
		return []bool{whole, fresh}
	}
	require.Equal(t, []bool{true, true}, state(template.Body, "token"))
	require.Equal(t, []bool{true, false}, state(template.Body, "next"))
	require.False(t, slices.Contains(state(edited(t, template, "other", "data", BootTemplateKey).Live, "token"), true))
	require.False(t, build(t, sample(t, "profile.yaml"), "two").Picks(template.Body))
}
