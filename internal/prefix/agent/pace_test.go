package agent

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
)

func TestHowManyWritesAnHourOfPacketsCosts(t *testing.T) {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		source          prefixv1.Source
		every, lifetime time.Duration
		changing        bool
		least, most     int
	}{
		"a router that repeats itself": {prefixv1.SourceRouterAdvertisement, 4 * time.Second, 20 * time.Minute, false, 12, 13},
		"a flood of prefixes":          {prefixv1.SourceRouterAdvertisement, 100 * time.Millisecond, time.Hour, true, 360, 366},
		"a flood of short lifetimes":   {prefixv1.SourceRouterAdvertisement, 100 * time.Millisecond, time.Second, false, 360, 366 + 1800},
		"renewals of a delegation":     {prefixv1.SourceDHCPv6PD, time.Minute, 24 * time.Hour, false, 60, 60},
	} {
		limits, writes := newPace(), 0
		var stored *prefixv1.AgentStatus
		for now := began; now.Sub(began) < time.Hour; now = now.Add(c.every) {
			end := metav1.NewTime(now.Add(c.lifetime))
			heard := prefixv1.LearnedPrefix{Source: c.source, RenewedAt: metav1.NewTime(now), PreferredUntil: end, ValidUntil: end}
			if c.changing {
				heard.Prefix = fmt.Sprint(now)
			}
			if wanted := (&prefixv1.AgentStatus{Prefixes: []prefixv1.LearnedPrefix{heard}}); limits.due(stored, wanted, now) {
				stored, writes = wanted, writes+1
			}
		}
		assert.GreaterOrEqual(t, writes, c.least, name)
		assert.LessOrEqual(t, writes, c.most, name)
	}
}
