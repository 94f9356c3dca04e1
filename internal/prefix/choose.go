package prefix

import (
	"cmp"
	"slices"
	"time"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/prefix/acquire"
)

// firstWord is how long a new report may be empty before that means that the prefix is gone. After a restore, the agent has to ask again.
const firstWord = 5 * time.Minute

// candidate is a prefix of the agent's report.
type candidate struct {
	Entry
	acquire.Learned
}

// candidates applies the filter again, so that an edit of it works with no agent, and at once.
func candidates(object *prefixv1.DynamicPrefix) (all []candidate) {
	filter := Filter(object.Spec)
	for _, source := range []prefixv1.Source{prefixv1.SourceDHCPv6PD, prefixv1.SourceRouterAdvertisement} {
		for _, known := range Reported(object.Status.Agent, source) {
			if filter.AllowsPrefix(known.Prefix) && (source == prefixv1.SourceDHCPv6PD || filter.AllowsRouter(known.Router)) {
				all = append(all, candidate{Entry{known.Prefix, source}, known})
			}
		}
	}
	return all
}

// lifetimes gives an entry as the agent reports it. Its times are zero if it does not.
func lifetimes(object *prefixv1.DynamicPrefix, entry Entry) acquire.Learned {
	for _, one := range candidates(object) {
		if one.Entry == entry {
			return one.Learned
		}
	}
	return acquire.Learned{}
}

// unheard is how much longer the report's silence says nothing of the prefixes.
func (s *Snapshot) unheard() time.Duration {
	switch report := s.Prefix.Status.Agent; {
	case report == nil:
		return firstWord
	case len(report.Prefixes) == 0 && !s.State.reportedSince(report):
		return max(0, report.Since.Add(firstWord).Sub(s.Now))
	}
	return 0
}

// reportedSince says that the state rests on this very report, and not on one that was lost.
func (s *State) reportedSince(report *prefixv1.AgentStatus) bool {
	return s.Report.Equal(report.Since.Time)
}

// choose gives the prefix to follow, or none.
func (s *Snapshot) choose() Entry {
	spec, current := s.Prefix.Spec, s.State.Current
	if s.unheard() > 0 {
		return current
	}
	router := lifetimes(s.Prefix, current).Router
	eligible := slices.DeleteFunc(candidates(s.Prefix), func(c candidate) bool {
		return !s.Now.Before(c.ValidUntil) || Interface(spec, c.Source) == "" ||
			// A deprecated prefix is kept, but never taken up.
			c.Entry != current && (!s.Now.Before(c.PreferredUntil) || s.displacesGlobal(c))
	})
	if len(eligible) == 0 {
		return Entry{}
	}
	return slices.MaxFunc(eligible, func(a, b candidate) int {
		better := func(is func(candidate) bool) int { return cmp.Compare(rank(is(a)), rank(is(b))) }
		return cmp.Or(
			better(func(c candidate) bool { return !acquire.IsULA(c.Entry.Prefix) }),
			better(func(c candidate) bool { return c.Source == prefixv1.SourceDHCPv6PD }),
			better(func(c candidate) bool { return s.Now.Before(c.PreferredUntil) }),
			// A second router on the link is no renumbering.
			better(func(c candidate) bool { return c.Router == router }),
			a.Since.Compare(b.Since),
			better(func(c candidate) bool { return c.Entry == current }),
			b.Entry.Prefix.Compare(a.Entry.Prefix),
		)
	}).Entry
}

// displacesGlobal is for a home router, which goes on advertising its ULA while its uplink is down.
func (s *Snapshot) displacesGlobal(c candidate) bool {
	return acquire.IsULA(c.Entry.Prefix) && s.State.Global && len(s.Prefix.Spec.AllowedPrefixes) == 0
}

func rank(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
