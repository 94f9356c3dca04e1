package acquire

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go4.org/netipx"
)

const forever = 0xffffffff

var (
	epoch         = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	first, second = netip.MustParsePrefix("2001:db8:1::/56"), netip.MustParsePrefix("2001:db8:2::/56")
	identity      = Identity{DUID: (&dhcpv6.DUIDUUID{UUID: [16]byte{1}}).ToBytes(), IAID: [4]byte{1, 2, 3, 4}}
)

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func lease(prefix netip.Prefix, preferred, valid int) dhcpv6.Option {
	return &dhcpv6.OptIAPrefix{Prefix: netipx.PrefixIPNet(prefix), PreferredLifetime: seconds(preferred), ValidLifetime: seconds(valid)}
}

func code(status iana.StatusCode) dhcpv6.Option { return &dhcpv6.OptStatusCode{StatusCode: status} }

func delegation(t1, t2 int, options ...dhcpv6.Option) dhcpv6.Option {
	return &dhcpv6.OptIAPD{IaId: identity.IAID, T1: seconds(t1), T2: seconds(t2), Options: dhcpv6.PDOptions{Options: options}}
}

func serverID(n byte) dhcpv6.Option {
	return dhcpv6.OptServerID(&dhcpv6.DUIDEN{EnterpriseNumber: 32473, EnterpriseIdentifier: []byte{n}})
}

// bench runs a client on a fake clock.
type bench struct {
	*Client
	t    testing.TB
	now  time.Time
	last *dhcpv6.Message
}

func newBench(t testing.TB, seed uint64) *bench {
	b := &bench{Client: &Client{Identity: identity, Hint: 56, Random: rand.New(rand.NewPCG(seed, 0))}, t: t, now: epoch}
	b.Start(b.now, nil, nil)
	return b
}

// bound gives a client that has just got the first prefix.
func bound(t testing.TB, t1, t2, preferred, valid int) *bench {
	b := newBench(t, 1)
	for range 2 {
		b.next()
		b.answer(delegation(t1, t2, lease(first, preferred, valid)))
	}
	require.Len(t, b.Prefixes(), 1)
	return b
}

// next lets time pass until a message is sent, and gives its type and how long that took.
func (b *bench) next() (dhcpv6.MessageType, time.Duration) {
	began := b.now
	for range 100 {
		if packet := b.Tick(b.now); packet != nil {
			var err error
			b.last, err = dhcpv6.MessageFromBytes(packet)
			require.NoError(b.t, err)
			return b.last.MessageType, b.now.Sub(began)
		}
		if b.Released() {
			return dhcpv6.MessageTypeNone, b.now.Sub(began)
		}
		require.True(b.t, b.Next().After(b.now), "the client would spin, or sleep for ever")
		b.now = b.Next()
	}
	require.Fail(b.t, "the client sends nothing")
	return 0, 0
}

// reply answers the last message. An option replaces the usual one of its code.
func (b *bench) reply(options ...dhcpv6.Option) *dhcpv6.Message {
	reply := &dhcpv6.Message{MessageType: dhcpv6.MessageTypeReply, TransactionID: b.last.TransactionID}
	if b.last.MessageType == dhcpv6.MessageTypeSolicit {
		reply.MessageType = dhcpv6.MessageTypeAdvertise
	}
	for _, option := range append([]dhcpv6.Option{serverID(1), b.last.GetOneOption(dhcpv6.OptionClientID)}, options...) {
		reply.UpdateOption(option)
	}
	return reply
}

func (b *bench) answer(options ...dhcpv6.Option) { b.Receive(b.now, b.reply(options...).ToBytes()) }

func (b *bench) held() (prefixes []netip.Prefix) {
	for _, known := range b.Prefixes() {
		prefixes = append(prefixes, known.Prefix)
	}
	return prefixes
}

func TestAPrefixThatIsNoLongerAllowedIsNotRenewed(t *testing.T) {
	b := bound(t, 100, 200, 300, 400)
	b.Filter.Prefixes = []netip.Prefix{second}
	b.Start(b.now, b.Prefixes(), b.Server())
	sent, _ := b.next()
	assert.Equal(t, dhcpv6.MessageTypeSolicit, sent)
	assert.Empty(t, b.held())
}

