package clusterdns

import (
	"encoding/json"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// checkInterval is how often the servers are compared with the spec, since no watch covers them.
const checkInterval = 30 * time.Minute

// Goal identifies what the servers are to follow. A restored resource has another, and so goes over them again.
func (s *Snapshot) Goal() string {
	spec := s.DNS.Spec
	spec.DeletionPolicy = ""
	inputs := []any{s.DNS.UID, spec}
	if s.Parent != nil {
		inputs = append(inputs, s.Parent.Spec.Provider)
	}
	text, _ := json.Marshal(inputs) // Plain fields cannot fail.
	return resource.Digest(string(text))
}

// Plan gives the operation that is due, or else none and the time until the next check.
func (s *Snapshot) Plan() (v1alpha1.OperationType, time.Duration) {
	left := s.State.CheckedAt.Add(checkInterval).Sub(s.Now)
	switch {
	case resource.Terminating(s.DNS):
		return v1alpha1.OperationDelete, 0
	case s.State.Synced == "":
		return v1alpha1.OperationCreate, 0
	case s.State.Synced != s.Goal() || s.Validate() != nil || s.CheckZonesSecret() != nil:
		return v1alpha1.OperationUpdate, 0
	case s.State.Drifted:
		return v1alpha1.OperationRepair, 0
	case left <= 0:
		return v1alpha1.OperationCheck, 0
	}
	return "", left
}
