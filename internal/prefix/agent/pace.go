package agent

import (
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix"
)

// pace bounds the writes that others' packets can cause. A server only answers, but anyone can advertise, at any rate.
type pace struct{ news, renewals *rate.Limiter }

func newPace() pace {
	return pace{news: rate.NewLimiter(rate.Every(10*time.Second), 5), renewals: rate.NewLimiter(rate.Every(2*time.Second), 1)}
}

// due says whether a report is to replace the stored one, which may be nil, now.
func (p pace) due(stored, wanted *prefixv1.AgentStatus, now time.Time) bool {
	if stored == nil || !equality.Semantic.DeepEqual(withoutAdvertised(stored), withoutAdvertised(wanted)) {
		return true
	}
	if prefix.News(stored, wanted, now) {
		return p.news.AllowN(now, 1)
	}
	// A router repeats itself every few seconds. That is worth a write once a quarter of a lifetime has gone.
	for i, was := range stored.Prefixes {
		aged := func(end, next time.Time) bool {
			return next.After(end) && next.After(now) && now.Sub(was.RenewedAt.Time) >= end.Sub(was.RenewedAt.Time)/4
		}
		if is := wanted.Prefixes[i]; aged(was.ValidUntil.Time, is.ValidUntil.Time) || aged(was.PreferredUntil.Time, is.PreferredUntil.Time) {
			return p.renewals.AllowN(now, 1)
		}
	}
	return false
}

func withoutAdvertised(report *prefixv1.AgentStatus) *prefixv1.AgentStatus {
	report = report.DeepCopy()
	report.Prefixes = slices.DeleteFunc(report.Prefixes, func(one prefixv1.LearnedPrefix) bool { return one.Source == prefixv1.SourceRouterAdvertisement })
	report.Problems = slices.DeleteFunc(report.Problems, func(one v1alpha1.Warning) bool { return one.Reason == prefixv1.ReasonOfferRefused })
	return report
}
