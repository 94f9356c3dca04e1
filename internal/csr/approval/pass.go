// Package approval makes one pass over a hosted cluster's CSRs: it reads them,
// lets the policy judge, and approves a bounded batch.
package approval

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
)

const (
	// batchSize bounds a pass, and so its record in the workflow's history.
	batchSize = 250
	// startWithin is for how long a pass starts approvals, however slow the APIs.
	startWithin = 4 * time.Second
)

// Pass is what one pass needs to know.
type Pass struct {
	Cluster    *hosted.Cluster
	DPUCluster types.NamespacedName
	// DPUs are all in the DPUCluster's namespace and in DPF's, whichever cluster
	// they name. They may come from a cache.
	DPUs []dpf.DPUView
	// LiveDPU reads a DPU past any cache, and returns nil if it is gone. It is
	// called concurrently.
	LiveDPU                          func(ctx context.Context, key types.NamespacedName) (*dpf.DPUView, error)
	APIHost, VIP                     string
	ServiceNetworks, AllowedNetworks []string
}

// Result is the record of a pass. Its size does not grow with the number of CSRs.
type Result struct {
	Approved []Approval `json:"approved,omitempty"`
	Held     int        `json:"held,omitempty"`
	// HeldNewest is the newest 20, those of this cluster's DPUs first.
	HeldNewest []v1alpha1.HeldCSR `json:"heldNewest,omitempty"`
	// Warnings name DPUs for which a second key asks to join.
	Warnings []string `json:"warnings,omitempty"`
	// Failed gives a few approvals that failed. No event follows a failure, so the
	// caller must back off and pass again.
	Failed []string `json:"failed,omitempty"`
	// More asks for another pass at once.
	More bool `json:"more,omitempty"`
	// Expected counts the DPUs that name the DPUCluster and are not being deleted,
	// and Joined those of them with a Ready Node.
	Expected int `json:"expected,omitempty"`
	Joined   int `json:"joined,omitempty"`
	// NotJoined names the first 20 of the others.
	NotJoined []string `json:"notJoined,omitempty"`
	// NodeVersions are the distinct kubelet versions of joined DPUs, the oldest first.
	NodeVersions []string `json:"nodeVersions,omitempty"`
}

// Approval is one CSR that a pass approved.
type Approval struct {
	CSR  string `json:"csr"`
	Node string `json:"node"`
	Kind string `json:"kind"`
	// Waited counts from the CSR's timestamp, which has whole seconds only.
	Waited time.Duration `json:"waited"`
}

// Run makes one pass. It fails only if it could not judge at all.
func Run(ctx context.Context, pass Pass) (Result, error) {
	facts, err := gather(ctx, pass)
	if err != nil {
		return Result{}, err
	}
	b := newBatch(pass)
	// A DPU that the cache had wrong is judged once more, as it really is.
	var judgement csr.Judgement
	for round := range 2 {
		next, err := judge(ctx, pass, &facts, batchSize-len(b.approved))
		if err != nil && round == 0 {
			return Result{}, err
		}
		if err != nil {
			// An error would drop the first round's approvals from the record.
			b.fail("the CSRs could not be judged again: %.300s", err)
			break
		}
		judgement = next
		b.settle(ctx, judgement)
		if len(b.corrections) == 0 {
			break
		}
		facts.DPUs = b.corrected(facts.DPUs)
	}
	result := summarize(facts, judgement.Held)
	result.Approved, result.Failed = b.record()
	// A pass that only failed must not be repeated without a pause.
	result.More = (judgement.More || b.unfinished) && (len(result.Approved) > 0 || len(result.Failed) == 0)
	return result, nil
}

// judge chooses between keys only on a list that is proved current. One that lags
// could show as pending an older key that another replica has just approved.
func judge(ctx context.Context, pass Pass, facts *csr.Facts, limit int) (csr.Judgement, error) {
	judgement, err := csr.Judge(*facts, limit)
	if err != nil || !slices.ContainsFunc(judgement.Approve, func(v csr.Verdict) bool { return v.Warning != "" }) {
		return judgement, err
	}
	if facts.CSRs, err = pass.Cluster.CurrentCSRs(ctx); err != nil {
		return csr.Judgement{}, err
	}
	return csr.Judge(*facts, limit)
}

func gather(ctx context.Context, pass Pass) (csr.Facts, error) {
	facts := csr.Facts{
		DPUCluster:      pass.DPUCluster,
		DPUs:            pass.DPUs,
		APIHost:         pass.APIHost,
		VIP:             pass.VIP,
		ServiceNetworks: pass.ServiceNetworks,
		AllowedNetworks: pass.AllowedNetworks,
	}
	var lists errgroup.Group
	var nodesErr error
	lists.Go(func() (err error) {
		facts.CSRs, err = pass.Cluster.CSRs(ctx)
		return err
	})
	facts.Nodes, nodesErr = pass.Cluster.Nodes(ctx)
	// When both fail, the same one is always reported, so that status stays still.
	if err := lists.Wait(); err != nil {
		return facts, err
	}
	return facts, nodesErr
}
