package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/text"
)

const (
	// DefaultTimeout leaves room for a BMC that takes seconds to check a password.
	DefaultTimeout = 10 * time.Second

	maxAnswer    = 4 << 20
	maxRedirects = 3
	// logOutTries is low, because a BMC may count a refused token as a failed login.
	logOutTries = 2
	tokenHeader = "X-Auth-Token" //nolint:gosec // The name of a header.
)

// Access is how to reach and log in to a BMC.
type Access struct {
	Address, ServerName, SystemID string
	Username, Password            string
	CABundle                      []byte
	// Fingerprint, if set, replaces CABundle and ServerName.
	Fingerprint string
	// Session logs in with a session. Basic authentication leaves none behind when the process dies, and BMCs have few.
	Session bool
	// Timeout is for each request.
	Timeout time.Duration
}

// Client is one talk with a BMC about one system. It must be closed.
type Client struct {
	// Controls are brought up to date by each read.
	Controls Controls

	access Access
	// http is nil if the CA is unusable.
	http           *http.Client
	token, session string
}

// NewClient sends nothing yet. Controls from an earlier talk spare the search for them.
func NewClient(access Access, known Controls) *Client {
	access.Address = strings.TrimSuffix(access.Address, "/")
	c := &Client{Controls: known, access: access}
	if access.Fingerprint != "" {
		c.http = https.Pinned(access.Fingerprint)
	} else {
		c.http = https.Client(access.CABundle, access.ServerName)
	}
	if c.http != nil {
		c.http.Timeout = cmp.Or(access.Timeout, DefaultTimeout)
	}
	return c
}

// Close ends the session, if there is one, even after ctx has ended.
func (c *Client) Close(ctx context.Context) {
	for try := 0; c.session != "" && try < logOutTries; try++ {
		// BMCs turn a logout down now and then. One that does not answer is not waited for again.
		_, fault := c.exchange(context.WithoutCancel(ctx), http.MethodDelete, c.session, nil, c.authorize)
		if fault == nil || fault.Reach != Answered || fault.status == http.StatusNotFound {
			break
		}
	}
	c.token, c.session = "", ""
}

func (c *Client) logIn(ctx context.Context) *Fault {
	if !c.access.Session || c.token != "" {
		return nil
	}
	if ctx.Err() != nil {
		return c.unanswered(ctx.Err(), Unconnected)
	}
	// A session whose making is cut short could not be ended.
	sessions := cmp.Or(c.Controls.Sessions, sessionsPath)
	reply, fault := c.exchange(context.WithoutCancel(ctx), http.MethodPost, sessions,
		map[string]string{"UserName": c.access.Username, "Password": c.access.Password}, nil)
	if fault != nil {
		switch fault.status {
		case http.StatusBadRequest:
			// Some BMCs say this of a wrong password, and count it.
			fault.Problem = resource.Blocked(v1alpha1.ReasonBMCLoginRejected, "%s", c.answered(fault.status, reply.body))
		case http.StatusNotFound, http.StatusMethodNotAllowed:
			fault.Problem = resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "BMC %s offers no sessions; set bmc.authentication to Basic.", c.access.Address)
		}
		fault.NoEffect = true
		return fault
	}
	var session struct {
		link
		ID string
	}
	_ = decode(reply.body, &session) // The body is optional.
	if session.Path == "" && session.ID != "" {
		session.Path = strings.TrimSuffix(sessions, "/") + "/" + url.PathEscape(session.ID)
	}
	// Behind NAT the location has another host in it, so only its path is taken.
	if location, err := url.Parse(cmp.Or(reply.header.Get("Location"), session.Path)); err == nil {
		c.session = location.EscapedPath()
	}
	if c.token = reply.header.Get(tokenHeader); c.token == "" {
		return &Fault{Problem: resource.Blocked(v1alpha1.ReasonBMCUnsuitable,
			"BMC %s gave no token for a session; set bmc.authentication to Basic.", c.access.Address), NoEffect: true}
	}
	return nil
}

func (c *Client) authorize(request *http.Request) {
	if c.token != "" {
		request.Header.Set(tokenHeader, c.token)
	} else {
		request.SetBasicAuth(c.access.Username, c.access.Password)
	}
}

func (c *Client) call(ctx context.Context, method, path string, body any) (answer, *Fault) {
	if fault := c.logIn(ctx); fault != nil {
		return answer{}, fault
	}
	return c.exchange(ctx, method, path, body, c.authorize)
}

func (c *Client) get(ctx context.Context, path string, into any) *Fault {
	reply, fault := c.call(ctx, http.MethodGet, path, nil)
	if fault == nil && decode(reply.body, into) != nil {
		return c.garbled()
	}
	return fault
}

// decode skips a property of an unexpected type, so that the others can still be used.
func decode(body []byte, into any) error {
	err := json.Unmarshal([]byte(text.Decode(body)), into)
	if odd, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && odd.Field != "" {
		return nil
	}
	return err
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// exchange follows redirects itself, because net/http would turn a command into a read, which succeeds.
func (c *Client) exchange(ctx context.Context, method, path string, body any, authorize func(*http.Request)) (answer, *Fault) {
	at, err := url.Parse(c.access.Address + "/")
	if err != nil {
		return answer{}, c.notRedfish()
	}
	for range maxRedirects + 1 {
		next, err := at.Parse(path)
		if err != nil || origin(next) != origin(at) || next.User != nil {
			return answer{}, c.elsewhere()
		}
		reply, fault := c.send(ctx, method, next, body, authorize)
		if fault != nil || reply.status/100 == 2 {
			return reply, fault
		}
		at, path = next, reply.header.Get("Location")
		if !redirects(reply.status, method, at, path) {
			return reply, c.refusal(reply)
		}
	}
	return answer{}, c.notRedfish()
}

func origin(address *url.URL) [3]string {
	return [3]string{address.Scheme, strings.ToLower(address.Hostname()), cmp.Or(address.Port(), "443")}
}

// redirects says whether a request is to be repeated at location. The older codes also lead to login pages, which take any POST.
func redirects(status int, method string, from *url.URL, location string) bool {
	to, err := from.Parse(location)
	switch {
	case err != nil || location == "":
		return false
	case status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect:
		return true
	case status == http.StatusMovedPermanently || status == http.StatusFound:
		return method == http.MethodGet || strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(from.Path, "/")
	}
	return false
}

func (c *Client) send(ctx context.Context, method string, to *url.URL, body any, authorize func(*http.Request)) (answer, *Fault) {
	if c.http == nil {
		return answer{}, &Fault{Reach: Unconnected, NoEffect: true, Problem: resource.Blocked(v1alpha1.ReasonBMCUntrusted,
			"The CA given for BMC %s holds no PEM certificate; correct bmc.caBundle, or ca.crt in the credentials Secret.", c.access.Address)}
	}
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // Plain fields cannot fail.
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(payload))
	if err != nil {
		return answer{}, c.notRedfish()
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("OData-Version", "4.0")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if authorize != nil {
		authorize(request)
	}
	response, err := c.http.Do(request)
	switch {
	case err != nil && connected.Load():
		return answer{}, c.unanswered(err, Unanswered)
	case err != nil:
		return answer{}, c.unanswered(err, Unconnected)
	}
	defer func() { _ = response.Body.Close() }()
	// The status stands even if the body is cut short. Where the body matters, decoding it fails.
	content, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return answer{response.StatusCode, response.Header, content}, nil
}
