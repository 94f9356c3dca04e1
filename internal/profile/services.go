package profile

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// chooseServiceNames gives a second name to each template or configuration that is being deleted under its usual one.
// DPF holds such an object until it has accepted a DPUDeployment that names another, so it would be waited for in vain.
func (s *Snapshot) chooseServiceNames(ctx context.Context, reader client.Reader) {
	if len(s.Profile.Spec.Services) == 0 {
		return
	}
	named := map[string]bool{}
	if deployment := read[dpf.DPUDeployment](ctx, reader, s, s.Build.Set().Key()); deployment != nil {
		for _, service := range deployment.Spec.Services {
			named[service.ServiceTemplate], named[service.ServiceConfiguration] = true, true
		}
	}
	var usual []client.Object
	for _, want := range s.Build.Services() {
		usual = append(usual, want.Object)
	}
	s.objects.Load(ctx, reader, usual...)
	for _, object := range usual {
		if name := s.Build.spareName(object.GetName()); named[name] || resource.Terminating(s.objects.Live(object)) {
			spare := object.DeepCopyObject().(client.Object)
			spare.SetName(name)
			s.objects.Load(ctx, reader, spare)
			s.Build.spares[object.GetName()] = !resource.Terminating(s.objects.Live(spare))
		}
	}
}

// deployment is nil for a profile without services, and until it is made.
func (s *Snapshot) deployment() *dpf.DPUDeployment {
	live, _ := s.Items[len(s.Items)-1].Live.(*dpf.DPUDeployment)
	return live
}

// Rejection is what DPF has against the services as they now are, or nil.
func (s *Snapshot) Rejection() *resource.Problem {
	var problems []*resource.Problem
	for _, item := range s.Items {
		if template, exists := item.Live.(*dpf.DPUServiceTemplate); exists && item.InPlace() && template.Problem() != "" {
			problems = append(problems, resource.Blocked(v1alpha1.ReasonChartUnavailable,
				"DPF cannot pull the chart of service %s (%s); correct services.chart, or DPF's access to the repository.",
				template.Spec.DeploymentServiceName, oneLine(template.Problem())))
		}
	}
	deployment := s.deployment()
	if len(problems) > 0 || deployment == nil || !inPlace(s.Items) {
		return resource.Join(problems...)
	}
	switch obstacle, pending := deployment.Obstacle(); {
	case obstacle == "":
		return nil
	case pending:
		return resource.Transient(v1alpha1.ReasonProgressing, "Waiting for DPF to accept %s (%s).", s.Set(), oneLine(obstacle))
	default:
		return resource.Blocked(v1alpha1.ReasonDPUDeploymentRejected, "DPF does not accept %s (%s); correct the profile.", s.Set(), oneLine(obstacle))
	}
}

// accepted says that DPF acts on the services as they now are, if there are any.
func (s *Snapshot) accepted() bool {
	deployment := s.deployment()
	return deployment == nil || deployment.Accepted() && s.Rejection() == nil
}

// unreadyServices is a warning, and only once the hosts are Ready: a service cannot be until its DPUs are.
func (s *Snapshot) unreadyServices(hosts *v1alpha1.HostCounts) []v1alpha1.Warning {
	deployment := s.deployment()
	if deployment == nil || hosts.Total == 0 || hosts.Ready < hosts.Total || deployment.Unready() == "" {
		return nil
	}
	return []v1alpha1.Warning{{
		Reason:  v1alpha1.ReasonServicesNotReady,
		Message: "Every host is Ready, but not every service of " + s.Set().String() + " (" + oneLine(deployment.Unready()) + "); see the conditions of what is named.",
	}}
}

func oneLine(message string) string { return strings.Join(strings.Fields(message), " ") }
