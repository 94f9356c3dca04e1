package redfish

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// maxWords bounds, in characters, what is quoted of a BMC.
const maxWords = 240

// Reach is how far a request got.
type Reach int

// The outcomes of a request.
const (
	Answered Reach = iota
	// Unanswered may have arrived.
	Unanswered
	// Unconnected was never sent.
	Unconnected
)

// Fault is why a request failed.
type Fault struct {
	Problem *resource.Problem
	Reach   Reach
	// NoEffect says that the BMC has certainly not carried the request out.
	NoEffect bool

	status int
}

// Is says whether there is a fault, and it has that reason.
func (f *Fault) Is(reason string) bool { return f != nil && f.Problem.Reason == reason }

func (c *Client) unanswered(err error, reach Reach) *Fault {
	fault := &Fault{Reach: reach, NoEffect: reach == Unconnected}
	fix := "check bmc.address and the route to it"
	if os.IsTimeout(err) {
		fix += ", or raise bmc.timeoutSeconds"
	}
	switch why := https.Untrusted(err); {
	case why == "":
		fault.Problem = resource.Transient(v1alpha1.ReasonBMCUnreachable,
			"BMC %s cannot be reached: %s. It is tried again; %s.", c.access.Address, https.Unanswered(err), fix)
	case c.access.Fingerprint != "":
		fault.Problem = resource.Blocked(v1alpha1.ReasonBMCUntrusted,
			"BMC %s shows a certificate with the SHA-256 %s, which is not the pinned one. If the BMC's console shows the same, put it in bmc.certificateSHA256.",
			c.access.Address, https.Presented(err))
	default:
		fault.Problem = resource.Blocked(v1alpha1.ReasonBMCUntrusted,
			"The certificate of BMC %s is not trusted (%s); put its CA in bmc.caBundle, or its name in bmc.tlsServerName. "+
				"Or, if the BMC's console shows the same SHA-256, set bmc.certificateSHA256 to %s.", c.access.Address, why, https.Presented(err))
	}
	return fault
}

func (c *Client) refusal(reply answer) *Fault {
	said := c.answered(reply.status, reply.body)
	// After any other error of the server's, or a "see other", the request may have been carried out.
	fault := &Fault{status: reply.status, NoEffect: reply.status/100 == 4 || reply.status == http.StatusServiceUnavailable}
	switch {
	case reply.status == http.StatusUnauthorized || reply.status == http.StatusForbidden:
		fault.Problem = resource.Blocked(v1alpha1.ReasonBMCLoginRejected, "%s", said)
	case reply.status == http.StatusNotFound || reply.status/100 == 3:
		fault.Problem = resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "%s It does not serve Redfish as expected; check bmc.address.", said)
	default:
		fault.Problem = resource.Transient(v1alpha1.ReasonBMCUnreachable, "%s", said)
	}
	return fault
}

func (c *Client) answered(status int, body []byte) string {
	if words := c.words(body); words != "" {
		return fmt.Sprintf("BMC %s answered HTTP %d: %q.", c.access.Address, status, words)
	}
	return fmt.Sprintf("BMC %s answered HTTP %d.", c.access.Address, status)
}

// words gives the messages of a Redfish error, and nothing of any other body.
func (c *Client) words(body []byte) string {
	var refusal struct {
		Error struct {
			Code, Message string
			Details       []struct{ MessageID, Message string } `json:"@Message.ExtendedInfo"`
		}
	}
	if decode(body, &refusal) != nil {
		return ""
	}
	var said []string
	for _, detail := range refusal.Error.Details {
		// An iLO gives only the ID.
		if words := cmp.Or(c.harmless(detail.Message), c.harmless(detail.MessageID)); words != "" && !slices.Contains(said, words) {
			said = append(said, words)
		}
	}
	words := []rune(cmp.Or(strings.Join(said, " "), c.harmless(refusal.Error.Message), c.harmless(refusal.Error.Code)))
	if len(words) > maxWords {
		return string(words[:maxWords]) + "..."
	}
	return string(words)
}

// harmless drops a text that echoes a secret. Blanking the secret would give away one that is a plain word.
func (c *Client) harmless(words string) string {
	password := c.access.Password
	quoted, _ := json.Marshal(password) // A string cannot fail.
	for _, secret := range []string{
		password, url.QueryEscape(password), url.PathEscape(password), html.EscapeString(password), string(quoted[1 : len(quoted)-1]), c.token,
		base64.RawStdEncoding.EncodeToString([]byte(c.access.Username + ":" + password)),
	} {
		if secret != "" && strings.Contains(words, secret) {
			return ""
		}
	}
	return strings.TrimSpace(words)
}

func (c *Client) garbled() *Fault {
	return &Fault{Problem: resource.Transient(v1alpha1.ReasonBMCUnreachable,
		"BMC %s gave an answer that is cut short or is not Redfish. It is asked again; check bmc.address.", c.access.Address)}
}

func (c *Client) notRedfish() *Fault {
	return c.unsuitable("does not serve Redfish under /redfish/v1; check bmc.address.")
}

func (c *Client) elsewhere() *Fault {
	return c.unsuitable("points to another host or port, or to plain HTTP, where the login is not sent; make bmc.address the one that the BMC calls its own.")
}

func (c *Client) unsuitable(format string, args ...any) *Fault {
	return &Fault{NoEffect: true, Problem: resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "BMC %s %s", c.access.Address, fmt.Sprintf(format, args...))}
}
