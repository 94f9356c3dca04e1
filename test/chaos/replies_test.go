package chaos

import (
	"cmp"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/faultproxy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// badReply is the refusal that every write gets once. With noReply every write succeeds, and its reply is lost.
type badReply int

const noReply badReply = 0

func (r badReply) String() string { return cmp.Or(http.StatusText(int(r)), "no reply") }

func TestEveryWriteIsRefusedOrLosesItsReply(t *testing.T) {
	t.Parallel()
	replies := []badReply{noReply, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError}
	together(t, sample(t, replies, 2), func(t *testing.T, reply badReply) {
		s := newSite(t)
		// One wait covers all the writes of an operation, and each of them costs a retry.
		s.Timeout = 3 * labtest.Timeout
		var total int64
		for _, o := range operations {
			var refused sync.Map
			var faults atomic.Int64
			s.inject(func(w *faultproxy.Write, at point) {
				if _, again := refused.LoadOrStore(at, true); reply != noReply && !again {
					w.Refuse(int(reply))
					faults.Add(1)
				} else if s.forward(w) && reply == noReply && (!again || !w.DryRun) {
					w.Drop()
					faults.Add(1)
				}
			})
			o.start(s)
			o.requireEndState(s)
			require.Positive(t, faults.Load(), o)
			total += faults.Load()
		}
		t.Logf("%d writes met the fault", total)
	})
}
