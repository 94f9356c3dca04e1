package dnsprovider

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google/externalaccount"
	clouddns "google.golang.org/api/dns/v1"
	"google.golang.org/api/option"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Google is where Google's services are, and the tokens that they have given. No default credential is ever looked for.
type Google struct {
	DNSURL, STSURL, IAMURL string
	tokens                 *cache.Expiring
}

// NewGoogle has the real addresses.
func NewGoogle() *Google {
	return &Google{DNSURL: "https://dns.googleapis.com", STSURL: "https://sts.googleapis.com", IAMURL: "https://iamcredentials.googleapis.com", tokens: cache.NewExpiring()}
}

// Subject is a Kubernetes service account.
type Subject struct {
	// ID tells it from that of any other cluster. Name is for messages.
	ID, Name string
	// Token has its cluster sign one for an audience.
	Token func(ctx context.Context, audience string) (string, error)
}

// CloudDNS opens a project as a subject. It sends no request. The result is for one goroutine.
func (g *Google) CloudDNS(ctx context.Context, spec v1alpha1.CloudDNS, subject Subject) (*CloudDNS, error) {
	login := &googleLogin{Google: g, subject: subject, key: tokenKey{subject.ID, spec.WorkloadIdentity}}
	client := https.Client(nil, "")
	login.transport, client.Transport = client.Transport, roundTripper(login.authorize)
	service, err := clouddns.NewService(ctx, option.WithHTTPClient(client), option.WithEndpoint(strings.TrimRight(g.DNSURL, "/")+"/"))
	return &CloudDNS{project: spec.Project, service: service, login: login}, err
}

type tokenKey struct {
	subject string
	v1alpha1.WorkloadIdentity
}

type googleLogin struct {
	*Google
	subject   Subject
	key       tokenKey
	transport http.RoundTripper
	// sent is the last access token.
	sent string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

type subjectToken string

func (t subjectToken) SubjectToken(context.Context, externalaccount.SupplierOptions) (string, error) {
	return string(t), nil
}

func (l *googleLogin) forget() { l.tokens.Delete(l.key) }

func (l *googleLogin) authorize(request *http.Request) (*http.Response, error) {
	kept, known := l.tokens.Get(l.key)
	if !known {
		token, err := l.exchange(request.Context())
		if err != nil {
			return nil, err
		}
		kept = token.AccessToken
		l.tokens.Set(l.key, kept, time.Until(token.Expiry)/2)
	}
	l.sent, request = kept.(string), request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+l.sent)
	return l.transport.RoundTrip(request)
}

func (l *googleLogin) exchange(ctx context.Context) (*oauth2.Token, error) {
	signed, err := l.subject.Token(ctx, l.key.Audience)
	if err != nil {
		return nil, err
	}
	config := externalaccount.Config{
		Audience: l.key.Audience, SubjectTokenType: "urn:ietf:params:oauth:token-type:jwt", SubjectTokenSupplier: subjectToken(signed),
		TokenURL: strings.TrimRight(l.STSURL, "/") + "/v1/token", Scopes: []string{clouddns.NdevClouddnsReadwriteScope},
	}
	if email := l.key.ServiceAccountEmail; email != "" {
		config.ServiceAccountImpersonationURL = strings.TrimRight(l.IAMURL, "/") + "/v1/projects/-/serviceAccounts/" + url.PathEscape(email) + ":generateAccessToken"
	}

	// The library's errors are text, and quote whole answers. How its last request ended says enough.
	var failure error
	status, impersonating := 0, false
	client := https.Client(nil, "")
	client.Transport = roundTripper(func(request *http.Request) (response *http.Response, _ error) {
		impersonating = strings.HasSuffix(request.URL.Path, ":generateAccessToken")
		if response, failure = l.transport.RoundTrip(request); failure == nil {
			status = response.StatusCode
		}
		return response, failure
	})
	source, err := externalaccount.NewTokenSource(context.WithValue(ctx, oauth2.HTTPClient, client), config)
	if err != nil {
		return nil, err
	}
	const server = "Google's token service"
	switch token, err := source.Token(); {
	case err == nil:
		return token, nil
	case failure != nil:
		return nil, unanswered(server, failure)
	case status/100 != 4 || status == http.StatusTooManyRequests:
		return nil, overloaded(server, status)
	case impersonating:
		return nil, resource.Blocked(v1alpha1.ReasonDNSLoginRejected, "Google does not let %s act as %s (HTTP status %d). Give it roles/iam.workloadIdentityUser on that account.",
			l.subject.Name, l.key.ServiceAccountEmail, status)
	}
	return nil, resource.Blocked(v1alpha1.ReasonDNSLoginRejected, "%s rejects the token of %s (HTTP status %d). Check that the provider %q exists, and trusts that cluster's issuer and keys.",
		server, l.subject.Name, status, l.key.Audience)
}
