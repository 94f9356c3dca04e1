package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Reprovision reflashes a host's DPUs, or the one with a serial number.
func (q Request) Reprovision(ctx context.Context, serial string) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	var serials []string
	for _, dpu := range r.host().Spec.DPUs {
		serials = append(serials, dpu.SerialNumber)
	}
	token := q.token()
	switch {
	case r.deleting():
		return q.outcome(view.No, r, "is being deleted, so nothing was asked for"), nil
	case r.host().Spec.Paused:
		return q.outcome(view.No, r, "is paused, so nothing was asked for"), nil
	case serial != "" && !slices.ContainsFunc(serials, func(one string) bool { return strings.EqualFold(one, serial) }):
		return nil, fmt.Errorf("%s has no DPU with the serial number %.40q; it has %s", r, serial, resource.Few(serials))
	case serial != "":
		token, serials = serial+"/"+token, []string{serial}
	}
	if err := q.Confirm(fmt.Sprintf("This erases and reflashes %s (%s) of %s, and reboots the host.", view.Plural(len(serials), "DPU"), resource.Few(serials), r)); err != nil {
		return nil, err
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationReprovision, token, func(now *instance) *view.Report {
		switch {
		case now.host().Status.LastHandledReprovision == token:
			return q.done(now, "%s is reprovisioning %s.", now, resource.Few(serials))
		case now.host().Status.MaintenanceRequest != "":
			report := view.Answer(view.Yes, "The request is saved. %s starts on it once its disruption is allowed.", now)
			report.Next = append(report.Next, q.suggest("Move the work off the host, then:", now.Key.Namespace, "allow-maintenance", now.Key.Name))
			return report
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
	return q.send(ctx, r, mergePatch{Spec: map[string]bool{"paused": paused}}, func(now *instance) *view.Report {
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
	request := r.host().Status.MaintenanceRequest
	if request == "" {
		return q.outcome(view.No, r, "is not asking to be disrupted, so nothing was allowed"), nil
	}
	q.fulfilledByDeletion = r.deleting()
	return q.annotate(ctx, r, v1alpha1.AnnotationAllowMaintenance, request, func(now *instance) *view.Report {
		if now.host().Status.MaintenanceRequest == request {
			return nil
		}
		if now.deleting() {
			return q.done(now, "%s may be taken out of DPF.", now)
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
	asked := r.host().Status.Reboot
	if asked == nil || asked.Stage != v1alpha1.RebootRequested {
		return q.outcome(view.No, r, "is not waiting for a reboot, so nothing was confirmed"), nil
	}
	return q.annotate(ctx, r, v1alpha1.AnnotationRebooted, asked.Request, func(now *instance) *view.Report {
		if reboot := now.host().Status.Reboot; reboot != nil && reboot.Request == asked.Request && reboot.Stage != v1alpha1.RebootDone {
			return nil
		}
		return q.done(now, "DPF has been told that %s was rebooted.", now)
	})
}

// ForceDelete deletes a host even if DPF cannot clean up after its DPUs, and waits until it is gone.
func (q Request) ForceDelete(ctx context.Context) (*view.Report, error) {
	r, err := q.get(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	if resource.Protected(r.object) {
		// A deletion cannot be called off, so none is begun that would only be held.
		report := view.Answer(view.No, "%s has spec.deletionProtection, which no force lifts. Nothing was deleted.", r)
		report.Next = append(report.Next, q.confirmDelete("Unset that field first, or:", r))
		return report, nil
	}
	err = q.Confirm(fmt.Sprintf("This deletes %s and takes its DPUs out of DPF, with no approval and without waiting for an install. "+
		"Their Nodes may stay in the hosted cluster.", r))
	if err != nil {
		return nil, err
	}
	// The deletion comes first, so that one which is refused leaves nothing behind to force a later one.
	uid := r.object.GetUID()
	if err := q.client.Delete(ctx, r.Kind.ref(r.Key), client.Preconditions{UID: &uid}); err != nil {
		return nil, fmt.Errorf("deleting %s: %w", r, err)
	}
	q.fulfilledByDeletion = true
	report, err := q.annotate(ctx, r, v1alpha1.AnnotationForceDelete, string(uid), func(*instance) *view.Report { return nil })
	if err != nil && client.IgnoreNotFound(err) == nil {
		return view.Answer(view.Yes, "%s is gone.", q.Target), nil
	}
	if err == nil && report.Result == view.TimedOut {
		if now, _ := q.find(ctx, q.Target); now != nil {
			report = q.outcome(view.TimedOut, now, fmt.Sprintf("is not gone after %s, and its deletion goes on", resource.Lasting(q.Timeout)))
		}
	}
	return report, err
}
