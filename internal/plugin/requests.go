package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/status"
)

// Request is a wish for the operator. It waits for the acknowledgement for as long as Timeout, or for ever at 0.
type Request struct {
	*Session
	Target  Target
	Timeout time.Duration
	// Confirm is asked before hosts are reflashed. An error ends the request.
	Confirm func(question string) error
	// retrying marks the one request that the end of a deletion fulfils.
	retrying bool
}

// send patches a resource, and follows it until acknowledged gives a report.
func (q Request) send(ctx context.Context, r *resource, patch map[string]any, acknowledged func(*resource) *view.Report) (*view.Report, error) {
	metadata, _ := patch["metadata"].(map[string]any)
	if metadata == nil {
		metadata = map[string]any{}
	}
	// A successor of the same name refuses the patch.
	metadata["uid"], patch["metadata"] = r.object.GetUID(), metadata
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched, err := q.dynamic.Resource(r.Kind.api().Resource).Namespace(r.Key.Namespace).
		Patch(ctx, r.Key.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "kubectl-dpfhcp"})
	if err != nil {
		return nil, fmt.Errorf("changing %s: %w", r, err)
	}
	if r, err = decode(r.Kind, patched); err != nil {
		return nil, err
	}
	report, err := q.follow(ctx, r, q.Timeout, func(now *resource) *view.Report {
		if now == nil {
			if q.retrying {
				return view.Answer(view.Yes, "%s is gone.", q.Target)
			}
			return view.Answer(view.No, "%s is gone, and has not acted on the request.", q.Target)
		}
		r = now
		return acknowledged(now)
	})
	if errors.Is(err, errTimedOut) {
		report = q.outcome(view.TimedOut, r, fmt.Sprintf("has not acknowledged the request after %s. It is saved, and will be acted on", q.Timeout))
		if len(report.Next) == 0 {
			report.Next = append(report.Next, q.suggest("Check that the operator runs:", "", "doctor"))
		}
		return report, nil
	}
	return report, err
}

// annotate sends a request whose value status echoes.
func (q Request) annotate(ctx context.Context, r *resource, annotation, value string, acknowledged func(*resource) *view.Report) (*view.Report, error) {
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{annotation: value}}}
	return q.send(ctx, r, patch, func(now *resource) *view.Report {
		report := acknowledged(now)
		if report == nil && now.object.GetAnnotations()[annotation] != value {
			return view.Answer(view.No, "Someone else has since changed the annotation %s of %s, so their request stands in place of yours.", annotation, now)
		}
		return report
	})
}

// token is a value that no earlier request had.
func (q Request) token() string { return q.now().UTC().Format(time.RFC3339Nano) }

func (q Request) done(r *resource, format string, args ...any) *view.Report {
	report := view.Answer(view.Yes, format, args...)
	words := []string{"wait", r.word()}
	if r.deleting() {
		words = append(words, "--for=delete")
	}
	report.Next = append(report.Next, q.suggest("To follow it:", r.Key.Namespace, words...))
	return report
}

// Retry skips the back-off and lifts an abort.
func (q Request) Retry(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	token := q.token()
	q.retrying = true
	return q.annotate(ctx, r, v1alpha1.AnnotationRetry, token, func(now *resource) *view.Report {
		switch {
		case now.progress.LastHandledRetry != token:
			return nil
		case now.ready():
			return view.Answer(view.Yes, "%s has taken the retry, and is Ready.", now)
		}
		return q.done(now, "%s has taken the retry.", now)
	})
}

// Abort holds the running operation at its next step.
func (q Request) Abort(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	token := q.token()
	return q.annotate(ctx, r, v1alpha1.AnnotationAbort, token, func(now *resource) *view.Report {
		if now.progress.LastHandledAbort != token {
			return nil
		}
		step := status.CurrentStep(now.progress)
		if step == nil {
			return view.Answer(view.Yes, "%s has no operation to hold, so the abort has lapsed.", now)
		}
		report := view.Answer(view.Yes, "The %s of %s is held at step %s. Nothing is rolled back.", now.progress.Operation.Type, now, step.Name)
		if step.State != v1alpha1.StepAborted {
			report.Summary = fmt.Sprintf("%s has taken the abort, and stops as soon as it safely can. Nothing is rolled back.", now)
		}
		report.Next = append(report.Next, q.suggest("To go on, edit the spec or:", now.Key.Namespace, "retry", now.word()))
		return report
	})
}

