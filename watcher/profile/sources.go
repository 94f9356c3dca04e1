// Package profile says which changes in Kubernetes concern a profile.
package profile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// A profile goes through all its hosts, so the more it has, the longer their changes are gathered.
// Its work then grows with their number, and not with the square of it.
const (
	gatherAtLeast = 50 * time.Millisecond
	gatherPerHost = 10 * time.Millisecond
)

const controlPlaneIndex = "profile.controlPlaneNamespace"

// Setup gives the controller its references and sources.
func Setup(c *watcher.Controller[*v1alpha1.DPUProfile]) {
	inDPF := c.Runner.Env.Namespaces.DPF
	c.References = func(p *v1alpha1.DPUProfile) []string {
		key := resource.KeyOf(p)
		return []string{
			resource.Name[v1alpha1.DPFHCPBridge](resource.Key{Namespace: p.Namespace, Name: p.Spec.BridgeRef.Name}),
			resource.Name[corev1.ConfigMap](resource.Key{Namespace: p.Namespace, Name: p.Spec.BootTemplateRef.Name}),
			resource.Name[corev1.Secret](resource.Key{Namespace: p.Namespace, Name: p.Spec.DPUBMCSecretRef.Name}),
			resource.Name[corev1.Secret](resource.Key{Namespace: inDPF, Name: dpf.PasswordSecret}),
			profile.ClusterLabel(key), profile.DeploymentName(key),
		}
	}
	changed := watcher.Changed[client.Object](nil)
	for _, kind := range []client.Object{&dpf.DPUFlavor{}, &dpf.DPUServiceConfiguration{}, &dpf.DPFOperatorConfig{}} {
		c.Watch(watcher.Source{Object: kind, Namespace: inDPF, Predicate: changed, Map: foreign})
	}
	for _, kind := range profile.GuardKinds {
		c.Watch(watcher.Source{Object: kind, Predicate: changed, Map: func(object client.Object) []string {
			if object.GetName() != profile.Guard {
				return nil
			}
			return []string{watcher.Everyone}
		}})
	}
	c.Watch(
		watcher.Source{Object: &dpf.DPUServiceTemplate{}, Namespace: inDPF, Map: foreign,
			Predicate: watcher.Changed(func(before, after *dpf.DPUServiceTemplate) bool { return before.Problem() != after.Problem() })},
		watcher.Source{Object: &dpf.DPUDeployment{}, Namespace: inDPF, Map: foreign,
			Predicate: watcher.Changed(func(before, after *dpf.DPUDeployment) bool { return verdict(before) != verdict(after) })},
		watcher.Source{Object: &dpf.BFB{}, Namespace: inDPF, Map: foreign,
			Predicate: watcher.Changed(func(before, after *dpf.BFB) bool { return before.Status.Phase != after.Status.Phase })},
		watcher.Source{Object: &dpf.DPUSet{}, Namespace: inDPF, Predicate: changed, Map: func(set client.Object) []string {
			if selects := profile.Selects(set.(*dpf.DPUSet)); selects != "" && len(set.GetOwnerReferences()) > 0 {
				return []string{selects}
			}
			return foreign(set)
		}},
		watcher.Source{Object: &dpf.DPUCluster{}, Predicate: changed, Map: func(cluster client.Object) []string {
			return slices.AppendSeq(watcher.WaitingFor(v1alpha1.ReasonDPUClusterNotFound), maps.Keys(cluster.GetLabels()))
		}},
		watcher.Source{Object: &hypershift.HostedCluster{}, Map: ofBridge,
			Predicate: watcher.Changed(func(before, after *hypershift.HostedCluster) bool {
				return before.Status.IgnitionEndpoint != after.Status.IgnitionEndpoint
			})},
		watcher.Source{Object: &hypershift.NodePool{}, Map: ofBridge, Predicate: watcher.Changed(boottemplate.PoolChanged)},
		watcher.Source{Object: &corev1.Secret{}, Map: func(secret client.Object) []string { return ofControlPlane(c.Cache, secret) }},
		watcher.Source{Object: &corev1.ConfigMap{}, Map: func(configMap client.Object) []string {
			if configMap.GetNamespace() != inDPF {
				return nil
			}
			if configMap.GetLabels()[dpf.LabelBootTemplate] != "" {
				return foreign(configMap)
			}
			return watcher.WaitingFor(v1alpha1.ReasonNameTaken, v1alpha1.ReasonBootTemplateConflict)
		}},
		watcher.Source{Object: &v1alpha1.DPFHCPBridge{}, Predicate: watcher.Differs(func(b *v1alpha1.DPFHCPBridge) any {
			return []any{bridge.Settled(b), resource.Terminating(b), resource.Leaving(b), b.Status.Endpoint}
		})},
		// When a profile goes, another may have to take over DPF's password Secret.
		watcher.Source{Object: &v1alpha1.DPUProfile{}, Map: func(client.Object) []string { return []string{watcher.Everyone} }, Predicate: predicate.Funcs{
			CreateFunc: func(event.CreateEvent) bool { return false }, UpdateFunc: func(event.UpdateEvent) bool { return false },
		}},
		watcher.Source{
			Object: &v1alpha1.DPUHost{}, Predicate: watcher.Differs(relevant),
			Map: func(host client.Object) []string {
				return []string{resource.Name[v1alpha1.DPUProfile](profileOf(host))}
			},
			Delay: func(before, after client.Object) time.Duration {
				if p, known := c.Get(profileOf(cmp.Or(after, before))); known && p.Status.Hosts != nil {
					return gatherAtLeast + gatherPerHost*time.Duration(p.Status.Hosts.Total)
				}
				return gatherAtLeast
			},
		},
	)
	c.Cache.Index(&v1alpha1.DPFHCPBridge{}, controlPlaneIndex, func(object client.Object) []string {
		return []string{bridge.ControlPlaneNamespace(object.(*v1alpha1.DPFHCPBridge))}
	})
}

