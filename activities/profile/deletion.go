package profile

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func (s scope) prune(ctx context.Context) (step.Result, error) {
	_, err := resource.Writer{Client: s.Client, Owns: s.Owner.Owns}.Delete(ctx, s.Unused...)
	return step.Done("Deleted %s, which nothing names any more.", resource.DescribeAll(s.Unused)), err
}

// waitForHosts believes the cache that there are hosts, but not that there are none.
func waitForHosts(ctx context.Context, r *run) (step.Result, error) {
	s, err := begin(ctx, r, hostCounter(r.Env))
	if err == nil && len(s.Hosts) == 0 {
		s, err = begin(ctx, r, r.Client)
	}
	if err != nil {
		return step.Result{}, err
	}
	switch users := slices.DeleteFunc(slices.Clone(s.Hosts), func(host *v1alpha1.DPUHost) bool { return !staying(host) }); {
	case len(users) > 0:
		return step.Blocked(v1alpha1.ReasonDeletionBlocked, "The profile is still used by %s; delete those first.", resource.DescribeAll(users)), nil
	case len(s.Hosts) > 0:
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for %s to be deleted.", resource.DescribeAll(s.Hosts)), nil
	}
	return step.Done("No host uses the profile."), nil
}

// remove deletes the profile's objects of some kinds, and is done once DPF has let go of them all.
func (s scope) remove(ctx context.Context, done string, kinds ...client.Object) (step.Result, error) {
	owned, err := profile.Owned(ctx, s.Client, s.Namespaces.DPF, s.Owner.Key, kinds...)
	if err != nil {
		return step.Result{}, err
	}
	held, err := resource.Writer{Client: s.Client, Owns: s.Owner.Owns}.Delete(ctx, owned...)
	if len(held) > 0 {
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for DPF to remove %s.", resource.Few(held)), err
	}
	return step.Done("%s", done), err
}

// removeDPUSet comes first, because DPF keeps an image and a flavor while a set names them.
func (s scope) removeDPUSet(ctx context.Context) (step.Result, error) {
	return s.remove(ctx, "No DPUSet or DPUDeployment is left.", &dpf.DPUDeployment{}, &dpf.DPUSet{})
}

func (s scope) sweep(ctx context.Context) (step.Result, error) {
	result, err := s.remove(ctx, "Nothing of the profile is left in DPF.", profile.Kinds...)
	if err != nil {
		return result, err
	}
	label := profile.ClusterLabel(s.Owner.Key)
	clusters, err := resource.List[dpf.DPUCluster](ctx, s.Client, client.HasLabels{label})
	if err != nil {
		return result, err
	}
	for _, cluster := range clusters {
		// The admission policy lets the label go only in two steps.
		cluster, err := resource.Patch(ctx, s.Client, cluster, func(cluster *dpf.DPUCluster) { cluster.Labels[label] = profile.Released })
		if err != nil {
			return result, err
		}
		if _, err := resource.Patch(ctx, s.Client, cluster, func(cluster *dpf.DPUCluster) { delete(cluster.Labels, label) }); err != nil {
			return result, err
		}
	}
	return result, s.removePassword(ctx)
}

// removePassword deletes DPF's password Secret if a profile made it and none needs it any more.
func (s scope) removePassword(ctx context.Context) error {
	secret, err := resource.Get[corev1.Secret](ctx, s.Client, resource.Key{Namespace: s.Namespaces.DPF, Name: dpf.PasswordSecret})
	if _, made := profile.Noun.OwnerOf(secret); !made {
		return err
	}
	profiles, err := resource.List[v1alpha1.DPUProfile](ctx, s.Client)
	if err != nil || slices.ContainsFunc(profiles, func(other *v1alpha1.DPUProfile) bool {
		return other.UID != s.Profile.UID && (!resource.Leaving(other) || other.Status.Hosts != nil && other.Status.Hosts.Total > 0)
	}) {
		return err
	}
	return resource.Delete(ctx, s.Client, secret)
}
