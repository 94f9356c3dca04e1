package redfish

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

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
	system, problem := Read(t.Context(), access)
	require.Nil(t, problem)
	require.Equal(t, "host", system.ID)
	require.Equal(t, On, system.Power)
	require.Nil(t, system.Switch(Off))
	require.Nil(t, system.Switch(On))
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
		"unknown CA":       {&bmc{}, func(a *Access) { a.CABundle = nil }, v1alpha1.ReasonBMCUntrusted, "unknown authority"},
		"other name":       {&bmc{}, func(a *Access) { a.ServerName = "bmc.example.org" }, v1alpha1.ReasonBMCUntrusted, "bmc.example.org"},
		"CA is not PEM":    {&bmc{}, func(a *Access) { a.CABundle = []byte("text") }, v1alpha1.ReasonBMCUntrusted, "no PEM"},
		"unknown system":   {&bmc{}, func(a *Access) { a.SystemID = "2" }, v1alpha1.ReasonBMCUnsuitable, `one of "1"`},
		"several systems":  {&bmc{links: []string{"/a", "/b"}}, nil, v1alpha1.ReasonBMCUnsuitable, `one of "a", "b"`},
		"no system":        {&bmc{links: []string{}}, nil, v1alpha1.ReasonBMCUnreachable, "lists no system"},
		"cannot come on":   {&bmc{resets: []string{"ForceOff"}}, nil, v1alpha1.ReasonBMCUnsuitable, "ForceOff and On"},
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

func TestThePasswordFollowsNoLinkToAnotherServer(t *testing.T) {
	other := strings.TrimPrefix(serve(t, &bmc{}).Address, "https://")
	_, problem := Read(t.Context(), serve(t, &bmc{links: []string{"@" + other + "redfish/v1/Systems/1"}}))
	require.NotNil(t, problem)
	require.Equal(t, v1alpha1.ReasonBMCUnsuitable, problem.Reason)
}
