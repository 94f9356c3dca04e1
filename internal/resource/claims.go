package resource

import (
	"context"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const annotationClaim = "dpfhcp.io/claim"

// Claim is something that has one holder. It is a Lease named from it, so the API server decides who is first.
type Claim struct {
	// Kind is one lower-case word.
	Kind string
	Key  string
}

// LeaseName is the name of the claim's Lease.
func (c Claim) LeaseName() string { return "dpfhcp-" + c.Kind + "-" + Digest(c.Key) }

// IsClaim says whether an object is a Lease under the name of what it claims, which a person's copy is not.
func IsClaim(object client.Object) bool {
	return KindOf(object).Kind == "Lease" && strings.HasPrefix(object.GetName(), "dpfhcp-") &&
		strings.HasSuffix(object.GetName(), "-"+Digest(object.GetAnnotations()[annotationClaim]))
}

// ClaimedBy gives the key of the claim that a Lease is.
func ClaimedBy(lease client.Object) string { return lease.GetAnnotations()[annotationClaim] }

// ClaimState is how a claim stands for one contender.
type ClaimState struct {
	Claim
	// Lease is nil if there is none.
	Lease *coordinationv1.Lease
	Held  bool
	// Holder names the other one who has it, if any.
	Holder string
}

// Claims manages the claims of one contender.
type Claims struct {
	Namespace string
	Owner     Owner
	// Labels and Annotations go on its Leases.
	Labels, Annotations map[string]string
	// Holds says whether a Lease is this contender's.
	Holds func(client.Object) bool
	// Holder names the holder of another's Lease, or gives "" if that is gone and the claim is free.
	Holder func(context.Context, client.Reader, *coordinationv1.Lease) (string, error)
}

// Ref stands for a claim's Lease.
func (c Claims) Ref(claim Claim) *coordinationv1.Lease {
	return Ref[coordinationv1.Lease](Key{Namespace: c.Namespace, Name: claim.LeaseName()})
}

// Check reads claims.
func (c Claims) Check(ctx context.Context, reader client.Reader, claims ...Claim) ([]ClaimState, error) {
	states := make([]ClaimState, len(claims))
	for i, claim := range claims {
		lease, err := Get[coordinationv1.Lease](ctx, reader, KeyOf(c.Ref(claim)))
		states[i] = ClaimState{Claim: claim, Lease: lease, Held: lease != nil && c.Holds(lease)}
		if _, labelled := c.Owner.Noun.OwnerOf(lease); lease != nil && !labelled {
			states[i].Holder = "the unlabelled " + Describe(lease)
		} else if lease != nil && !states[i].Held {
			states[i].Holder, err = c.Holder(ctx, reader, lease)
		}
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}

// Lease is a claim's Lease as this contender would have it.
func (c Claims) Lease(claim Claim) Desired {
	lease := c.Ref(claim)
	lease.Labels, lease.Annotations = c.Labels, labels.Merge(c.Annotations, labels.Set{annotationClaim: claim.Key})
	return Want(lease, func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = new(c.Owner.Key.String()) })
}

// Take takes, in order, claims that Check found free. If another contender is faster, the error is an IsRace.
func (c Claims) Take(ctx context.Context, writer client.Client, states ...ClaimState) error {
	free := Writer{Client: writer, Owns: func(client.Object) bool { return true }}
	for _, state := range states {
		if _, err := free.Apply(ctx, Item{Want: c.Lease(state.Claim), Live: state.Lease}); err != nil {
			return err
		}
	}
	return nil
}

// Release gives back all the contender's claims but those to keep.
func (c Claims) Release(ctx context.Context, writer client.Client, keep ...Claim) error {
	leases, err := c.Owner.Owned(ctx, writer, &coordinationv1.Lease{}, c.Namespace)
	if err != nil {
		return err
	}
	_, err = Writer{Client: writer, Owns: c.Owner.Owns}.Delete(ctx, slices.DeleteFunc(leases, func(lease client.Object) bool {
		return slices.ContainsFunc(keep, func(claim Claim) bool { return claim.LeaseName() == lease.GetName() })
	})...)
	return err
}
