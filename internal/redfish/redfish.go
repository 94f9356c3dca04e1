// Package redfish reads and switches a server's power through its BMC.
// It decodes only the properties that it uses, since BMCs differ in all the others.
package redfish

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// These paths are fixed by the Redfish specification.
const (
	rootPath     = "/redfish/v1/"
	systemsPath  = rootPath + "Systems"
	sessionsPath = rootPath + "SessionService/Sessions"
	resetSuffix  = "/Actions/ComputerSystem.Reset"
)

// Power is a system's power state, or a command that changes it.
type Power string

// The power states that matter. A BMC may report others.
const (
	On          Power = "On"
	Off         Power = "Off"
	PoweringOn  Power = "PoweringOn"
	PoweringOff Power = "PoweringOff"
)

// The commands besides On and Off.
const (
	Shutdown Power = "GracefulShutdown"
	// FullCycle cuts and restores the standby power. It alone does harm when it arrives twice.
	FullCycle Power = "FullPowerCycle"
)

// The reset types that differ from their command.
const (
	forceOff = "ForceOff"
	forceOn  = "ForceOn"
)

// Controls say where a system is read and switched, so that a command needs no read before it. They are stored.
type Controls struct {
	System   string `json:"system,omitempty"`
	Sessions string `json:"sessions,omitempty"`
	// On is the reset action, with the type that switches the system on.
	On        Action `json:"on,omitzero"`
	FullCycle Action `json:"fullCycle,omitzero"`
}

// Action is a Redfish action that takes a reset type.
type Action struct {
	Target    string `json:"target"`
	ResetType string `json:"resetType"`
}

// UsualControls are where the specification puts those of a system.
func UsualControls(id string) Controls {
	if id == "" {
		return Controls{}
	}
	return Controls{System: systemsPath + "/" + id, On: Action{systemsPath + "/" + id + resetSuffix, string(On)}}
}

// System is a server as its BMC has just shown it.
type System struct {
	ID string
	// Power is empty if the BMC does not know it.
	Power Power
	// UUID is the server's own, in lower case. It is empty if the BMC gives none, or one that many servers have.
	UUID string

	document document
}

type link struct {
	Path string `json:"@odata.id"`
}

type offer struct {
	Target     string   `json:"target"`
	ResetTypes []string `json:"ResetType@Redfish.AllowableValues"`
	Info       string   `json:"@Redfish.ActionInfo"`
}

// allows takes an action that lists no types to allow them all.
func (o offer) allows(resetType string) bool {
	return len(o.ResetTypes) == 0 || slices.Contains(o.ResetTypes, resetType)
}

// document is what is used of a system or a chassis.
type document struct {
	PowerState, UUID string
	Actions          struct {
		Reset offer `json:"#ComputerSystem.Reset"`
		Oem   map[string]offer
	}
	Oem struct {
		Hpe struct{ Actions map[string]offer }
	}
	Links struct{ Chassis, ComputerSystems []link }
}

// Read looks at a system once.
func Read(ctx context.Context, access Access) (*System, *resource.Problem) {
	client := NewClient(access, Controls{})
	defer client.Close(ctx)
	system, fault := client.Read(ctx)
	if fault != nil {
		return nil, fault.Problem
	}
	return system, nil
}

// Read looks at the system. A wrong password costs exactly one failed login.
func (c *Client) Read(ctx context.Context) (*System, *Fault) {
	if c.Controls.System != "" {
		// A system that has moved is looked for afresh.
		if system, fault := c.readAt(ctx, c.Controls.System); fault == nil || fault.status != http.StatusNotFound {
			return system, fault
		}
	}
	at, fault := c.find(ctx)
	if fault != nil {
		return nil, fault
	}
	return c.readAt(ctx, at)
}

func (c *Client) readAt(ctx context.Context, at string) (*System, *Fault) {
	system := &System{ID: path.Base(at)}
	if fault := c.get(ctx, at, &system.document); fault != nil {
		return nil, fault
	}
	system.UUID, system.Power = identity(system.document.UUID), Power(c.harmless(system.document.PowerState))
	for _, known := range []Power{On, Off, PoweringOn, PoweringOff} {
		if strings.EqualFold(system.document.PowerState, string(known)) {
			system.Power = known
		}
	}
	c.Controls.System = at
	// Some BMCs list only the types that fit the present state, so what was learnt before is kept.
	switch reset := system.document.Actions.Reset; {
	case reset.Target == "":
	case reset.allows(string(On)):
		c.Controls.On = Action{reset.Target, string(On)}
	case reset.allows(forceOn):
		c.Controls.On = Action{reset.Target, forceOn}
	}
	return system, nil
}

// find gives the system's path.
func (c *Client) find(ctx context.Context) (string, *Fault) {
	// The root is open to all, so a server that is no BMC is found out before it sees the login.
	var root struct{ Links struct{ Sessions link } }
	switch reply, fault := c.exchange(ctx, http.MethodGet, rootPath, nil, nil); {
	case fault.Is(v1alpha1.ReasonBMCLoginRejected):
		// Some BMCs close it even so.
	case fault != nil:
		return "", fault
	case decode(reply.body, &root) != nil:
		return "", c.garbled()
	default:
		c.Controls.Sessions = root.Links.Sessions.Path
	}

	var systems struct{ Members []link }
	if fault := c.get(ctx, systemsPath, &systems); fault != nil {
		return "", fault
	}
	id := c.access.SystemID
	var ids []string
	for _, member := range systems.Members {
		if path.Base(member.Path) == id || id == "" && len(systems.Members) == 1 {
			return member.Path, nil
		}
		ids = append(ids, strconv.Quote(path.Base(member.Path)))
	}
	switch {
	case len(ids) == 0:
		return "", &Fault{Problem: resource.Transient(v1alpha1.ReasonBMCUnreachable,
			"BMC %s lists no system; check that it has finished starting, and that it is the server's BMC.", c.access.Address)}
	case id == "":
		return "", c.unsuitable("has several systems; set bmc.systemID to one of %s.", resource.Few(ids))
	default:
		return "", c.unsuitable("has no system %q; set bmc.systemID to one of %s.", id, resource.Few(ids))
	}
}

// Check gives what keeps a system that was just read from being power-cycled, gracefully if that is asked for.
func (c *Client) Check(system *System, graceful bool) *Fault {
	switch reset := system.document.Actions.Reset; {
	case c.Controls.On.Target == "" || system.Power != Off && !reset.allows(forceOff):
		return c.unsuitable("does not offer the reset types ForceOff and On; set reboot to Manual for this host.")
	case graceful && system.Power != Off && !reset.allows(string(Shutdown)):
		return c.unsuitable("does not offer the reset type GracefulShutdown; remove timing.gracefulShutdownSeconds, or set reboot to Manual for this host.")
	}
	return nil
}

// Send sends one command, once.
func (c *Client) Send(ctx context.Context, command Power) *Fault {
	action := c.Controls.On
	switch command {
	case Off:
		action.ResetType = forceOff
	case Shutdown:
		action.ResetType = string(Shutdown)
	case FullCycle:
		action = c.Controls.FullCycle
	}
	if action.Target == "" {
		return c.unsuitable("has yet to show where it takes the command %s.", command)
	}
	_, fault := c.call(ctx, http.MethodPost, action.Target, map[string]string{"ResetType": action.ResetType})
	return fault
}
