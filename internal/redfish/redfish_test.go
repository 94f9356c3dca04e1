package redfish

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"html"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

const password = "marker-password"

type bmc struct {
	links, resets []string
	// intercept, if set, answers in place of the system.
	intercept http.HandlerFunc

	lock      sync.Mutex
	badLogins int
	commands  []string
}

func (b *bmc) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	b.lock.Lock()
	defer b.lock.Unlock()
	reply := func(body any) { _ = json.NewEncoder(out).Encode(body) }
	_, given, _ := in.BasicAuth()
	switch path := strings.TrimSuffix(in.URL.Path, "/"); {
	case path == "/redfish/v1":
		reply(map[string]any{})
	case path == sessionsPath:
		http.NotFound(out, in)
	case given != password:
		b.badLogins++
		http.Error(out, "wrong password "+given, http.StatusUnauthorized)
	case path == systemsPath:
		var members []any
		for _, link := range b.links {
			members = append(members, map[string]string{"@odata.id": link})
		}
		reply(map[string]any{"Members": members})
	case b.intercept != nil:
		b.intercept(out, in)
	case in.Method == http.MethodPost:
		var body struct{ ResetType string }
		_ = json.NewDecoder(in.Body).Decode(&body)
		b.commands = append(b.commands, path+" "+body.ResetType)
	default:
		reply(map[string]any{"PowerState": "On", "Actions": map[string]any{"#ComputerSystem.Reset": map[string]any{
			"target": path + "/reset", "ResetType@Redfish.AllowableValues": b.resets,
		}}})
	}
}

func serve(t *testing.T, b *bmc) Access {
	if b.links == nil {
		b.links = []string{systemsPath + "/1"}
	}
	server := httptest.NewUnstartedServer(b)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return Access{
		Address: server.URL + "/", Username: "admin", Password: password,
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
}

func TestCommandsGoToTheChosenSystem(t *testing.T) {
	b := &bmc{links: []string{systemsPath + "/gpu", systemsPath + "/host/"}, resets: []string{"ForceOff", "ForceOn"}}
	access := serve(t, b)
	access.SystemID = "host"
	client := NewClient(access, Controls{})
	system, fault := client.Read(t.Context())
	require.Nil(t, fault)
	require.Equal(t, "host", system.ID)
	require.Equal(t, On, system.Power)
	require.Nil(t, client.Send(t.Context(), Off))
	require.Nil(t, NewClient(access, client.Controls).Send(t.Context(), On), "stored controls need no read")
	require.Equal(t, []string{systemsPath + "/host/reset ForceOff", systemsPath + "/host/reset ForceOn"}, b.commands)
}

func TestAWrongPasswordCostsOneLogin(t *testing.T) {
	b := &bmc{links: []string{systemsPath + "/1", systemsPath + "/2"}}
	access := serve(t, b)
	access.Password = "marker-wrong"
	_, problem := Read(t.Context(), access)
	require.Equal(t, v1alpha1.ReasonBMCLoginRejected, problem.Reason)
	require.NotContains(t, problem.Message, "marker")
	require.Equal(t, 1, b.badLogins)
}

func TestFaultsAreNamedAndQuoteNoPassword(t *testing.T) {
	raw := func(answer string) http.HandlerFunc {
		return func(out http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(out).Hijack()
			_, _ = fmt.Fprint(connection, answer)
			_ = connection.Close()
		}
	}
	for name, test := range map[string]struct {
		bmc          *bmc
		edit         func(*Access)
		reason, says string
	}{
		"unknown CA":      {&bmc{}, func(a *Access) { a.CABundle = nil }, v1alpha1.ReasonBMCUntrusted, "unknown authority"},
		"other name":      {&bmc{}, func(a *Access) { a.ServerName = "bmc.example.org" }, v1alpha1.ReasonBMCUntrusted, "bmc.example.org"},
		"CA is not PEM":   {&bmc{}, func(a *Access) { a.CABundle = []byte("text") }, v1alpha1.ReasonBMCUntrusted, "no PEM"},
		"unknown system":  {&bmc{}, func(a *Access) { a.SystemID = "2" }, v1alpha1.ReasonBMCUnsuitable, `one of "1"`},
		"several systems": {&bmc{links: []string{"/a", "/b"}}, nil, v1alpha1.ReasonBMCUnsuitable, `one of "a", "b"`},
		"no system":       {&bmc{links: []string{}}, nil, v1alpha1.ReasonBMCUnreachable, "lists no system"},
		"other pin":       {&bmc{}, func(a *Access) { a.Fingerprint = strings.Repeat("ab", 32) }, v1alpha1.ReasonBMCUntrusted, "not the pinned one"},
		"too slow": {&bmc{intercept: func(_ http.ResponseWriter, in *http.Request) { <-in.Context().Done() }},
			func(a *Access) { a.Timeout = 50 * time.Millisecond }, v1alpha1.ReasonBMCUnreachable, "raise bmc.timeoutSeconds"},
		"no sessions":      {&bmc{}, func(a *Access) { a.Session = true }, v1alpha1.ReasonBMCUnsuitable, "offers no sessions"},
		"lost reply":       {&bmc{intercept: raw("")}, nil, v1alpha1.ReasonBMCUnreachable, "connection broke"},
		"echo, not HTTP":   {&bmc{intercept: raw(password + "\r\n\r\n")}, nil, v1alpha1.ReasonBMCUnreachable, "cannot be reached"},
		"echo, not JSON":   {&bmc{intercept: raw("HTTP/1.0 200 OK\r\n\r\n" + password)}, nil, v1alpha1.ReasonBMCUnreachable, "not Redfish"},
		"echo in an error": {&bmc{intercept: raw("HTTP/1.0 503 Busy\r\n\r\n" + password)}, nil, v1alpha1.ReasonBMCUnreachable, "HTTP 503"},
		"redirect":         {&bmc{intercept: raw("HTTP/1.0 302 Found\r\nLocation: /login\r\n\r\n")}, nil, v1alpha1.ReasonBMCUnsuitable, "does not serve Redfish"},
	} {
		t.Run(name, func(t *testing.T) {
			access := serve(t, test.bmc)
			if test.edit != nil {
				test.edit(&access)
			}
			_, problem := Read(t.Context(), access)
			require.NotNil(t, problem)
			require.Equal(t, test.reason, problem.Reason)
			require.Contains(t, problem.Message, test.says)
			require.NotContains(t, problem.Message, password)
		})
	}
}

func TestWhatCannotBeSwitchedIsFoundOutBeforehand(t *testing.T) {
	for lacks, resets := range map[string][]string{
		"ForceOff and On":  {"ForceOff", "GracefulShutdown"},
		"types ForceOff":   {"On", "GracefulShutdown"},
		"GracefulShutdown": {"On", "ForceOff"},
	} {
		client := NewClient(serve(t, &bmc{resets: resets}), Controls{})
		system, fault := client.Read(t.Context())
		require.Nil(t, fault, "a cycle that has begun goes on regardless")
		require.ErrorContains(t, client.Check(system, true).Problem, lacks)
	}
}

func answering(status int, body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.WriteHeader(status)
		_, _ = io.WriteString(out, body)
	}
}