func TestTheTimers(t *testing.T) {
	for _, c := range []struct{ t1, t2, preferred, valid, renew, rebind int }{
		{100, 200, 300, 400, 100, 200},
		{0, 0, 1000, 4000, 500, 800},
		{0, 300, 1000, 4000, 299, 300},
		{700, 0, 1000, 4000, 700, 800},
		{0, 0, 0, 1000, 500, 800},
		{forever, forever, 1000, 4000, 500, 800},
	} {
		b := bound(t, c.t1, c.t2, c.preferred, c.valid)
		began := b.now
		kind, _ := b.next()
		assert.InDelta(t, c.renew, b.now.Sub(began).Seconds(), 1, c)
		for kind == dhcpv6.MessageTypeRenew {
			require.NotNil(t, b.last.Options.ServerID())
			kind, _ = b.next()
		}
		assert.Equal(t, seconds(c.rebind), b.now.Sub(began), c)
		for ; kind == dhcpv6.MessageTypeRebind; kind, _ = b.next() {
			require.Nil(t, b.last.Options.ServerID())
			require.Equal(t, []netip.Prefix{first}, b.held())
		}
		assert.Equal(t, dhcpv6.MessageTypeSolicit, kind)
		assert.InDelta(t, c.valid, b.now.Sub(began).Seconds(), 1, c)
	}
	_, took := bound(t, 0, 0, forever, forever).next()
	assert.Greater(t, took, 50*365*24*time.Hour)
}

func TestSolicitsBackOffToAnHourOrToWhatAServerSays(t *testing.T) {
	b := newBench(t, 1)
	b.next()
	assert.Equal(t, "::/56", b.last.Options.OneIAPD().Options.Prefixes()[0].Prefix.String())
	assert.Nil(t, b.last.Options.OneIANA())
	for wanted := time.Second; wanted < 10*time.Hour; wanted *= 2 {
		_, took := b.next()
		assert.InEpsilon(t, min(wanted, time.Hour), took, 0.1001)
	}
	assert.Equal(t, maxElapsed, b.last.Options.ElapsedTime())
	b.answer(delegation(0, 0, code(iana.StatusNoPrefixAvail)), &dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionSolMaxRT, OptionData: []byte{0, 0, 0, 120}})
	assert.Equal(t, "answers NoPrefixAvail", b.Refusal())
	b.next()
	_, took := b.next()
	assert.InEpsilon(t, 2*time.Minute, took, 0.1001)
}

func TestTheBestAdvertiseIsRequested(t *testing.T) {
	b := newBench(t, 1)
	b.next()
	for n, preference := range []byte{3, 9, 5} {
		b.answer(serverID(byte(n)), delegation(0, 0, lease(first, 60, 60)), &dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionPreference, OptionData: []byte{preference}})
	}
	kind, took := b.next()
	assert.Equal(t, []any{dhcpv6.MessageTypeRequest, serverID(1)}, []any{kind, b.last.GetOneOption(dhcpv6.OptionServerID)})
	assert.GreaterOrEqual(t, took, time.Second)
	assert.Empty(t, b.held(), "an Advertise is no delegation")
}

func TestWhatAReplyToARenewLeadsTo(t *testing.T) {
	const renew, request, solicit = dhcpv6.MessageTypeRenew, dhcpv6.MessageTypeRequest, dhcpv6.MessageTypeSolicit
	offered := delegation(100, 200, lease(second, 300, 400))
	only := func(options ...dhcpv6.Option) []dhcpv6.Option {
		return []dhcpv6.Option{delegation(100, 200, options...)}
	}
	for name, c := range map[string]struct {
		options []dhcpv6.Option
		held    []netip.Prefix
		next    dhcpv6.MessageType
		// after is the least time until then, in seconds. A retransmission takes about ten.
		after int
	}{
		"old and new together": {only(lease(second, 300, 400), lease(first, 0, 0)), []netip.Prefix{second}, renew, 100},
		"the old one left out": {only(lease(second, 300, 400)), []netip.Prefix{first, second}, renew, 100},
		"a withdrawal":         {only(lease(first, 0, 0), code(iana.StatusNoPrefixAvail)), nil, solicit, 0},
		"NoBinding":            {only(code(iana.StatusNoBinding)), []netip.Prefix{first}, request, 0},
		"NoPrefixAvail":        {only(code(iana.StatusNoPrefixAvail)), []netip.Prefix{first}, renew, 9},
		"UnspecFail":           {[]dhcpv6.Option{offered, code(iana.StatusUnspecFail)}, []netip.Prefix{first}, renew, 9},
		"no delegation":        {nil, []netip.Prefix{first}, renew, 9},
		"T1 after T2":          {[]dhcpv6.Option{delegation(9, 5, lease(second, 300, 400))}, []netip.Prefix{first}, renew, 9},
		"preferred past valid": {only(lease(second, 500, 400)), []netip.Prefix{first}, renew, 9},
		"length 0":             {only(&dhcpv6.OptIAPrefix{ValidLifetime: time.Hour}), []netip.Prefix{first}, renew, 9},
		"link-local":           {only(lease(netip.MustParsePrefix("fe80::/64"), 300, 400)), []netip.Prefix{first}, renew, 9},
		"host bits":            {only(lease(netip.MustParsePrefix("2001:db8:1:5::1/56"), 300, 400)), []netip.Prefix{first}, renew, 100},
		"another server":       {[]dhcpv6.Option{offered, serverID(2)}, []netip.Prefix{first}, renew, 9},
		"another client":       {[]dhcpv6.Option{offered, dhcpv6.OptClientID(&dhcpv6.DUIDUUID{})}, []netip.Prefix{first}, renew, 9},
	} {
		t.Run(name, func(t *testing.T) {
			b := bound(t, 100, 200, 300, 400)
			b.next()
			b.answer(c.options...)
			assert.Equal(t, c.held, b.held())
			kind, took := b.next()
			assert.Equal(t, c.next, kind)
			assert.InDelta(t, c.after+1, took.Seconds(), 1)
		})
	}
}

