package clusterdns

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Rules say how Ready and the phase follow from the rest of the status.
var Rules = resource.Rules{
	Parts: []string{
		v1alpha1.ConditionDNSZonesCreated, v1alpha1.ConditionDNSRecordsReady, v1alpha1.ConditionDNSDelegationReady, v1alpha1.ConditionHypershiftLocalRecordsReady,
	},
	Transient:    []string{v1alpha1.ReasonDNSUnreachable, v1alpha1.ReasonDNSNotAnswering, v1alpha1.ReasonHostedAPIUnreachable},
	ReadyMessage: "The API's name answers, and the cluster's zone is delegated and answers too.",
	Phase: func(operation v1alpha1.OperationType, step v1alpha1.Step) v1alpha1.Phase {
		switch {
		case operation == v1alpha1.OperationCreate && (step.Name == "ValidateDNS" || step.Name == "ClaimDomain"):
			return v1alpha1.PhasePending
		case operation == v1alpha1.OperationCreate:
			return v1alpha1.PhaseProvisioning
		case operation == v1alpha1.OperationUpdate && step.State != v1alpha1.StepBlocked:
			return v1alpha1.PhaseUpdating
		}
		return v1alpha1.PhaseDegraded
	},
}

// Report writes what the state knows. While an operation runs, its steps tell of the parts.
func (s *Snapshot) Report(object *v1alpha1.ClusterDNS) {
	status := &object.Status
	status.Domain, status.Zones, status.Warnings = Plain(s.State.Domain), nil, nil
	for _, zone := range s.State.Zones {
		shown := v1alpha1.DNSZoneStatus{Name: Plain(zone.Name), Visibility: string(Private), ID: zone.ID, NameServers: zone.NameServers}
		if zone.Role == Public {
			shown.Visibility = string(Public)
		}
		status.Zones = append(status.Zones, shown)
	}
	if len(s.State.Left) > 0 {
		status.Warnings = []v1alpha1.Warning{{Reason: v1alpha1.ReasonZoneLeftBehind,
			Message: resource.Trim(fmt.Sprintf("The provider has changed, and zones were left at the old one: %s. Delete them there, and retry to end this warning.", resource.Few(s.State.Left)))}}
	}

	operation, _ := s.Plan()
	synced := operation == "" || operation == v1alpha1.OperationCheck
	if synced {
		status.APIAddresses = s.APIAddresses()
	}
	for _, part := range Rules.Parts {
		switch shown := meta.FindStatusCondition(status.Conditions, part); {
		case synced:
			s.Show(object, part, nil)
		case operation == v1alpha1.OperationDelete:
			s.Show(object, part, resource.Transient(v1alpha1.ReasonDeleting, "It is being deleted."))
		case shown == nil || shown.ObservedGeneration != s.DNS.Generation:
			s.Show(object, part, resource.Transient(v1alpha1.ReasonPending, "Its turn has not come yet."))
		}
	}
}

// Show makes a part False for a problem, or True if that is nil.
func (s *Snapshot) Show(object *v1alpha1.ClusterDNS, part string, problem *resource.Problem) {
	names, local := NamesOf(Plain(s.Domain())), s.DNS.Spec.ClusterName+".hypershift.local"
	fine := map[string]string{
		v1alpha1.ConditionDNSZonesCreated:             fmt.Sprintf("%s exists, in public and in private, and so does %s.", names.Delegated, local),
		v1alpha1.ConditionDNSRecordsReady:             fmt.Sprintf("%s and the records of %s answer.", names.API, names.Delegated),
		v1alpha1.ConditionDNSDelegationReady:          fmt.Sprintf("The parent zone's servers delegate %s.", names.Delegated),
		v1alpha1.ConditionHypershiftLocalRecordsReady: local + " has its records.",
	}[part]
	const none = "No private zone was asked for."
	switch {
	case s.Wants(Local):
	case part == v1alpha1.ConditionHypershiftLocalRecordsReady:
		resource.SetCondition(&object.Status.Progress, s.DNS.Generation, part, true, v1alpha1.ReasonNotRequired, none)
		return
	case part == v1alpha1.ConditionDNSZonesCreated:
		fine = names.Delegated + " exists. " + none
	}
	problem.Report(&object.Status.Progress, s.DNS.Generation, part, fine)
}
