package chaos

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
)

// killPoint is the instant just before or just after a write.
type killPoint struct {
	write
	after bool
}

func (k killPoint) String() string {
	if k.after {
		return "after " + k.write.String()
	}
	return "before " + k.write.String()
}

// stopAt lets a bridge's writes through up to a kill point, and none after it. A write that times out
// before the kill is tried again, so the cluster must be kept as it was.
func (s *site) stopAt(k killPoint) (reached *atomic.Bool) {
	reached = &atomic.Bool{}
	s.inject(func(w *faultproxy.Write, at point) {
		if !reached.Load() && (at != k.point || k.after) {
			if landed := s.forward(w); !landed || at != k.point {
				return
			}
		}
		reached.Store(true)
		<-w.Abandoned()
		w.Drop()
	})
	return reached
}

// life is the kill points of one bridge, at most one in each operation.
type life []killPoint

// deal gives each bridge one point of every operation. A sample has time for one kill, so there each gets one point.
func deal(points []killPoint) (lives []life) {
	for _, o := range operations {
		next := 0
		for _, k := range points {
			if k.operation.name != o.name {
				continue
			}
			if !everything || next == len(lives) {
				next, lives = len(lives), append(lives, nil)
			}
			lives[next] = append(lives[next], k)
			next++
		}
	}
	return lives
}

const sampledKills = 16

// Temporal takes a while to notice a dead worker, so a crowd of bridges shares each kill.
func TestAKillBeforeAndAfterEveryWrite(t *testing.T) {
	var points []killPoint
	for _, w := range everyWrite(t) {
		points = append(points, killPoint{w, false}, killPoint{w, true})
	}
	number := 0
	for crowd := range slices.Chunk(deal(sample(t, points, sampledKills)), crowdSize) {
		number++
		t.Run(fmt.Sprint("crowd ", number), func(t *testing.T) { killCrowd(t, crowd) })
	}
	t.Logf("there are %d kill points", len(points))
}

// round is one kill. Each bridge in it passes the barriers in order.
type round struct {
	prepared, stopped, thawed sync.WaitGroup
	killed                    chan struct{}
}

// seat is a bridge's part in a round. Its functions count once, however often they are called.
type seat struct {
	*round
	isPrepared, isStopped, isThawed func()
}

func (r *round) join() seat {
	arrival := func(barrier *sync.WaitGroup) func() {
		barrier.Add(1)
		return sync.OnceFunc(barrier.Done)
	}
	return seat{r, arrival(&r.prepared), arrival(&r.stopped), arrival(&r.thawed)}
}

func killCrowd(t *testing.T, crowd []life) {
	var rounds []*round
	seats := make([][]seat, len(crowd))
	for i, points := range crowd {
		for n := range points {
			if n == len(rounds) {
				rounds = append(rounds, &round{killed: make(chan struct{})})
			}
			seats[i] = append(seats[i], rounds[n].join())
		}
	}
	var running sync.WaitGroup
	var hits atomic.Int64
	for i, points := range crowd {
		// A subtest that fails, or that -run leaves out, must not hold the others up.
		leave := func() {
			for _, at := range seats[i] {
				at.isPrepared()
				at.isStopped()
				at.isThawed()
			}
		}
		running.Go(func() {
			defer leave()
			t.Run(fmt.Sprint("bridge ", i+1), func(t *testing.T) {
				defer leave()
				s := points[0].operation.prepare(t)
				for n, k := range points {
					if s.surviveKill(k, seats[i][n]) {
						hits.Add(1)
					}
				}
			})
		})
	}
	for _, r := range rounds {
		r.stopped.Wait()
		product.Kill()
		close(r.killed)
		r.thawed.Wait()
		assert.NoError(t, product.Start(bounded(t)))
	}
	running.Wait()
	t.Logf("%d kills hit %d points", len(rounds), hits.Load())
	assert.Positive(t, hits.Load(), "kills that hit their point")
}

// surviveKill is false if the operation ended without the write, for it may need fewer than the rehearsal did.
func (s *site) surviveKill(k killPoint, at seat) (hit bool) {
	at.isPrepared()
	at.prepared.Wait()
	s.T.Log("killing", k)
	reached := s.stopAt(k)
	k.operation.start(s)
	hit = k.reach(s, reached.Load)
	at.isStopped()
	<-at.killed
	s.inject(nil)
	at.isThawed()
	k.operation.requireEndState(s)
	return hit
}

// killMidStep is the worst case: the worker dies as a step begins, so Temporal waits out all of its timeout.
func killMidStep(t *testing.T, f *fleet) {
	s, target := newSite(t), point{"POST hostedclusters", 1}
	reached := s.stopAt(killPoint{write: write{create, target}})
	s.Apply()
	write{create, target}.reach(s, reached.Load)
	product.Kill()
	killed := time.Now()
	var resumed atomic.Int64
	s.inject(func(w *faultproxy.Write, at point) {
		if at == target {
			resumed.CompareAndSwap(0, int64(time.Since(killed)))
		}
		s.forward(w)
	})
	f.moveOn()
	require.NoError(t, product.Start(bounded(t)))
	s.requireSound()
	t.Logf("the step resumed %s after the kill", time.Duration(resumed.Load()).Round(100*time.Millisecond))

	// A loaded machine can stretch that time, so what is checked is the settings that bound it.
	for _, event := range s.History(s.WorkflowID()) {
		if step := event.GetActivityTaskScheduledEventAttributes(); step != nil {
			wait := step.GetStartToCloseTimeout().AsDuration() + step.GetRetryPolicy().GetInitialInterval().AsDuration()
			assert.Less(t, wait, 20*time.Second, step.GetActivityType().GetName())
		}
	}
}
