package provisioning

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
)

// Each story takes something through its whole life, its deletion being the test's cleanup.
var stories = map[string]func(site){"boot": bootStory, "reprovision": reprovisionStory, "profile": profileStory}

// bootStory has DPF ask twice for a reboot of both DPUs.
func bootStory(s site) {
	h := s.wire.watchHost(s.profileOf(sharedProfile).newHost(2)).behave(func(b *provisioner.Behavior) { b.ExtraReboots = 1 })
	assert.EqualValues(s.T, 2, h.apply().waitFlashed(1, 1).Status.PowerCycles)
	assert.Equal(s.T, 2, dc.DPF.RebootRequests(h.server.Serials[1]))
	h.requireCycles(2)
}

func reprovisionStory(s site) {
	h := s.profileOf(sharedProfile).newHost(2).withoutReboots().up()
	s.wire.watchHost(h).behave(func(b *provisioner.Behavior) { b.NoReboot = false }).request(v1alpha1.AnnotationReprovision)
	h.waitFlashed(2, 2)
	h.requireCycles(1)
}

func profileStory(s site) {
	p := s.newProfile()
	p.object.Spec.Services = []v1alpha1.DPUService{newService("router")}
	s.wire.watch(p.object.Name)
	h := p.up().newHost(1).withoutReboots().up()
	url := p.newImage()
	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
	h.waitFlashed(2)
	assert.Equal(s.T, url, h.installed().URL)
	assert.Equal(s.T, 1, dc.DPF.Downloads(url))
}

// A stop is a story and the effect at which it is frozen.
type stop struct{ story, at string }

func (s stop) String() string { return s.story + " " + s.at }

// powerStops are never left to chance.
var powerStops = []stop{{"boot", "before ForceOff"}, {"boot", "after ForceOff"}, {"boot", "before On"}, {"boot", "after On"}}

// play tells the stories side by side. Once each is frozen or over, all share one blow.
// It returns how many effects each had by then.
func (all *tripwires) play(t *testing.T, stops []stop, blow func(cut func())) []int {
	cutOff := make(chan struct{})
	cut := sync.OnceFunc(func() { close(cutOff) })
	var told sync.WaitGroup
	defer told.Wait()
	defer cut()

	wires, over := make([]*tripwire, len(stops)), make([]atomic.Bool, len(stops))
	for i, s := range stops {
		wires[i] = all.add(s.at, cutOff)
		told.Go(func() {
			t.Run(s.String(), func(t *testing.T) {
				t.Cleanup(func() {
					effects, tripped := wires[i].state()
					t.Logf("frozen at %q, with %d effects tried", tripped, effects)
					assert.False(t, tripped == "" && slices.Contains(powerStops, s), "the command never came")
				})
				stories[s.story](site{sharedSite(t).Fixture, wires[i]})
			})
			over[i].Store(true)
		})
	}
	effects := make([]int, len(stops))
	for i, wire := range wires {
		// A story takes many waits, so only a lack of progress is a timeout.
		for stopped := false; !stopped; {
			sharedSite(t).Eventually(func() error {
				ended := over[i].Load()
				count, tripped := wire.state()
				if stopped = ended || tripped != ""; !stopped && count == effects[i] {
					return fmt.Errorf("%v has had only %d effects", stops[i], count)
				}
				effects[i] = count
				return nil
			})
		}
	}
	blow(cut)
	return effects
}

// rehearsed holds every effect of each story, once one test has counted them.
var rehearsed map[string][]stop

// everyStop learns the effects from an undisturbed run of each story, so that it does not matter how many there are.
func (all *tripwires) everyStop(t *testing.T) map[string][]stop {
	if rehearsed != nil {
		return rehearsed
	}
	var runs []stop
	for name := range stories {
		runs = append(runs, stop{name, "undisturbed"})
	}
	stops := map[string][]stop{}
	for i, effects := range all.play(t, runs, func(func()) {}) {
		name := runs[i].story
		require.Positive(t, effects, "effects of the story %s", name)
		for n := range effects {
			stops[name] = append(stops[name], stop{name, strconv.Itoa(n + 1)})
		}
	}
	rehearsed = stops
	return stops
}

// chooseStops gives the power commands and a seeded sample of each story's effects, or with CHAOS=all every effect.
func (all *tripwires) chooseStops(t *testing.T, sample int) []stop {
	stops := slices.Clone(powerStops)
	if os.Getenv("CHAOS") == "all" {
		sample = math.MaxInt
	}
	if sample > 0 {
		for _, effects := range all.everyStop(t) {
			stops = append(stops, labtest.Sample(t, effects, sample)...)
		}
	}
	// Shuffled, the long stories are spread over the blows.
	return labtest.Sample(t, stops, len(stops))
}

// storiesPerBlow share the wait for Temporal to notice a dead worker. Each holds one of the worker's activity slots.
const storiesPerBlow = 16

func TestKillAtEveryStep(t *testing.T) {
	s, p := sharedSite(t), commonProfile(t)
	bystander, published := p.newHost(1).withoutReboots().up(), p.get().Status.Published
	all := layTripwires(s)
	for stops := range slices.Chunk(all.chooseStops(t, 1), storiesPerBlow) {
		all.play(t, stops, func(cut func()) {
			product.Kill()
			cut()
			require.NoError(t, product.Start(s.Ctx))
		})
	}
	// A restart renames nothing and reflashes nobody.
	assert.Equal(t, published, p.waitReady().Status.Published)
	bystander.waitFlashed(1)
	bystander.requireCycles(0)
}

// wipingTemporal is set while a missing history is no fault.
var wipingTemporal atomic.Bool

func TestLossOfTemporalsDatabaseAtEveryStep(t *testing.T) {
	wipingTemporal.Store(true)
	defer wipingTemporal.Store(false)
	s := sharedSite(t)
	commonProfile(t).waitReady()
	all := layTripwires(s)
	for stops := range slices.Chunk(all.chooseStops(t, 0), storiesPerBlow) {
		all.play(t, stops, func(func()) { require.NoError(t, theLab.Temporal.Wipe(s.Ctx)) })
	}
}
