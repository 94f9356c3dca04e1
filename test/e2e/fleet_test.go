package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// rackBeside is a further bridge in a fixture's namespace, with the same Secrets.
func rackBeside(team *labtest.Fixture, name string) site {
	rack := *team
	rack.Bridge, rack.DPUCluster = lab.NewBridge(team.Namespace, name, labtest.NewVIP()), dpf.NewCluster(team.Namespace, name)
	return site{&rack}
}

// writeManifests gives a file with objects as a person keeps them in Git.
func writeManifests(f *labtest.Fixture, objects ...client.Object) string {
	var documents [][]byte
	for _, object := range objects {
		text, err := f.Backup(object).MarshalJSON()
		require.NoError(f.T, err)
		documents = append(documents, text)
	}
	path := filepath.Join(f.T.TempDir(), "fleet.yaml")
	require.NoError(f.T, os.WriteFile(path, append([]byte("---\n"), bytes.Join(documents, []byte("\n---\n"))...), 0o600))
	return path
}

// Twenty bridges would crowd the tests beside it, so it runs alone.
func TestOneCommitForTwentyRacksStopsAtItsCanary(t *testing.T) {
	const target = "4.19.1"
	teams := []*labtest.Fixture{labtest.New(t, theLab), labtest.New(t, theLab), labtest.New(t, theLab)}
	f := teams[0]
	waves := []v1alpha1.Wave{{Name: "canary", Soak: metav1.Duration{Duration: 2 * time.Second}}, {Name: "early", MaxConcurrent: 2}, {Name: "rest", MaxConcurrent: 5}}
	policy, waveOf := f.NewPolicy(waves...), map[client.ObjectKey]int{}
	inputs := []client.Object{policy.Object}
	for _, team := range teams {
		inputs = append(inputs, team.PullSecret, team.SSHKey)
	}
	var racks []site
	var bridges []client.Object
	for i := range 20 {
		rack, wave := rackBeside(teams[i%3], fmt.Sprintf("rack%d", i)), min((i+3)/4, 2)
		rack.Bridge.Labels, waveOf[rack.Key()] = policy.Labels(waves[wave].Name), wave
		racks, bridges, inputs = append(racks, rack), append(bridges, rack.Bridge), append(inputs, rack.DPUCluster)
	}
	t.Cleanup(func() {
		f.Remove(bridges...)
		for _, rack := range racks {
			if !t.Failed() {
				rack.WaitGone()
			}
		}
	})
	commit := func(objects ...client.Object) {
		_, err := theLab.Run(f.Ctx, nil, "kubectl", "apply", "--server-side", "--field-manager=gitops", "-f", writeManifests(f, objects...))
		require.NoError(t, err)
	}
	// effects are the product's writes to the racks' objects, of which the bridges' status is none.
	effects := func(since time.Time) (writes []lab.Request) {
		all, err := theLab.Management.Audit.Writes()
		require.NoError(t, err)
		return slices.DeleteFunc(all, func(w lab.Request) bool {
			return w.Time.Before(since) || !w.TookEffect() || w.Subresource == "status" || w.Resource == "events" || w.Resource == "upgradepolicies"
		})
	}
	commit(slices.Concat(inputs, bridges)...)
	for _, rack := range racks {
		rack.WaitReady()
	}
	policy.WaitWaves("Idle 0/0/0/0/1", "Idle 0/0/0/0/4", "Idle 0/0/0/0/15")

	// The commit reaches the canary last.
	canary, began := racks[0], time.Now()
	canary.behave(hypershift.Behavior{Frozen: true})
	for _, rack := range racks {
		toRelease(target)(rack.Bridge)
	}
	commit(bridges[1:]...)
	for _, rack := range racks[1:] {
		waiting := rack.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonWaitingForWave, "the bridges of wave canary must first run it")
		assert.Equal(t, v1alpha1.PhaseWaiting, waiting.Status.Phase)
	}
	require.Empty(t, effects(began))
	commit(bridges[0])
	canary.waitRelease(target)
	canary.behave(hypershift.Behavior{InvalidRelease: "the release is corrupt"})

	policy.WaitReason(v1alpha1.ReasonRolloutStopped, canary.Key().String())
	policy.WaitWaves("Failed 0/0/0/1/0", "Waiting 4/0/0/0/0", "Waiting 15/0/0/0/0")
	f.Plugin(1, "status", "policy/"+policy.Object.Name).Says("Wave canary", "the release is corrupt", "0 of 15 bridges up to date", "kubectl dpfhcp retry policy/"+policy.Object.Name)
	racks[1].WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonWaitingForWave, v1alpha1.ReasonRolloutStopped)
	racks[1].Plugin(1, "status", "rack1").Says("is in wave early", "early of policy/"+policy.Object.Name)
	f.Plugin(0, "plan", "--delete", "policy/"+policy.Object.Name).Says("holds the change of 19 bridges")
	narrowed := policy.Object.DeepCopy()
	narrowed.Spec.Waves = narrowed.Spec.Waves[:2]
	f.Plugin(0, "plan", "-f", writeManifests(f, narrowed)).Says("! Disruption", "holds the change of 15 bridges")

	// That it recovers is not enough. Nothing else has moved.
	canary.recover()
	canary.WaitReady()
	racks[1].lookAgain()
	policy.WaitReason(v1alpha1.ReasonRolloutStopped)
	require.NotEmpty(t, effects(began))
	for _, write := range effects(began) {
		// The second rack has noted that it was asked to look again.
		noted := write.Resource == "dpfhcpbridges" && write.Name == "rack1"
		require.True(t, noted || write.Namespace == canary.Namespace && strings.HasPrefix(write.Name, "rack0"), "%s", write)
	}

	retried := policy.Object.DeepCopy()
	retried.Annotations = map[string]string{v1alpha1.AnnotationRetry: "from Git"}
	f.Plugin(0, "plan", "-f", writeManifests(f, retried)).Says("! Disruption Rollout", "go on to 19 bridges")
	f.Plugin(0, "retry", "policy/"+policy.Object.Name)
	for _, rack := range racks {
		assert.Equal(t, target, rack.WaitReady().Status.Version.ControlPlane)
		assert.EqualValues(t, 2, rack.Get().Generation, "only the commit edits a bridge")
	}
	policy.WaitReason(v1alpha1.ReasonAsExpected)
	policy.WaitWaves("Idle 0/0/0/0/1", "Idle 0/0/0/0/4", "Idle 0/0/0/0/15")

	// An upgrade lasts at least from the HostedCluster's patch to the NodePool's.
	running, latest, upgrades := map[client.ObjectKey]bool{}, 0, 0
	for _, write := range effects(began) {
		switch key := (client.ObjectKey{Namespace: write.Namespace, Name: write.Name}); write.Resource {
		case "hostedclusters":
			require.True(t, waveOf[key] == latest || waveOf[key] == latest+1 && len(running) == 0, "%s began beside %v", key, slices.Collect(maps.Keys(running)))
			running[key], latest, upgrades = true, waveOf[key], upgrades+1
			require.LessOrEqual(t, len(running), int(max(waves[latest].MaxConcurrent, 1)))
		case "nodepools":
			delete(running, key)
		}
	}
	assert.Equal(t, 20, upgrades)

	var timeline []string
	for _, event := range f.History(policy.WorkflowID()) {
		var summary string
		if event.GetActivityTaskScheduledEventAttributes() != nil {
			require.NoError(t, json.Unmarshal(event.GetUserMetadata().GetSummary().GetData(), &summary))
			timeline = append(timeline, summary)
		}
	}
	timeline = slices.Compact(slices.DeleteFunc(timeline, func(summary string) bool { return !strings.HasPrefix(summary, "Rollout") }))
	var want []string
	for _, wave := range waves {
		for _, step := range []string{"begin", "give its bridges their turns", "let them soak"} {
			want = append(want, "Rollout: wave "+wave.Name+": "+step)
		}
	}
	assert.Equal(t, want, timeline[max(0, len(timeline)-len(want)):])
}

