// Package provisioning holds the steps of profiles and hosts. Each reads the live state afresh and is safe to repeat.
package provisioning

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"k8s.io/client-go/tools/record"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/claim"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// The activity types. Histories and statuses hold them, so they are never renamed.
const (
	ObserveProfile           = "ObserveProfile"
	ValidateProfile          = "ValidateProfile"
	PrepareDPF               = "PrepareDPF"
	DownloadBFB              = "DownloadBFB"
	PublishBootTemplate      = "PublishBootTemplate"
	ApplyDPUSet              = "ApplyDPUSet"
	BeginRollout             = "BeginRollout"
	RollOutHosts             = "RollOutHosts"
	PruneRevisions           = "PruneRevisions"
	WaitForHosts             = "WaitForHosts"
	WaitForLateProfileWrites = "WaitForLateProfileWrites"
	RemoveDPUSet             = "RemoveDPUSet"
	SweepProfile             = "SweepProfile"
	RemoveProfileFinalizer   = "RemoveProfileFinalizer"

	ObserveHost           = "ObserveHost"
	ValidateHost          = "ValidateHost"
	ClaimHardware         = "ClaimHardware"
	CheckBMC              = "CheckBMC"
	RegisterDPUs          = "RegisterDPUs"
	ReleaseHold           = "ReleaseHold"
	WaitForDPUs           = "WaitForDPUs"
	RecordRebootRequest   = "RecordRebootRequest"
	PowerOff              = "PowerOff"
	PowerOn               = "PowerOn"
	WaitForManualReboot   = "WaitForManualReboot"
	AcknowledgeReboot     = "AcknowledgeReboot"
	RecordReprovision     = "RecordReprovision"
	ReplaceDPUs           = "ReplaceDPUs"
	ConfirmRepair         = "ConfirmRepair"
	WaitForResume         = "WaitForResume"
	WaitForLateHostWrites = "WaitForLateHostWrites"
	RemoveDPUs            = "RemoveDPUs"
	UnregisterDPUs        = "UnregisterDPUs"
	ReleaseHardware       = "ReleaseHardware"
	RemoveHostFinalizer   = "RemoveHostFinalizer"
)

// RemoteTimeout is the limit on an attempt at a step that talks to a BMC or an ignition server.
const RemoteTimeout = 25 * time.Second

// remoteTime is the share of it that they get. The rest is for storing what came of it.
const remoteTime = 18 * time.Second

// Options are what the steps need.
type Options struct {
	Client         *kube.Client
	Events         record.EventRecorder
	Log            logr.Logger
	Namespaces     owner.Namespaces
	RequestTimeout time.Duration
}

// Activities are the steps of profiles and hosts.
type Activities struct {
	Profiles *status.Store[*v1alpha1.DPUProfile]
	Hosts    *status.Store[*v1alpha1.DPUHost]

	options Options
	ledger  claim.Ledger
	seats   seats
	logins  logins
}

// New makes the steps.
func New(options Options) *Activities {
	return &Activities{
		Profiles: &status.Store[*v1alpha1.DPUProfile]{
			Client: options.Client, Events: options.Events, Kind: objects.ProfileKind, Rules: profile.Rules,
			New:      func() *v1alpha1.DPUProfile { return &v1alpha1.DPUProfile{} },
			Progress: func(resource *v1alpha1.DPUProfile) *v1alpha1.Progress { return &resource.Status.Progress },
		},
		Hosts: &status.Store[*v1alpha1.DPUHost]{
			Client: options.Client, Events: options.Events, Kind: objects.HostKind, Rules: host.Rules,
			New:      func() *v1alpha1.DPUHost { return &v1alpha1.DPUHost{} },
			Progress: func(resource *v1alpha1.DPUHost) *v1alpha1.Progress { return &resource.Status.Progress },
		},
		options: options,
		ledger:  claim.Ledger{Client: options.Client, Namespace: options.Namespaces.Own},
	}
}

// Register gives a worker every step.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	register(registry, ObserveProfile, a.profileSteps(), &step.Runner[*v1alpha1.DPUProfile]{
		Store: a.Profiles, Log: a.options.Log, RequestTimeout: a.options.RequestTimeout, Survey: a.surveyProfile, OnRetry: a.retryProfile,
	})
	register(registry, ObserveHost, a.hostSteps(), &step.Runner[*v1alpha1.DPUHost]{
		Store: a.Hosts, Log: a.options.Log, RequestTimeout: a.options.RequestTimeout, Survey: a.surveyHost, OnRetry: a.retryHost,
	})
}

func register[T status.Resource](registry worker.ActivityRegistry, observe string, steps map[string]step.Func[T], runner *step.Runner[T]) {
	registry.RegisterActivityWithOptions(runner.Observe, activity.RegisterOptions{Name: observe})
	for name, do := range steps {
		registry.RegisterActivityWithOptions(runner.Activity(do), activity.RegisterOptions{Name: name})
	}
}

// ProfilesOf names the profiles for which a bridge's deletion has to wait.
func (a *Activities) ProfilesOf(ctx context.Context, bridge *v1alpha1.DPFHCPBridge) ([]string, error) {
	profiles, err := a.options.Client.List(ctx, objects.ProfileKind, bridge.Namespace, "")
	var names []string
	for _, one := range profiles {
		if kube.Text(one, "spec", "bridgeRef", "name") == bridge.Name {
			names = append(names, objects.ProfileKind.Describe(kube.KeyOf(one)))
		}
	}
	return names, err
}

// halt is the result of a step that a fault keeps from going on.
func halt(fault *provisioning.Fault) step.Result {
	if fault.Passing {
		return step.Waiting(fault.Reason, "%s", fault.Message)
	}
	return step.Blocked(fault.Reason, "%s", fault.Message)
}

// pollAfter is the pause before asking a server again that no watch covers. It grows with the time already waited.
func pollAfter(since time.Time) time.Duration {
	return min(max(time.Since(since)/4, 500*time.Millisecond), time.Minute)
}

// stepBegan is when the running step was first tried.
func stepBegan(progress *v1alpha1.Progress, call step.Call) time.Time {
	if current := status.CurrentStep(progress); current != nil && current.Name == call.Step && current.StartedAt != nil {
		return current.StartedAt.Time
	}
	return time.Now()
}

// haltOn ends a step that met a fault or an error.
func haltOn(fault *provisioning.Fault, err error) (step.Result, error) {
	if err != nil {
		return step.Result{}, err
	}
	return halt(fault), nil
}
