package metallb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// poolsOf gives what an L2Advertisement or a BGPAdvertisement is for.
func poolsOf(advertisement client.Object) (names []string, selectors []metav1.LabelSelector) {
	if bgp, ok := advertisement.(*BGPAdvertisement); ok {
		return bgp.Spec.IPAddressPools, bgp.Spec.IPAddressPoolSelectors
	}
	l2 := advertisement.(*L2Advertisement)
	return l2.Spec.IPAddressPools, l2.Spec.IPAddressPoolSelectors
}

// AdvertisesOnly says whether an advertisement is for one pool and no other.
func AdvertisesOnly(advertisement client.Object, pool string) bool {
	names, selectors := poolsOf(advertisement)
	return slices.Equal(names, []string{pool}) && len(selectors) == 0
}

// Advertises says whether an advertisement covers a pool. One that chooses none covers all.
func Advertises(advertisement client.Object, pool *IPAddressPool) bool {
	names, selectors := poolsOf(advertisement)
	return slices.Contains(names, pool.Name) || (len(names) == 0 || len(selectors) > 0) && Selects(selectors, pool.Labels)
}

// Selects says whether any of some selectors matches, or there are none.
func Selects(selectors []metav1.LabelSelector, set labels.Set) bool {
	return len(selectors) == 0 || slices.ContainsFunc(selectors, func(one metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&one)
		return err == nil && selector.Matches(set)
	})
}

// CheckSelectors refuses what MetalLB does: a selector that is malformed, and a selector or a value that is given twice.
func CheckSelectors(selectors []metav1.LabelSelector) error {
	seen := sets.New[string]()
	for i, one := range selectors {
		selector, err := metav1.LabelSelectorAsSelector(&one)
		if err != nil {
			return fmt.Errorf("entry %d is not a label selector: %w", i+1, err)
		}
		for _, expression := range one.MatchExpressions {
			if len(sets.New(expression.Values...)) < len(expression.Values) {
				return fmt.Errorf("entry %d has a value of %s twice", i+1, expression.Key)
			}
		}
		if seen.Has(selector.String()) {
			return fmt.Errorf("entry %d repeats an earlier one", i+1)
		}
		seen.Insert(selector.String())
	}
	return nil
}

// IsAlias says that a community is given by a name, and not by numbers.
func IsAlias(community string) bool { return !strings.Contains(community, ":") }

// IsCommunity says whether MetalLB can read a text as a classic or a large BGP community.
func IsCommunity(text string) bool {
	count, bits := 2, 16
	numbers, large := strings.CutPrefix(text, "large:")
	if large {
		count, bits = 3, 32
	}
	parts := strings.Split(numbers, ":")
	return len(parts) == count && !slices.ContainsFunc(parts, func(part string) bool {
		_, err := strconv.ParseUint(part, 10, bits)
		return err != nil
	})
}
