package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/version"
)

const retryPause = 2 * time.Second

var workerOptions = worker.Options{
	// A dead replica's workflows move to another after this long.
	StickyScheduleToStartTimeout: time.Second,
	WorkerStopTimeout:            10 * time.Second,
	MaxHeartbeatThrottleInterval: 5 * time.Second,
	// Under load, work waits in Temporal's queue, where no timeout runs, and not in the API server's.
	MaxConcurrentActivityExecutionSize:     48,
	MaxConcurrentWorkflowTaskExecutionSize: 64,
	MaxConcurrentActivityTaskPollers:       4,
	MaxConcurrentWorkflowTaskPollers:       8,
	// A pod that is short of CPU is not deadlocked.
	DeadlockDetectionTimeout: 8 * time.Second,
}

// slots says how many steps of each further queue run at once. They mostly wait for an answer, and so cost little.
var slots = map[step.Queue]int{step.QueueRemote: 64, step.QueuePower: 1024}

// nameTaskQueue derives the default from the cluster's identity: two clusters on one queue
// would take each other's steps, and find each other's bridges gone. It is false if ctx ends first.
func (p *process) nameTaskQueue(ctx context.Context) bool {
	p.Temporal.TaskQueue = p.taskQueue
	for p.Temporal.TaskQueue == "" {
		system, err := resource.Get[corev1.Namespace](ctx, p.Env.Client, resource.Key{Name: "kube-system"})
		if system != nil {
			uid := string(system.GetUID())
			p.Temporal.TaskQueue = "dpf-hcp-bridge-" + uid[:min(len(uid), 8)]
			break
		}
		if err == nil {
			err = errors.New("there is no Namespace kube-system; give --task-queue")
		}
		p.log.Error(err, "Cannot name the task queue; will retry")
		if !pause(ctx) {
			return false
		}
	}
	return true
}

// work keeps a worker running on each queue that a step names, until ctx ends.
func (p *process) work(ctx context.Context) {
	// The SDK would otherwise read and hash the whole binary, and panic where there is no /proc.
	worker.SetBinaryChecksum(version.Version)
	queues := map[step.Queue]bool{"": true}
	for _, kind := range p.Kinds {
		for _, steps := range kind.Workflow.Operations {
			for _, spec := range steps {
				queues[spec.Queue] = true
			}
		}
	}
	var workers sync.WaitGroup
	for queue := range queues {
		workers.Go(func() { p.workOn(ctx, queue) })
	}
	workers.Wait()
}

// workOn outlasts any outage of Temporal.
func (p *process) workOn(ctx context.Context, queue step.Queue) {
	for last := ""; ; {
		err := p.workOnce(ctx, queue)
		if ctx.Err() == nil && err.Error() != last && queue == "" {
			p.log.Error(err, "The Temporal worker cannot run; will retry", "address", p.Temporal.Address, "namespace", p.Temporal.Namespace)
			last = err.Error()
		}
		if !pause(ctx) {
			return
		}
	}
}

func (p *process) workOnce(ctx context.Context, queue step.Queue) error {
	fatal := make(chan error, 1)
	options := workerOptions
	options.OnFatalError = func(err error) { fatal <- err }
	if queue != "" {
		options.DisableWorkflowWorker, options.MaxConcurrentActivityExecutionSize, options.MaxConcurrentActivityTaskPollers = true, slots[queue], 2
	}
	w := worker.New(p.Temporal.Client, p.Temporal.TaskQueue+string(queue), options)
	for i, kind := range p.Kinds {
		if queue == "" {
			kind.Workflow.Register(w)
		}
		// Every queue has them all: release 0.1.0 scheduled each step on the main one.
		for name, function := range p.running[i].Activities {
			w.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name})
		}
	}

	started := make(chan error, 1)
	go func() { started <- w.Start() }()
	select {
	case err := <-started:
		if err != nil {
			return err
		}
	case <-ctx.Done():
		return ctx.Err()
	}
	defer w.Stop()
	select {
	case err := <-fatal:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}
