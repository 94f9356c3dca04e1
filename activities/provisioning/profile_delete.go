package provisioning

import (
	"context"
	"slices"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/activities/step"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
)

func (r *profileRun) waitForHosts(context.Context) (step.Result, error) {
	hosts := r.World.Hosts
	staying := slices.DeleteFunc(slices.Clone(hosts), func(host *v1alpha1.DPUHost) bool { return host.DeletionTimestamp != nil })
	switch {
	case len(staying) > 0:
		return step.Blocked(v1alpha1.ReasonDeletionBlocked, "The profile is still used by %s; delete those first.", profile.Names(staying)), nil
	case len(hosts) > 0:
		return step.Waiting(v1alpha1.ReasonDeleting, "Waiting for %s to be deleted.", profile.Names(hosts)), nil
	}
	return step.Done("No host uses the profile."), nil
}

func (r *profileRun) removeOwned(ctx context.Context, kinds ...kube.Kind) ([]string, error) {
	items, err := r.Owned(ctx, kinds...)
	if err != nil {
		return nil, err
	}
	var going []string
	for _, item := range items {
		held, err := r.remove(ctx, item.Want.Kind, item.Live)
		if err != nil {
			return nil, err
		}
		going = append(going, held...)
	}
	return going, nil
}

// removeDPUSet comes first, because DPF keeps an image and a flavor while a set names them.
func (r *profileRun) removeDPUSet(ctx context.Context) (step.Result, error) {
	going, err := r.removeOwned(ctx, objects.Deployment, objects.Set)
	return removed(going, err, "No DPUSet or DPUDeployment is left.")
}

func (r *profileRun) sweep(ctx context.Context) (step.Result, error) {
	going, err := r.removeOwned(ctx, profile.Kinds...)
	if err != nil {
		return step.Result{}, err
	}
	label := objects.ClusterLabel(r.Owner.Key)
	clusters, err := r.options.Client.List(ctx, kube.DPUCluster, "", label)
	for _, cluster := range clusters {
		if err == nil {
			err = r.mark(ctx, kube.DPUCluster, cluster, "labels", label, nil)
		}
	}
	if err == nil {
		err = r.removePassword(ctx)
	}
	return removed(going, err, "Nothing of the profile is left in DPF.")
}

// removePassword deletes DPF's password Secret if a profile made it and none needs it any more.
func (r *profileRun) removePassword(ctx context.Context) error {
	secret, err := r.options.Client.Find(ctx, kube.Secret, kube.Key{Namespace: r.options.Namespaces.DPF, Name: objects.PasswordSecret})
	if secret == nil {
		return err
	}
	if _, made := objects.ProfileOf(secret.GetLabels()); !made {
		return nil
	}
	profiles, err := r.options.Client.List(ctx, objects.ProfileKind, "", "")
	needed := slices.ContainsFunc(profiles, func(other *kube.Object) bool {
		hosts, _ := kube.Field(other, "status", "hosts", "total").(int64)
		return other.GetUID() != r.Profile.UID && (other.GetDeletionTimestamp() == nil || hosts > 0)
	})
	if err != nil || needed {
		return err
	}
	return r.options.Client.Delete(ctx, kube.Secret, secret)
}
