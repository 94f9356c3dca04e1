package acquire

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"
)

// The transmission parameters of RFC 8415, section 7.6.
const (
	firstTimeout   = time.Second
	renewTimeout   = 10 * time.Second
	solicitLimit   = time.Hour
	requestLimit   = 30 * time.Second
	renewLimit     = 10 * time.Minute
	requestTries   = 10
	releaseTries   = 4
	bestPreference = 255
)

// Identity is what makes a server give a client the same prefix again.
type Identity struct {
	DUID []byte
	IAID [4]byte
}

// Client is a DHCPv6 client that asks for one delegation.
type Client struct {
	Identity
	// Hint is the prefix length to ask for, or 0.
	Hint   int
	Filter Filter
	Random *rand.Rand

	prefixes table
	server   []byte
	// renewAt and rebindAt are T1 and T2.
	renewAt, rebindAt time.Time
	// exchange is nil while the client is bound, and after a release.
	exchange *exchange
	// setbacks counts the Requests in a row that came to nothing, so that a server which offers and then refuses is not flooded.
	setbacks     int
	solicitLimit time.Duration
	released     bool
	refusal      string
}

// exchange is a message that is sent until it is answered.
type exchange struct {
	kind           dhcpv6.MessageType
	id             dhcpv6.TransactionID
	began, due     time.Time
	timeout, limit time.Duration
	sent           int
	// chosen is the best Advertise so far, or the one that a Request takes up.
	chosen *answer
}

// Start begins, with what an earlier client of this identity knew. That is confirmed by a Rebind, since this may be another link.
func (c *Client) Start(now time.Time, known []Learned, server []byte) {
	if c.released {
		return
	}
	c.prefixes = slices.DeleteFunc(slices.Clone(known), func(one Learned) bool { return !c.Filter.AllowsPrefix(one.Prefix) })
	c.server, c.solicitLimit = server, solicitLimit
	if c.prefixes.expire(now); len(c.prefixes) > 0 {
		c.begin(now, dhcpv6.MessageTypeRebind, firstTimeout, renewLimit)
	} else {
		c.solicit(now)
	}
}

// Release gives the delegation back, after which the client does nothing more.
func (c *Client) Release(now time.Time) {
	if c.released {
		return
	}
	if c.released, c.exchange = true, nil; len(c.prefixes) > 0 && len(c.server) > 0 {
		c.begin(now, dhcpv6.MessageTypeRelease, firstTimeout, requestLimit)
	} else {
		c.prefixes = nil
	}
}

// Released says that a release is over, whether or not it was answered.
func (c *Client) Released() bool { return c.released && c.exchange == nil }

// Prefixes are those that are delegated.
func (c *Client) Prefixes() []Learned { return slices.Clone(c.prefixes) }

// Server is the DUID of the server that delegated them.
func (c *Client) Server() []byte { return c.server }

// Overdue says that the client has a delegation, and that no server has extended it by T2.
func (c *Client) Overdue() bool {
	return len(c.prefixes) > 0 && c.exchange != nil && c.exchange.kind == dhcpv6.MessageTypeRebind && c.exchange.sent > 1
}

// Refusal says why the last answer was of no use, or is "".
func (c *Client) Refusal() string { return c.refusal }

// Next is when Tick has something to do. Zero is never.
func (c *Client) Next() time.Time {
	switch {
	case c.Released():
		return time.Time{}
	case c.exchange == nil:
		return c.prefixes.soonest(c.renewAt)
	case c.exchange.kind == dhcpv6.MessageTypeRenew:
		return c.prefixes.soonest(c.exchange.due, c.rebindAt)
	}
	return c.prefixes.soonest(c.exchange.due)
}

// Tick lets time pass, and gives a message for the servers if one is due.
func (c *Client) Tick(now time.Time) []byte {
	c.prefixes.expire(now)
	c.advance(now)
	e := c.exchange
	if e == nil || now.Before(e.due) {
		return nil
	}
	jitter := 0.2*c.Random.Float64() - 0.1
	if e.sent == 0 {
		if e.began = now; e.kind == dhcpv6.MessageTypeSolicit {
			// Advertises are collected for at least the whole first timeout.
			jitter = max(jitter, -jitter)
		}
	} else {
		e.timeout = min(2*e.timeout, e.limit)
	}
	e.sent, e.due = e.sent+1, now.Add(e.timeout+time.Duration(jitter*float64(e.timeout)))
	return c.message(now)
}

