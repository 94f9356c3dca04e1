package policy

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
)

func TestWavesGoInOrderAndEachAtItsPace(t *testing.T) {
	f := newFleet(t, "a1 b1 b2 b3 c1 c2 x1")
	assert.Empty(t, f.pass().Operation)

	f.ask(releaseOf(second), "b1 b2 b3 c1 c2")
	assert.Empty(t, f.offered(), "the canary's edit has yet to arrive")
	assert.Equal(t, v1alpha1.WaveStatus{
		Name: "b", State: v1alpha1.WaveWaiting, WaitingFor: "a", Bridges: 3, Waiting: 3,
		Message: "Still to go: 3. Waiting for wave a, where DPFHCPBridge site/a1 runs 4.20.0, and not yet 4.20.1 or later.",
	}, *f.pass().Current)

	f.ask(releaseOf(second), "a1")
	assert.Equal(t, "a1", f.offered())
	f.upgrade("a1")
	assert.Equal(t, v1alpha1.WaveStatus{Name: "a", State: v1alpha1.WaveSoaking, Bridges: 1, Soaking: 1, Message: "Soaking until 2027-01-01T01:00:00Z."}, *f.pass().Current)
	f.now = f.now.Add(soak - time.Second)
	assert.Empty(t, f.offered())
	assert.Equal(t, time.Second, f.pass().RecheckAfter)

	f.now = f.now.Add(time.Second)
	assert.Equal(t, "b1 b2", f.offered())
	f.upgrade("b2")
	assert.Equal(t, "b1 b3", f.offered())
	f.upgrade("b1 b3")
	assert.Equal(t, "c1", f.offered())
	f.upgrade("c1 c2")
	assert.Empty(t, f.pass().Operation)
	assert.Equal(t, `{"serial":7}`, f.encode(f.stored()), "nothing is kept of a rollout that has ended")
}

func TestWhatAnEarlierWaveMustHaveDone(t *testing.T) {
	rebuilt := releaseOf(first)
	rebuilt.BlueFieldImage = "registry.example.com/os@sha256:abc"
	runs := func(target bridge.Release) func(*fleet) {
		return func(f *fleet) {
			f.racks["a1"].state.Release = target
			f.racks["a1"].ask(target)
		}
	}
	withImage := func(version, image string, own bool) func(*fleet) {
		return func(f *fleet) {
			target := releaseOf(version)
			target.BlueFieldImage = image
			if runs(target)(f); own {
				f.racks["a1"].object.Spec.BlueFieldImage = v1alpha1.PullSpec(image)
			}
		}
	}
	after := func(change func(*rack)) func(*fleet) {
		return func(f *fleet) {
			runs(releaseOf(second))(f)
			f.racks["a1"].state.Move.DPUs = 2
			change(f.racks["a1"])
		}
	}
	for name, tc := range map[string]struct {
		wants  bridge.Release
		change func(*fleet)
		// holds is what the wave says, or "" if it goes.
		holds string
	}{
		"that version":        {releaseOf(second), runs(releaseOf(second)), ""},
		"a later one":         {releaseOf("4.20.9"), runs(releaseOf(third)), ""},
		"only its candidate":  {releaseOf(second), runs(releaseOf("4.20.1-rc.1")), "runs 4.20.1-rc.1"},
		"no cluster yet":      {releaseOf(second), runs(bridge.Release{}), "runs nothing"},
		"no bridge":           {releaseOf(second), func(f *fleet) { delete(f.racks, "a1") }, ""},
		"one that is deleted": {releaseOf(second), func(f *fleet) { f.racks["a1"].object.DeletionTimestamp = new(metav1.Now()) }, ""},
		"one whose deletion is held": {releaseOf(second), after(func(r *rack) {
			r.object.DeletionTimestamp, r.object.Spec.DeletionProtection = new(metav1.Now()), true
		}), "is not Ready"},
		"an edit not taken up": {releaseOf(second), after(func(r *rack) { r.object.Generation++ }), "is not Ready"},
		"an outage":            {releaseOf(second), after(func(r *rack) { r.setAvailable(metav1.ConditionFalse) }), "is not Ready (HostedClusterUnavailable)"},
		"an outage just over":  {releaseOf(second), after(func(r *rack) { r.setAvailable(metav1.ConditionFalse); r.setAvailable(metav1.ConditionTrue) }), "soaks until"},
		"a lost DPU":           {releaseOf(second), after(func(r *rack) { r.object.Status.DPUs.Joined = 1 }), "has lost a DPU: 2 had joined"},
		"a DPU taken out":      {releaseOf(second), after(func(r *rack) { r.object.Status.DPUs = &v1alpha1.DPUsStatus{Expected: 1, Joined: 1} }), ""},
		"an upgrade just before the policy": {releaseOf(second), after(func(r *rack) {
			r.standAt(v1alpha1.StepSucceeded, "")
			r.object.Status.Operation.FinishedAt = new(metav1.NewMicroTime(r.fleet.now))
			bridge.Rules.Summarize(r.object.GetProgress(), r.object)
		}), "soaks until"},

		"an image that it lacks":         {rebuilt, func(*fleet) {}, "has the BlueField image registry.example.com/os:4.20.0"},
		"an image that it has":           {rebuilt, runs(rebuilt), ""},
		"the same through a mirror":      {rebuilt, withImage(first, "mirror.example.com/os@sha256:abc", true), ""},
		"an image, and it has its own":   {rebuilt, withImage(first, "registry.example.com/own:1", true), "has the BlueField image"},
		"an upgrade, and it has its own": {releaseOf(second), withImage(second, "registry.example.com/own:1", true), ""},
		"an upgrade, and the map's old":  {releaseOf(second), withImage(second, "registry.example.com/old:1", false), "has the BlueField image"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "a1 c1")
			tc.change(f)
			f.ask(tc.wants, "c1")
			assert.Equal(t, tc.holds == "", f.offered() == "c1")
			assert.Contains(t, f.pass().Waves[2].Message, tc.holds)
		})
	}
}

