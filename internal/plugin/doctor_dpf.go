package plugin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (e *examination) dpf(ctx context.Context) view.Line {
	line := e.installedIn(ctx, "DPF", e.namespaces.DPF, "dpfNamespace", &dpf.DPUCluster{}, &dpf.DPU{})
	if line.State != view.OK {
		return line
	}
	switch configs, err := listDocuments(ctx, e.client, resource.KindOf(&dpf.DPFOperatorConfig{}), client.InNamespace(e.namespaces.DPF)); {
	case err != nil:
		return unreadable("DPF", err)
	case len(configs) == 0:
		return view.Say(view.Warning, "DPF", "Its CRDs are installed, but namespace %s has no DPFOperatorConfig, without which DPF does nothing.", e.namespaces.DPF)
	case field(&configs[0], "spec", "staticClusterManager") == nil || field(&configs[0], "spec", "staticClusterManager", "disable") == true:
		return view.Say(view.Failed, "DPF", "%s leaves the static cluster manager off, so DPF takes up no static DPUCluster. Set spec.staticClusterManager: {}.",
			resource.Describe(&configs[0]))
	}
	config := e.dpfConfig(ctx)
	if config == nil {
		return line
	}
	mode := "trusted-host"
	if config.Settings().ZeroTrust {
		mode = "zero-trust"
	}
	line.Message = fmt.Sprintf("Installed, in namespace %s, in %s mode.", e.namespaces.DPF, mode)

	state := view.Failed
	if !slices.ContainsFunc(e.resources[Bridge], func(r *instance) bool { return r.bridge().Spec.DPUDeploymentRef != nil }) {
		if e.operator.serves(e.kind(Profile)) {
			// The check of provisioning asks for more.
			return line
		}
		// The boot template is the user's affair.
		state, config.Spec.ProvisioningController.EnableDynamicBFCFGTemplates = view.Warning, true
	}
	if faults := config.Faults(); len(faults) > 0 {
		return view.Say(state, "DPF", "In %s, %s.", resource.Describe(config), strings.Join(faults, "; "))
	}
	return line
}

// dpfConfig is nil if there is none, or if it cannot be read. The check of DPF tells of both.
func (e *examination) dpfConfig(ctx context.Context) *dpf.DPFOperatorConfig {
	if configs, _ := resource.List[dpf.DPFOperatorConfig](ctx, e.client, client.InNamespace(e.namespaces.DPF)); len(configs) > 0 {
		return configs[0]
	}
	return nil
}

// withStrayLabels adds to the leftovers the labels that profiles which are gone have left on DPUClusters.
func (e *examination) withStrayLabels(ctx context.Context, line view.Line) view.Line {
	clusters, err := resource.List[dpf.DPUCluster](ctx, e.client)
	// These come second, so that a label which is newer than their list is not taken for a stray.
	profiles, profilesErr := resource.List[v1alpha1.DPUProfile](ctx, e.client)
	sets, setsErr := resource.List[dpf.DPUSet](ctx, e.client, client.InNamespace(e.namespaces.DPF))
	if err = cmp.Or(err, profilesErr, setsErr); err != nil {
		if line.State == view.OK {
			return unreadable(line.Subject, err)
		}
		return line
	}
	for _, cluster := range clusters {
		for _, label := range slices.Sorted(maps.Keys(cluster.Labels)) {
			if !strings.HasPrefix(label, v1alpha1.LabelProfilePrefix) ||
				slices.ContainsFunc(profiles, func(one *v1alpha1.DPUProfile) bool { return profile.ClusterLabel(resource.KeyOf(one)) == label }) {
				continue
			}
			advice := "Remove it with: " + profile.HowToUnlabel(resource.KeyOf(cluster), label)
			if at := slices.IndexFunc(sets, func(set *dpf.DPUSet) bool { return set.SelectsClustersBy(label) }); at >= 0 {
				advice = fmt.Sprintf("Leave it for as long as %s selects by it, or DPF deletes that set's DPUs.", resource.Describe(sets[at]))
			}
			line.State, line.Message = view.Warning, ""
			line.Add(view.Say(view.Warning, resource.Describe(cluster), "It has the label %s of a profile that is gone. %s", label, advice))
		}
	}
	return line
}
