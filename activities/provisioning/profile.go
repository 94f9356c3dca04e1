package provisioning

import (
	"context"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

// profileRun is one attempt at a step of a profile.
type profileRun struct {
	*Activities
	*step.Run[*v1alpha1.DPUProfile]
	*profile.World
}

type profileStep func(*profileRun, context.Context) (step.Result, error)

func (a *Activities) profileSteps() map[string]step.Func[*v1alpha1.DPUProfile] {
	return map[string]step.Func[*v1alpha1.DPUProfile]{
		ValidateProfile:     a.publishing(profile.StageInputs, (*profileRun).validate, "The inputs are valid."),
		PrepareDPF:          a.publishing(profile.StageAccess, (*profileRun).prepareDPF, "DPF has the password, and the DPUCluster its label."),
		DownloadBFB:         a.publishing(profile.StageBFB, (*profileRun).downloadBFB, "DPF has the image."),
		PublishBootTemplate: a.publishing(profile.StageBootTemplate, (*profileRun).publishBootTemplate, "The boot template is current."),
		ApplyDPUSet:         a.publishing(profile.StageSet, (*profileRun).applyDPUSet, "DPF gives this revision to every DPU that it makes."),

		BeginRollout:   a.onProfile((*profileRun).beginRollout),
		RollOutHosts:   a.onProfile((*profileRun).rollOutHosts),
		PruneRevisions: a.onProfile((*profileRun).prune),

		WaitForHosts:             a.onProfile((*profileRun).waitForHosts),
		WaitForLateProfileWrites: step.AwaitLateWrites[*v1alpha1.DPUProfile],
		RemoveDPUSet:             step.Destructive(a.onProfile((*profileRun).removeDPUSet)),
		SweepProfile:             step.Destructive(a.onProfile((*profileRun).sweep)),
		RemoveProfileFinalizer:   step.RemoveFinalizer[*v1alpha1.DPUProfile],
	}
}

func (a *Activities) lookAtProfile(ctx context.Context, resource *v1alpha1.DPUProfile) (*profile.World, step.Findings[*v1alpha1.DPUProfile], error) {
	// A status write may refresh the resource, and the findings must stay those of the generation that was looked at.
	world, err := profile.Look(ctx, a.options.Client, a.options.Namespaces.DPF, resource.DeepCopy())
	if err != nil {
		return nil, step.Findings[*v1alpha1.DPUProfile]{}, err
	}
	found := step.Findings[*v1alpha1.DPUProfile]{Report: world.Report}
	found.Plan.Operation, found.Plan.Recorded = world.Next()
	return world, found, nil
}

func (a *Activities) surveyProfile(ctx context.Context, resource *v1alpha1.DPUProfile) (step.Findings[*v1alpha1.DPUProfile], error) {
	_, found, err := a.lookAtProfile(ctx, resource)
	return found, err
}

// onProfile runs a step, provided that its operation is still the one that the live state calls for.
func (a *Activities) onProfile(do profileStep) step.Func[*v1alpha1.DPUProfile] {
	return func(ctx context.Context, run *step.Run[*v1alpha1.DPUProfile]) (step.Result, error) {
		world, found, err := a.lookAtProfile(ctx, run.Resource)
		if err != nil || !run.Found(found) {
			return step.Superseded(), err
		}
		return do(&profileRun{a, run, world}, ctx)
	}
}

// publishing runs a step when its stage is the first that is not done.
func (a *Activities) publishing(stage profile.Stage, do profileStep, done string) step.Func[*v1alpha1.DPUProfile] {
	return func(ctx context.Context, run *step.Run[*v1alpha1.DPUProfile]) (step.Result, error) {
		world, found, err := a.lookAtProfile(ctx, run.Resource)
		if err != nil {
			return step.Result{}, err
		}
		run.Found(found)
		switch {
		case world.Profile.Generation != run.Call.Generation || world.Stage() < stage:
			return step.Superseded(), nil
		case world.Stage() > stage:
			return step.Done("%s", done), nil
		}
		return do(&profileRun{a, run, world}, ctx)
	}
}

func (r *profileRun) save(ctx context.Context) error {
	return r.Annotate(ctx, v1alpha1.AnnotationApplied, provisioning.FormatRecord(r.Resource, r.Record))
}

// halt ends the step with a fault, which a condition shows too.
func (r *profileRun) halt(condition string, fault *provisioning.Fault) step.Result {
	r.Run.Report(func(resource *v1alpha1.DPUProfile) {
		fault.Report(&resource.Status.Progress, r.Profile.Generation, condition, "")
	})
	return halt(fault)
}

// retryProfile forgets the failures that wait for a person.
func (a *Activities) retryProfile(ctx context.Context, run *step.Run[*v1alpha1.DPUProfile]) error {
	world, _, err := a.lookAtProfile(ctx, run.Resource)
	if err != nil {
		return err
	}
	r := &profileRun{a, run, world}
	before := r.Record
	r.Record.Download.Failures, r.Record.Download.RetryAt = 0, time.Time{}
	if err := r.resumeRollout(ctx); err != nil || r.Record == before {
		return err
	}
	return r.save(ctx)
}
