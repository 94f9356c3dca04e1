package chaos

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// lateness is how long after its timeout a write lands at most. The product allows for a
// whole further timeout; the rest is room for a slow test machine.
const lateness = requestTimeout / 2

// lateWrite times out, and lands after its bridge was deleted.
type lateWrite struct {
	write
	// successor removes the bridge by force and applies it again.
	successor bool
}

func (l lateWrite) String() string {
	if l.successor {
		return l.write.String() + " meets a new bridge"
	}
	return l.write.String() + " meets the deletion"
}

func TestAWriteThatLandsLate(t *testing.T) {
	t.Parallel()
	var cases []lateWrite
	for _, w := range everyWrite(t) {
		// Only a create has no precondition. The patches of other projects' objects show that theirs holds.
		ownResource := strings.Contains(w.kind, "dpfhcpbridges")
		if w.operation.kind != v1alpha1.OperationDelete && !ownResource && !w.isDryRun() && !strings.HasPrefix(w.kind, http.MethodDelete) {
			cases = append(cases, lateWrite{w, false}, lateWrite{w, true})
		}
	}
	var hits, missed atomic.Int64
	together(t, sample(t, cases, 6), func(t *testing.T, l lateWrite) {
		s := l.operation.prepare(t)
		abandoned, landed := make(chan struct{}), make(chan struct{})
		worstMoment := make(chan struct{})
		deliver := sync.OnceFunc(func() { close(worstMoment) })
		var caught atomic.Bool
		s.inject(func(w *faultproxy.Write, at point) {
			switch {
			case at == l.point && caught.CompareAndSwap(false, true):
				defer close(landed)
				<-w.Abandoned()
				close(abandoned)
				select {
				case <-worstMoment:
				case <-time.After(lateness):
				}
				if l.successor && l.kind == "POST configmaps" {
					// The new bridge may tidy away an override that nothing names yet, and make it again for its upgrade.
					s.allowRemaking(w)
				}
			case caught.Load() && (l.successor && at.kind == l.kind || !l.successor && changesFinalizers(w)):
				// It gets in just ahead of the new bridge's own write, or of the end of the clean-up.
				deliver()
				<-landed
			}
			s.forward(w)
		})
		l.operation.start(s)
		if !l.reach(s, caught.Load) {
			missed.Add(1)
			s.inject(nil)
			l.operation.requireEndState(s)
			return
		}
		hits.Add(1)

		if !l.successor {
			s.Delete()
			s.await(landed, "the late write")
			s.requireGone()
			return
		}
		manifest := s.Get()
		s.removeByForce()
		s.await(abandoned, "the write's timeout")
		delete(manifest.Annotations, v1alpha1.AnnotationApplied)
		s.applyAgain(manifest.Spec, manifest.Annotations)
		// The predecessor may have left an etcd key, and no cluster.
		s.Annotate(v1alpha1.AnnotationConfirmRecreate, string(s.Bridge.UID))
		s.await(landed, "the late write")
		s.requireSound()
	})
	t.Logf("of %d late writes, %d were tried and %d did not come", len(cases), hits.Load(), missed.Load())
	assert.LessOrEqual(t, missed.Load(), hits.Load(), "writes of the rehearsal that did not come again")
}

// The worst case: nothing else is there to hold the deletion up, and the write would make a cluster.
func TestADeletionWaitsOutALateHostedCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	held, landed := make(chan struct{}), make(chan struct{})
	var caught atomic.Bool
	s.inject(func(w *faultproxy.Write, at point) {
		if at.kind == "POST hostedclusters" && caught.CompareAndSwap(false, true) {
			defer close(landed)
			close(held)
			<-w.Abandoned()
			<-time.After(lateness)
		}
		s.forward(w)
	})
	s.Apply()
	s.await(held, "the write")
	s.Delete()
	s.await(landed, "the late write")
	s.requireGone()
	assert.Contains(t, s.Activities(s.WorkflowID()), "WaitForLateWrites")
}

func (s *site) await(done <-chan struct{}, what string) {
	s.T.Helper()
	select {
	case <-done:
	case <-time.After(labtest.Timeout):
		s.T.Fatalf("still waiting for %s after %s", what, labtest.Timeout)
	}
}
