package clusterdns

import (
	"context"
	"strconv"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	claimKind = "domain"
	// labelZone, on a claim, identifies the parent's zone, so that its clusters can be counted.
	labelZone    = "dpfhcp.io/parent-zone"
	suffixLength = 4
)

// Owner is a ClusterDNS as the holder of its claim, which is the only object that it has in Kubernetes.
func Owner(key resource.Key) resource.Owner {
	return resource.Owner{Noun: Noun, Key: key, Named: func(object client.Object) bool {
		return resource.IsClaim(object) && strings.HasPrefix(object.GetName(), "dpfhcp-"+claimKind+"-")
	}}
}

// ClaimOn is the claim on a domain.
func ClaimOn(domain string) resource.Claim { return resource.Claim{Kind: claimKind, Key: domain} }

// Claims is the resource as a contender for domains in a zone.
func (s *Snapshot) Claims(zone string) resource.Claims {
	owner := Owner(resource.KeyOf(s.DNS))
	labels := owner.Labels()
	labels[labelZone] = resource.Digest(zone)
	return resource.Claims{
		Namespace: s.own, Owner: owner, Labels: labels, Holds: owner.Owns,
		Holder: func(ctx context.Context, reader client.Reader, lease *coordinationv1.Lease) (string, error) {
			key, _ := Noun.OwnerOf(lease)
			holder, err := resource.Get[v1alpha1.ClusterDNS](ctx, reader, key)
			if apierrors.IsForbidden(err) {
				// A tenant who plans may not see another's.
				return resource.Name[v1alpha1.ClusterDNS](key), nil
			} else if holder == nil {
				return "", err
			}
			return resource.Describe(holder), nil
		},
	}
}

// HeldDomain gives the domain whose claim the resource holds, or "".
func (s *Snapshot) HeldDomain(ctx context.Context, reader client.Reader) (string, error) {
	leases, err := Owner(resource.KeyOf(s.DNS)).Owned(ctx, reader, &coordinationv1.Lease{}, s.own)
	if len(leases) == 0 {
		return "", err
	}
	return resource.ClaimedBy(leases[0]), nil
}

// HasRoom says that a zone can take this resource, beside the others that have a claim in it.
func (s *Snapshot) HasRoom(ctx context.Context, reader client.Reader, zone v1alpha1.ParentZone) (bool, error) {
	if zone.MaxClusters == nil {
		return true, nil
	}
	leases, err := resource.ListMetadata(ctx, reader, &coordinationv1.Lease{}, client.InNamespace(s.own), client.MatchingLabels{labelZone: resource.Digest(absolute(zone.Name))})
	others := int32(0)
	for _, lease := range leases {
		if resource.IsClaim(lease) && !Owner(resource.KeyOf(s.DNS)).Owns(lease) {
			others++
		}
	}
	return others < *zone.MaxClusters, err
}

// Candidate is the nth domain that the resource would take in a zone. It follows from the mark, so that a restore from the plain manifest chooses alike.
func (s *Snapshot) Candidate(zone v1alpha1.ParentZone, n int) string {
	name := s.DNS.Spec.ClusterName
	return name[:min(len(name), 62-suffixLength)] + "-" + resource.Digest(s.Mark(), strconv.Itoa(n))[:suffixLength] + "." + absolute(zone.Name)
}

// Full tells of zones without room.
func (s *Snapshot) Full() *resource.Problem {
	return resource.Blocked(v1alpha1.ReasonParentZonesFull, "No zone of %s that would do has room for another cluster. Have an administrator add one, or raise maxClusters.", resource.Describe(s.Parent))
}

// InUse tells of a domain that another has claimed.
func InUse(claim resource.ClaimState) *resource.Problem {
	return resource.Blocked(v1alpha1.ReasonDomainInUse, "The domain %s belongs to %s. Use another, or delete one of the two.", Plain(claim.Key), claim.Holder)
}
