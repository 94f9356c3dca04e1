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

// A story takes something through its whole life, its deletion being the test's cleanup.
type story func(*testing.T, *tripwire)

// hostStory has DPF ask twice for a reboot, and once more after a reprovision.
func hostStory(t *testing.T, wire *tripwire) {
	h := wire.watchHost(commonProfile(t).newHost(2)).behave(func(b *provisioner.Behavior) { b.ExtraReboots = 1 })
	h.apply().waitFlashed(1, 1)
	h.requireCycles(2)

	h.behave(func(b *provisioner.Behavior) { b.ExtraReboots = 0 }).request(v1alpha1.AnnotationReprovision)
	ready := h.waitFlashed(2, 2)
	h.requireCycles(3)
	assert.EqualValues(t, 3, ready.Status.PowerCycles)
	assert.Equal(t, 3, dc.DPF.RebootRequests(h.server.Serials[1]))
}

func profileStory(t *testing.T, wire *tripwire) {
	p := sharedSite(t).newProfile()
	p.object.Spec.Services = []v1alpha1.DPUService{newService("router")}
	wire.watch(p.object.Name)
	h := p.up().newHost(1).up()
	url := p.newImage()
	p.waitRollout(p.request(v1alpha1.AnnotationRollout), v1alpha1.RolloutCompleted)
	h.waitFlashed(2)
	h.requireCycles(2)
	assert.Equal(t, url, h.installed().URL)
	assert.Equal(t, 1, dc.DPF.Downloads(url))
}

var stories = map[string]story{"host": hostStory, "profile": profileStory}

// A stop is a story and the effect at which it is frozen.
type stop struct{ story, at string }

// powerStops are never left to chance.
var powerStops = []stop{{"host", "before ForceOff"}, {"host", "after ForceOff"}, {"host", "before On"}, {"host", "after On"}}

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
					_, tripped := wires[i].state()
					t.Logf("frozen at %q", tripped)
					assert.False(t, tripped == "" && slices.Contains(powerStops, s), "the command never came")
				})
				stories[s.story](t, wires[i])
			})
			over[i].Store(true)
		})
	}
	effects := make([]int, len(stops))
	for i, wire := range wires {
		sharedSite(t).Eventually(func() error {
			ended, tripped := over[i].Load(), ""
			if effects[i], tripped = wire.state(); tripped == "" && !ended {
				return fmt.Errorf("%v has had only %d effects", stops[i], effects[i])
			}
			return nil
		})
	}
	blow(cut)
	return effects
}

// chooseStops counts the effects of each story, and returns so many of them, or all with CHAOS=all.
func (all *tripwires) chooseStops(t *testing.T, sample int, names ...string) []stop {
	var whole []stop
	for _, name := range names {
		whole = append(whole, stop{name, "undisturbed"})
	}
	stops, random := slices.Clone(powerStops), rand.New(rand.NewPCG(6, uint64(len(names))))
	for i, effects := range all.play(t, whole, func(func()) {}) {
		require.False(t, t.Failed())
		require.Greater(t, effects, sample)
		chosen := random.Perm(effects)
		if !everyStop {
			chosen = chosen[:sample]
		}
		slices.Sort(chosen)
		for _, n := range chosen {
			stops = append(stops, stop{names[i], strconv.Itoa(n + 1)})
		}
	}
	return stops
}

var everyStop = os.Getenv("CHAOS") == "all"

// storiesPerBlow keeps each story well within the time that a wait allows.
const storiesPerBlow = 16

func TestKillAtEveryStep(t *testing.T) {
	s, p := sharedSite(t), commonProfile(t)
	bystander, published := p.newHost(1).up(), p.get().Status.Published
	all := layTripwires(s)
	for stops := range slices.Chunk(all.chooseStops(t, 3, "host", "profile"), storiesPerBlow) {
		all.play(t, stops, func(cut func()) {
			product.Kill()
			cut()
			require.NoError(t, product.Start(s.Ctx))
		})
	}
	// A restart renames nothing and reflashes nobody.
	assert.Equal(t, published, p.waitReady().Status.Published)
	bystander.waitFlashed(1)
	bystander.requireCycles(1)
}

func TestLossOfTemporalsDatabaseAtEveryStep(t *testing.T) {
	s := sharedSite(t)
	commonProfile(t).waitReady()
	all, chosen := layTripwires(s), powerStops
	if everyStop {
		chosen = all.chooseStops(t, 0, "host")
	}
	for stops := range slices.Chunk(chosen, storiesPerBlow) {
		all.play(t, stops, func(func()) { require.NoError(t, theLab.Temporal.Wipe(s.Ctx)) })
	}
}
