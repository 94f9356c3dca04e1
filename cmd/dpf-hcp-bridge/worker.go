package main

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
)

const retryPause = 2 * time.Second

var workerOptions = worker.Options{
	// A dead replica's workflows move to another after this long.
	StickyScheduleToStartTimeout: time.Second,
	WorkerStopTimeout:            10 * time.Second,
	// Under load, work waits in Temporal's queue, where no timeout runs, and not in the API server's.
	MaxConcurrentActivityExecutionSize:     48,
	MaxConcurrentWorkflowTaskExecutionSize: 64,
	MaxConcurrentActivityTaskPollers:       4,
	MaxConcurrentWorkflowTaskPollers:       8,
	// A pod that is short of CPU is not deadlocked.
	DeadlockDetectionTimeout: 8 * time.Second,
}

// nameTaskQueue derives the default from the cluster's identity: two clusters on one queue
// would take each other's steps, and find each other's bridges gone. It is false if ctx ends first.
func (p *process) nameTaskQueue(ctx context.Context) bool {
	p.temporal.TaskQueue = p.taskQueue
	for p.temporal.TaskQueue == "" {
		system, err := p.surveyor.Client.Get(ctx, kube.Namespace, kube.Key{Name: "kube-system"})
		if system != nil {
			uid := string(system.GetUID())
			p.temporal.TaskQueue = "dpf-hcp-bridge-" + uid[:min(len(uid), 8)]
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

// work keeps a worker running until ctx ends, through any outage of Temporal.
func (p *process) work(ctx context.Context) {
	for last := ""; ; {
		err := p.workOnce(ctx)
		if ctx.Err() == nil && err.Error() != last {
			p.log.Error(err, "The Temporal worker cannot run; will retry", "address", p.temporal.Address, "namespace", p.temporal.Namespace)
			last = err.Error()
		}
		if !pause(ctx) {
			return
		}
	}
}

func (p *process) workOnce(ctx context.Context) error {
	fatal := make(chan error, 1)
	options := workerOptions
	options.OnFatalError = func(err error) { fatal <- err }
	w := worker.New(p.temporal.Client, p.temporal.TaskQueue, options)
	for _, register := range p.registrations {
		register(w)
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
