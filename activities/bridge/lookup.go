package bridge

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// LookUpImages is the activity type of the step that asks registries.
	LookUpImages = "LookUpImages"
	// LookUpTimeout is the limit on an attempt at it: the registries' time, and some for storing what came of it.
	LookUpTimeout = registry.Timeout + 10*time.Second

	leastLookUpPause = 2 * time.Second
)

// lookUpImages stores each answer in status, where the steps that follow find it in any replica.
// The version that a digest turns out to have may raise a second question.
func lookUpImages(ctx context.Context, run *bridgeRun) (step.Result, error) {
	asking, cancel := context.WithTimeout(ctx, registry.Timeout)
	defer cancel()
	var answer v1alpha1.ImageLookup
	var asked []string
	for {
		run.Observing()
		plan, err := planner(run.Env, run.Client, run.Resource).Plan(ctx, run.Resource.DeepCopy())
		switch {
		case err != nil:
			return step.Result{}, err
		case !run.Observed(observation(run.Env, run.Resource, plan)):
			return step.Superseded(), nil
		case plan.LookUp == nil && len(asked) == 0:
			return step.Done("No registry had to be asked."), nil
		case plan.LookUp == nil:
			return step.Done("Looked up %s.", resource.Few(asked)), nil
		case plan.LookUp.Image == answer.Image:
			return step.Held(plan.Hold).After(askAgainAfter(run, answer)), nil
		}

		var yielded bool
		if answer, yielded = ask(asking, run, plan.LookUp); yielded {
			return step.Superseded(), nil
		}
		asked = append(asked, answer.Image)
		if err := resource.WriteStatus(ctx, run.Store, run.Resource, func(object *v1alpha1.DPFHCPBridge) { bridge.Remember(object, answer) }); err != nil {
			return step.Result{}, err
		}
	}
}

// askAgainAfter polls for what no watch shows. A refused login is left to the workflow's slow timer, lest the account be locked.
func askAgainAfter(run *bridgeRun, answer v1alpha1.ImageLookup) time.Duration {
	if answer.Reason != v1alpha1.ReasonImageNotFound && answer.Reason != v1alpha1.ReasonRegistryUnreachable {
		return 0
	}
	return max(step.PollAfter(run.Began()), leastLookUpPause)
}

// ask gives up on a slow registry as soon as the bridge is edited or has other work, since its workflow does one thing at a time.
func ask(ctx context.Context, run *bridgeRun, question *bridge.LookUp) (answer v1alpha1.ImageLookup, yielded bool) {
	ctx, cancel := context.WithCancel(ctx)
	answered := make(chan v1alpha1.ImageLookup, 1)
	go func() {
		defer cancel()
		answered <- question.Ask(ctx)
	}()
	key, generation := resource.KeyOf(run.Resource), run.Resource.Generation
	yielded = wait.PollUntilContextCancel(ctx, yieldInterval, false, func(ctx context.Context) (bool, error) {
		// A cache that cannot tell, or is behind the step, is no reason to stop.
		now, _ := resource.Get[v1alpha1.DPFHCPBridge](ctx, run.Cache, key)
		if now == nil || now.Generation != generation {
			return now != nil && now.Generation > generation, nil
		}
		plan, err := loader(run.Env, run.Cache).Plan(ctx, now.DeepCopy())
		return err == nil && plan.LookUp == nil, nil
	}) == nil
	cancel()
	return <-answered, yielded
}
