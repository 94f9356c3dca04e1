// Package step runs the steps of any of our resources as activities. It reads the resource live,
// honours retry, abort and deletion, and records the outcome in status, so that a step holds only its own effect.
//
// The types in this file are stored in workflow histories: fields may be added, but never renamed or removed.
package step

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// Attempts is how often Temporal tries an activity before the workflow backs off.
const Attempts = 3

// Ref names one incarnation of a resource.
type Ref struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// Requests are the signals from people that have not been acted on yet.
type Requests struct {
	Retry bool `json:"retry,omitempty"`
	Abort bool `json:"abort,omitempty"`
}

// Plan is what a look at the live state found to do.
type Plan struct {
	// Operation is empty when there is nothing to do.
	Operation  v1alpha1.OperationType `json:"operation,omitempty"`
	Generation int64                  `json:"generation,omitempty"`
	// Recorded says that the operation's intent is stored already, so that it resumes after that step.
	Recorded bool `json:"recorded,omitempty"`
	// Skip names the steps that do not apply.
	Skip []string `json:"skip,omitempty"`
	// RecheckAfter asks for another look, if no signal comes first.
	RecheckAfter time.Duration `json:"recheckAfter,omitempty"`

	// The Runner fills in the rest.

	// Gone says that the resource no longer needs a workflow.
	Gone bool `json:"gone,omitempty"`
	// Child says that the child workflow should be running.
	Child bool `json:"child,omitempty"`
	// Worked says that some workflow run has worked on the resource before.
	Worked bool `json:"worked,omitempty"`
	// RequestTimeout is how late a write of unknown outcome can land.
	RequestTimeout time.Duration `json:"requestTimeout,omitempty"`
	// Error is set when the look failed, though the resource itself could be read.
	Error string `json:"error,omitempty"`
}

// Call is the input of every step, and of the look that precedes an operation.
type Call struct {
	Ref      Ref      `json:"ref"`
	Requests Requests `json:"requests,omitzero"`

	Operation  v1alpha1.OperationType `json:"operation,omitempty"`
	Generation int64                  `json:"generation,omitempty"`
	Steps      []string               `json:"steps,omitempty"`
	Step       string                 `json:"step,omitempty"`
	// First marks the first call since the plan was made.
	First bool `json:"first,omitempty"`
	// Recorded says that this step comes after the one that stores the intent.
	Recorded bool `json:"recorded,omitempty"`
	// Finishing marks a step that neither an abort, a deletion nor a newer wish may cut off.
	Finishing bool `json:"finishing,omitempty"`
	// Quiet lets a step that succeeds at once leave its record to the next step's status write.
	Quiet bool `json:"quiet,omitempty"`
	// Unreported are the records of the quiet steps since the last status write.
	Unreported []v1alpha1.Step `json:"unreported,omitempty"`
	// Deadline is how long the step may take before the resource is Stalled. Zero is for ever.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Unsettled is how much longer a write of unknown outcome could land.
	Unsettled time.Duration `json:"unsettled,omitempty"`
}

// Matches says whether the plan is still the one that the call belongs to.
// Until its intent is stored, an operation belongs to one generation.
func (p Plan) Matches(call Call) bool {
	return p.Operation == call.Operation && p.Recorded == call.Recorded && (p.Recorded || p.Generation == call.Generation)
}

// Outcome is how a step ended, short of an error.
type Outcome string

// The outcomes.
const (
	OutcomeDone    Outcome = "Done"
	OutcomeWaiting Outcome = "Waiting"
	OutcomeBlocked Outcome = "Blocked"
	OutcomeAborted Outcome = "Aborted"
	// OutcomeSuperseded ends the operation, because the live state calls for another one, or for none.
	OutcomeSuperseded Outcome = "Superseded"
)

// Result is the output of every step.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	Message string  `json:"message,omitempty"`
	// RecheckAfter asks for another try, if no signal comes first.
	RecheckAfter time.Duration `json:"recheckAfter,omitempty"`
	// Unreported is the record of a quiet step.
	Unreported *v1alpha1.Step `json:"unreported,omitempty"`
	// Retried says that an earlier attempt failed, perhaps with a write still under way.
	Retried bool `json:"retried,omitempty"`
}

// Done says what a step did.
func Done(format string, args ...any) Result {
	return Result{Outcome: OutcomeDone, Message: fmt.Sprintf(format, args...)}
}

// Waiting says what another system has yet to do.
func Waiting(reason, format string, args ...any) Result {
	return Result{Outcome: OutcomeWaiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Blocked says what a person has to mend or confirm.
func Blocked(reason, format string, args ...any) Result {
	return Result{Outcome: OutcomeBlocked, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Superseded ends the operation, so that the workflow looks again.
func Superseded() Result {
	return Result{Outcome: OutcomeSuperseded}
}

// After asks for another try after a while, for a wait that no watch would end.
func (r Result) After(wait time.Duration) Result {
	r.RecheckAfter = wait
	return r
}
