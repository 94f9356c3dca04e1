// Package waves holds what bridges and upgrade policies both have to know: which wave a bridge is in, and whose turn it is.
package waves

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Order is a policy with its selectors parsed.
type Order struct {
	Policy *v1alpha1.UpgradePolicy
	// Invalid tells of the selectors that cannot be read. Such a one picks every bridge, so that a slip lets none through.
	Invalid   *resource.Problem
	selectors []labels.Selector
}

// Parse reads a policy's selectors.
func Parse(policy *v1alpha1.UpgradePolicy) *Order {
	order := &Order{Policy: policy}
	for _, wave := range policy.Spec.Waves {
		selector, err := metav1.LabelSelectorAsSelector(&wave.Selector)
		if err != nil {
			selector, order.Invalid = labels.Everything(), resource.Join(order.Invalid, resource.Blocked(v1alpha1.ReasonSelectorInvalid,
				"The selector of wave %s of %s cannot be read (%s); correct it. Until then no bridge gets a turn.", wave.Name, resource.Describe(policy), err))
		}
		order.selectors = append(order.selectors, selector)
	}
	return order
}

// Wave gives the number of the first wave that selects a bridge, or -1.
func (o *Order) Wave(bridge metav1.Object) int {
	return slices.IndexFunc(o.selectors, func(selector labels.Selector) bool { return selector.Matches(labels.Set(bridge.GetLabels())) })
}

// Orders are the policies that are in force, by name.
type Orders []*Order

// InForce takes policies in the order of their names, and leaves out those that are being deleted.
func InForce(policies []*v1alpha1.UpgradePolicy) (orders Orders) {
	for _, policy := range policies {
		if !resource.Terminating(policy) {
			orders = append(orders, Parse(policy))
		}
	}
	return orders
}

// Governing gives the first policy that selects a bridge, or nil. It alone gives the bridge turns:
// two could each keep a place for a bridge that waits for the other.
func (all Orders) Governing(bridge metav1.Object) *Order {
	for _, order := range all {
		if order.Wave(bridge) >= 0 {
			return order
		}
	}
	return nil
}

// Holding says, from a policy's status, what holds one of its waves: the reason for which the policy is Stalled, and an earlier wave. Either may be "".
func Holding(policy *v1alpha1.UpgradePolicy, wave string) (stalled, earlier string) {
	if condition := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionStalled); condition != nil && condition.Status == metav1.ConditionTrue {
		stalled = condition.Reason
	}
	if at := slices.IndexFunc(policy.Status.Waves, func(status v1alpha1.WaveStatus) bool { return status.Name == wave }); at >= 0 {
		earlier = policy.Status.Waves[at].WaitingFor
	}
	return stalled, earlier
}
