// Package host holds the steps of a DPUHost. Each reads the live state afresh and is safe to repeat.
package host

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
)

// The activity types. Histories and statuses hold them, so they are never renamed.
const (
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
	UpdateDPUDevices      = "UpdateDPUDevices"
	ConfirmRepair         = "ConfirmRepair"
	WaitForResume         = "WaitForResume"
	WaitForLateHostWrites = "WaitForLateHostWrites"
	RemoveDPUs            = "RemoveDPUs"
	UnregisterDPUs        = "UnregisterDPUs"
	ReleaseHardware       = "ReleaseHardware"
	RemoveHostFinalizer   = "RemoveHostFinalizer"
)

// Kind gives the activities of hosts.
func Kind() step.Kind[*v1alpha1.DPUHost] {
	m := &memory{}
	return step.Kind[*v1alpha1.DPUHost]{Noun: host.Noun, Rules: host.Rules, Observe: observe, OnRetry: m.retry, Steps: map[string]step.Func[*v1alpha1.DPUHost]{
		ValidateHost:  m.step((*scope).validate),
		ClaimHardware: m.step((*scope).claimHardware),
		CheckBMC:      m.step((*scope).checkBMC),
		RegisterDPUs:  m.step((*scope).registerDPUs),

		ReleaseHold: m.step((*scope).releaseHold),
		WaitForDPUs: m.step((*scope).waitForDPUs),

		RecordRebootRequest: m.step((*scope).recordRebootRequest),
		PowerOff:            m.step((*scope).powerOff),
		PowerOn:             m.step((*scope).powerOn),
		WaitForManualReboot: m.step((*scope).waitForManualReboot),
		AcknowledgeReboot:   m.step((*scope).acknowledgeReboot),

		RecordReprovision: m.step((*scope).recordReprovision),
		ReplaceDPUs:       m.step((*scope).replaceDPUs),
		UpdateDPUDevices:  m.step((*scope).updateDevices),
		ConfirmRepair:     m.step((*scope).confirmRepair),
		WaitForResume:     m.step((*scope).waitForResume),

		WaitForLateHostWrites: step.AwaitLateWrites[*v1alpha1.DPUHost],
		RemoveDPUs:            step.Destructive(m.step((*scope).removeDPUs)),
		UnregisterDPUs:        step.Destructive(m.step((*scope).unregisterDPUs)),
		ReleaseHardware:       step.Destructive(m.step((*scope).releaseHardware)),
		RemoveHostFinalizer:   step.RemoveFinalizer[*v1alpha1.DPUHost],
	}}
}

func observe(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.DPUHost) (step.Observation[*v1alpha1.DPUHost], error) {
	snapshot, err := load(ctx, env, reader, object)
	if err != nil {
		return step.Observation[*v1alpha1.DPUHost]{}, err
	}
	return observationOf(snapshot), nil
}

// load takes the namespace's bounds from the cache, unless the host waits for them to change, which the cache of a replica that does not lead may have yet to show.
func load(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.DPUHost) (*host.Snapshot, error) {
	snapshot, err := host.Load(ctx, reader, env.Namespaces, object)
	if err != nil {
		return nil, err
	}
	bounds := env.Cache
	if registered := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionRegistered); registered != nil && registered.Reason == v1alpha1.ReasonNotAllowed {
		bounds = reader
	}
	return snapshot, snapshot.LoadBounds(ctx, bounds, env.StrictTenancy)
}

func observationOf(snapshot *host.Snapshot) step.Observation[*v1alpha1.DPUHost] {
	operation, recorded := snapshot.Plan()
	return step.Observation[*v1alpha1.DPUHost]{Plan: step.Plan{Operation: operation, Recorded: recorded}, Report: snapshot.Report}
}
