package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

const (
	concurrency = 32
	// maxRechecks bounds the live reads that a pass spends on DPUs with a held CSR.
	maxRechecks = 20
	maxFailures = 5
)

// batch is the writes of one pass.
type batch struct {
	Pass
	deadline time.Time

	mu       sync.Mutex
	approved []Approval
	failed   []string
	// unfinished says that a CSR was left for lack of time, or changed meanwhile.
	unfinished bool
	// corrections holds the DPUs that the cache had wrong; nil for one that is gone.
	corrections map[types.NamespacedName]*dpf.DPUView
}

func newBatch(pass Pass) *batch {
	return &batch{Pass: pass, deadline: time.Now().Add(startWithin)}
}

// settle approves what the judgement allows. Meanwhile it reads again some DPUs whose
// CSRs wait: the event that started this pass may have come from another
// replica's cache, and none will follow when ours catches up.
func (b *batch) settle(ctx context.Context, judgement csr.Judgement) {
	b.corrections = map[types.NamespacedName]*dpf.DPUView{}
	waiting := sets.Set[*dpf.DPUView]{}
	for _, held := range judgement.Held {
		if held.DPU != nil && held.DPU.Phase != dpf.PhaseReady && len(waiting) < maxRechecks {
			waiting.Insert(held.DPU)
		}
	}
	approve, recheck := judgement.Approve, waiting.UnsortedList()
	workqueue.ParallelizeUntil(ctx, concurrency, len(approve)+len(recheck), func(i int) {
		if i < len(approve) {
			b.approve(ctx, approve[i])
		} else if time.Now().Before(b.deadline) {
			// A failure leaves the CSR held, as it was.
			_, _ = b.confirm(ctx, recheck[i-len(approve)], csr.Bootstrap)
		}
	})
	if ctx.Err() != nil {
		b.unfinished = true
	}
}

func (b *batch) approve(ctx context.Context, verdict csr.Verdict) {
	if time.Now().After(b.deadline) {
		b.locked(func() { b.unfinished = true })
		return
	}
	name := csr.Printable(verdict.CSR.Name)
	approved := verdict.Approved()
	same, err := b.confirm(ctx, verdict.DPU, verdict.Kind)
	if err != nil {
		b.fail("CSR %s was not approved, as DPU %s/%s could not be read: %.300s", name, verdict.DPU.Namespace, verdict.DPU.Name, err)
	}
	if !same {
		return
	}
	switch err := b.Cluster.Approve(ctx, approved); {
	case err == nil:
		waited := max(0, time.Since(approved.CreationTimestamp.Time)).Round(time.Millisecond)
		b.locked(func() { b.approved = append(b.approved, Approval{name, verdict.Node, string(verdict.Kind), waited}) })
		// Should the pass judge again, it must see this key as taken.
		verdict.CSR.Status = approved.Status
	case apierrors.IsNotFound(err):
	case apierrors.IsConflict(err):
		b.locked(func() { b.unfinished = true })
	default:
		b.fail("CSR %s of Node %s could not be approved: %.300s", name, verdict.Node, err)
	}
}

// confirm reports whether a cached DPU is, in all that matters to a CSR of that
// kind, as the management cluster has it now.
func (b *batch) confirm(ctx context.Context, cached *dpf.DPUView, kind csr.Kind) (bool, error) {
	key := types.NamespacedName{Namespace: cached.Namespace, Name: cached.Name}
	live, err := b.LiveDPU(ctx, key)
	if err != nil {
		return false, err
	}
	if live != nil && live.UID == cached.UID && live.Cluster == cached.Cluster && live.Deleting == cached.Deleting &&
		(kind == csr.Serving || live.Phase == cached.Phase) {
		return true, nil
	}
	b.locked(func() { b.corrections[key] = live })
	return false, nil
}

func (b *batch) corrected(cached []dpf.DPUView) []dpf.DPUView {
	dpus := make([]dpf.DPUView, 0, len(cached))
	for _, dpu := range cached {
		live, wrong := b.corrections[types.NamespacedName{Namespace: dpu.Namespace, Name: dpu.Name}]
		switch {
		case !wrong:
			dpus = append(dpus, dpu)
		case live != nil:
			dpus = append(dpus, *live)
		}
	}
	return dpus
}

// record returns what happened, in an order that does not depend on timing.
func (b *batch) record() ([]Approval, []string) {
	slices.SortFunc(b.approved, func(x, y Approval) int {
		return cmp.Or(cmp.Compare(x.Node, y.Node), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.CSR, y.CSR))
	})
	slices.Sort(b.failed)
	failed := slices.Compact(b.failed)
	return b.approved, failed[:min(len(failed), maxFailures)]
}

func (b *batch) fail(format string, args ...any) {
	b.locked(func() { b.failed = append(b.failed, fmt.Sprintf(format, args...)) })
}

func (b *batch) locked(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}
