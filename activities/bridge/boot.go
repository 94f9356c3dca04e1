package bridge

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	// FetchTimeout is the limit on an attempt at the step that talks to the ignition server.
	FetchTimeout = 25 * time.Second
	// fetchTime is the server's share of it. The rest is for storing what came of it.
	fetchTime = 18 * time.Second
	// yieldInterval is how often a slow fetch looks for other work to give way to.
	yieldInterval = time.Second
)

// planned makes a step that works from a live plan, provided that its operation is still the one to do.
func planned(do func(*scope, context.Context, *bridge.BootPlan) (step.Result, error)) bridgeStep {
	return func(ctx context.Context, run *bridgeRun) (step.Result, error) {
		run.Observing()
		plan, err := planner(run.Env, run.Client, run.Resource).Plan(ctx, run.Resource.DeepCopy())
		switch {
		case err != nil:
			return step.Result{}, err
		case !run.Observed(observation(run.Env, run.Resource, plan)):
			return step.Superseded(), nil
		case plan.Boot.Err != nil:
			return step.Result{}, plan.Boot.Err
		}
		s := newScope(run)
		// The plan has found which templates are ours.
		s.writer.Owns, s.writer.Pruned = func(client.Object) bool { return true }, nil
		return do(s, ctx, plan.Boot)
	}
}

func (s *scope) publishBootTemplates(ctx context.Context, plan *bridge.BootPlan) (step.Result, error) {
	s.state.BootTemplates = true
	stale := plan.Stale()
	if err := s.save(ctx); err != nil || len(stale) == 0 {
		return s.done(), err
	}
	stop := func(problem *resource.Problem) step.Result {
		// If only a renewal is held up, the templates still serve.
		if slices.ContainsFunc(stale, func(template bridge.Template) bool { return !template.Current }) {
			s.Show(v1alpha1.ConditionBootTemplatePublished, resource.Join(slices.Concat(plan.Problems, []*resource.Problem{problem})...), "")
		}
		return step.Held(problem)
	}
	if plan.NoIgnition != nil {
		return stop(plan.NoIgnition), nil
	}
	hosted, problem, yielded := s.fetch(ctx, plan.Ignition)
	if yielded {
		return step.Superseded(), nil
	}
	if problem != nil {
		return stop(problem).After(step.PollAfter(s.Began())), nil
	}

	for _, template := range stale {
		content, err := template.BuiltIn.Render(hosted)
		switch {
		case errors.Is(err, ignition.ErrTooLarge):
			problem = resource.Join(problem, bridge.Unbuildable(template.Target, v1alpha1.ReasonBootTemplateTooLarge, err))
		case err != nil:
			problem = resource.Join(problem, bridge.Unbuildable(template.Target, v1alpha1.ReasonBootTemplateInvalid, err))
		default:
			if _, err := s.writer.Apply(ctx, resource.Item{Want: template.Want(content), Live: template.Live}); err != nil {
				return step.Result{}, err
			}
			if template.Live != nil && !template.Whole {
				s.Event(corev1.EventTypeWarning, "DriftRepaired", "%s was changed by someone else, and has been put back.", template)
			}
			s.Event(corev1.EventTypeNormal, "BootTemplatePublished", "Published %s, with the ignition for %s.", template, plan.Ignition.Image)
		}
	}
	if problem != nil {
		return stop(problem), nil
	}
	return s.done(), nil
}

// fetch gives up as soon as the bridge has other work, since its workflow does one thing at a time.
func (s *scope) fetch(ctx context.Context, source ignition.Source) (hosted []byte, problem *resource.Problem, yielded bool) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	type answer struct {
		hosted  []byte
		problem *resource.Problem
	}
	answered := make(chan answer, 1)
	go func() {
		hosted, problem := ignition.Fetch(ctx, source)
		answered <- answer{hosted, problem}
	}()
	for {
		select {
		case got := <-answered:
			return got.hosted, got.problem, false
		case <-time.After(yieldInterval):
			if s.hasOtherWork(ctx) {
				return nil, nil, true
			}
		}
	}
}

// hasOtherWork takes a cache that cannot tell, or is behind the step, for a no.
func (s *scope) hasOtherWork(ctx context.Context) bool {
	now, _ := resource.Get[v1alpha1.DPFHCPBridge](ctx, s.Cache, resource.KeyOf(s.bridge))
	if now == nil || now.Generation < s.bridge.Generation {
		return false
	}
	plan, err := loader(s.Env, s.Cache).Plan(ctx, now.DeepCopy())
	return err == nil && plan.Operation != v1alpha1.OperationPublish
}

func (s *scope) pruneBootTemplates(ctx context.Context, plan *bridge.BootPlan) (step.Result, error) {
	if _, err := s.writer.Delete(ctx, plan.Unused...); err != nil || s.bridge.Spec.DPUDeploymentRef != nil {
		return s.done(), err
	}
	// After this nothing looks for a template, so none may still be on its way.
	if s.Call.InDoubt > 0 {
		return step.AwaitLateWrites(ctx, s.bridgeRun)
	}
	s.state.BootTemplates = false
	return s.done(), s.save(ctx)
}
