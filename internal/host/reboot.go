package host

import (
	"slices"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/redfish"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// MaxCycles bounds the power cycles of one disruption. DPF needs up to three; a failing mode switch asks for ever.
	MaxCycles = 5
	// MaxCommands is how often a power command is sent before a person is called. On is sent again even so.
	MaxCommands = 3
)

// Request is DPF's demand for a power cycle.
type Request struct {
	// Marks has an entry for each DPU that waits: its UID, and since when.
	Marks []string `json:"marks,omitempty"`
}

// ID is the same for as long as the same DPUs go on waiting.
func (r Request) ID() string { return resource.Digest(r.Marks...) }

// Reboot is a request and how far it has been served. It is stored before every power command.
type Reboot struct {
	Request
	Stage v1alpha1.RebootStage `json:"stage,omitempty"`
	// BMC is where the cycle began, and so where it ends, whatever happens to the spec. It holds no CA.
	BMC v1alpha1.HostBMC `json:"bmc,omitzero"`
	// Spare identifies the login with which the cycle began, for as long as the BMC has not turned it down.
	Spare string `json:"spare,omitempty"`
	// Commands counts the commands of this stage that may have been sent, the last at CommandAt.
	Commands  int       `json:"commands,omitempty"`
	CommandAt time.Time `json:"commandAt,omitzero"`
	// OnAt is when a host that is off may be switched on.
	OnAt time.Time `json:"onAt,omitzero"`
}

// InFlight says that the reboot must be finished before anything else is done.
func (r Reboot) InFlight() bool { return r.Stage != "" && r.Stage != v1alpha1.RebootDone }

// Served says that the host has been off and on again since all of the request's DPUs began to wait.
func (r Reboot) Served(request Request) bool {
	return (r.Stage == v1alpha1.RebootOn || r.Stage == v1alpha1.RebootDone) &&
		!slices.ContainsFunc(request.Marks, func(mark string) bool { return !slices.Contains(r.Marks, mark) })
}

// Asked gives DPF's request, if there is one and every DPU that is rebooting has been marked as part of it.
func (s *Snapshot) Asked() (Request, bool) {
	var request Request
	if !s.Node.AsksForReboot() {
		return request, false
	}
	for _, dpu := range s.DPUs {
		if !dpu.In(dpf.PhaseRebooting) {
			continue
		}
		if dpu.RebootMark() == "" {
			return Request{}, false
		}
		request.Marks = append(request.Marks, string(dpu.UID)+"@"+dpu.RebootMark())
	}
	slices.Sort(request.Marks)
	return request, len(request.Marks) > 0
}

// RebootReady gives DPF's request once the power may be cut for it, which is not while a DPU is being installed.
func (s *Snapshot) RebootReady() (Request, bool) {
	request, asked := s.Asked()
	return request, asked && len(s.Foreign) == 0 && !slices.ContainsFunc(s.DPUs, (*dpf.DPU).Installing)
}

// Reading is what a power cycle acts on.
type Reading struct {
	Power  redfish.Power
	Now    time.Time
	Timing v1alpha1.HostTiming
	// Wanted says that nothing speaks against switching the host off.
	Wanted bool
}

// Move is the next thing to do in a power cycle.
type Move struct {
	// Next is to be stored before Command, if there is one, is sent. It is empty if the cycle is called off.
	Next    Reboot
	Command redfish.Power
	// Ignored says that the host does not follow the commands.
	Ignored bool
}

// Advance decides the next move. A cycle only goes forward: once the host has been seen off, it is never switched off again.
func (r Reboot) Advance(reading Reading) Move {
	patience := Seconds(reading.Timing.PowerRetrySeconds)
	// A cycle that is called off is no longer watched, so its ForceOff gets all the time that three would have had.
	givingUp := r.Stage == v1alpha1.RebootPoweringOff && !reading.Wanted
	if givingUp || reading.Power == redfish.PoweringOn || reading.Power == redfish.PoweringOff {
		patience *= MaxCommands
	}
	// Until it is overdue, the last command may still take effect, even if its answer was lost.
	overdue := r.Commands == 0 || !reading.Now.Before(r.CommandAt.Add(patience))
	switch r.Stage {
	case v1alpha1.RebootPoweringOff:
		return r.towardsOff(reading, overdue)
	case v1alpha1.RebootOff, v1alpha1.RebootPoweringOn:
		return r.towardsOn(reading, overdue)
	default:
		return Move{Next: r}
	}
}

func (r Reboot) towardsOff(reading Reading, overdue bool) Move {
	switch {
	case !reading.Wanted && r.Commands == 0:
		return Move{}
	case reading.Power == redfish.Off:
		r.OnAt = reading.Now.Add(Seconds(reading.Timing.PowerOffSeconds))
		if late := r.CommandAt.Add(Seconds(reading.Timing.PowerRetrySeconds)); r.Commands > 1 && late.After(r.OnAt) {
			// A slow BMC may have the repeat still in its queue.
			r.OnAt = late
		}
		r.Stage, r.Commands, r.CommandAt = v1alpha1.RebootOff, 0, time.Time{}
		return Move{Next: r}
	case !overdue:
		return Move{Next: r}
	case !reading.Wanted && reading.Power != redfish.PoweringOff:
		return Move{}
	case !reading.Wanted || r.Commands >= MaxCommands:
		return Move{Next: r, Ignored: true}
	}
	r.Commands, r.CommandAt = r.Commands+1, reading.Now
	return Move{Next: r, Command: redfish.Off}
}

func (r Reboot) towardsOn(reading Reading, overdue bool) Move {
	switch {
	case reading.Now.Before(r.OnAt):
		return Move{Next: r}
	case reading.Power == redfish.On:
		return Move{Next: Reboot{Request: r.Request, Stage: v1alpha1.RebootOn}}
	case !overdue:
		return Move{Next: r, Ignored: r.Commands > MaxCommands}
	}
	r.Stage, r.Commands, r.CommandAt = v1alpha1.RebootPoweringOn, r.Commands+1, reading.Now
	return Move{Next: r, Command: redfish.On, Ignored: r.Commands > MaxCommands}
}