func TestALostDPUKeepsThePlaceAndStartsTheSoakAfresh(t *testing.T) {
	f := newFleet(t, "a1 a2 b1")
	f.policy.Spec.Waves[0].MaxConcurrent = 1
	f.ask(releaseOf(second), "")
	f.pass()
	canary := f.racks["a1"]
	canary.begin()
	canary.object.Status.DPUs.Joined--
	canary.finish()
	assert.Empty(t, f.offered())
	assert.Contains(t, f.pass().Current.Message, "keeps its place while it has lost a DPU")
	canary.object.Status.DPUs.Joined++
	f.upgrade("a2")

	f.now = f.now.Add(soak - time.Minute)
	canary.object.Status.DPUs.Joined--
	f.pass()
	canary.object.Status.DPUs.Joined++
	f.pass()
	f.now = f.now.Add(soak - time.Minute)
	assert.Empty(t, f.offered())
	f.now = f.now.Add(time.Minute)
	assert.Equal(t, "b1", f.offered())
}

func TestAFailureStopsTheRestUntilRetry(t *testing.T) {
	// failed has b1 stalled, b2 done, and b3 and c1 waiting.
	failed := func(t *testing.T) (*fleet, *rack) {
		f := newFleet(t, "b1 b2 b3 c1")
		f.ask(releaseOf(second), "")
		f.pass()
		f.racks["b1"].begin()
		f.racks["b2"].begin()
		f.racks["b1"].stall()
		f.racks["b2"].finish()
		require.Empty(t, f.offered())
		require.Contains(t, f.pass().Stop.Message, "DPFHCPBridge site/b1 stalled on its way to 4.20.1 (HostedClusterBlocked)")
		return f, f.racks["b1"]
	}
	t.Run("mended, then retried", func(t *testing.T) {
		f, b1 := failed(t)
		b1.finish()
		assert.Empty(t, f.offered())
		assert.Equal(t, v1alpha1.WaveFailed, f.pass().Current.State)
		f.retry()
		assert.Equal(t, "b3", f.offered())
	})
	t.Run("retried, then mended", func(t *testing.T) {
		f, b1 := failed(t)
		f.retry()
		assert.Empty(t, f.offered())
		b1.finish()
		assert.Equal(t, "b3", f.offered())
	})
	t.Run("a newer release for all", func(t *testing.T) {
		f, _ := failed(t)
		f.ask(releaseOf(third), "")
		assert.Equal(t, "b1", f.offered())
		f.upgrade("b1")
		assert.Empty(t, f.offered())
	})
	t.Run("a newer release, whose edit ends the stall", func(t *testing.T) {
		f, b1 := failed(t)
		f.ask(releaseOf(third), "")
		b1.standAt(v1alpha1.StepWaiting, v1alpha1.ReasonWaitingForWave)
		assert.Equal(t, "b1", f.offered())
	})
	t.Run("taken back alone", func(t *testing.T) {
		f, b1 := failed(t)
		b1.takeBack()
		f.retry()
		b1.finish()
		assert.Equal(t, "b3", f.offered())
		f.upgrade("b3")
		assert.Empty(t, f.offered(), "the next wave waits for it")
	})
	t.Run("taken back everywhere", func(t *testing.T) {
		f, b1 := failed(t)
		for _, r := range []*rack{b1, f.racks["b2"]} {
			r.takeBack()
			f.pass()
			r.finish()
			assert.NotNil(t, f.pass().Stop)
		}
		f.ask(releaseOf(first), "b3 c1")
		assert.Nil(t, f.pass().Stop)
		assert.Empty(t, f.pass().Operation)
	})
	t.Run("the bridge is gone", func(t *testing.T) {
		f, _ := failed(t)
		delete(f.racks, "b1")
		assert.Empty(t, f.offered())
		f.retry()
		assert.Equal(t, "b3", f.offered())
	})
	t.Run("the policy is restored", func(t *testing.T) {
		f, b1 := failed(t)
		b1.finish()
		f.policy.UID = "restored"
		assert.Empty(t, f.offered())
	})
}

