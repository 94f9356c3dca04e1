package profile

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// FetchTimeout is the limit on an attempt at the step that talks to the ignition server.
	FetchTimeout = 25 * time.Second
	// fetchTime is the server's share of it. The rest is for storing what came of it.
	fetchTime = 18 * time.Second
)

// apply brings objects in line, in order. The plan has found that they are ours to write. It stops at one that is still being deleted.
func (s scope) apply(ctx context.Context, items ...resource.Item) error {
	writer := resource.Writer{Client: s.Client, Owns: func(client.Object) bool { return true }}
	for _, item := range items {
		if resource.Terminating(item.Live) {
			return resource.Transient(v1alpha1.ReasonProgressing, "Waiting for the old %s to go before it is made again.", resource.HeldBy(item.Live))
		}
		if _, err := writer.Apply(ctx, item); err != nil {
			return err
		}
	}
	return nil
}

// held ends the step with a problem, which a condition shows too.
func (s scope) held(condition string, problem *resource.Problem) step.Result {
	s.Show(condition, problem, "")
	return step.Held(problem)
}

func (s scope) validate(ctx context.Context) (step.Result, error) {
	return step.Held(s.Inputs).After(s.RecheckAfter), s.apply(ctx, s.UrgentMark()...)
}

func (s scope) prepareDPF(ctx context.Context) (step.Result, error) {
	return step.Done("Gave DPF the password of the DPUs' BMCs, and labelled the DPUCluster."), s.apply(ctx, s.Access()...)
}

func (s scope) downloadBFB(ctx context.Context) (step.Result, error) {
	if live, exists := s.BFB.Live.(*dpf.BFB); exists && live.Status.Phase == dpf.PhaseError && !resource.Terminating(live) {
		return s.retryDownload(ctx, live)
	}
	if err := s.apply(ctx, s.BFB); err != nil {
		return step.Result{}, err
	}
	return s.held(v1alpha1.ConditionBFBReady, resource.Transient(v1alpha1.ReasonBFBDownloading, "Waiting for DPF to download %s.", s.BFB.Want)), nil
}

// retryDownload replaces a BFB that has failed, since DPF does not always try again by itself.
func (s scope) retryDownload(ctx context.Context, failed *dpf.BFB) (step.Result, error) {
	download := &s.State.Download
	if download.BFB != failed.Name {
		*download = profile.Download{BFB: failed.Name}
	}
	failure := "DPF could not download " + resource.Describe(failed)
	if problem := dpf.NewestProblem(failed.Status.Conditions); problem != "" {
		failure += " (" + problem + ")"
	}
	if download.Failed != failed.UID {
		download.Failures++
		download.Failed, download.RetryAt = failed.UID, time.Now().Add(time.Duration(s.Profile.Spec.BFB.RetrySeconds)*time.Second)
		if err := s.save(ctx); err != nil {
			return step.Result{}, err
		}
		s.Event(corev1.EventTypeWarning, v1alpha1.ReasonBFBDownloadFailed, "%s.", failure)
	}
	switch {
	case s.BFBHeld():
		return s.held(v1alpha1.ConditionBFBReady, resource.Blocked(v1alpha1.ReasonBFBDownloadFailed,
			"%s, and keeps it from being replaced while a DPUSet names it; to fetch it again, give bfb.downloadID a new value.", failure)), nil
	case download.Failures >= profile.MaxDownloads:
		return s.held(v1alpha1.ConditionBFBReady, resource.Blocked(v1alpha1.ReasonBFBDownloadFailed,
			"%s in %d tries; correct bfb.url, or fix the server and retry this profile.", failure, download.Failures)), nil
	}
	result := s.held(v1alpha1.ConditionBFBReady, resource.Transient(v1alpha1.ReasonBFBDownloading,
		"%s; try %d of %d follows.", failure, download.Failures+1, profile.MaxDownloads))
	if wait := time.Until(download.RetryAt); wait > 0 {
		return result.After(wait), nil
	}
	return result, resource.Delete(ctx, s.Client, failed)
}

func (s scope) publishBootTemplate(ctx context.Context) (step.Result, error) {
	whole, _ := s.BootTemplateState()
	stop := func(problem *resource.Problem) step.Result {
		if whole {
			// Only the renewal is held up. The template still serves.
			return step.Held(problem)
		}
		return s.held(v1alpha1.ConditionBootTemplatePublished, problem)
	}
	if s.NoIgnition != nil {
		return stop(s.NoIgnition), nil
	}
	remote, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	fetched, problem := ignition.Fetch(remote, s.Ignition)
	if problem != nil {
		return stop(problem).After(step.PollAfter(s.Began())), nil
	}
	content, problem := s.Render(fetched)
	if problem != nil {
		return stop(problem), nil
	}
	want := s.Build.BootTemplate(content, s.Ignition.Token)
	if err := s.apply(ctx, resource.Item{Want: want, Live: s.BootTemplate.Live}); err != nil {
		return step.Result{}, err
	}
	if s.BootTemplate.Live != nil && !whole {
		s.Event(corev1.EventTypeWarning, v1alpha1.ReasonDriftDetected, "%s was changed by someone else, and has been put back.", want)
	}
	s.Event(corev1.EventTypeNormal, "BootTemplatePublished", "Published %s, with the ignition for %s.", want, s.Ignition.Image)
	return step.Done("Published %s (%d of %d bytes).", want, len(content), ignition.MaxSize), nil
}

func (s scope) applyDPUSet(ctx context.Context) (step.Result, error) {
	if err := s.apply(ctx, s.Items...); err != nil {
		return step.Result{}, err
	}
	for _, item := range s.Items {
		if diff := item.Diff(); len(diff) > 0 {
			s.Event(corev1.EventTypeNormal, "Configured", "Set %s of %s as the profile has it.", resource.Few(diff), item.Want)
		}
	}
	if problem := s.Rejection(); problem != nil {
		return s.held(v1alpha1.ConditionDPUSetApplied, problem), nil
	}
	if len(s.Profile.Spec.Services) > 0 {
		return step.Waiting(v1alpha1.ReasonProgressing, "Waiting for DPF to make a DPUSet of revision %s for %s.", s.Build.Revision, s.Set()), nil
	}
	return step.Done("%s names revision %s.", s.Set(), s.Build.Revision), nil
}
