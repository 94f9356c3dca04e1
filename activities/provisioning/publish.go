package provisioning

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/boot"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

func (r *profileRun) validate(context.Context) (step.Result, error) { return halt(r.Inputs), nil }

func (r *profileRun) prepareDPF(ctx context.Context) (step.Result, error) {
	if fault, err := r.apply(ctx, r.Access...); fault != nil || err != nil {
		return haltOn(fault, err)
	}
	return step.Done("Gave DPF the password of the DPUs' BMCs, and labelled the DPUCluster."), nil
}

func (r *profileRun) downloadBFB(ctx context.Context) (step.Result, error) {
	if r.BFBPhase() == objects.PhaseError && !r.BFB.Going() {
		return r.retryDownload(ctx)
	}
	if fault, err := r.apply(ctx, r.BFB); fault != nil || err != nil {
		return haltOn(fault, err)
	}
	return r.halt(v1alpha1.ConditionBFBReady, provisioning.Passing(v1alpha1.ReasonBFBDownloading, "Waiting for DPF to download %s.", r.BFB.Want)), nil
}

// retryDownload replaces a BFB that has failed, since DPF does not always try again by itself.
func (r *profileRun) retryDownload(ctx context.Context) (step.Result, error) {
	download, failed := &r.Record.Download, r.BFB.Live
	if download.BFB != failed.GetName() {
		*download = profile.Download{BFB: failed.GetName()}
	}
	failure := "DPF could not download " + r.BFB.Want.String()
	if trouble := objects.Trouble(failed); trouble != "" {
		failure += " (" + trouble + ")"
	}
	if download.Failed != failed.GetUID() {
		download.Failures++
		download.Failed, download.RetryAt = failed.GetUID(), time.Now().Add(time.Duration(r.Profile.Spec.BFB.RetrySeconds)*time.Second)
		if err := r.save(ctx); err != nil {
			return step.Result{}, err
		}
		r.Event(corev1.EventTypeWarning, v1alpha1.ReasonBFBDownloadFailed, "%s.", failure)
	}
	switch {
	case r.BFBHeld():
		return r.halt(v1alpha1.ConditionBFBReady, provisioning.Blocked(v1alpha1.ReasonBFBDownloadFailed,
			"%s, and keeps it from being replaced while a DPUSet names it; give bfb.url another value.", failure)), nil
	case download.Failures >= profile.MaxDownloads:
		return r.halt(v1alpha1.ConditionBFBReady, provisioning.Blocked(v1alpha1.ReasonBFBDownloadFailed,
			"%s in %d tries; correct bfb.url, or mend the server and retry this profile.", failure, download.Failures)), nil
	}
	result := r.halt(v1alpha1.ConditionBFBReady, provisioning.Passing(v1alpha1.ReasonBFBDownloading,
		"%s; try %d of %d follows.", failure, download.Failures+1, profile.MaxDownloads))
	if wait := time.Until(download.RetryAt); wait > 0 {
		return result.After(wait), nil
	}
	return result, r.options.Client.Delete(ctx, objects.BFB, failed)
}

func (r *profileRun) publishBootTemplate(ctx context.Context) (step.Result, error) {
	whole, _ := r.Build.InspectBootTemplate(r.BootTemplate.Live, nil)
	stop := func(fault *provisioning.Fault) step.Result {
		if whole {
			// Only the renewal is held up. The template still serves.
			return halt(fault)
		}
		return r.halt(v1alpha1.ConditionBootTemplatePublished, fault)
	}
	if r.NoIgnition != nil {
		return r.halt(v1alpha1.ConditionBootTemplatePublished, r.NoIgnition), nil
	}
	remote, cancel := context.WithTimeout(ctx, remoteTime)
	defer cancel()
	ignition, fault := boot.Fetch(remote, r.Ignition)
	if fault != nil {
		return stop(fault).After(pollAfter(stepBegan(&r.Profile.Status.Progress, r.Call))), nil
	}
	content, err := boot.Render(r.Template, ignition, r.Ignition.Image)
	if err != nil {
		source := kube.Key{Namespace: r.Profile.Namespace, Name: r.Profile.Spec.BootTemplateRef.Name}
		return stop(provisioning.Blocked(v1alpha1.ReasonBootTemplateTooLarge, "The template in %s cannot be used: %s.", kube.ConfigMap.Describe(source), err)), nil
	}
	want := r.Build.BootTemplate(content, r.Ignition.Token)
	if fault, err := r.apply(ctx, objects.Item{Want: want, Live: r.BootTemplate.Live}); fault != nil || err != nil {
		return haltOn(fault, err)
	}
	if r.BootTemplate.Live != nil && !whole {
		r.Event(corev1.EventTypeWarning, v1alpha1.ReasonDriftDetected, "%s was changed by someone else, and has been put back.", want)
	}
	r.Event(corev1.EventTypeNormal, "BootTemplatePublished", "Published %s, with the ignition for %s.", want, r.Ignition.Image)
	return step.Done("Published %s (%d of %d bytes).", want, len(content), boot.MaxSize), nil
}

func (r *profileRun) applyDPUSet(ctx context.Context) (step.Result, error) {
	if fault, err := r.apply(ctx, r.Items...); fault != nil || err != nil {
		return haltOn(fault, err)
	}
	for _, item := range r.Items {
		if differences := item.Differences(); len(differences) > 0 {
			r.Event(corev1.EventTypeNormal, "Configured", "Set %s of %s as the profile has it.", desired.Names(differences), item.Want)
		}
	}
	if r.Set().Kind == objects.Deployment {
		return step.Waiting(v1alpha1.ReasonProgressing, "Waiting for DPF to make a DPUSet of revision %s for %s.", r.Build.Revision, r.Set()), nil
	}
	return step.Done("%s names revision %s.", r.Set(), r.Build.Revision), nil
}

func (r *profileRun) prune(ctx context.Context) (step.Result, error) {
	var names []string
	for _, item := range r.Unused {
		if err := r.options.Client.Delete(ctx, item.Want.Kind, item.Live); err != nil {
			return step.Result{}, err
		}
		names = append(names, item.Want.String())
	}
	return step.Done("Deleted %s, which nothing names any more.", kube.Few(names)), nil
}