func TestOddPropertiesSpoilNothing(t *testing.T) {
	for _, body := range []string{
		`{"OperatingSystem": {"@odata.id": "/os"}, "Redundancy@odata.count": 0, "PowerState": "Off"}`,
		`{"UUID": 7, "Links": {"Chassis": "none"}, "Oem": [], "Actions": {"Oem": {"@odata.type": "x"}}, "PowerState": "Off"}`,
		"\ufeff" + `{"UUID": null, "PowerState": "OFF"}`,
	} {
		system, problem := Read(t.Context(), serve(t, &bmc{intercept: answering(http.StatusOK, body)}))
		require.Nil(t, problem, body)
		require.Equal(t, Off, system.Power, body)
	}
}

func TestTheLoginGoesNowhereElse(t *testing.T) {
	var visits atomic.Int32
	count := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) })
	// Every test server has the same certificate, so only the rule keeps the login from these.
	secure, plain := httptest.NewTLSServer(count), httptest.NewServer(count)
	t.Cleanup(secure.Close)
	t.Cleanup(plain.Close)
	for _, away := range []string{secure.URL + "/1", strings.TrimPrefix(secure.URL, "https:") + "/1", plain.URL + "/1"} {
		for _, b := range []*bmc{{links: []string{away}}, {intercept: http.RedirectHandler(away, http.StatusTemporaryRedirect).ServeHTTP}} {
			_, problem := Read(t.Context(), serve(t, b))
			require.ErrorContains(t, problem, "where the login is not sent", away)
		}
	}
	downgrade := func(out http.ResponseWriter, in *http.Request) {
		http.Redirect(out, in, "http://"+in.Host+in.URL.Path, http.StatusPermanentRedirect)
	}
	_, problem := Read(t.Context(), serve(t, &bmc{intercept: downgrade}))
	require.ErrorContains(t, problem, "where the login is not sent")
	require.Zero(t, visits.Load())
}

