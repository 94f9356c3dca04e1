package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// listed is how many DPUs, CSRs or hosts a tree shows, unless all are asked for.
const listed = 8

// tree is a status in the making.
type tree struct {
	*Session
	*instance
	all   bool
	root  view.Line
	moves []view.Move
	// told holds the messages that the tree has already.
	told []string
}

// status follows the whole chain from one resource. The result is Yes if it is Ready.
func (s *Session) status(ctx context.Context, r *instance, all bool) *view.Report {
	t := &tree{Session: s, instance: r, all: all, root: view.Line{State: r.state(), Subject: r.String(), Message: s.headline(r)}}
	t.moves = s.nextMoves(r)
	if found := s.operator(ctx); found.down() {
		line := s.deploymentLine("Operator", found.deployment)
		line.Message = "What follows may be out of date. " + line.Message
		t.root.Add(line)
		t.moves = []view.Move{s.suggest("Nothing moves until the operator runs. Check the installation:", "", "doctor")}
	} else if r.unattended() {
		t.root.Add(t.part("Temporal", v1alpha1.ConditionOrchestratorHealthy))
	}
	if len(t.root.Items) > 0 && r.ready() {
		t.root.State = view.Warning
	}
	if operation := r.progress.Operation; operation != nil {
		t.root.Add(t.operation(operation))
	}
	r.Kind.Handler.status(ctx, t)
	t.root.Add(warningLines(r.progress.Warnings)...)
	if ready := r.condition(v1alpha1.ConditionReady); ready.Status == metav1.ConditionFalse && !t.hasTold(ready.Message) && ready.Reason != v1alpha1.ReasonProgressing {
		t.root.Items = slices.Insert(t.root.Items, 0, view.Line{State: r.state(), Subject: "Ready", Reason: notable(ready.Reason), Message: ready.Message})
	}

	report := &view.Report{Result: view.No, Reason: r.reason(), Items: []view.Line{t.root}, Next: distinct(t.moves)}
	if r.ready() {
		report.Result, report.Reason = view.Yes, ""
	}
	if workflow := r.progress.Workflow; workflow != nil {
		report.Workflow = cmp.Or(workflow.URL, workflow.ID)
	}
	return report
}

func warningLines(warnings []v1alpha1.Warning) (lines []view.Line) {
	for _, warning := range warnings {
		lines = append(lines, view.Line{State: view.Warning, Subject: "Warning", Reason: warning.Reason, Message: warning.Message})
	}
	return lines
}

func isWarning(line view.Line) bool { return line.State == view.Warning && line.Subject == "Warning" }

// addDependents gives each resource that depends on this one a line.
func (t *tree) addDependents(ctx context.Context) {
	for _, kind := range t.children(t.Kind) {
		dependents, err := t.dependents(ctx, t.instance, kind)
		if err != nil && (!apierrors.IsForbidden(err) || t.operator(ctx).mayServe(kind)) {
			t.root.Add(unreadable(capital(kind.plural()), err))
		}
		for _, one := range dependents {
			t.root.Add(kind.Handler.summary(ctx, t, one))
		}
	}
}

// shortenValidation keeps a step from repeating, in one heap, what the parts below it say one by one.
func (t *tree) shortenValidation() {
	for _, line := range t.root.Items {
		for i := range line.Items {
			step := &line.Items[i]
			if operation := t.progress.Operation; operation == nil || line.Subject != string(operation.Type) || step.State == view.OK {
				continue
			}
			rest := step.Message
			for _, part := range t.root.Items {
				if part.Subject != line.Subject && part.Message != "" {
					rest = strings.Replace(rest, part.Message, "", 1)
				}
			}
			if rest != step.Message {
				step.Reason, step.Message = "", strings.TrimSpace(strings.TrimSpace(rest)+" See below.")
			}
		}
	}
}

func (t *tree) hasTold(message string) bool {
	return slices.ContainsFunc(t.told, func(told string) bool { return strings.Contains(told, message) })
}

// headline says in a few words how a resource stands.
func (s *Session) headline(r *instance) string {
	phase := string(cmp.Or(r.progress.Phase, v1alpha1.PhasePending))
	switch {
	case r.progress.ObservedGeneration <= 0:
		return "Not taken up yet, " + s.since(r.object.GetCreationTimestamp().Time) + " after it was made"
	case r.deleting() && r.progress.Phase != v1alpha1.PhaseAborted:
		return "Deleting for " + s.since(r.object.GetDeletionTimestamp().Time)
	case !r.current():
		return phase + " before its last edit, which has not been taken up yet"
	case r.ready() && r.shortfall() != "":
		return "Ready for " + s.since(r.condition(v1alpha1.ConditionReady).LastTransitionTime.Time) + ", but " + r.shortfall()
	case r.ready():
		return "Ready for " + s.since(r.condition(v1alpha1.ConditionReady).LastTransitionTime.Time)
	case r.state() == view.Failed:
		return phase + ", stalled for " + s.since(r.condition(v1alpha1.ConditionStalled).LastTransitionTime.Time)
	}
	return phase
}