func TestASuccessorRebindsAndOnlyAReleaseReleases(t *testing.T) {
	earlier, b := bound(t, 100, 200, 300, 400), newBench(t, 2)
	b.Start(b.now, earlier.Prefixes(), earlier.Server())
	kind, took := b.next()
	assert.Equal(t, []any{dhcpv6.MessageTypeRebind, time.Duration(0)}, []any{kind, took})

	b.Release(b.now)
	sent := 0
	for kind, _ = b.next(); kind == dhcpv6.MessageTypeRelease; kind, _ = b.next() {
		sent++
		assert.Equal(t, first.String(), b.last.Options.OneIAPD().Options.Prefixes()[0].Prefix.String())
	}
	assert.Equal(t, []any{releaseTries, true}, []any{sent, b.Released()})
	assert.Empty(t, b.held())
}

// A server that loses, refuses, renumbers and withdraws at random must never leave the client with more or less than it gave.
func TestTheClientHoldsExactlyWhatItWasGiven(t *testing.T) {
	for seed := range uint64(200) {
		b, random, given := newBench(t, seed), rand.New(rand.NewPCG(seed, 1)), map[netip.Prefix]time.Time{}
		const messages = 150
		for range messages {
			kind, _ := b.next()
			require.NotEqual(t, dhcpv6.MessageTypeRelease, kind)
			require.Equal(t, identity.DUID, b.last.Options.ClientID().ToBytes())
			require.NotNil(t, b.last.GetOneOption(dhcpv6.OptionElapsedTime))
			switch random.IntN(6) {
			case 0, 1:
			case 2:
				b.answer(delegation(0, 0, code([]iana.StatusCode{iana.StatusNoBinding, iana.StatusNoPrefixAvail, iana.StatusUnspecFail}[random.IntN(3)])))
			default:
				var leases []dhcpv6.Option
				for _, n := range random.Perm(4)[:1+random.IntN(2)] {
					prefix, valid := netip.MustParsePrefix(fmt.Sprintf("2001:db8:%d::/56", n+1)), random.IntN(3)*random.IntN(600)
					if leases = append(leases, lease(prefix, random.IntN(valid+1), valid)); kind != dhcpv6.MessageTypeSolicit {
						given[prefix] = b.now.Add(seconds(valid))
					}
				}
				t1 := random.IntN(2) * random.IntN(900)
				b.answer(delegation(t1, t1+random.IntN(2)*random.IntN(900), leases...))
			}
			for prefix, end := range given {
				require.Equal(t, b.now.Before(end), slices.Contains(b.held(), prefix), "seed %d, %s", seed, prefix)
			}
		}
		require.Greater(t, b.now.Sub(epoch), messages*time.Second/2, "seed %d floods the server", seed)

		// Once the server is well, the prefix is got, and never lapses again.
		for i := range 20 {
			b.next()
			require.True(t, i < 4 || slices.Contains(b.held(), first), "seed %d", seed)
			b.answer(delegation(0, 0, lease(first, 100, 200)))
		}
	}
}

func FuzzReply(f *testing.F) {
	b := bound(f, 100, 200, 300, 400)
	b.next()
	f.Add(b.reply(delegation(1, 2, lease(second, 3, 4), lease(first, 0, 0))).ToBytes()[4:])
	f.Add(b.reply(delegation(0, 0, code(iana.StatusNoBinding)), code(iana.StatusSuccess)).ToBytes()[4:])
	f.Fuzz(func(t *testing.T, options []byte) {
		b := bound(t, 100, 200, 300, 400)
		b.next()
		b.Receive(b.now, append(b.reply().ToBytes()[:4], options...))
		requireSound(t, b.Prefixes())
		b.next()
	})
}

func requireSound(t *testing.T, prefixes []Learned) {
	require.LessOrEqual(t, len(prefixes), maxPrefixes)
	for _, known := range prefixes {
		require.Equal(t, known.Prefix.Masked(), known.Prefix)
		require.True(t, known.Prefix.Addr().Is6() && known.Prefix.Addr().IsGlobalUnicast(), known.Prefix)
		require.False(t, known.PreferredUntil.After(known.ValidUntil))
	}
}
