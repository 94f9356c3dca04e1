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
	// Controls let a command be sent when the system cannot be read.
	Controls redfish.Controls `json:"controls,omitzero"`
	// Spare identifies the login with which the cycle began.
	Spare string `json:"spare,omitempty"`
	// Commands counts the commands of this stage that may have been sent, the last at CommandAt.
	Commands  int       `json:"commands,omitempty"`
	CommandAt time.Time `json:"commandAt,omitzero"`
	// OnAt is when a host that is off may be switched on.
	OnAt time.Time `json:"onAt,omitzero"`
	// ForceAt is when a host that was asked to shut down has its power cut.
	ForceAt time.Time `json:"forceAt,omitzero"`
	// Refused is what the BMC said to the last command, if it did not take it.
	Refused string `json:"refused,omitempty"`
	// Rejections counts the commands in a row for which the BMC did not take the login.
	Rejections int `json:"rejections,omitempty"`
	// UnreadSince is since when a host that was told to go off could not be read. Unseen says that it was switched on even so.
	UnreadSince time.Time `json:"unreadSince,omitzero"`
	Unseen      bool      `json:"unseen,omitempty"`
	Full        FullCycle `json:"full,omitzero"`

	// Unserved, in a reboot without a stage, says how a cycle that has ended fell short of the request. A person decides what follows.
	Unserved string `json:"unserved,omitempty"`
}

// FullCycle is how far the cut of the standby power has come. It happens while the host is off.
type FullCycle struct {
	// Tries counts the tries, the last at At.
	Tries int       `json:"tries,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Sent says that the command may have been carried out. It is then never sent again.
	Sent bool `json:"sent,omitempty"`
	// Taken says that the BMC accepted it, and Away that it has been seen gone since.
	Taken bool `json:"taken,omitempty"`
	Away  bool `json:"away,omitempty"`
	// Refused is what stood in the way of the last try.
	Refused string `json:"refused,omitempty"`
}

// Told says that the host may have been told to go off.
func (r Reboot) Told() bool {
	return r.Stage != v1alpha1.RebootPoweringOff || r.Commands > 0 || !r.ForceAt.IsZero()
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

// NeedsFullCycle says that DPF wants the DPUs' own BMCs reset too. It can say so a moment after it has asked.
func (s *Snapshot) NeedsFullCycle() bool {
	return s.Node != nil && s.Node.Status.RebootMethod == dpf.RebootPowerCycle
}

// AllowsFullCycle says that the host's standby power may be cut.
func (s *Snapshot) AllowsFullCycle() bool {
	return s.UsesBMC() && s.Host.Spec.BMC.FullPowerCycle == v1alpha1.FullPowerCycleWhenNeeded
}
