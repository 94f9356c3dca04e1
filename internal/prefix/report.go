package prefix

import (
	"net/netip"
	"slices"
	"time"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/acquire"
)

// slack is what a lifetime may lose by rounding to seconds, at a router that counts it down and in status.
const slack = 2 * time.Second

// Reported gives one source's prefixes of an agent's report, which may be nil.
func Reported(report *prefixv1.AgentStatus, source prefixv1.Source) (known []acquire.Learned) {
	if report == nil {
		return nil
	}
	for _, one := range report.Prefixes {
		router, _ := netip.ParseAddr(one.Router) // A delegation has none.
		if prefix, err := netip.ParsePrefix(one.Prefix); err == nil && one.Source == source && prefix.Addr().Is6() {
			known = append(known, acquire.Learned{
				Prefix: prefix.Masked(), Router: router, Since: one.Since.Time,
				RenewedAt: one.RenewedAt.Time, PreferredUntil: one.PreferredUntil.Time, ValidUntil: one.ValidUntil.Time,
			})
		}
	}
	return known
}

// News says that a report differs from the last by more than a renewal. Either may be nil.
func News(before, after *prefixv1.AgentStatus, now time.Time) bool {
	if before == nil || after == nil {
		return before != after
	}
	// An end that comes sooner is past the workflow's timer, and one that had come may have been acted on.
	renewed := func(was, is time.Time) bool {
		return !is.Add(slack).Before(was) && now.Before(was) == now.Before(is)
	}
	return before.Node != after.Node || before.Released != after.Released || !slices.Equal(before.Problems, after.Problems) ||
		!slices.EqualFunc(before.Prefixes, after.Prefixes, func(was, is prefixv1.LearnedPrefix) bool {
			return was.Prefix == is.Prefix && was.Source == is.Source && was.Since.Equal(&is.Since) &&
				renewed(was.ValidUntil.Time, is.ValidUntil.Time) && renewed(was.PreferredUntil.Time, is.PreferredUntil.Time)
		})
}