func TestANewImageWaitsForTheCanarysDPUsAndSoak(t *testing.T) {
	const version, rebuilt = "4.19.81", "registry.example.com/bluefield-rhcos:rebuilt"
	canary := newSite(t)
	later := site{labtest.New(t, theLab)}
	policy := canary.NewPolicy(v1alpha1.Wave{Name: "canary", Soak: metav1.Duration{Duration: time.Hour}}, v1alpha1.Wave{Name: "rest"})
	canary.Bridge.Labels, later.Bridge.Labels = policy.Labels("canary"), policy.Labels("rest")
	canary.Plugin(0, "plan", "-f", writeManifests(canary.Fixture, policy.Object)).Says("Wave canary 0 bridges, 1 at a time, each soaking for 60m")
	canary.Create(policy.Object)
	mapImage(canary.Fixture, version, lab.BlueFieldImage(version))
	for _, s := range []site{canary, later} {
		toRelease(version)(s.Bridge)
		s.Apply()
	}
	canary.WaitReady()
	later.WaitReady()
	_, node := canary.JoinDPU()
	setReady := func(status corev1.ConditionStatus) {
		require.NoError(t, node.UpdateStatus(canary.Ctx, func(now *corev1.NodeStatus) {
			now.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
		}))
	}
	canary.WaitFor("its DPU", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.DPUs.Joined == 1 })

	edited := later.Get()
	toRelease("4.19.1")(edited)
	later.Plugin(0, "plan", "-f", writeManifests(later.Fixture, edited)).Says("Held WaitingForWave", "wave rest").Omits("~ HostedCluster")

	began := time.Now()
	mapImage(canary.Fixture, version, rebuilt)
	policy.WaitWaves("Soaking 0/0/1/0/0", "Waiting 1/0/0/0/0")
	assert.Equal(t, rebuilt, overrideImage(canary.Fixture))
	setReady(corev1.ConditionFalse)
	policy.WaitReason(v1alpha1.ReasonSoaking, "has lost a DPU")
	require.NoError(t, theLab.Client.Patch(canary.Ctx, policy.Get(), client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/waves/0/soak","value":"1s"}]`))))
	policy.WaitReason(v1alpha1.ReasonSoaking, "has lost a DPU")
	later.lookAgain()
	later.requireNoEffect(began)

	setReady(corev1.ConditionTrue)
	later.WaitFor("the new image", func(b *v1alpha1.DPFHCPBridge) bool { return b.Status.BlueFieldImage == rebuilt })
	policy.WaitReason(v1alpha1.ReasonAsExpected)

	// The way back needs no turn.
	canary.startRollout("4.19.1")
	later.change(toRelease("4.19.1"))
	policy.WaitWaves("Upgrading 0/1/0/0/0", "Waiting 1/0/0/0/0")
	canary.Annotate(v1alpha1.AnnotationAbort, "now")
	policy.WaitReason(v1alpha1.ReasonRolloutStopped, v1alpha1.ReasonAborted)
	canary.change(toRelease(version))
	canary.waitRelease(version)
	canary.recover()

	// A bridge that leaves its wave is free, and so is one whose policy goes.
	later.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonWaitingForWave)
	canary.WaitReady()
	canary.change(toRelease("4.19.1"))
	canary.WaitFalse(v1alpha1.ConditionReady, v1alpha1.ReasonWaitingForWave, v1alpha1.ReasonRolloutStopped)
	later.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Labels = nil })
	later.waitRelease("4.19.1")
	canary.Remove(policy.Object)
	canary.waitRelease("4.19.1")
}