func TestWhatCountsAsAFailure(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*rack)
		stops  bool
	}{
		"a slow rollout":    {func(*rack) {}, false},
		"a pause":           {func(r *rack) { r.standAt(v1alpha1.StepBlocked, v1alpha1.ReasonPaused) }, false},
		"a missed deadline": {func(r *rack) { r.standAt(v1alpha1.StepWaiting, v1alpha1.ReasonDeadlineExceeded) }, true},
		"an abort":          {func(r *rack) { r.standAt(v1alpha1.StepAborted, v1alpha1.ReasonAborted) }, true},
		"a return":          {func(r *rack) { r.takeBack(); r.finish() }, true},
	} {
		f := newFleet(t, "c1 c2")
		f.ask(releaseOf(second), "")
		f.pass()
		f.racks["c1"].begin()
		tc.change(f.racks["c1"])
		assert.Equal(t, tc.stops, f.pass().Stop != nil, name)
		assert.Empty(t, f.offered(), name)
	}
}

func TestOnlyABridgeThatCanBeginGetsAPlace(t *testing.T) {
	for name, hold := range map[string]func(*v1alpha1.DPFHCPBridge){
		"held":    func(b *v1alpha1.DPFHCPBridge) { b.Status.PendingRelease.Eligible = false },
		"edited":  func(b *v1alpha1.DPFHCPBridge) { b.Generation++ },
		"aborted": func(b *v1alpha1.DPFHCPBridge) { b.Status.Handled = `{"abortedUID":"c1","abortedGeneration":1}` },
	} {
		f := newFleet(t, "c1 c2")
		f.ask(releaseOf(second), "")
		hold(f.racks["c1"].object)
		assert.Equal(t, "c2", f.offered(), name)
	}
}

