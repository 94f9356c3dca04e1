package profile

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// DPF deletes every DPU whose DPUCluster stops matching its set's selector. No selector can be safe from that: it sees
// only labels, a DPUDeployment's can only ask for them, and without one DPF picks any cluster. So the chart has
// an admission policy, which keeps a profile's label on the DPUCluster whether we run or not.
const (
	// Guard names that policy, and its binding.
	Guard = "dpf-hcp-bridge-dpucluster-labels"
	// Released is the value that the label must have before the policy lets it go.
	Released = "released"
)

// GuardKinds are the policy and its binding.
var GuardKinds = []client.Object{&admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyBinding{}}

func init() {
	resource.Register(admissionv1.SchemeGroupVersion, meta.RESTScopeRoot, &admissionv1.ValidatingAdmissionPolicy{}, &admissionv1.ValidatingAdmissionPolicyList{},
		&admissionv1.ValidatingAdmissionPolicyBinding{}, &admissionv1.ValidatingAdmissionPolicyBindingList{})
}

// Guarded says whether the policy is in force.
func Guarded(ctx context.Context, reader client.Reader) (bool, error) {
	policy, err := resource.Get[admissionv1.ValidatingAdmissionPolicy](ctx, reader, resource.Key{Name: Guard})
	if policy == nil {
		return false, err
	}
	binding, err := resource.Get[admissionv1.ValidatingAdmissionPolicyBinding](ctx, reader, resource.Key{Name: Guard})
	return binding != nil && binding.Spec.PolicyName == Guard && slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny), err
}

// Unguarded says what a missing policy means.
const Unguarded = "ValidatingAdmissionPolicy " + Guard + " is not in force, so one kubectl replace of a DPUCluster would make DPF delete all its DPUs; " +
	"upgrade the chart, with provisioning.enabled=true."

// HowToUnlabel gives the commands that take a profile's label from a DPUCluster.
func HowToUnlabel(cluster resource.Key, label string) string {
	return fmt.Sprintf("kubectl label dpucluster %[1]s -n %[2]s --overwrite %[3]s=%[4]s && kubectl label dpucluster %[1]s -n %[2]s %[3]s-",
		cluster.Name, cluster.Namespace, label, Released)
}

func (s *Snapshot) loadGuard(ctx context.Context, reader client.Reader) {
	var err error
	// An older chart has neither the policy nor the right to read it.
	if s.guarded, err = Guarded(ctx, reader); !apierrors.IsForbidden(err) {
		s.objects.Fail(err)
	}
}

func (s *Snapshot) mark() resource.Item {
	return resource.Item{Want: s.Build.clusterMark(), Live: s.cluster}
}

// UrgentMark holds the DPUCluster's label if it cannot wait for valid inputs: a set selects by it, or Velero is about to restore one.
func (p *Plan) UrgentMark() []resource.Item {
	selected := slices.ContainsFunc(p.sets, func(set *dpf.DPUSet) bool { return set.SelectsClustersBy(ClusterLabel(p.Owner.Key)) })
	if p.cluster == nil || resource.Terminating(p.cluster) || !selected && p.RecheckAfter == 0 {
		return nil
	}
	return []resource.Item{p.mark()}
}

func (s *Snapshot) unguarded() []v1alpha1.Warning {
	if s.guarded {
		return nil
	}
	return []v1alpha1.Warning{{Reason: v1alpha1.ReasonDPUClusterUnprotected, Message: Unguarded}}
}
