package prefix

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const a, b, link, otherLink, ula = "2001:db8:a::/56", "2001:db8:b::/56", "2001:db8:c::/64", "2001:db8:d::/64", "fd00:db8::/64"

// entry takes a /56 for delegated, and any other for advertised.
func entry(prefix string) Entry {
	if prefix == "" {
		return Entry{}
	} else if strings.HasSuffix(prefix, "/56") {
		return Entry{netip.MustParsePrefix(prefix), prefixv1.SourceDHCPv6PD}
	}
	return Entry{netip.MustParsePrefix(prefix), prefixv1.SourceRouterAdvertisement}
}

// learned takes its times in minutes from now.
func learned(prefix string, since, preferred, valid int) prefixv1.LearnedPrefix {
	at := func(minutes int) metav1.Time { return metav1.NewTime(now.Add(time.Duration(minutes) * time.Minute)) }
	return prefixv1.LearnedPrefix{Prefix: prefix, Source: entry(prefix).Source, Since: metav1.MicroTime(at(since)), PreferredUntil: at(preferred), ValidUntil: at(valid)}
}

func from(router string, one prefixv1.LearnedPrefix) prefixv1.LearnedPrefix {
	one.Router = router
	return one
}

func snapshot(current string, report ...prefixv1.LearnedPrefix) *Snapshot {
	object := &prefixv1.DynamicPrefix{}
	object.Spec.Acquisition = prefixv1.AcquisitionSpec{DHCPv6PD: &prefixv1.DHCPv6PDSpec{Interface: "eth0"}, RouterAdvertisement: &prefixv1.RouterAdvertisementSpec{}}
	object.Status.Agent = &prefixv1.AgentStatus{Since: metav1.NewTime(now), Prefixes: report}
	return &Snapshot{Prefix: object, Now: now, State: State{Current: entry(current), Global: current != "" && current != ula, Report: now}}
}

func TestWhichPrefixIsFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		*Snapshot
		change func(*Snapshot)
		want   string
	}{
		"a delegation before an advertisement":      {snapshot(link, learned(link, -1, 9, 9), learned(a, -9, 9, 9)), nil, a},
		"even one that is deprecated":               {snapshot(a, learned(link, -1, 9, 9), learned(a, -9, -1, 9)), nil, a},
		"the fallback once it has expired":          {snapshot(a, learned(link, -1, 9, 9), learned(a, -9, -2, 0)), nil, link},
		"the newer of two":                          {snapshot(a, learned(a, -9, 9, 9), learned(b, -1, 9, 9)), nil, b},
		"the one in use, of two that came together": {snapshot(b, learned(a, -9, 9, 9), learned(b, -9, 9, 9)), nil, b},
		"a preferred one before a newer":            {snapshot(b, learned(a, -9, 9, 9), learned(b, -1, 0, 9)), nil, a},
		"no deprecated one anew":                    {snapshot("", learned(a, -1, 0, 9)), nil, ""},
		"not a second router's":                     {snapshot(link, from("fe80::1", learned(link, -9, 9, 9)), from("fe80::2", learned(otherLink, -1, 9, 9))), nil, link},
		"a ULA where there is nothing else":         {snapshot("", learned(ula, -1, 9, 9)), nil, ula},
		"a global one before a ULA":                 {snapshot(ula, learned(ula, -1, 9, 9), learned(link, -9, 9, 9)), nil, link},
		"no ULA for a deprecated global one":        {snapshot(link, learned(ula, -1, 9, 9), learned(link, -9, 0, 9)), nil, link},
		"no ULA for one that has gone":              {snapshot(link, learned(ula, -1, 9, 9)), nil, ""},
		"unless it is allowed by name":              {snapshot(link, learned(ula, -1, 9, 9)), func(s *Snapshot) { s.Prefix.Spec.AllowedPrefixes = []string{"fd00::/8"} }, ula},
		"none that is no longer allowed":            {snapshot(a, learned(a, -1, 9, 9)), func(s *Snapshot) { s.Prefix.Spec.AllowedPrefixes = []string{b} }, ""},
		"none of a source that is off":              {snapshot(link, learned(link, -1, 9, 9)), func(s *Snapshot) { s.Prefix.Spec.Acquisition.RouterAdvertisement.Enabled = new(false) }, ""},
		"none after a withdrawal":                   {snapshot(a), nil, ""},
		"the same while a restore has no report":    {snapshot(a), func(s *Snapshot) { s.Prefix.Status.Agent = nil }, a},
		"and while the new agent asks":              {snapshot(a), func(s *Snapshot) { s.State.Report = now.Add(-time.Hour) }, a},
		"but not for ever":                          {snapshot(a), func(s *Snapshot) { s.State.Report, s.Now = now.Add(-time.Hour), now.Add(firstWord) }, ""},
	} {
		if c.change != nil {
			c.change(c.Snapshot)
		}
		assert.Equal(t, entry(c.want), c.Plan().Chosen, name)
	}
}