func TestAWithdrawnTurnKeepsItsPlaceWhileItCouldStillBeUsed(t *testing.T) {
	for _, used := range []bool{false, true} {
		f := newFleet(t, "c1 c2")
		f.ask(releaseOf(second), "")
		require.Equal(t, "c1", f.offered())
		late, turn := f.racks["c1"], f.racks["c1"].offer()
		late.object.Status.PendingRelease.Eligible = false
		assert.Empty(t, f.offered())
		if used {
			late.beginWith(turn)
		}
		f.now = f.now.Add(stepTime + 10*time.Second)
		assert.Equal(t, !used, f.offered() == "c2")
	}
}

func TestAnUpgradeFromBeforeThePolicyTakesAPlace(t *testing.T) {
	f := newFleet(t, "c1 c2")
	f.ask(releaseOf(second), "")
	f.racks["c2"].beginWith("")
	assert.Empty(t, f.offered())
	f.racks["c2"].finish()
	assert.Equal(t, "c1", f.offered())
}

func TestAPolicySaysWhereItHoldsLessThanItSeemsTo(t *testing.T) {
	f := newFleet(t, "b1 c1")
	f.others = []v1alpha1.UpgradePolicy{
		{ObjectMeta: metav1.ObjectMeta{Name: "earlier"}, Spec: v1alpha1.UpgradePolicySpec{Waves: []v1alpha1.Wave{waveOf("b", 1)}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "later"}, Spec: v1alpha1.UpgradePolicySpec{Waves: []v1alpha1.Wave{waveOf("c", 1)}}},
	}
	f.ask(releaseOf(second), "")
	assert.Empty(t, f.offered(), "b1 is another's, and is still waited for")
	warnings := f.pass().Warnings()
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0].Message, "Wave a of UpgradePolicy fleet has no bridge")
	assert.Contains(t, warnings[1].Message, "no turns to DPFHCPBridge site/b1")

	f.racks["b1"].beginWith("another's")
	f.racks["b1"].finish()
	assert.Equal(t, "c1", f.offered())

	f.policy.Spec.Waves[0].Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "wave", Operator: "Is"}}
	assert.Empty(t, f.offered())
	assert.Equal(t, v1alpha1.ReasonSelectorInvalid, f.pass().Stop.Reason)
}

// A commit's objects arrive in any order, bridges act on turns that they read a moment ago, and the policy looks when it can.
func TestTheLimitsHoldInAnyOrderOfEvents(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, f := rand.New(rand.NewPCG(seed, 0)), newFleet(t, "a1 a2 a3 b1 b2 b3 c1 c2")
			target, names, read, finished := releaseOf(second), f.names(), map[*rack]string{}, map[*rack]time.Time{}
			for events := 0; len(finished) < len(names); events++ {
				require.Less(t, events, 5000, "the rollout does not end")
				switch r := f.racks[names[random.IntN(len(names))]]; {
				case random.IntN(4) == 0:
					f.pass()
				case random.IntN(8) == 0:
					// No step lasts this long.
					f.now = f.now.Add(soak / 4)
					clear(read)
				case r.object.Spec.OCPReleaseImage != target.Image:
					r.ask(target)
				case r.state.Upgrading:
					r.finish()
					finished[r] = f.now
				case r.wants != target:
				case random.IntN(4) == 0:
					r.object.Status.PendingRelease.Eligible = !r.object.Status.PendingRelease.Eligible
				case read[r] == "":
					read[r] = r.offer()
				default:
					r.beginWith(read[r])
					wave, running := r.object.Name[0], int32(0)
					for name, other := range f.racks {
						since, done := finished[other]
						require.True(t, name[0] >= wave || done && (name[0] != 'a' || f.now.Sub(since) >= soak), "%s began before %s was through", r.object.Name, name)
						if name[0] == wave && other.state.Upgrading {
							running++
						}
					}
					require.LessOrEqual(t, running, f.policy.Spec.Waves[wave-'a'].MaxConcurrent)
				}
			}
		})
	}
}