func TestTheAPIServerRefusesBadWavesAndWindows(t *testing.T) {
	f := newFixture(t)
	refuses := func(object client.Object, field, value, says string) {
		manifest := f.Backup(object)
		var decoded any
		require.NoError(t, json.Unmarshal([]byte(value), &decoded))
		manifest.Object["spec"].(map[string]any)[field] = decoded
		assert.ErrorContains(t, theLab.Client.Create(f.Ctx, manifest, client.DryRunAll), says, value)
	}
	for waves, says := range map[string]string{
		`[]`:                                  "at least 1",
		`[{"name":"a"},{"name":"a"}]`:         "a name of its own",
		`[{"name":"a b"}]`:                    "letters and digits",
		`[{"name":"a","maxConcurrent":0}]`:    "greater than or equal to 1",
		`[{"name":"a","soak":"1d"}]`:          "such as 24h",
		`[{"name":"a","soak":"-1h"}]`:         "such as 24h",
		`[{"name":"a","soak":"9999999999h"}]`: "such as 24h",
	} {
		refuses(f.NewPolicy().Object, "waves", waves, says)
	}
	for window, says := range map[string]string{
		`"schedule":"0 0 22 * * sat","duration":"4h"`:    "cron's five fields",
		`"schedule":"TZ=UTC 0 22 * * *","duration":"4h"`: "a zone goes in timeZone",
		`"schedule":"@daily","duration":"1 day"`:         "such as 4h",
		`"schedule":"@daily","duration":"0s"`:            "a second or more",
	} {
		refuses(f.Bridge, "maintenanceWindows", "[{"+window+"}]", says)
	}
}

// This test removes a CRD, so it runs alone.
func TestBridgesRunWithoutTheCRDOfPolicies(t *testing.T) {
	s := site{labtest.New(t, theLab)}
	kubectl := func(args ...string) {
		_, err := theLab.Run(s.Ctx, nil, "kubectl", append(args, "-f", "deploy/crds/dpfhcp.io_upgradepolicies.yaml")...)
		require.NoError(t, err)
	}
	s.WhileStopped(product, func() { kubectl("delete") })
	t.Cleanup(func() { kubectl("apply", "--server-side", "--force-conflicts") })
	s.Up()
	s.change(toRelease("4.19.1"))
	s.waitSettled()

	kubectl("apply", "--server-side")
	kubectl("wait", "--for=condition=Established")
	policy := s.NewPolicy(v1alpha1.Wave{Name: "all"})
	s.Eventually(func() error { return theLab.Client.Create(s.Ctx, policy.Object) })
	policy.WaitReason(v1alpha1.ReasonAsExpected)
}
