package acquire

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/mdlayher/ndp"
)

const (
	// Solicitations go on until a router answers, as in RFC 7559.
	solicitationInterval = 4 * time.Second
	// twoHours is RFC 4862's bound on how far a stranger's advertisement can cut a valid lifetime.
	twoHours = 2 * time.Hour
)

// Listener learns prefixes from router advertisements.
type Listener struct {
	Filter Filter
	// InUse is a prefix that no flood of others may push out.
	InUse netip.Prefix

	prefixes table
	// solicitAt is zero once a router has answered.
	solicitAt time.Time
	interval  time.Duration
	refusal   string
}

// Start begins, with what an earlier listener knew.
func (l *Listener) Start(now time.Time, known []Learned) {
	l.prefixes, l.solicitAt, l.interval = slices.Clone(known), now, solicitationInterval
}

// Prefixes are those that are advertised.
func (l *Listener) Prefixes() []Learned { return slices.Clone(l.prefixes) }

// Refusal says what the filter first kept out, while nothing has passed it. It is "" otherwise.
func (l *Listener) Refusal() string {
	if len(l.prefixes) > 0 {
		return ""
	}
	return l.refusal
}

// Next is when Tick has something to do. Zero is never.
func (l *Listener) Next() time.Time { return l.prefixes.soonest(l.solicitAt) }

// Tick lets time pass, and says whether a solicitation is due.
func (l *Listener) Tick(now time.Time) (solicit bool) {
	had := len(l.prefixes)
	if l.prefixes.expire(now); had > 0 && len(l.prefixes) == 0 {
		l.Start(now, nil)
	}
	if l.solicitAt.IsZero() || now.Before(l.solicitAt) {
		return false
	}
	l.solicitAt, l.interval = now.Add(l.interval), min(2*l.interval, solicitLimit)
	return true
}

// Receive takes any ICMPv6 packet. Only one from a link-local address, with the hop limit that no router has lowered, is from this link.
func (l *Listener) Receive(now time.Time, packet []byte, from netip.Addr, hopLimit int) {
	from = from.WithZone("")
	if hopLimit != ndp.HopLimit || !from.Is6() || !from.IsLinkLocalUnicast() {
		return
	}
	l.prefixes.expire(now)
	for _, given := range advertised(packet) {
		l.take(now, given, from)
	}
}

// advertised gives a packet's prefixes, if it is an advertisement. The router's own lifetime says only whether it is a default router.
func advertised(packet []byte) (offers []offer) {
	const header, unit = 16, 8
	if len(packet) < header || packet[1] != 0 {
		return nil
	}
	// The library refuses a whole message for one option that it cannot read, so it gets them one at a time.
	for rest := packet[header:]; len(rest) > 0; {
		if len(rest) < unit || rest[1] == 0 || len(rest) < unit*int(rest[1]) {
			return nil
		}
		size := unit * int(rest[1])
		message, _ := ndp.ParseMessage(slices.Concat(packet[:header], rest[:size]))
		rest = rest[size:]
		advertisement, ok := message.(*ndp.RouterAdvertisement)
		if !ok || len(advertisement.Options) == 0 {
			continue
		}
		if info, ok := advertisement.Options[0].(*ndp.PrefixInformation); ok && (info.OnLink || info.AutonomousAddressConfiguration) {
			if given, ok := newOffer(info.Prefix, int(info.PrefixLength), info.PreferredLifetime, info.ValidLifetime); ok {
				offers = append(offers, given)
			}
		}
	}
	return offers
}

func (l *Listener) take(now time.Time, given offer, from netip.Addr) {
	if !l.Filter.AllowsRouter(from) || !l.Filter.AllowsPrefix(given.prefix) {
		if l.refusal == "" && given.valid > 0 {
			l.refusal = fmt.Sprintf("%s advertises %s, which allowedRouters or allowedPrefixes keeps out", from, given.prefix)
		}
		return
	}
	switch at := l.prefixes.find(given.prefix); {
	case at < 0:
	case !l.Filter.AllowsRouter(l.prefixes[at].Router):
		// It was learned before allowedRouters said so.
		l.prefixes[at].Router = from
	case l.prefixes[at].Router != from && len(l.Filter.Routers) == 0:
		given.valid = max(given.valid, min(l.prefixes[at].ValidUntil.Sub(now), twoHours))
	}
	if l.prefixes.learn(now, given, from, l.InUse); given.valid > 0 {
		l.solicitAt, l.refusal = time.Time{}, ""
	}
}
