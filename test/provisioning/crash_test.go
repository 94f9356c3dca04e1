package provisioning

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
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
			t.Run(s.story+" "+s.at, func(t *testing.T) {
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
		sharedSite(t).Eventually(func() error {
			ended := over[i].Load()
			count, tripped := wire.state()
			if effects[i] = count; tripped == "" && !ended {
				return fmt.Errorf("%v has had only %d effects", stops[i], effects[i])
			}
			return nil
		})
	}
	blow(cut)
	return effects
}

// leastEffects is fewer than any story has.
const leastEffects = 40

// chooseStops gives the power commands and a seeded sample of each story's effects.
// With CHAOS=all it counts the effects in an undisturbed run, and gives them all.
func (all *tripwires) chooseStops(t *testing.T, sample int, names ...string) []stop {
	stops, random := slices.Clone(powerStops), rand.New(rand.NewPCG(1, 2))
	for _, name := range names {
		chosen := random.Perm(leastEffects)[:sample]
		if os.Getenv("CHAOS") == "all" {
			chosen = random.Perm(all.play(t, []stop{{name, "undisturbed"}}, func(func()) {})[0])
			require.Greater(t, len(chosen), leastEffects)
		}
		for _, n := range chosen {
			stops = append(stops, stop{name, strconv.Itoa(n + 1)})
		}
	}
	return stops
}

// storiesPerBlow keeps each story well within the time that a wait allows.
const storiesPerBlow = 16

func TestKillAtEveryStep(t *testing.T) {
	s, p := sharedSite(t), commonProfile(t)
	bystander, published := p.newHost(1).withoutReboots().up(), p.get().Status.Published
	all := layTripwires(s)
	for stops := range slices.Chunk(all.chooseStops(t, 1, "boot", "reprovision", "profile"), storiesPerBlow) {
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

func TestLossOfTemporalsDatabaseAtEveryStep(t *testing.T) {
	s := sharedSite(t)
	commonProfile(t).waitReady()
	all := layTripwires(s)
	for stops := range slices.Chunk(all.chooseStops(t, 0, "boot", "reprovision", "profile"), storiesPerBlow) {
		all.play(t, stops, func(func()) { require.NoError(t, theLab.Temporal.Wipe(s.Ctx)) })
	}
}
