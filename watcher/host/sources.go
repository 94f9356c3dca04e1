// Package host says which changes concern the workflow of a DPUHost.
package host

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/host"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/tenancy"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// contested hosts wait for another's claim or object to go.
var contested = watcher.WaitingFor(v1alpha1.ReasonSerialNumberInUse, v1alpha1.ReasonBMCInUse, v1alpha1.ReasonDPUClusterFull, v1alpha1.ReasonNameTaken)

// queued hosts may wait for a place to install in.
var queued = watcher.WaitingFor(v1alpha1.ReasonQueued)

// Setup adds the references and sources of hosts.
func Setup(c *watcher.Controller[*v1alpha1.DPUHost]) {
	namespaces := c.Runner.Env.Namespaces
	node := func(name string) []string {
		return []string{resource.Name[dpf.DPUNode](resource.Key{Namespace: namespaces.DPF, Name: name})}
	}
	c.References = func(object *v1alpha1.DPUHost) []string {
		references := append(node(host.NodeName(resource.KeyOf(object))), resource.Name[v1alpha1.DPUProfile](host.ProfileKey(object)),
			resource.Name[corev1.Namespace](resource.Key{Name: object.Namespace}))
		if object.Spec.BMC != nil {
			references = append(references, resource.Name[corev1.Secret](host.SecretKey(object)))
		}
		return references
	}
	c.Watch(
		watcher.Source{Object: &corev1.Secret{}},
		watcher.Source{Object: &corev1.Namespace{}, Predicate: watcher.Differs(func(namespace *corev1.Namespace) any {
			return tenancy.BoundOn(namespace, v1alpha1.AnnotationAllowedBMCNetworks)
		})},
		watcher.Source{Object: &v1alpha1.DPUProfile{}, Predicate: predicate.Funcs{UpdateFunc: profileChanged}},
		watcher.Source{
			Object: &dpf.DPUNode{}, Namespace: namespaces.DPF,
			Predicate: watcher.Changed(func(before, after *dpf.DPUNode) bool {
				return before.AsksForReboot() != after.AsksForReboot() || before.Status != after.Status
			}),
		},
		watcher.Source{
			Object: &dpf.DPUNodeMaintenance{}, Namespace: namespaces.DPF,
			Predicate: watcher.Changed(func(before, after *dpf.DPUNodeMaintenance) bool {
				return before.Holds() != after.Holds() || before.Queued() != after.Queued()
			}),
			Map: func(hold client.Object) []string { return node(hold.(*dpf.DPUNodeMaintenance).Spec.DPUNodeName) },
		},
		watcher.Source{
			Object: &dpf.DPU{}, Namespace: namespaces.DPF,
			Predicate: watcher.Changed(func(before, after *dpf.DPU) bool { return !slices.Equal(progress(before), progress(after)) }),
			Map:       func(dpu client.Object) []string { return node(dpu.(*dpf.DPU).Spec.DPUNodeName) },
		},
		watcher.Source{
			Object: &dpf.DPUDevice{}, Namespace: namespaces.DPF,
			Predicate: watcher.Changed(func(before, after *dpf.DPUDevice) bool {
				return before.Ready() != after.Ready() || before.Problem() != after.Problem() || before.MayBeReset() != after.MayBeReset()
			}),
			Map: func(device client.Object) []string {
				key, _ := host.Noun.OwnerOf(device)
				if _, exists := c.Get(key); exists {
					return nil
				}
				return contested
			},
		},
	)

	// Only those who wait hear of these: a host has no need to be told of its own claims.
	c.Cache.Subscribe(watcher.Source{Object: &coordinationv1.Lease{}, Namespace: namespaces.Own}, func(before, after client.Object) {
		switch {
		case before == nil:
			if host.ClaimKind(after) == host.ClaimInstall {
				// They name the hosts that they wait for.
				c.Notify(watcher.Soon, queued...)
			}
		case host.ClaimKind(before) == host.ClaimInstall:
			c.Notify(0, queued...)
		case host.IsClaim(before):
			c.Notify(0, contested...)
		}
	})
	c.Cache.Subscribe(watcher.Source{Object: &dpf.DPUDevice{}, Namespace: namespaces.DPF}, func(before, after client.Object) {
		// An address that an earlier release gave DPF has no claim.
		if before != nil && (after == nil || before.(*dpf.DPUDevice).Spec.BMCIP != after.(*dpf.DPUDevice).Spec.BMCIP) {
			c.Notify(0, contested...)
		}
	})
	c.Cache.Subscribe(watcher.Source{Object: &v1alpha1.DPUHost{}}, func(_, after client.Object) {
		if after == nil {
			// If it was removed by force, its claims are free now.
			c.Notify(0, slices.Concat(contested, queued)...)
		}
	})
}

// progress is what a host reads of a DPU's status.
func progress(dpu *dpf.DPU) []any {
	return []any{dpu.Status.Phase, dpu.Status.PostProvisioningNodeEffect, dpu.Ready(), dpu.RebootMark(), dpu.Problem()}
}

// profileChanged leaves out that a profile has stopped being usable: a host looks for itself before it acts.
func profileChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.DPUProfile), e.ObjectNew.(*v1alpha1.DPUProfile)
	return profile.Usable(after) && !profile.Usable(before) || resource.Terminating(before) != resource.Terminating(after) || resource.Leaving(before) != resource.Leaving(after) ||

		before.Spec.Rollout.MaxInstalling != after.Spec.Rollout.MaxInstalling || !equality.Semantic.DeepEqual(before.Status.Published, after.Status.Published)
}
