package clouddns

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// provider is one of workload identity federation, with the one binding that it has.
type provider struct {
	server                    *lab.APIServer
	subject, account, project string
}

// identity is what a token stands for. A federated one has no project, and may only act as its provider's account.
type identity struct {
	provider *provider
	project  string
}

// Trust makes a provider that takes an API server's tokens, and lets one service account of that cluster act as an administrator of one project.
func (g *Google) Trust(project string, server *lab.APIServer, subject string) v1alpha1.CloudDNS {
	spec := v1alpha1.CloudDNS{Project: project, WorkloadIdentity: v1alpha1.WorkloadIdentity{
		Audience:            "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/" + project + "/providers/cluster",
		ServiceAccountEmail: "dns@" + project + ".example.com",
	}}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.providers[spec.WorkloadIdentity.Audience] = &provider{server: server, subject: subject, account: spec.WorkloadIdentity.ServiceAccountEmail, project: project}
	return spec
}

// RevokeTokens makes every token invalid, as time would.
func (g *Google) RevokeTokens() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.tokens)
}

func (g *Google) issue(who identity) string {
	token := TokenPrefix + rand.Text()
	g.tokens[token] = who
	return token
}

func (g *Google) exchange(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	refuse := func(code string) {
		w.WriteHeader(http.StatusBadRequest)
		// No message may repeat this.
		reply(w, fields{"error": code, "error_description": r.PostFormValue("subject_token")})
	}
	audience := r.PostFormValue("audience")
	trusted := g.providers[audience]
	if r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange" || r.PostFormValue("subject_token_type") != "urn:ietf:params:oauth:token-type:jwt" {
		refuse("invalid_request")
		return
	} else if trusted == nil {
		refuse("invalid_target")
		return
	}
	var claims jwt.RegisteredClaims
	key := func(*jwt.Token) (any, error) { return trusted.server.TokenKey, nil }
	if _, err := jwt.ParseWithClaims(r.PostFormValue("subject_token"), &claims, key, jwt.WithAudience(audience), jwt.WithExpirationRequired()); err != nil {
		refuse("invalid_grant")
		return
	}
	var who identity
	if claims.Subject == trusted.subject {
		who.provider = trusted
	}
	reply(w, fields{"access_token": g.issue(who), "issued_token_type": "urn:ietf:params:oauth:token-type:access_token", "token_type": "Bearer", "expires_in": 3600})
}

func (g *Google) impersonate(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	account, called := strings.CutSuffix(r.PathValue("call"), ":generateAccessToken")
	if who := g.tokens[bearer(r)]; !called || who.provider == nil || who.provider.account != account {
		reply(w, &Error{http.StatusForbidden, "forbidden"})
	} else {
		reply(w, fields{"accessToken": g.issue(identity{project: who.provider.project}), "expireTime": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)})
	}
}
