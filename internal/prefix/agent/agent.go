// Package agent runs on a node's own network. It holds DynamicPrefixes, speaks their protocols, and reports what it learns in their status.
// It knows nothing of Temporal, and no timer of a protocol waits for Kubernetes.
package agent

import (
	"context"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	prefixv1 "github.com/dpfhcpbridge/dpf-hcp-bridge/api/dynamicprefix/v1alpha1"
)

// Agent is one node's.
type Agent struct {
	// Client is live.
	Client    client.Client
	Informers cache.Informers
	// Namespace has the Leases.
	Namespace, Node string
	Log             logr.Logger
}

// Run contends for every DynamicPrefix until ctx ends. It releases none on its way out.
func (a *Agent) Run(ctx context.Context) error {
	informer, err := a.Informers.GetInformer(ctx, &prefixv1.DynamicPrefix{}, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	// The informer calls its handler from one goroutine.
	holders := map[types.UID]*holder{}
	saw := func(item any) {
		object := item.(*prefixv1.DynamicPrefix)
		h, known := holders[object.UID]
		if !known {
			h = newHolder(a, object)
			holders[object.UID] = h
			go h.run(ctx)
		}
		h.see(object)
	}
	lost := func(item any) {
		if missed, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
			item = missed.Obj
		}
		uid := item.(*prefixv1.DynamicPrefix).UID
		if h, known := holders[uid]; known {
			delete(holders, uid)
			h.see(nil)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: saw, DeleteFunc: lost, UpdateFunc: func(before, after any) {
		if before.(client.Object).GetUID() != after.(client.Object).GetUID() {
			lost(before)
		}
		saw(after)
	}})
	if err != nil {
		return err
	}
	<-ctx.Done()
	return informer.RemoveEventHandler(registration)
}