func TestADrainEndsAtTheEarlierOfItsPeriodAndTheLifetime(t *testing.T) {
	for valid, lasts := range map[int]time.Duration{20: 20 * time.Minute, 600: time.Hour, 0: 0} {
		s := snapshot(a, learned(a, -9, 0, valid), learned(b, 0, 900, 900))
		plan := s.Plan()
		require.Equal(t, []any{prefixv1.OperationRenumber, false}, []any{plan.Operation, plan.Recorded})
		s.State = plan.Adopt()
		for len(s.Draining()) > 0 {
			require.True(t, s.Plan().Recorded)
			require.Equal(t, now.Add(lasts), s.Prefixes()[1].DrainUntil.Time)
			s.Now = s.Now.Add(s.Plan().RecheckAfter)
		}
		assert.Equal(t, lasts, s.Now.Sub(now))
		assert.Equal(t, []Former{{Entry: entry(a), RetiredAt: now, Removed: true}}, s.Tidied().Former)
	}
}

func TestALapseIsDoubtedOnceForEachEnd(t *testing.T) {
	s := snapshot(a, learned(a, -9, -1, -1))
	left, lapse := s.Doubt()
	assert.Equal(t, lapseGrace, left)
	s.State.Lapse, s.Now = lapse, now.Add(lapseGrace)
	left, _ = s.Doubt()
	assert.Zero(t, left)
	s.Prefix.Status.Agent.Prefixes[0] = learned(a, -9, 0, 0)
	left, _ = s.Doubt()
	assert.Equal(t, lapseGrace, left)
}

func TestOnlyARealChangeIsNews(t *testing.T) {
	report := func(prefixes ...prefixv1.LearnedPrefix) *prefixv1.AgentStatus {
		return &prefixv1.AgentStatus{Prefixes: prefixes}
	}
	before := report(learned(a, -9, 5, 9))
	assert.False(t, News(before, report(learned(a, -9, 10, 14)), now), "a renewal")
	assert.True(t, News(before, report(learned(a, -9, 10, 14)), now.Add(9*time.Minute)), "a renewal that is heard of late")
	for name, after := range map[string]*prefixv1.AgentStatus{
		"a shorter life": report(learned(a, -9, 5, 6)), "deprecation": report(learned(a, -9, 0, 9)), "another": report(learned(b, -9, 5, 9)), "none": report(), "no report": nil,
		"a problem": {Prefixes: before.Prefixes, Problems: []v1alpha1.Warning{{}}}, "another node": {Prefixes: before.Prefixes, Node: "other"},
	} {
		assert.True(t, News(before, after, now), name)
	}
}

// Released resources hold this.
func TestTheStoredStateKeepsItsShape(t *testing.T) {
	stored := fmt.Sprintf(`{"current":{"prefix":%q,"source":"dhcpv6-pd"},"former":[{"prefix":%q,"source":"router-advertisement","retiredAt":%[3]q,"removed":true}],
		"renumbering":true,"last":%[1]q,"global":true,"report":%[3]q,"lapse":{"validUntil":%[3]q,"seenAt":%[3]q},"duid":"0004ff","iaid":7,"release":"uid"}`, a, link, now.Format(time.RFC3339))
	var state State
	require.NoError(t, json.Unmarshal([]byte(stored), &state))
	again, err := json.Marshal(state)
	require.NoError(t, err)
	assert.JSONEq(t, stored, string(again))
}
