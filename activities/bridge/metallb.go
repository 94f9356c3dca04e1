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
	wanted := s.build.MetalLB()
	if s.Call.Operation == v1alpha1.OperationUpdate && s.state.LastGoodVIP == "" {
		if !s.state.Readvertising {
			return s.done(), nil
		}
		// The pool's address may have gone to another, and only a move or a repair has checked that.
		wanted = s.build.Advertisement()
	}
	err := s.ensure(ctx, wanted...)
	if err == nil && s.state.Readvertising {
		err = s.removeFormerAdvertisements(ctx)
	}
	if err == nil && s.state.HostedClusterUID != "" {
		if _, err = s.cluster(ctx); err == nil {
			_, err = s.pinService(ctx)
		}
	}
	return s.done(), err
}

// removeFormerAdvertisements comes after the new one is made, so that the VIP is never without.
func (s *scope) removeFormerAdvertisements(ctx context.Context) error {
	for _, former := range s.build.FormerAdvertisements() {
		if _, err := s.remove(ctx, bridge.Place{Like: former, Namespace: former.GetNamespace()}, nil); err != nil {
			return err
		}
	}
	return nil
}

// pinService names our pool on the API's Service, once HyperShift has made that, and gives it. The cluster must be known to be ours.
func (s *scope) pinService(ctx context.Context) (*corev1.Service, error) {
	if s.state.VIP == "" {
		return nil, nil
	}
	want := s.build.APIService()
	service, err := resource.Get[corev1.Service](ctx, s.Client, want.Key())
	if service == nil || resource.Terminating(service) {
		return nil, err
	}
	writer := resource.Writer{Client: s.Client, Owns: func(client.Object) bool { return true }, Wrote: func(object client.Object, verb, message string) {
		if service.Annotations[metallb.AnnotationPool] == "" {
			verb = verbPinned
		}
		s.wrote(object, verb, message)
	}}
	_, err = writer.Apply(ctx, resource.Item{Want: want, Live: service})
	return service, err
}

func (s *scope) removeMetalLB(ctx context.Context) (step.Result, error) {
	withdraw(s.bridgeRun, v1alpha1.ConditionMetalLBConfigured)
	return s.removeAll(ctx, bridge.MetalLBPlaces(s.bridge, s.Namespaces)...)
}
