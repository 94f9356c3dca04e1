// Package provisioning holds what the rules for profiles and for hosts share.
package provisioning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// Fault is something in the way, in words that are fit for a status: it never quotes a secret.
type Fault struct {
	Reason  string
	Message string
	// Passing says that it may clear without a person.
	Passing bool
}

// Blocked is a fault that a person has to mend.
func Blocked(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Passing is a fault that may clear by itself.
func Passing(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...), Passing: true}
}

// Join tells of several faults at once, under the reason of the first that needs a person. It skips nil ones.
func Join(faults ...*Fault) *Fault {
	var joined *Fault
	var messages []string
	for _, fault := range faults {
		if fault == nil || slices.Contains(messages, fault.Message) {
			continue
		}
		messages = append(messages, fault.Message)
		if joined == nil || joined.Passing && !fault.Passing {
			joined = &Fault{Reason: fault.Reason, Passing: fault.Passing}
		}
	}
	if joined != nil {
		joined.Message = strings.Join(messages, " ")
	}
	return joined
}

// Report writes a condition that holds, with the message fine, unless there is a fault. The fault may be nil.
func (f *Fault) Report(progress *v1alpha1.Progress, generation int64, condition, fine string) {
	if f == nil {
		status.Set(progress, generation, condition, true, v1alpha1.ReasonAsExpected, fine)
		return
	}
	status.Set(progress, generation, condition, false, f.Reason, f.Message)
}

// NameTaken tells of someone else's object under a name that we need.
func NameTaken(object fmt.Stringer, owner string) *Fault {
	return Blocked(v1alpha1.ReasonNameTaken, "%s exists, is not marked as made for %s, and is left alone; remove it, or restore its labels.", object, owner)
}
