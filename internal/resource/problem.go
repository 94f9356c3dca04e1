package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Problem is something that keeps a resource from its goal. A step that returns one as its error waits, and does not fail.
type Problem struct {
	// Condition is the one that it makes False, if it has one of its own.
	Condition string
	Reason    string
	// Message names the object, the fault and the next move. It never quotes a secret.
	Message string
	// Transient says that it may clear without a person.
	Transient bool
}

// Blocked is a problem that a person has to fix.
func Blocked(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Transient is a problem that may clear by itself.
func Transient(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Transient: true}
}

// NameTaken tells of someone else's object under a name that we need. owner is such as "this host".
func NameTaken(object client.Object, owner string) *Problem {
	return Blocked(v1alpha1.ReasonNameTaken,
		"%s exists, is not marked as made for %s, and is left alone; remove it, or restore its labels.", Describe(object), owner)
}

// Queues says that a reason is that of a wait for a turn, which no deadline bounds.
func Queues(reason string) bool {
	return reason == v1alpha1.ReasonQueued || reason == v1alpha1.ReasonWaitingForWave || reason == v1alpha1.ReasonOutsideMaintenanceWindow
}

// Sooner gives the shorter of two waits, of which zero is for ever.
func Sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// On gives the problem its condition.
func (p *Problem) On(condition string) *Problem {
	if p != nil {
		p.Condition = condition
	}
	return p
}

func (p *Problem) Error() string { return p.Message }

// Err gives the problem as an error, which is nil if the problem is.
func (p *Problem) Err() error {
	if p == nil {
		return nil
	}
	return p
}

// Join tells of several problems at once, each once, under the reason of the first that needs a person. It skips nil ones.
func Join(problems ...*Problem) *Problem {
	var joined *Problem
	var messages []string
	for _, problem := range problems {
		if problem == nil || slices.Contains(messages, problem.Message) {
			continue
		}
		messages = append(messages, problem.Message)
		if joined == nil || joined.Transient && !problem.Transient {
			joined = new(*problem)
		}
	}
	if joined != nil {
		joined.Message = strings.Join(messages, " ")
	}
	return joined
}

// Report writes a condition that holds, with the message fine, unless there is a problem. The problem may be nil.
func (p *Problem) Report(progress *v1alpha1.Progress, generation int64, condition, fine string) {
	if p == nil {
		SetCondition(progress, generation, condition, true, v1alpha1.ReasonAsExpected, fine)
		return
	}
	SetCondition(progress, generation, condition, false, p.Reason, p.Message)
}