// verdict is what a profile reads of a DPUDeployment's status.
func verdict(deployment *dpf.DPUDeployment) [4]any {
	obstacle, pending := deployment.Obstacle()
	return [4]any{deployment.Accepted(), obstacle, pending, deployment.Unready()}
}

// foreign maps an object that no profile made to all of them, since it may be in the way of any.
func foreign(object client.Object) []string {
	if _, made := profile.Noun.OwnerOf(object); made {
		return nil
	}
	return []string{watcher.Everyone}
}

func ofBridge(object client.Object) []string {
	key, _ := bridge.Noun.OwnerOf(object)
	return []string{resource.Name[v1alpha1.DPFHCPBridge](key)}
}

// ofControlPlane maps the ignition's token and CA to their bridge.
func ofControlPlane(cache *watcher.Cache, secret client.Object) (references []string) {
	if !boottemplate.IsInput(secret) {
		return nil
	}
	for _, one := range watcher.Indexed[*v1alpha1.DPFHCPBridge](cache, controlPlaneIndex, secret.GetNamespace()) {
		references = append(references, resource.Describe(one))
	}
	return references
}

func profileOf(host client.Object) resource.Key {
	return resource.Key{Namespace: host.GetNamespace(), Name: host.(*v1alpha1.DPUHost).Spec.ProfileRef.Name}
}

// relevant is what a profile reads of a host.
func relevant(host *v1alpha1.DPUHost) any {
	view := []any{
		host.UID, host.Generation, resource.Terminating(host), host.Annotations[v1alpha1.AnnotationRolloutTurn], host.Annotations[v1alpha1.AnnotationRetry],
		meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.ConditionReady),
		host.Status.DisruptedSince != nil, host.Status.LastHandledRollout, host.Status.LastHandledRetry,
	}
	if stalled := meta.FindStatusCondition(host.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		view = append(view, stalled.Reason)
	}
	for _, dpu := range host.Status.DPUs {
		view = append(view, dpu.Revision, dpu.Phase == dpf.PhaseError)
	}
	return view
}
