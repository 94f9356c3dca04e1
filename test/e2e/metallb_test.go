package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metallbv1 "go.universe.tf/metallb/api/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

const (
	addressPoolAnnotation = "metallb.io/address-pool"
	dropAddressPool       = `{"metadata":{"annotations":{"` + addressPoolAnnotation + `":null}}}`
)

// openPool is a site's pool of one address that serves any Service, so its test must run alone.
func (s site) openPool() (pool *metallbv1.IPAddressPool, address string) {
	address = labtest.NewVIP()
	pool = foreignPool(s.Fixture, address+"/32")
	pool.Spec.AutoAssign = nil
	return pool, address
}

func (s site) apiService() *corev1.Service {
	s.T.Helper()
	return labtest.Read(s.Fixture, client.ObjectKey{Namespace: s.ControlPlaneNamespace(), Name: "kube-apiserver"}, &corev1.Service{})
}

// waitServiceAt waits until MetalLB has given the API's Service these addresses and no other.
func (s site) waitServiceAt(want ...string) {
	s.T.Helper()
	s.Eventually(func() error {
		var got []string
		for _, ingress := range s.apiService().Status.LoadBalancer.Ingress {
			got = append(got, ingress.IP)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the Service is at %q, not at %q", got, want)
		}
		return nil
	})
}

func (s site) waitServiceAsksForOurPool() {
	s.T.Helper()
	s.Eventually(func() error {
		if got, want := s.apiService().Annotations[addressPoolAnnotation], s.Pool().Name; got != want {
			return fmt.Errorf("the Service's %s is %q, not %q", addressPoolAnnotation, got, want)
		}
		return nil
	})
}

func TestTheServiceWaitsForOurDeletedPoolAndTakesNoOther(t *testing.T) {
	s := site{labtest.New(t, theLab)}
	open, _ := s.openPool()
	s.Create(open)
	s.Up()
	s.waitServiceAsksForOurPool()

	// Without the refusal, the repair could come before MetalLB has seen the loss.
	s.RefuseWrites("pool")
	s.Remove(s.Pool())
	s.waitServiceAt()

	s.RefuseWrites()
	s.waitServiceAt(s.Bridge.Spec.MetalLBVirtualIP)
	s.waitSettled()
	s.waitServiceAsksForOurPool()
}

func TestAServiceInAnotherPoolIsMovedBack(t *testing.T) {
	s := site{labtest.New(t, theLab).Up()}
	ctx, cancel := context.WithTimeout(s.Ctx, 3*labtest.Timeout)
	defer cancel()
	require.NoError(t, product.Terminate(ctx))
	t.Cleanup(func() { require.NoError(t, product.Start(s.Ctx)) })

	// Our pool is whole again by the time the product looks, and MetalLB has no cause to move the Service.
	ours := s.Pool()
	open, stray := s.openPool()
	s.Patch(s.apiService(), dropAddressPool)
	s.Create(open)
	s.Remove(ours)
	s.waitServiceAt(stray)
	ours.ResourceVersion, ours.UID = "", ""
	s.Create(ours)

	require.NoError(t, product.Start(ctx))
	s.waitServiceAt(s.Bridge.Spec.MetalLBVirtualIP)
	s.waitServiceAsksForOurPool()
	s.waitSettled()
}

func TestTheServicesPoolAnnotationIsRepaired(t *testing.T) {
	s := runningSite(t)
	s.waitServiceAsksForOurPool()
	for _, patch := range []string{dropAddressPool, `{"metadata":{"annotations":{"` + addressPoolAnnotation + `":"other","example.com/team":"network"}}}`} {
		s.Patch(s.apiService(), patch)
		s.waitServiceAsksForOurPool()
		s.waitServiceAt(s.Bridge.Spec.MetalLBVirtualIP)
		s.waitSettled()
	}
	assert.Equal(t, "network", s.apiService().Annotations["example.com/team"])
}

func TestAVIPThatNoNodeMayAnnounceIsAWarning(t *testing.T) {
	s := site{labtest.New(t, theLab).Up()}
	const label = corev1.LabelNodeExcludeBalancers
	include := func(node *corev1.Node) { s.Patch(node, `{"metadata":{"labels":{"`+label+`":null}}}`) }
	warning := func(b *v1alpha1.DPFHCPBridge) int {
		return slices.IndexFunc(b.Status.Warnings, func(w v1alpha1.Warning) bool { return w.Reason == v1alpha1.ReasonVIPNotAnnounced })
	}
	require.Negative(t, warning(s.Get()))

	var nodes corev1.NodeList
	require.NoError(t, theLab.Client.List(s.Ctx, &nodes))
	for _, node := range nodes.Items {
		t.Cleanup(func() { include(&node) })
		s.Patch(&node, `{"metadata":{"labels":{"`+label+`":""}}}`)
	}
	warned := s.WaitFor("the warning "+v1alpha1.ReasonVIPNotAnnounced, func(b *v1alpha1.DPFHCPBridge) bool { return warning(b) >= 0 })
	assert.Contains(t, warned.Status.Warnings[warning(warned)].Message, label)
	assert.True(t, meta.IsStatusConditionTrue(warned.Status.Conditions, v1alpha1.ConditionReady))
	s.WaitEvent(corev1.EventTypeWarning, v1alpha1.ReasonVIPNotAnnounced, label)

	// One Node is enough to announce it.
	include(&nodes.Items[0])
	s.WaitFor("the warning to go", func(b *v1alpha1.DPFHCPBridge) bool { return warning(b) < 0 })
}
