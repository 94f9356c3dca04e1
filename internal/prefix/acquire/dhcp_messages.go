package acquire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"
	"go4.org/netipx"
)

const (
	// maxElapsed is the most that the option can say. The library would wrap round.
	maxElapsed = 0xffff * 10 * time.Millisecond
	maxDUID    = 130
)

// message is built by hand, because the library's constructors all ask for an address too.
func (c *Client) message(now time.Time) []byte {
	e := c.exchange
	delegation := &dhcpv6.OptIAPD{IaId: c.IAID}
	var asked []netip.Prefix
	if e.kind == dhcpv6.MessageTypeRequest {
		for _, given := range e.chosen.offers {
			asked = append(asked, given.prefix)
		}
	}
	if len(asked) == 0 {
		for _, known := range c.prefixes {
			asked = append(asked, known.Prefix)
		}
	}
	if len(asked) == 0 && c.Hint > 0 {
		asked = append(asked, netip.PrefixFrom(netip.IPv6Unspecified(), c.Hint))
	}
	for _, prefix := range asked {
		delegation.Options.Add(&dhcpv6.OptIAPrefix{Prefix: netipx.PrefixIPNet(prefix)})
	}

	message := &dhcpv6.Message{MessageType: e.kind, TransactionID: e.id}
	message.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionClientID, OptionData: c.DUID})
	if server := c.addressee(); server != nil {
		message.AddOption(&dhcpv6.OptionGeneric{OptionCode: dhcpv6.OptionServerID, OptionData: server})
	}
	message.AddOption(dhcpv6.OptElapsedTime(min(now.Sub(e.began), maxElapsed)))
	if e.kind != dhcpv6.MessageTypeRelease {
		message.AddOption(dhcpv6.OptRequestedOption(dhcpv6.OptionSolMaxRT))
	}
	message.AddOption(delegation)
	return message.ToBytes()
}

// answer is what an Advertise or a Reply says of our delegation.
type answer struct {
	server       []byte
	preference   uint8
	solicitLimit time.Duration
	status       iana.StatusCode
	t1, t2       time.Duration
	offers       []offer
	// excluded is a prefix that the filter has kept out, if there was one.
	excluded netip.Prefix
}

// read is false for a packet that is no answer to the exchange.
func (c *Client) read(packet []byte) (*answer, bool) {
	expected := dhcpv6.MessageTypeReply
	if c.exchange.kind == dhcpv6.MessageTypeSolicit {
		expected = dhcpv6.MessageTypeAdvertise
	}
	// The header comes first, so that a stranger's packets are not even parsed.
	if !bytes.HasPrefix(packet, append([]byte{byte(expected)}, c.exchange.id[:]...)) {
		return nil, false
	}
	message, err := dhcpv6.MessageFromBytes(packet)
	if err != nil {
		return nil, false
	}
	client, server := message.Options.ClientID(), message.Options.ServerID()
	if client == nil || server == nil || !bytes.Equal(client.ToBytes(), c.DUID) || len(server.ToBytes()) > maxDUID {
		return nil, false
	}

	got := &answer{server: server.ToBytes(), preference: message.Options.Preference()}
	if option := message.GetOneOption(dhcpv6.OptionSolMaxRT); option != nil && len(option.ToBytes()) == 4 {
		if limit := time.Duration(binary.BigEndian.Uint32(option.ToBytes())) * time.Second; limit >= time.Minute && limit <= 24*time.Hour {
			got.solicitLimit = limit
		}
	}
	if status := message.Options.Status(); status != nil && status.StatusCode != iana.StatusSuccess {
		got.status = status.StatusCode
		return got, true
	}
	for _, delegation := range message.Options.IAPD() {
		if delegation.IaId == c.IAID && (delegation.T2 == 0 || delegation.T1 <= delegation.T2) {
			got.take(delegation, c.Filter)
			break
		}
	}
	return got, true
}

func (a *answer) take(delegation *dhcpv6.OptIAPD, filter Filter) {
	a.t1, a.t2 = delegation.T1, delegation.T2
	if status := delegation.Options.Status(); status != nil {
		a.status = status.StatusCode
	}
	for _, option := range delegation.Options.Prefixes() {
		given, ok := offerOf(option.Prefix, option.PreferredLifetime, option.ValidLifetime)
		switch {
		case !ok || len(a.offers) == maxPrefixes || slices.ContainsFunc(a.offers, func(earlier offer) bool { return earlier.prefix == given.prefix }):
		case given.valid > 0 && !filter.AllowsPrefix(given.prefix):
			a.excluded = given.prefix
		case given.valid == 0 || a.status == iana.StatusSuccess:
			a.offers = append(a.offers, given)
		}
	}
}

// offerOf copes with the library's nil for a prefix of length 0, and its empty mask for one above 128.
func offerOf(network *net.IPNet, preferred, valid time.Duration) (offer, bool) {
	if network == nil {
		return offer{}, false
	}
	address, _ := netip.AddrFromSlice(network.IP)
	length, _ := network.Mask.Size()
	return newOffer(address, length, preferred, valid)
}

func (a *answer) usable() bool {
	return slices.ContainsFunc(a.offers, func(given offer) bool { return given.valid > 0 })
}

// refusal leaves out the server's own words, which anyone on the link could have chosen.
func (a *answer) refusal() string {
	switch {
	case a.usable():
		return ""
	case a.excluded.IsValid():
		return fmt.Sprintf("offers %s, which is outside allowedPrefixes", a.excluded)
	case a.status != iana.StatusSuccess:
		return "answers " + a.status.String()
	}
	return "answers without a prefix"
}

// timers gives T1 and T2 of a usable answer. Where the server leaves them to us, or sets them past the prefix's end,
// they are a half and four fifths of the shortest preferred lifetime.
func (a *answer) timers() (t1, t2 time.Duration) {
	live := slices.DeleteFunc(slices.Clone(a.offers), func(given offer) bool { return given.valid == 0 })
	if preferred := slices.DeleteFunc(slices.Clone(live), func(given offer) bool { return given.preferred == 0 }); len(preferred) > 0 {
		live = preferred
	}
	base, valid := live[0].preferred, live[0].valid
	for _, given := range live {
		base, valid = min(base, given.preferred), min(valid, given.valid)
	}
	if base == 0 {
		base = valid
	}
	if t1, t2 = a.t1, a.t2; t2 == 0 || t2 >= valid {
		t2 = base / 5 * 4
	}
	if t1 == 0 || t1 >= valid {
		t1 = min(base/2, t2)
	}
	t1 = max(t1, firstTimeout/2)
	return t1, max(t1, t2)
}
