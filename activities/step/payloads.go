// Package step runs the steps of any of our resources as activities. It reads the resource live,
// honours retry, abort and deletion, and records the outcome in status, so that a step holds only its own effect.
//
// The types in this file are stored in workflow histories: fields may be added, but never renamed or removed.
package step

import (
	"fmt"
	"slices"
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

// Queue is a task queue beside the main one, whose name it extends.
type Queue string

// The queues. Each has workers of its own, so that what hangs in one holds up nothing in another.
const (
	// QueueRemote is for steps that call a server outside the cluster, which may be slow or silent.
	QueueRemote Queue = "-remote"
	// QueuePower is for the steps of a power cycle that has begun, which may have left a host off.
	QueuePower Queue = "-power"
)

// Spec is one step of an operation.
type Spec struct {
	// Name is the activity type.
	Name string `json:"name"`
	// Summary is shown in the Temporal UI.
	Summary string `json:"summary,omitempty"`
	// Deadline is how long the step may wait or fail before the resource is Stalled.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Timeout replaces the usual limit on one attempt.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Heartbeat is how soon a worker that died is noticed, in a step whose Timeout is long.
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
	Queue     Queue         `json:"queue,omitempty"`

	// RecordsIntent marks the step that stores the intent. A plan that is Recorded resumes after it.
	RecordsIntent bool `json:"recordsIntent,omitempty"`
	// Uninterruptible marks a step that neither an abort, a deletion nor a newer spec may cut off.
	Uninterruptible bool `json:"uninterruptible,omitempty"`
	// DeferStatus lets a step that succeeds share the next step's status write, which is its main cost.
	DeferStatus bool `json:"deferStatus,omitempty"`
	// IfInDoubt includes the step only while a write of unknown outcome may still land.
	IfInDoubt bool `json:"ifInDoubt,omitempty"`
	// StartsChild and StopsChild act just before the activity.
	StartsChild bool `json:"startsChild,omitempty"`
	StopsChild  bool `json:"stopsChild,omitempty"`

	// Added marks a step that release 0.1.0 did not have, and so is in no plan of that release's.
	Added bool `json:"-"`
}

// Operations are the step lists of a kind.
type Operations map[v1alpha1.OperationType][]Spec

// Of gives the steps of a plan's operation that apply.
func (o Operations) Of(plan Plan) []Spec {
	return slices.DeleteFunc(slices.Clone(o[plan.Operation]), func(spec Spec) bool { return slices.Contains(plan.Skip, spec.Name) })
}

// Plan is what an observation found to do.
type Plan struct {
	// Operation is empty when there is nothing to do.
	Operation  v1alpha1.OperationType `json:"operation,omitempty"`
	Generation int64                  `json:"generation,omitempty"`
	// Recorded says that the operation's intent is stored already, so that it resumes after that step.
	Recorded bool `json:"recorded,omitempty"`
	// Skip names the steps that do not apply.
	Skip []string `json:"skip,omitempty"`
	// Subject names, in the Temporal UI, the part that the operation is about.
	Subject string `json:"subject,omitempty"`
	// RecheckAfter asks for another observation, if no signal comes first.
	RecheckAfter time.Duration `json:"recheckAfter,omitempty"`

	// The Runner fills in the rest.

	// Steps are those to run. They are in the history, so a later release may change its lists freely. Plans of 0.1.0 have none.
	Steps []Spec `json:"steps,omitempty"`
	// Gone says that the resource no longer needs a workflow.
	Gone bool `json:"gone,omitempty"`
	// Child says that the child workflow should be running.
	Child bool `json:"child,omitempty"`
	// Worked says that some workflow run has worked on the resource before.
	Worked bool `json:"worked,omitempty"`
	// RequestTimeout is how late a write of unknown outcome can land.
	RequestTimeout time.Duration `json:"requestTimeout,omitempty"`
	// Error is set when the observation failed, though the resource itself could be read.
	Error string `json:"error,omitempty"`
}

// Call is the input of every step, and of the observation that precedes an operation.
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
	// Closes lets the last step make the next plan, which spares an activity.
	Closes bool `json:"closes,omitempty"`
	// RecordsIntent, Uninterruptible and DeferStatus are those of the step's Spec.
	RecordsIntent   bool `json:"recordsIntent,omitempty"`
	Uninterruptible bool `json:"finishing,omitempty"`
	DeferStatus     bool `json:"quiet,omitempty"`
	// Unreported are the records that steps have deferred since the last status write.
	Unreported []v1alpha1.Step `json:"unreported,omitempty"`
	// Deadline is how long the step may take before the resource is Stalled. Zero is for ever.
	Deadline time.Duration `json:"deadline,omitempty"`
	// InDoubt is how much longer a write of unknown outcome could land.
	InDoubt time.Duration `json:"unsettled,omitempty"`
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
	// Then, on a step that is done, says what the next one would only find itself waiting for.
	Then *Result `json:"then,omitempty"`
	// Next is the plan that follows an operation, from its last step.
	Next *Plan `json:"next,omitempty"`
	// Unreported is the record of a step that has deferred its status.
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

// Blocked says what a person has to fix or confirm.
func Blocked(reason, format string, args ...any) Result {
	return Result{Outcome: OutcomeBlocked, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Superseded ends the operation, so that the workflow observes again.
func Superseded() Result {
	return Result{Outcome: OutcomeSuperseded}
}

// After asks for another try after a while, for a wait that no watch would end.
func (r Result) After(wait time.Duration) Result {
	r.RecheckAfter = wait
	return r
}