// Reprovision reflashes a host's DPUs, or the one with a serial number.
func (q Request) Reprovision(ctx context.Context, serial string) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	var serials []string
	for _, dpu := range r.host.Spec.DPUs {
		serials = append(serials, dpu.SerialNumber)
	}
	token := q.token()
	switch {
	case r.deleting():
		return q.outcome(view.No, r, "is being deleted, so nothing was asked for"), nil
	case r.host.Spec.Paused:
		return q.outcome(view.No, r, "is paused, so nothing was asked for"), nil
	case serial != "" && !slices.ContainsFunc(serials, func(one string) bool { return strings.EqualFold(one, serial) }):
		return nil, fmt.Errorf("%s has no DPU with the serial number %.40q; it has %s", r, serial, kube.Few(serials))
	case serial != "":
		token, serials = serial+"/"+token, []string{serial}
	}
	if err := q.Confirm(fmt.Sprintf("This erases and reflashes %s (%s) of %s, and reboots the host.", view.Plural(len(serials), "DPU"), kube.Few(serials), r)); err != nil {
		return nil, err
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationReprovision, token, func(now *resource) *view.Report {
		switch {
		case now.host.Status.LastHandledReprovision == token:
			return q.done(now, "%s is reprovisioning %s.", now, kube.Few(serials))
		case now.host.Status.MaintenanceRequest != "":
			report := view.Answer(view.Yes, "The request is saved. %s starts on it once its disruption is allowed.", now)
			report.Next = append(report.Next, q.suggest("Move the work off the host, then:", now.Key.Namespace, "allow-maintenance", now.Key.Name))
			return report
		}
		return nil
	})
}

// Rollout brings a profile's outdated hosts to its published revision.
func (q Request) Rollout(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	// A request that waited would reflash hosts with a revision that nobody has confirmed.
	if r.deleting() || !profile.Usable(r.profile) {
		return q.outcome(view.No, r, "has not published its newest spec, so nothing was asked for"), nil
	}
	dependents, err := q.dependents(ctx, r)
	if err != nil {
		return nil, err
	}
	hosts := make([]*v1alpha1.DPUHost, len(dependents))
	for i, one := range dependents {
		hosts[i] = one.host
	}
	token, revision, atOnce := q.token(), r.profile.Status.Published.Revision, max(r.profile.Spec.Rollout.MaxUnavailable, 1)
	// A new rollout is the way past a host at which the old one is stuck.
	if open := (profile.Rollout{RolloutStatus: v1alpha1.RolloutStatus{Revision: revision}, Turn: profile.OpenTurn(r.profile)}); open.Turn != "" {
		stopped := r.profile.Status.Rollout != nil && r.profile.Status.Rollout.State == v1alpha1.RolloutStopped
		if !stopped && len(open.Choose(hosts, int(atOnce)).PausedInTurn()) == 0 {
			return q.outcome(view.No, r, "has a rollout already, so nothing was asked for"), nil
		}
	}
	round := profile.Rollout{RolloutStatus: v1alpha1.RolloutStatus{Revision: revision}, Turn: token}.Choose(hosts, int(atOnce))
	due, leftOut := slices.Concat(round.Start, round.Queued), ""
	if len(round.Paused) > 0 {
		leftOut = fmt.Sprintf(" Paused, and so left out: %s.", profile.Names(round.Paused))
	}
	if len(due) == 0 {
		return view.Answer(view.Yes, "No host of %s is due for revision %s, so nothing was asked for.%s", r, revision, leftOut), nil
	}
	if err := q.Confirm(fmt.Sprintf("This reflashes and reboots %s, %d at a time: %s.%s", view.Plural(len(due), "host"), atOnce, profile.Names(due), leftOut)); err != nil {
		return nil, err
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationRollout, token, func(now *resource) *view.Report {
		if rollout := now.profile.Status.Rollout; rollout != nil && rollout.Request == token {
			return q.done(now, "%s is rolling revision %s out to %s.%s", now, rollout.Revision, view.Plural(len(due), "host"), leftOut)
		}
		return nil
	})
}

// SetPaused pauses or resumes a host.
func (q Request) SetPaused(ctx context.Context, paused bool) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	return q.send(ctx, r, map[string]any{"spec": map[string]any{"paused": paused}}, func(now *resource) *view.Report {
		switch {
		case !now.current():
			return nil
		case !paused:
			return view.Answer(view.Yes, "%s is not paused any more.", now)
		case now.progress.Phase == v1alpha1.PhaseRebooting:
			return view.Answer(view.Yes, "%s is paused. It first finishes the power cycle that has begun.", now)
		}
		return view.Answer(view.Yes, "%s is paused.", now)
	})
}

// AllowMaintenance allows the one disruption that a host is asking for.
func (q Request) AllowMaintenance(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	request := r.host.Status.MaintenanceRequest
	if request == "" {
		return q.outcome(view.No, r, "is not asking to be disrupted, so nothing was allowed"), nil
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationAllowMaintenance, request, func(now *resource) *view.Report {
		if now.host.Status.MaintenanceRequest == request {
			return nil
		}
		return q.done(now, "%s may be disrupted until all its DPUs are Ready.", now)
	})
}

// ConfirmReboot says that a person has power-cycled a host.
func (q Request) ConfirmReboot(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	asked := r.host.Status.Reboot
	if asked == nil || asked.Stage != v1alpha1.RebootRequested {
		return q.outcome(view.No, r, "is not waiting for a reboot, so nothing was confirmed"), nil
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationRebooted, asked.Request, func(now *resource) *view.Report {
		if reboot := now.host.Status.Reboot; reboot != nil && reboot.Request == asked.Request && reboot.Stage != v1alpha1.RebootDone {
			return nil
		}
		return q.done(now, "DPF has been told that %s was rebooted.", now)
	})
}
