// Package redfish reads and switches a server's power through its BMC.
package redfish

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"
	"github.com/stmcginnis/gofish/redfish"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/https"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// systemsPath is fixed by the Redfish specification.
const systemsPath = "/redfish/v1/Systems"

// Power is a system's power state.
type Power = redfish.PowerState

// The power states that matter. A BMC may report others.
const (
	On          = redfish.OnPowerState
	Off         = redfish.OffPowerState
	PoweringOn  = redfish.PoweringOnPowerState
	PoweringOff = redfish.PoweringOffPowerState
)

// Access is how to reach and log in to a BMC.
type Access struct {
	Address, ServerName, SystemID string
	Username, Password            string
	CABundle                      []byte
}

// System is a server as its BMC has just shown it.
type System struct {
	ID    string
	Power Power
	// UUID is the server's own, in lower case. It is empty if the BMC gives none, or one that many servers have.
	UUID string

	address string
	system  *redfish.ComputerSystem
}

// Read looks at the system. A wrong password costs exactly one failed login.
func Read(ctx context.Context, access Access) (*System, *resource.Problem) {
	address := strings.TrimSuffix(access.Address, "/")
	httpClient := https.Client(access.CABundle, access.ServerName)
	if httpClient == nil {
		return nil, resource.Blocked(v1alpha1.ReasonBMCUntrusted,
			"The CA given for BMC %s holds no PEM certificate; correct bmc.caBundle, or ca.crt in the credentials Secret.", address)
	}
	httpClient.Transport = confined{prefix: address + "/", next: httpClient.Transport}
	// Basic authentication leaves no session behind when the process dies, and BMCs have few.
	client, err := gofish.ConnectContext(ctx, gofish.ClientConfig{
		Endpoint: address, Username: access.Username, Password: access.Password, BasicAuth: true, HTTPClient: httpClient,
	})
	if err != nil {
		problem := explain(address, err)
		if problem.Reason == v1alpha1.ReasonBMCLoginRejected {
			// The service root is read without logging in.
			problem = notRedfish(address)
		}
		return nil, problem
	}
	systems, err := common.GetCollection(client, systemsPath)
	if err != nil {
		return nil, explain(address, err)
	}
	link, problem := choose(address, systems.ItemLinks, access.SystemID)
	if problem != nil {
		return nil, problem
	}
	system, err := redfish.GetComputerSystem(client, link)
	if err != nil {
		return nil, explain(address, err)
	}
	// The tag changes with every sensor reading, and has no bearing on a power command.
	system.DisableEtagMatch(true)
	found := &System{ID: path.Base(link), Power: system.PowerState, UUID: identity(system.UUID), address: address, system: system}
	if !found.allows(redfish.ForceOffResetType) || !found.allows(redfish.OnResetType) && !found.allows(redfish.ForceOnResetType) {
		return nil, resource.Blocked(v1alpha1.ReasonBMCUnsuitable,
			"BMC %s does not offer the reset types ForceOff and On; set reboot to Manual for this host.", address)
	}
	return found, nil
}

// Switch sends one command to go On or Off. Unlike a restart, either is harmless when it arrives twice.
func (s *System) Switch(to Power) *resource.Problem {
	command := redfish.ForceOffResetType
	if to == On {
		command = redfish.OnResetType
		if !s.allows(command) {
			command = redfish.ForceOnResetType
		}
	}
	if err := s.system.Reset(command); err != nil {
		return explain(s.address, err)
	}
	return nil
}

func (s *System) allows(command redfish.ResetType) bool {
	return len(s.system.SupportedResetTypes) == 0 || slices.Contains(s.system.SupportedResetTypes, command)
}

func choose(address string, links []string, id string) (string, *resource.Problem) {
	var ids []string
	for _, link := range links {
		if path.Base(link) == id || id == "" && len(links) == 1 {
			return link, nil
		}
		ids = append(ids, strconv.Quote(path.Base(link)))
	}
	switch {
	case len(links) == 0:
		return "", resource.Transient(v1alpha1.ReasonBMCUnreachable, "BMC %s lists no system; check that it has finished starting, and that it is the server's BMC.", address)
	case id == "":
		return "", resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "BMC %s has several systems; set bmc.systemID to one of %s.", address, resource.Few(ids))
	default:
		return "", resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "BMC %s has no system %q; set bmc.systemID to one of %s.", address, id, resource.Few(ids))
	}
}

var errElsewhere = errors.New("the link leads away from the BMC")

// confined keeps the password from following a link to another server: gofish appends links to the address unchecked.
type confined struct {
	prefix string
	next   http.RoundTripper
}

func (c confined) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(request.URL.String(), c.prefix) {
		return nil, errElsewhere
	}
	return c.next.RoundTrip(request)
}

// explain replaces gofish's error, which quotes the BMC's answer.
func explain(address string, err error) *resource.Problem {
	var answer *common.Error
	var request *url.Error
	code := 0
	if errors.As(err, &answer) {
		code = answer.HTTPReturnedStatusCode
	}
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return resource.Blocked(v1alpha1.ReasonBMCLoginRejected, "BMC %s answered HTTP %d.", address, code)
	case code == http.StatusNotFound || code >= 300 && code < 400 || errors.Is(err, errElsewhere):
		return notRedfish(address)
	case code != 0:
		return resource.Transient(v1alpha1.ReasonBMCUnreachable, "BMC %s answered HTTP %d; it is asked again.", address, code)
	case https.Untrusted(err) != "":
		return resource.Blocked(v1alpha1.ReasonBMCUntrusted,
			"The certificate of BMC %s is not trusted (%s); put its CA in bmc.caBundle, or its name in bmc.tlsServerName.", address, https.Untrusted(err))
	case errors.As(err, &request):
		return resource.Transient(v1alpha1.ReasonBMCUnreachable,
			"BMC %s cannot be reached: %s. It is tried again; check bmc.address and the route to it.", address, https.Unanswered(err))
	default:
		return resource.Transient(v1alpha1.ReasonBMCUnreachable,
			"BMC %s gave an answer that is cut short or is not Redfish. It is asked again; check bmc.address.", address)
	}
}

func notRedfish(address string) *resource.Problem {
	return resource.Blocked(v1alpha1.ReasonBMCUnsuitable, "%s does not serve Redfish under /redfish/v1; check bmc.address.", address)
}
