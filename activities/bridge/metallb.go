package bridge

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/metallb"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// verbPinned is for the first annotation of the Service, which is no repair even where it is made in one.
const verbPinned = "Pinned"

func (s *scope) configureMetalLB(ctx context.Context) (step.Result, error) {
	err := s.ensure(ctx, s.build.MetalLB()...)
	if err == nil && s.state.HostedClusterUID != "" {
		if _, err = s.cluster(ctx); err == nil {
			err = s.pinService(ctx)
		}
	}
	return s.done(), err
}

// pinService names our pool on the API's Service, once HyperShift has made that. The cluster must be known to be ours.
func (s *scope) pinService(ctx context.Context) error {
	if s.state.VIP == "" {
		return nil
	}
	want := s.build.APIService()
	service, err := resource.Get[corev1.Service](ctx, s.Client, want.Key())
	if service == nil || resource.Terminating(service) {
		return err
	}
	writer := resource.Writer{Client: s.Client, Owns: func(client.Object) bool { return true }, Wrote: func(object client.Object, verb, message string) {
		if service.Annotations[metallb.AnnotationPool] == "" {
			verb = verbPinned
		}
		s.wrote(object, verb, message)
	}}
	_, err = writer.Apply(ctx, resource.Item{Want: want, Live: service})
	return err
}

func (s *scope) removeMetalLB(ctx context.Context) (step.Result, error) {
	withdraw(s.bridgeRun, v1alpha1.ConditionMetalLBConfigured)
	namespace := s.Namespaces.MetalLB
	return s.removeAll(ctx, bridge.Place{Like: &metallb.L2Advertisement{}, Namespace: namespace}, bridge.Place{Like: &metallb.IPAddressPool{}, Namespace: namespace})
}
