package bridge

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

// anyTemplate is a reference of every bridge with a dpuDeploymentRef.
const anyTemplate = "what every boot template depends on"

func ignitionIn(namespace string) string     { return "the ignition in " + namespace }
func deployed(labelValue string) string      { return "the DPUDeployment " + labelValue }
func assignedTo(cluster resource.Key) string { return "a DPU of " + cluster.String() }

func bootReferences(object *v1alpha1.DPFHCPBridge) []string {
	deployment := bridge.DPUDeploymentKey(object)
	if deployment.Name == "" {
		return nil
	}
	return []string{
		anyTemplate, ignitionIn(bridge.ControlPlaneNamespace(object)),
		deployed(deployment.Namespace + "_" + deployment.Name), assignedTo(bridge.DPUClusterKey(object)),
	}
}

// watchBootInputs reaches only the bridges with a dpuDeploymentRef. Controller.Watch would also wake the maker of each NodePool.
func watchBootInputs(c *controller) {
	inDPF := c.Runner.Env.Namespaces.DPF
	watch := func(delay time.Duration, source watcher.Source) {
		c.Cache.Subscribe(source, func(before, after client.Object) {
			for _, object := range []client.Object{before, after} {
				if object != nil {
					c.Notify(delay, source.Map(object)...)
				}
			}
		})
	}
	changed := watcher.Changed[client.Object](nil)
	watch(0, watcher.Source{Object: &dpf.DPFOperatorConfig{}, Namespace: inDPF, Predicate: changed, Map: always(anyTemplate)})
	watch(0, watcher.Source{Object: &dpf.DPUFlavor{}, Map: always(anyTemplate)})
	watch(0, watcher.Source{Object: &dpf.DPUDeployment{}, Predicate: changed, Map: func(deployment client.Object) []string {
		return []string{deployed(deployment.GetNamespace() + "_" + deployment.GetName())}
	}})
	watch(watcher.Soon, watcher.Source{
		Object:    &dpf.DPU{},
		Predicate: watcher.Differs(func(dpu *dpf.DPU) any { return []any{dpu.UID, dpu.Spec.Cluster, dpu.Spec.BFB, bridge.Unfinished(dpu)} }),
		Map: func(dpu client.Object) []string {
			return []string{deployed(dpu.GetLabels()[bridge.LabelDeployment]), assignedTo(dpu.(*dpf.DPU).View().Cluster)}
		},
	})
	watch(0, watcher.Source{Object: &hypershift.NodePool{}, Predicate: watcher.Changed(boottemplate.PoolChanged), Map: func(pool client.Object) []string {
		return []string{ignitionIn(pool.GetNamespace() + "-" + pool.(*hypershift.NodePool).Spec.ClusterName)}
	}})
	watch(0, watcher.Source{Object: &corev1.Secret{}, Map: func(secret client.Object) []string {
		if !boottemplate.IsInput(secret) {
			return nil
		}
		return []string{ignitionIn(secret.GetNamespace())}
	}})
	// Any other may be a rival, or one of ours without its labels.
	watch(watcher.Soon, watcher.Source{Object: &corev1.ConfigMap{}, Map: func(configMap client.Object) []string {
		if _, made := bridge.MakerOf(configMap); made || configMap.GetNamespace() != inDPF {
			return nil
		}
		return []string{anyTemplate}
	}})
}
