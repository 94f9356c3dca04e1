// Package clusterdns holds the steps of a ClusterDNS. Each reads the servers afresh and is safe to repeat.
package clusterdns

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// The activity types. Histories and statuses hold them, so they are never renamed.
const (
	ObserveDNS       = "ObserveDNS"
	ValidateDNS      = "ValidateDNS"
	ClaimDomain      = "ClaimDomain"
	RecordZones      = "RecordZones"
	PublishAPIRecord = "PublishAPIRecord"
	CreateZones      = "CreateZones"
	WriteZoneRecords = "WriteZoneRecords"
	DelegateZone     = "DelegateZone"
	VerifyDNS        = "VerifyDNS"
	CheckDNS         = "CheckDNS"

	WaitForLateDNSWrites = "WaitForLateDNSWrites"
	UndelegateZone       = "UndelegateZone"
	ConfirmUndelegation  = "ConfirmUndelegation"
	WaitOutTTL           = "WaitOutTTL"
	DeleteZones          = "DeleteZones"
	RemoveParentRecords  = "RemoveParentRecords"
	ReleaseDomain        = "ReleaseDomain"
	RemoveDNSFinalizer   = "RemoveDNSFinalizer"
)

type (
	run         = step.Run[*v1alpha1.ClusterDNS]
	stepFunc    = step.Func[*v1alpha1.ClusterDNS]
	observation = step.Observation[*v1alpha1.ClusterDNS]
)

// Settings are what only flags may say.
type Settings struct {
	Asker  dnsprovider.Asker
	Google *dnsprovider.Google
	// ServiceAccount is the operator's own.
	ServiceAccount string

	// counting keeps a replica's claims on zones with a limit from undoing each other.
	counting sync.Mutex
}

// Kind gives the activities of a ClusterDNS.
func (c *Settings) Kind() step.Kind[*v1alpha1.ClusterDNS] {
	return step.Kind[*v1alpha1.ClusterDNS]{
		Noun: clusterdns.Noun, Rules: clusterdns.Rules, Observe: observe, OnRetry: retry,
		Opening: func(*v1alpha1.ClusterDNS) step.Plan { return step.Plan{Operation: v1alpha1.OperationCreate} },
		Steps: map[string]stepFunc{
			ValidateDNS:      c.syncing(stageInputs, (*scope).validate),
			ClaimDomain:      c.syncing(stageInputs, (*scope).claimDomain),
			RecordZones:      c.syncing(stageIntent, (*scope).recordZones),
			PublishAPIRecord: c.syncing(stageAPI, (*scope).publishAPIRecord),
			CreateZones:      c.syncing(stageZones, (*scope).createZones),
			WriteZoneRecords: c.syncing(stageRecords, (*scope).writeRecords),
			DelegateZone:     c.syncing(stageDelegation, (*scope).delegate),
			VerifyDNS:        c.syncing(stageAnswers, (*scope).verify),
			CheckDNS:         c.syncing(stageAnswers, (*scope).check),

			WaitForLateDNSWrites: step.AwaitLateWrites[*v1alpha1.ClusterDNS],
			UndelegateZone:       c.deleting((*scope).undelegate),
			ConfirmUndelegation:  c.deleting((*scope).confirmUndelegation),
			WaitOutTTL:           c.deleting((*scope).waitOutTTL),
			DeleteZones:          c.deleting((*scope).deleteZones),
			RemoveParentRecords:  c.deleting((*scope).removeParentRecords),
			ReleaseDomain:        step.Destructive(releaseDomain),
			RemoveDNSFinalizer:   step.RemoveFinalizer[*v1alpha1.ClusterDNS],
		},
	}
}

func observe(ctx context.Context, env *step.Env, reader client.Reader, object *v1alpha1.ClusterDNS) (observation, error) {
	snapshot, err := clusterdns.Load(ctx, reader, env.Namespaces.Own, object)
	if err != nil {
		return observation{}, err
	}
	found := observation{Report: snapshot.Report}
	found.Plan.Operation, found.Plan.RecheckAfter = snapshot.Plan()
	if found.Plan.Operation == v1alpha1.OperationDelete && (snapshot.Retains() || snapshot.State.Domain == "") {
		found.Plan.Skip = []string{UndelegateZone, ConfirmUndelegation, WaitOutTTL, DeleteZones, RemoveParentRecords}
	}
	return found, nil
}

// retry makes a check due.
func retry(ctx context.Context, r *run) error {
	state, err := resource.ReadState[clusterdns.State](r.Resource)
	if err != nil || state.Domain == "" {
		return err
	}
	state.CheckedAt, state.Left = time.Time{}, nil
	return resource.SaveState(ctx, r.Store, r.Resource, state)
}
