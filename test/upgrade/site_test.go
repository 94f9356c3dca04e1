package upgrade

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// site is one scenario's bridge.
type site struct {
	*labtest.Fixture
	dc       *datacenter.Datacenter
	barriers *[stages]barrier
	stopped  <-chan struct{}
	next     stage
}

// reach waits until all scenarios have come as far as a stage, and the test lets them go on.
func (s *site) reach(at stage) {
	s.T.Helper()
	for s.next <= at {
		b := &s.barriers[s.next]
		s.next++
		b.arrivals.Done()
		select {
		case <-b.open:
		case <-s.stopped:
			s.T.Fatal("the upgrade was called off")
		}
	}
}

// leave keeps a scenario that has failed, or was not selected, from holding up the others.
func (s *site) leave() {
	for ; s.next < stages; s.next++ {
		s.barriers[s.next].arrivals.Done()
	}
}

// restThroughUpgrade checks that the new release, having looked afresh, sees some resources just as the old one did.
func (s *site) restThroughUpgrade(resources ...client.Object) {
	s.T.Helper()
	s.reach(prepared)
	var before []map[string]any
	for _, resource := range resources {
		s.waitReady(resource)
		before = append(before, lasting(resource))
	}
	s.reach(upgraded)
	for i, resource := range resources {
		s.lookAfresh(progress(resource).Workflow.ID)
		s.waitReady(resource)
		if bridge, ok := resource.(*v1alpha1.DPFHCPBridge); ok && bridge.Spec.ExposeThroughLoadBalancer && strings.HasPrefix(firstRelease, oldCommit) {
			s.waitPinned(bridge)
			before[i]["operation"], before[i]["began"] = v1alpha1.OperationRepair, bridge.Status.Operation.StartedAt
		}
		assert.Equal(s.T, before[i], lasting(resource), "%T %s", resource, resource.GetName())
	}
}

// waitPinned waits for the one operation that an upgrade starts: a repair, of one step, which names the pool on the API's Service.
func (s *site) waitPinned(bridge *v1alpha1.DPFHCPBridge) {
	s.T.Helper()
	s.until(bridge, "the repair's end", func() bool {
		return bridge.Status.Operation.Type == v1alpha1.OperationRepair && bridge.Status.Operation.FinishedAt != nil
	})
	require.Len(s.T, bridge.Status.Operation.Steps, 1)
	assert.Equal(s.T, "ConfigureMetalLB", bridge.Status.Operation.Steps[0].Name)
	service := &corev1.Service{}
	labtest.Read(s.Fixture, client.ObjectKey{Namespace: s.ControlPlaneNamespace(), Name: "kube-apiserver"}, service)
	assert.NotEmpty(s.T, service.Annotations["metallb.io/address-pool"])
}

// lasting is all of a resource that an upgrade must leave as it is.
func lasting(resource client.Object) map[string]any {
	status := progress(resource)
	facts := map[string]any{
		"annotations": resource.GetAnnotations(), "generation": resource.GetGeneration(),
		"operation": status.Operation.Type, "began": status.Operation.StartedAt, "workflow": status.Workflow.ID,
	}
	switch r := resource.(type) {
	case *v1alpha1.DPFHCPBridge:
		facts["endpoint"] = r.Status.Endpoint
	case *v1alpha1.DPUProfile:
		facts["published"] = r.Status.Published
	case *v1alpha1.DPUHost:
		facts["node"], facts["cycles"] = r.Status.DPUNodeRef, r.Status.PowerCycles
		facts["up to date"] = meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionUpToDate)
		for _, dpu := range r.Status.DPUs {
			facts[dpu.Name] = dpu.Revision
		}
	}
	return facts
}

func progress(resource client.Object) v1alpha1.Progress {
	return reflect.ValueOf(resource).Elem().FieldByName("Status").FieldByName("Progress").Interface().(v1alpha1.Progress)
}

// until reads a resource into itself again and again, for a condition on it.
func (s *site) until(resource client.Object, what string, condition func() bool) {
	s.T.Helper()
	key := client.ObjectKeyFromObject(resource)
	s.Eventually(func() error {
		// A read into a used value would keep fields that are gone, and change maps that others hold.
		reflect.ValueOf(resource).Elem().SetZero()
		if labtest.Read(s.Fixture, key, resource); condition() {
			return nil
		}
		text, _ := json.Marshal(progress(resource))
		return fmt.Errorf("%T %s is still waiting for %s: %s", resource, key, what, text)
	})
}

func (s *site) waitReady(resource client.Object) {
	s.T.Helper()
	s.until(resource, "Ready", func() bool {
		status := progress(resource)
		return status.ObservedGeneration == resource.GetGeneration() && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	})
}

func (s *site) waitAt(resource client.Object, operation v1alpha1.OperationType, step string) {
	s.T.Helper()
	s.until(resource, fmt.Sprintf("%s to wait at %s", operation, step), func() bool {
		if running := progress(resource).Operation; running != nil && running.Type == operation {
			for _, one := range running.Steps {
				if one.Name == step {
					return one.State == v1alpha1.StepWaiting
				}
			}
		}
		return false
	})
}

func (s *site) annotate(resource client.Object, key, value string) {
	s.T.Helper()
	s.Patch(resource, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
}

// add creates a profile or a host, and deletes it when the scenario ends.
func (s *site) add(resource client.Object) {
	s.T.Helper()
	s.Create(resource)
	s.T.Cleanup(func() {
		if s.Remove(resource); !s.T.Failed() {
			s.WaitDeleted(resource)
		}
	})
}

// host is a DPUHost and its machine.
type host struct {
	*v1alpha1.DPUHost
	server *datacenter.Server
}

// newHost has one DPU, and is not created yet.
func (s *site) newHost(profile *v1alpha1.DPUProfile, name string) host {
	s.T.Helper()
	server, err := s.dc.AddServer(1)
	require.NoError(s.T, err)
	return host{server.NewHost(profile, name), server}
}

// checkProvisioned checks that a host has had so many installations and power cycles, and no more.
func (s *site) checkProvisioned(h host, times int) {
	s.T.Helper()
	s.waitReady(h.DPUHost)
	stats := h.server.Stats()
	assert.Equal(s.T,
		map[string]int{"installations": times, "power cuts": times, "boots": times, "cycles in status": times, "early Ons": 0},
		map[string]int{
			"installations": len(s.dc.DPF.Flashes(h.server.Serials[0])), "power cuts": stats.Cuts, "boots": stats.Boots,
			"cycles in status": int(h.Status.PowerCycles), "early Ons": stats.EarlyOns,
		}, h.Name)
	assert.Empty(s.T, s.dc.DPF.TakeViolations(h.server.Serials...), h.Name)
}
