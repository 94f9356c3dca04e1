package dnsprovider

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// maxAnswer has room for a large zone, which a PowerDNS that cannot filter by name sends whole.
const maxAnswer = 32 << 20

// unanswered tells of a request that got no answer. One that could not get its token has a problem already.
func unanswered(server string, err error) error {
	if problem, ok := errors.AsType[*resource.Problem](err); ok {
		return problem
	}
	if why := https.Untrusted(err); why != "" {
		return resource.Blocked(v1alpha1.ReasonDNSUntrusted, "The certificate of %s is refused: %s. Give the CA that signed it, for PowerDNS in caBundle.", server, why)
	}
	return unreachable(server, https.Unanswered(err))
}

func overloaded(server string, status int) *resource.Problem {
	return resource.Transient(v1alpha1.ReasonDNSUnreachable, "%s answers with HTTP status %d, and is asked again. If that lasts, check the server.", server, status)
}

// quote gives a server's words, short and without the secrets that it was sent.
func quote(words string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "…")
		}
	}
	return fmt.Sprintf("%.240q", words)
}
