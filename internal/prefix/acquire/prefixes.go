// Package acquire holds the protocols by which a prefix is learned: the client of DHCPv6 prefix delegation,
// and the reader of router advertisements. It has no sockets and no clock: the caller brings packets and the time.
package acquire

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// maxPrefixes bounds what one source can make us remember.
	maxPrefixes = 8
	// shortestPrefix is shorter than any that a registry has given out.
	shortestPrefix = 16
)

var (
	global = netip.MustParsePrefix("2000::/3")
	local  = netip.MustParsePrefix("fc00::/7")
)

// IsULA says that a prefix is one of unique local addresses.
func IsULA(prefix netip.Prefix) bool { return local.Contains(prefix.Addr()) }

// Filter keeps a rogue server or router out. An empty list allows all.
type Filter struct {
	Prefixes []netip.Prefix
	Routers  []netip.Addr
}

// AllowsPrefix says whether a prefix lies wholly within an allowed one.
func (f Filter) AllowsPrefix(prefix netip.Prefix) bool {
	return len(f.Prefixes) == 0 || slices.ContainsFunc(f.Prefixes, func(allowed netip.Prefix) bool {
		return allowed.Bits() <= prefix.Bits() && allowed.Contains(prefix.Addr())
	})
}

// AllowsRouter says whether a router is believed.
func (f Filter) AllowsRouter(router netip.Addr) bool {
	return len(f.Routers) == 0 || slices.Contains(f.Routers, router)
}

// Learned is a prefix with its own timers.
type Learned struct {
	Prefix netip.Prefix
	// Router is not set for a delegation.
	Router netip.Addr
	// Since is when it was learned, or last ceased to be deprecated.
	Since                                 time.Time
	RenewedAt, PreferredUntil, ValidUntil time.Time
}

// offer is a prefix as a packet gives it.
type offer struct {
	prefix           netip.Prefix
	preferred, valid time.Duration
}

// newOffer drops host bits, and is false for what no network hands out.
func newOffer(address netip.Addr, length int, preferred, valid time.Duration) (offer, bool) {
	prefix := netip.PrefixFrom(address, length).Masked()
	return offer{prefix, preferred, valid}, prefix.Bits() >= shortestPrefix && preferred <= valid && (global.Contains(prefix.Addr()) || IsULA(prefix))
}

// table holds the prefixes of one source, the one that was renewed longest ago first.
type table []Learned

func (t table) find(prefix netip.Prefix) int {
	return slices.IndexFunc(t, func(known Learned) bool { return known.Prefix == prefix })
}

// learn takes an offer in. When the table is full, the stalest prefix but keep makes room.
func (t *table) learn(now time.Time, given offer, router netip.Addr, keep netip.Prefix) {
	entry := Learned{Prefix: given.prefix, Router: router, Since: now}
	if at := t.find(given.prefix); at >= 0 {
		if entry = (*t)[at]; given.preferred > 0 && !now.Before(entry.PreferredUntil) {
			entry.Since = now
		}
		*t = slices.Delete(*t, at, at+1)
	}
	if given.valid == 0 {
		return
	}
	entry.RenewedAt, entry.PreferredUntil, entry.ValidUntil = now, now.Add(given.preferred), now.Add(given.valid)
	if len(*t) >= maxPrefixes {
		at := slices.IndexFunc(*t, func(known Learned) bool { return known.Prefix != keep })
		*t = slices.Delete(*t, at, at+1)
	}
	*t = append(*t, entry)
}

func (t *table) expire(now time.Time) {
	*t = slices.DeleteFunc(*t, func(known Learned) bool { return !now.Before(known.ValidUntil) })
}

// soonest gives the earliest of some times and of the prefixes' ends. Zero stands for never.
func (t table) soonest(times ...time.Time) time.Time {
	for _, known := range t {
		times = append(times, known.ValidUntil)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}