func TestARedirectedCommandStaysACommand(t *testing.T) {
	for _, test := range []struct {
		status  int
		to      string
		follows bool
	}{
		{http.StatusPermanentRedirect, "/moved", true},
		{http.StatusTemporaryRedirect, "/moved", true},
		{http.StatusMovedPermanently, "/reset/", true},
		{http.StatusFound, "/login.html", false},
		{http.StatusSeeOther, "/task", false},
	} {
		var arrived []string
		b := &bmc{intercept: func(out http.ResponseWriter, in *http.Request) {
			if in.URL.Path == "/reset" {
				http.Redirect(out, in, "https://"+in.Host+test.to, test.status)
				return
			}
			body, _ := io.ReadAll(in.Body)
			arrived = append(arrived, in.Method+" "+string(body))
		}}
		fault := NewClient(serve(t, b), Controls{On: Action{"/reset", "On"}}).Send(t.Context(), On)
		if test.follows {
			require.Nil(t, fault, test)
			require.Equal(t, []string{`POST {"ResetType":"On"}`}, arrived, test)
		} else {
			require.NotNil(t, fault, test)
			require.Empty(t, arrived, test)
		}
	}
}

func TestARefusalIsQuoted(t *testing.T) {
	detail := func(id, message string) string {
		return fmt.Sprintf(`{"error": {"message": "See ExtendedInfo.", "@Message.ExtendedInfo": [{"MessageId": %q, "Message": %q}]}}`, id, message)
	}
	basic := base64.StdEncoding.EncodeToString([]byte("admin:" + password))
	for body, want := range map[string]string{
		detail("IDRAC.2.8.SYS518", "iDRAC is not ready."):           `HTTP 400: "iDRAC is not ready.".`,
		detail("iLO.2.15.InvalidOperationForSystemState", ""):       `HTTP 400: "iLO.2.15.InvalidOperationForSystemState".`,
		detail("Base.1.0.PropertyValueFormatError", "no "+password): `HTTP 400: "Base.1.0.PropertyValueFormatError".`,
		detail("", "bad header Basic "+basic):                       `HTTP 400: "See ExtendedInfo.".`,
		detail("", "two\nlines"):                                    `HTTP 400: "two\nlines".`,
		detail("", strings.Repeat("é", 9999)):                       `HTTP 400: "` + strings.Repeat("é", maxWords) + `...".`,
		"<html>busy</html>":                                         `HTTP 400.`,
	} {
		_, problem := Read(t.Context(), serve(t, &bmc{intercept: answering(http.StatusBadRequest, body)}))
		require.True(t, strings.HasSuffix(problem.Message, want), problem.Message)
	}
}

func TestNoEchoOfAnyPasswordIsQuoted(t *testing.T) {
	for seed := range uint64(500) {
		random, letters := rand.New(rand.NewPCG(seed, 0)), []rune(`xyzXYZ789 "\<&%+/é`)
		secret := []rune("Q")
		for range 8 + random.IntN(20) {
			secret = append(secret, letters[random.IntN(len(letters))])
		}
		client := NewClient(Access{Password: string(secret)}, Controls{})
		quoted, _ := json.Marshal(string(secret))
		for _, echo := range []string{string(secret), string(quoted), url.QueryEscape(string(secret)), html.EscapeString(string(secret))} {
			// The cut must not leave the start of an echo either.
			body, _ := json.Marshal(map[string]any{"error": map[string]string{"code": "Refused", "message": strings.Repeat(".", random.IntN(maxWords)) + echo}})
			require.Equal(t, "Refused", client.words(body), "seed %d", seed)
		}
	}
}

func TestOnlyACommandThatCannotHaveBeenCarriedOutHasNoEffect(t *testing.T) {
	controls := Controls{FullCycle: Action{"/cycle", "AuxCycle"}}
	for status, none := range map[int]bool{400: true, 403: true, 409: true, 503: true, 303: false, 500: false, 504: false} {
		require.Equal(t, none, NewClient(serve(t, &bmc{intercept: answering(status, "")}), controls).Send(t.Context(), FullCycle).NoEffect, status)
	}
	var arrived atomic.Int32
	access := serve(t, &bmc{intercept: func(http.ResponseWriter, *http.Request) { arrived.Add(1); panic(http.ErrAbortHandler) }})
	require.False(t, NewClient(access, controls).Send(t.Context(), FullCycle).NoEffect)
	require.EqualValues(t, 1, arrived.Load(), "a lost reply brings no repeat")

	access.CABundle = nil
	require.True(t, NewClient(access, controls).Send(t.Context(), FullCycle).NoEffect)
}
