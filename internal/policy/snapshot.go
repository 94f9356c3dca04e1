// Package policy reads the bridges of an UpgradePolicy and decides whose turn it is. It changes nothing.
package policy

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/waves"
)

// Noun is the kind's short name.
const Noun resource.Noun = "policy"

// Snapshot is a policy and its bridges at one moment.
type Snapshot struct {
	Policy *v1alpha1.UpgradePolicy
	// State is as it is stored.
	State waves.State

	now time.Time
	// lateness is how long after it has read its turn a bridge can still begin.
	lateness time.Duration
	invalid  *resource.Problem
	// members has each wave's bridges, by namespace and name.
	members [][]*member
}

// stepTime is more than an attempt at the step in which a bridge reads its turn and records its intent.
const stepTime = 15 * time.Second

// Load reads a policy's bridges, in one list, so that they are all of one moment. requestTimeout is how late a write can land.
func Load(ctx context.Context, reader client.Reader, policy *v1alpha1.UpgradePolicy, requestTimeout time.Duration) (*Snapshot, error) {
	order := waves.Parse(policy)
	s := &Snapshot{Policy: policy, now: time.Now(), lateness: stepTime + requestTimeout, invalid: order.Invalid, members: make([][]*member, len(policy.Spec.Waves))}
	var err error
	if s.State, err = waves.ReadState(policy); err != nil && !resource.Terminating(policy) {
		return nil, err
	}
	policies, err := resource.List[v1alpha1.UpgradePolicy](ctx, reader)
	if err != nil {
		return nil, err
	}
	before := waves.InForce(slices.DeleteFunc(policies, func(other *v1alpha1.UpgradePolicy) bool { return other.Name >= policy.Name }))
	bridges, err := resource.List[v1alpha1.DPFHCPBridge](ctx, reader)
	for _, object := range bridges {
		if wave := order.Wave(object); wave >= 0 && !resource.Leaving(object) {
			m := newMember(object, wave)
			if other := before.Governing(object); other != nil {
				m.governor = other.Policy.Name
			}
			s.members[wave] = append(s.members[wave], m)
		}
	}
	return s, err
}

// Bridges gives those of one wave to which the policy gives turns.
func (s *Snapshot) Bridges(wave int) (bridges []*v1alpha1.DPFHCPBridge) {
	for _, m := range s.governed(wave) {
		bridges = append(bridges, m.object)
	}
	return bridges
}

func (s *Snapshot) governed(wave int) []*member {
	return slices.DeleteFunc(slices.Clone(s.members[wave]), func(m *member) bool { return m.governor != "" })
}
