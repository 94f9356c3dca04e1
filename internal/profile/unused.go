package profile

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// users holds a published profile's objects, of every revision, and what may still name them.
type users struct {
	owned       []client.Object
	deployments []*dpf.DPUDeployment
	// These are listed only if something would be unused without them.
	nodes []*dpf.DPUNode
	dpus  []*dpf.DPU
}

// Owned lists a profile's objects of some kinds in DPF's namespace.
func Owned(ctx context.Context, reader client.Reader, dpfNamespace string, profile resource.Key, kinds ...client.Object) (owned []client.Object, err error) {
	owner := Owner(profile)
	for _, kind := range kinds {
		var listed []client.Object
		if _, large := kind.(*corev1.ConfigMap); large {
			listed, err = owner.Owned(ctx, reader, kind, dpfNamespace)
		} else {
			listed, err = resource.ListLike(ctx, reader, kind, client.InNamespace(dpfNamespace), owner.Labels())
		}
		if err != nil {
			return nil, err
		}
		owned = append(owned, slices.DeleteFunc(listed, func(object client.Object) bool { return !owner.Owns(object) })...)
	}
	return owned, nil
}

func (s *Snapshot) loadUsers(ctx context.Context, reader client.Reader) {
	var err error
	s.users.owned, err = Owned(ctx, reader, s.dpfNamespace, s.Owner.Key, Kinds...)
	s.objects.Fail(err)
	inDPF := client.InNamespace(s.dpfNamespace)
	s.users.deployments = list[dpf.DPUDeployment](ctx, reader, s, inDPF)
	for _, object := range s.unused() {
		if name := object.GetName(); name == SetName(s.Owner.Key) || name == DeploymentName(s.Owner.Key) {
			s.users.nodes = append(s.users.nodes, list[dpf.DPUNode](ctx, reader, s, inDPF, client.MatchingLabels{v1alpha1.LabelDPUSet: name})...)
		}
	}
	// The hosts' status lags, and does not give the image, so the DPUs have the last word.
	if len(s.unused()) > 0 {
		s.users.dpus = list[dpf.DPU](ctx, reader, s, inDPF)
	}
}

// unused gives the objects of earlier revisions that nothing names any more.
func (s *Snapshot) unused() []client.Object {
	// Names hold a digest of their content, so they do not repeat from one kind to another.
	used, revisions := map[string]bool{s.Build.bfbName(): true}, map[string]bool{s.Build.Revision: true}
	for _, item := range s.Items {
		used[item.Want.Key().Name] = true
	}
	for _, set := range s.sets {
		used[set.Spec.DPUTemplate.Spec.BFB.Name], revisions[RevisionOf(set.Spec.DPUTemplate.Spec.DPUFlavor)] = true, true
	}
	for _, deployment := range s.users.deployments {
		for _, service := range deployment.Spec.Services {
			used[service.ServiceTemplate], used[service.ServiceConfiguration] = true, true
		}
	}
	for _, host := range s.Hosts {
		for _, dpu := range host.Status.DPUs {
			revisions[dpu.Revision] = true
		}
	}
	for _, node := range s.users.nodes {
		used[node.Labels[v1alpha1.LabelDPUSet]] = true
	}
	for _, dpu := range s.users.dpus {
		used[dpu.Spec.BFB], revisions[RevisionOf(dpu.Spec.DPUFlavor)] = true, true
	}
	return slices.DeleteFunc(slices.Clone(s.users.owned), func(object client.Object) bool {
		name, kind := object.GetName(), resource.KindOf(object).Kind
		return resource.Terminating(object) || used[name] || (kind == "DPUFlavor" || kind == "ConfigMap") && revisions[RevisionOf(name)]
	})
}