// brief is a resource on one line.
func (s *Session) brief(subject string, r *instance) view.Line {
	line := view.Line{State: r.state(), Subject: subject, Message: s.headline(r) + "."}
	why := r.condition(v1alpha1.ConditionReady)
	if r.unattended() {
		why, line.State = r.condition(v1alpha1.ConditionOrchestratorHealthy), view.Failed
	}
	if why.Status == metav1.ConditionFalse && (r.current() || r.unattended()) {
		line.Reason, line.Message = notable(why.Reason), withoutCommand(why.Message)
	}
	return line
}

// notable drops the reasons that say no more than a line's mark.
func notable(reason string) string {
	if slices.Contains([]string{v1alpha1.ReasonPending, v1alpha1.ReasonProgressing, v1alpha1.ReasonAsExpected, v1alpha1.ReasonNotRequired, v1alpha1.ReasonDeleting}, reason) {
		return ""
	}
	return reason
}

// part shows one condition.
func (t *tree) part(subject, name string) view.Line {
	condition := t.condition(name)
	line := view.Line{State: view.Failed, Subject: subject, Reason: notable(condition.Reason), Message: condition.Message}
	switch {
	case condition.Status == metav1.ConditionTrue:
		line.State, line.Message = view.OK, strings.TrimSuffix(line.Message, ".")
	case condition.Status == "" || condition.Reason == v1alpha1.ReasonPending || condition.Reason == v1alpha1.ReasonDeleting:
		// Why its turn has not come is plain from the steps.
		return view.Line{State: view.Pending, Subject: subject}
	case t.awaitsPerson(condition.Reason):
		line.State = view.Warning
	case condition.Reason == v1alpha1.ReasonProgressing, !t.stalled() && t.progress.Phase != v1alpha1.PhaseDegraded && condition.Reason == t.reason():
		line.State = view.Working
	}
	t.told = append(t.told, condition.Message)
	return line
}

func (t *tree) operation(operation *v1alpha1.Operation) view.Line {
	line := view.Line{State: view.OK, Subject: string(operation.Type)}
	done := 0
	for _, step := range operation.Steps {
		item := t.stepLine(step)
		if step.State == v1alpha1.StepSucceeded {
			done++
		} else {
			t.told = append(t.told, step.Message)
		}
		line.Add(item)
	}
	switch {
	case operation.StartedAt == nil:
		line.State = view.Pending
	case operation.FinishedAt == nil:
		line.State = cmp.Or(t.state(), view.Working)
		line.Message = fmt.Sprintf("%d of %s done, begun %s ago", done, view.Plural(len(operation.Steps), "step"), t.since(operation.StartedAt.Time))
	case done == 0:
		line.State, line.Items = view.Pending, nil
		line.Message = fmt.Sprintf("no longer needed since %s ago", t.since(operation.FinishedAt.Time))
	default:
		line.Message = fmt.Sprintf("took %s, ended %s ago", view.Span(operation.FinishedAt.Sub(operation.StartedAt.Time)), t.since(operation.FinishedAt.Time))
	}
	return line
}

func (r *instance) stepLine(step v1alpha1.Step) view.Line {
	line := view.Line{State: view.Working, Subject: step.Name, Reason: notable(step.Reason), Message: withoutCommand(step.Message)}
	switch step.State {
	case v1alpha1.StepPending:
		return view.Line{State: view.Pending, Subject: step.Name}
	case v1alpha1.StepSkipped:
		return view.Say(view.Pending, step.Name, "skipped")
	case v1alpha1.StepSucceeded:
		line = view.Line{State: view.OK, Subject: step.Name}
		if step.StartedAt != nil && step.FinishedAt != nil {
			line.Message = view.Span(step.FinishedAt.Sub(step.StartedAt.Time))
		}
		if step.Attempts > 1 {
			line.Message += fmt.Sprintf(", at attempt %d", step.Attempts)
		}
		return line
	case v1alpha1.StepFailing:
		line.State = view.Failed
		line.Message += fmt.Sprintf(" (attempt %d)", step.Attempts)
	case v1alpha1.StepBlocked:
		line.State = view.Failed
	}
	if step.Reason == v1alpha1.ReasonDeadlineExceeded {
		line.State = view.Failed
	} else if r.awaitsPerson(step.Reason) {
		line.State = view.Warning
	}
	if line.State == view.Working {
		// An ordinary wait needs no looking up.
		line.Reason = ""
	}
	return line
}

// withoutCommand drops the kubectl annotate that ends some messages. The next move gives a shorter command.
func withoutCommand(message string) string {
	if advice, _, found := strings.Cut(message, ", then run: kubectl annotate "); found {
		return advice + "."
	}
	return message
}

// few puts the lines that need attention first, and sums up those beyond the limit.
func few(lines []view.Line, limit int, thing, hint string) []view.Line {
	order := []view.State{view.Failed, view.Warning, view.Unknown, view.Working, view.Pending, view.OK}
	slices.SortStableFunc(lines, func(a, b view.Line) int { return slices.Index(order, a.State) - slices.Index(order, b.State) })
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], view.Line{State: lines[limit].State, Subject: view.Plural(len(lines)-limit, "more "+thing), Message: hint})
}

func (t *tree) few(lines []view.Line, thing string) []view.Line {
	if t.all {
		return few(lines, len(lines), thing, "")
	}
	return few(lines, listed, thing, "--all lists them")
}

// failing says that the current step is backing off after an error.
func (r *instance) failing() bool {
	step := resource.CurrentStep(r.progress)
	return step != nil && step.State == v1alpha1.StepFailing
}
