// Package metallb lets a test hold MetalLB's controller back, and reads what it assigned.
package metallb

import (
	"context"
	"errors"
	"fmt"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Gate judges the controller's writes to the status of Services.
type Gate struct {
	client client.Client
	held   sync.Map
}

// NewGate makes a gate that holds nothing.
func NewGate(c client.Client) *Gate { return &Gate{client: c} }

// Hold freezes the Services of a namespace: one without an address gets none, and
// one with an address keeps it when its pool changes, as before MetalLB 0.14.
func (g *Gate) Hold(namespace string, held bool) {
	if held {
		g.held.Store(namespace, true)
	} else if _, was := g.held.LoadAndDelete(namespace); was {
		if err := g.wake(context.Background(), namespace); err != nil {
			klog.ErrorS(err, "MetalLB will come back to these Services only after its back-off", "namespace", namespace)
		}
	}
}

// wake touches a namespace's Services, which cuts the controller's back-off short.
func (g *Gate) wake(ctx context.Context, namespace string) error {
	var services corev1.ServiceList
	err := g.client.List(ctx, &services, client.InNamespace(namespace))
	touch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/released":%q}}}`, rand.String(8)))
	for _, service := range services.Items {
		err = errors.Join(err, client.IgnoreNotFound(g.client.Patch(ctx, &service, touch)))
	}
	return err
}

// Admit refuses a write in a namespace that is held.
func (g *Gate) Admit(_ context.Context, request *admissionv1.AdmissionRequest) error {
	if _, held := g.held.Load(request.Namespace); held {
		return errors.New("a test holds MetalLB back in this namespace")
	}
	return nil
}

// Address is the address of a LoadBalancer Service, or "" while it has none.
func Address(service *unstructured.Unstructured) string {
	ingress, _, _ := unstructured.NestedSlice(service.Object, "status", "loadBalancer", "ingress")
	if len(ingress) == 0 {
		return ""
	}
	address, _ := ingress[0].(map[string]any)["ip"].(string)
	return address
}
