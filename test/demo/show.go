package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

var errGone = errors.New("it was deleted")

func say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Println("  ", strings.TrimRight(line, "\n"))
	}
}

func passed(name string, took time.Duration, message string) {
	say("✓ %-26s %5.2fs  %s", name, took.Seconds(), message)
}

// kubectl runs a command that the reader could type, and shows it with its output.
func (d *demo) kubectl(ctx context.Context, args ...string) error {
	typed := slices.Clone(args)
	for i, arg := range typed {
		if strings.ContainsAny(arg, `{" `) {
			typed[i] = "'" + arg + "'"
		}
	}
	say("$ kubectl %s", strings.Join(typed, " "))
	out, err := d.lab.Run(ctx, nil, "kubectl", args...)
	say("%s", out)
	return err
}

func isReady(generation int64, progress v1alpha1.Progress) bool {
	return progress.ObservedGeneration == generation && meta.IsStatusConditionTrue(progress.Conditions, v1alpha1.ConditionReady)
}

// follow prints an object's steps as they pass, until look says that it is done.
// It watches from the version that the caller last read, so it misses no step.
func follow[T client.Object](ctx context.Context, d *demo, list client.ObjectList, object T, look func(T) (progress v1alpha1.Progress, done bool)) error {
	progress, done := look(object)
	shown := map[string]bool{}
	if operation := progress.Operation; operation != nil && operation.FinishedAt != nil {
		for _, step := range operation.Steps {
			shown[stepKey(operation, step)] = true
		}
	}
	showSteps(progress.Operation, shown)
	if done {
		return nil
	}
	events, err := d.lab.Client.Watch(ctx, list, client.InNamespace(object.GetNamespace()), client.MatchingFields{"metadata.name": object.GetName()},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: object.GetResourceVersion()}})
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		current, ok := event.Object.(T)
		if !ok {
			break
		}
		progress, done = look(current)
		showSteps(progress.Operation, shown)
		switch {
		case event.Type == watch.Deleted:
			return errGone
		case done:
			return nil
		}
	}
	ready := cmp.Or(meta.FindStatusCondition(progress.Conditions, v1alpha1.ConditionReady), &metav1.Condition{Message: "it has no status"})
	return fmt.Errorf("gave up waiting for %s: %s\n%s", client.ObjectKeyFromObject(object), ready.Message, d.product.LogTail(10))
}

func stepKey(operation *v1alpha1.Operation, step v1alpha1.Step) string {
	return fmt.Sprint(operation.Type, operation.Generation, step.Name, step.State)
}

func showSteps(operation *v1alpha1.Operation, shown map[string]bool) {
	if operation == nil {
		return
	}
	for _, step := range operation.Steps {
		if key := stepKey(operation, step); !shown[key] {
			shown[key] = true
			switch step.State {
			case v1alpha1.StepSucceeded:
				passed(step.Name, step.FinishedAt.Sub(step.StartedAt.Time), step.Message)
			case v1alpha1.StepWaiting, v1alpha1.StepBlocked, v1alpha1.StepFailing:
				say("… %-34s %s", step.Name, step.Message)
			}
		}
	}
}
