// Package metallb stands in for MetalLB's controller: it gives each LoadBalancer
// Service an address from the IPAddressPools, by MetalLB's rules.
package metallb

import (
	"context"
	"net/netip"
	"sync"

	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const poolAnnotation = "metallb.io/ip-allocated-from-pool"

var services = corev1.SchemeGroupVersion.WithResource("services")

// Controller is the stand-in.
type Controller struct {
	config    *rest.Config
	namespace string

	mu     sync.Mutex
	loop   *standin.Loop
	pools  map[string]*pool
	leases map[standin.Key]lease
	held   map[string]bool
}

// lease is a Service's address. It is zero for a Service that waits for one.
type lease struct {
	address netip.Addr
	pool    string
}

// New makes a stand-in that, like MetalLB, reads pools only in its own namespace.
func New(config *rest.Config, namespace string) *Controller {
	return &Controller{config: config, namespace: namespace, leases: map[standin.Key]lease{}, held: map[string]bool{}}
}

// Hold freezes the Services of a namespace: one without an address gets none, and
// one with an address keeps it when its pool changes, as before MetalLB 0.14.
func (c *Controller) Hold(namespace string, held bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held[namespace] = held
	for key := range c.leases {
		if key.Namespace == namespace {
			c.loop.Enqueue(key)
		}
	}
}

// Start runs the stand-in until stop is called.
func (c *Controller) Start(ctx context.Context) (stop func(), err error) {
	loop := standin.NewLoop("MetalLB", c.config)
	c.mu.Lock()
	c.loop, c.pools = loop, map[string]*pool{}
	c.mu.Unlock()
	loop.Watch(metallbv1.GroupVersion.WithResource("ipaddresspools"), c.poolChanged)
	cache := loop.Watch(services, loop.EnqueueSelf)
	return loop.Start(ctx, func(ctx context.Context, key standin.Key) error {
		service := cache.Get(key)
		granted, ok := c.allocate(key, service)
		if !ok {
			return nil
		}
		return client.IgnoreNotFound(publish(ctx, loop, service, granted))
	})
}

func (c *Controller) poolChanged(object *unstructured.Unstructured, gone bool) {
	if object.GetNamespace() != c.namespace {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if gone {
		delete(c.pools, object.GetName())
	} else {
		c.pools[object.GetName()] = parsePool(object)
	}
	c.wake(object.GetName())
}

// wake enqueues the Services that use a pool and those that have no address.
func (c *Controller) wake(pool string) {
	for key, l := range c.leases {
		if l.pool == pool || l.pool == "" {
			c.loop.Enqueue(key)
		}
	}
}

// allocate decides a Service's address. It reports false for a Service to leave alone.
func (c *Controller) allocate(key standin.Key, service *unstructured.Unstructured) (lease, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	current := c.leases[key]
	if service == nil || standin.Text(service, "spec", "type") != string(corev1.ServiceTypeLoadBalancer) {
		delete(c.leases, key)
		if current.pool != "" {
			c.wake("")
		}
		return lease{}, false
	}
	c.leases[key] = current
	if c.held[key.Namespace] {
		return lease{}, false
	}
	if p := c.pools[current.pool]; p != nil && p.serves(service) && p.contains(current.address) {
		return current, true
	}
	c.leases[key] = lease{}
	for _, p := range candidates(c.pools, service) {
		if address, ok := p.firstFree(c.inUse); ok {
			c.leases[key] = lease{address: address, pool: p.name}
			break
		}
	}
	if current.pool != "" {
		c.wake("")
	}
	return c.leases[key], true
}

func (c *Controller) inUse(address netip.Addr) bool {
	for _, l := range c.leases {
		if l.address == address {
			return true
		}
	}
	return false
}

func publish(ctx context.Context, loop *standin.Loop, service *unstructured.Unstructured, granted lease) error {
	var address string
	var ingress, pool any
	if granted.pool != "" {
		address = granted.address.String()
		ingress, pool = []standin.Fields{{"ip": address}}, granted.pool
	}
	if Address(service) == address && service.GetAnnotations()[poolAnnotation] == granted.pool {
		return nil
	}
	_, err := loop.Merge(ctx, services, standin.KeyOf(service), standin.Fields{
		"metadata": standin.Fields{"annotations": standin.Fields{poolAnnotation: pool}},
		"status":   standin.Fields{"loadBalancer": standin.Fields{"ingress": ingress}},
	}, "status")
	return err
}

// Address is the address of a LoadBalancer Service, or "" while it has none.
func Address(service *unstructured.Unstructured) string {
	ingress, _, _ := unstructured.NestedSlice(service.Object, "status", "loadBalancer", "ingress")
	if len(ingress) == 0 {
		return ""
	}
	address, _ := ingress[0].(standin.Fields)["ip"].(string)
	return address
}
