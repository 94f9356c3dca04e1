// Package claim lets exactly one of several contenders have a thing. A claim is a Lease
// named from the thing, so the API server decides who is first.
package claim

import (
	"context"
	"maps"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
)

const annotationThing = "dpfhcp.io/claim"

// Claim is a thing that has one owner.
type Claim struct {
	// Kind is one lower-case word.
	Kind  string
	Thing string
}

// LeaseName is the name of the claim's Lease.
func (c Claim) LeaseName() string { return "dpfhcp-" + c.Kind + "-" + owner.Digest(c.Thing) }

// Holder is a contender.
type Holder struct {
	// Identity is the Lease's holderIdentity, for people.
	Identity            string
	Labels, Annotations map[string]string
	// Holds says whether a Lease is this contender's.
	Holds func(lease *kube.Object) bool
	// Rival names the other holder of a Lease, or gives "" if it is gone and the claim is free.
	Rival func(ctx context.Context, lease *kube.Object) (string, error)
}

// State is how a claim stands for a contender.
type State struct {
	// Lease is nil if there is none.
	Lease *kube.Object
	Held  bool
	Rival string
}

// Ledger keeps the claims in one namespace.
type Ledger struct {
	Client    *kube.Client
	Namespace string
}

// Check reads a claim.
func (l Ledger) Check(ctx context.Context, holder Holder, claim Claim) (State, error) {
	lease, err := l.Client.Get(ctx, kube.Lease, kube.Key{Namespace: l.Namespace, Name: claim.LeaseName()})
	if lease == nil {
		return State{}, err
	}
	if holder.Holds(lease) {
		return State{Lease: lease, Held: true}, nil
	}
	rival, err := holder.Rival(ctx, lease)
	return State{Lease: lease, Rival: rival}, err
}

// Take takes a claim that Check found free. If another contender is faster, the error is a kube.IsRace.
func (l Ledger) Take(ctx context.Context, holder Holder, claim Claim, state State) error {
	lease := desired.New(kube.Lease, kube.Key{Namespace: l.Namespace, Name: claim.LeaseName()}, holder.Labels,
		map[string]any{"spec": map[string]any{"holderIdentity": holder.Identity}}, desired.Path{"spec", "holderIdentity"})
	annotations := map[string]string{annotationThing: claim.Thing}
	maps.Copy(annotations, holder.Annotations)
	lease.Body.SetAnnotations(annotations)

	var err error
	if state.Lease == nil {
		_, err = l.Client.Create(ctx, kube.Lease, lease.Body)
	} else if differences := lease.Differences(state.Lease); len(differences) > 0 {
		_, err = l.Client.Patch(ctx, kube.Lease, state.Lease, lease.Patch(state.Lease, differences))
	}
	return err
}

// Release gives back the Leases that match a label selector and that mine accepts, except those of the claims to keep.
func (l Ledger) Release(ctx context.Context, selector string, mine func(lease *kube.Object) bool, keep ...Claim) error {
	leases, err := l.Client.List(ctx, kube.Lease, l.Namespace, selector)
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, claim := range keep {
		kept[claim.LeaseName()] = true
	}
	for _, lease := range leases {
		if mine(lease) && !kept[lease.GetName()] {
			if err := l.Client.Delete(ctx, kube.Lease, lease); err != nil {
				return err
			}
		}
	}
	return nil
}