// advance ends an exchange whose time is up, and begins the one that is due.
func (c *Client) advance(now time.Time) {
	kind, due := dhcpv6.MessageTypeNone, false
	if c.exchange != nil {
		kind, due = c.exchange.kind, !now.Before(c.exchange.due)
	}
	switch {
	case c.released:
		if len(c.prefixes) == 0 || due && c.exchange.sent >= releaseTries {
			c.prefixes, c.exchange = nil, nil
		}
	case kind == dhcpv6.MessageTypeSolicit:
		if due && c.exchange.chosen != nil {
			c.request(now, c.exchange.chosen)
		}
	case kind == dhcpv6.MessageTypeRequest:
		if due && c.exchange.sent >= requestTries {
			c.setBack(now)
		}
	case len(c.prefixes) == 0:
		c.solicit(now)
	case kind != dhcpv6.MessageTypeRebind && !now.Before(c.rebindAt):
		c.begin(now, dhcpv6.MessageTypeRebind, renewTimeout, renewLimit)
	case kind == dhcpv6.MessageTypeNone && !now.Before(c.renewAt):
		c.begin(now, dhcpv6.MessageTypeRenew, renewTimeout, renewLimit)
	}
}

func (c *Client) begin(at time.Time, kind dhcpv6.MessageType, timeout, limit time.Duration) {
	id := c.Random.Uint32()
	c.exchange = &exchange{kind: kind, id: dhcpv6.TransactionID{byte(id), byte(id >> 8), byte(id >> 16)}, due: at, timeout: timeout, limit: limit}
}

// solicit waits for a random part of a second first, so that clients which start together do not ask together.
func (c *Client) solicit(at time.Time) {
	c.begin(at.Add(time.Duration(c.Random.Int64N(int64(time.Second)))), dhcpv6.MessageTypeSolicit, firstTimeout, c.solicitLimit)
}

func (c *Client) setBack(now time.Time) {
	c.solicit(now.Add(min(firstTimeout<<min(c.setbacks, 20), c.solicitLimit)))
	c.setbacks++
}

func (c *Client) request(now time.Time, chosen *answer) {
	c.begin(now, dhcpv6.MessageTypeRequest, firstTimeout, requestLimit)
	c.exchange.chosen = chosen
}

// addressee is the server that a message is for, or nil if it is for any.
func (c *Client) addressee() []byte {
	switch c.exchange.kind {
	case dhcpv6.MessageTypeRequest:
		return c.exchange.chosen.server
	case dhcpv6.MessageTypeRenew, dhcpv6.MessageTypeRelease:
		return c.server
	}
	return nil
}

// Receive takes any packet that came to the client's port.
func (c *Client) Receive(now time.Time, packet []byte) {
	e := c.exchange
	if e == nil || e.sent == 0 {
		return
	}
	got, ok := c.read(packet)
	if wanted := c.addressee(); !ok || wanted != nil && !bytes.Equal(got.server, wanted) {
		return
	}
	if got.solicitLimit > 0 {
		if c.solicitLimit = got.solicitLimit; e.kind == dhcpv6.MessageTypeSolicit {
			e.limit = got.solicitLimit
		}
	}
	if c.prefixes.expire(now); e.kind == dhcpv6.MessageTypeRelease {
		c.prefixes, c.exchange = nil, nil
		return
	}
	c.refusal = got.refusal()
	switch {
	case e.kind != dhcpv6.MessageTypeSolicit:
		c.replied(now, got)
	case got.usable() && (e.chosen == nil || got.preference > e.chosen.preference):
		if e.chosen = got; e.sent > 1 || got.preference == bestPreference {
			c.request(now, got)
		}
	}
}

func (c *Client) replied(now time.Time, got *answer) {
	// A prefix that the Reply leaves out keeps its timers.
	for _, given := range got.offers {
		c.prefixes.learn(now, given, netip.Addr{}, netip.Prefix{})
	}
	switch requesting := c.exchange.kind == dhcpv6.MessageTypeRequest; {
	case got.usable():
		renew, rebind := got.timers()
		c.server, c.exchange, c.setbacks, c.renewAt, c.rebindAt = got.server, nil, 0, now.Add(renew), now.Add(rebind)
	case requesting && got.status != iana.StatusUnspecFail:
		c.setBack(now)
	case got.status == iana.StatusNoBinding:
		c.request(now, &answer{server: got.server})
	}
}
