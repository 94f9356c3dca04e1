package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// AdoptOptions give what a HostedCluster does not say of itself.
type AdoptOptions struct {
	// DPUCluster has no name unless it was given.
	DPUCluster       resource.Key
	EtcdStorageClass string
}

// Adoption writes the bridge that would take a HostedCluster over. The notes tell what would still stand in its way.
func (s *Session) Adoption(ctx context.Context, name string, options AdoptOptions) (_ *v1alpha1.DPFHCPBridge, notes []string, _ error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, nil, fmt.Errorf("no HostedCluster can be called %.80q; a namespace goes after -n", name)
	}
	key := resource.Key{Namespace: s.Namespace, Name: name}
	cluster, err := resource.Get[hypershift.HostedCluster](ctx, s.client, key)
	if cluster == nil {
		return nil, nil, cmp.Or(err, fmt.Errorf("%s does not exist", resource.Name[hypershift.HostedCluster](key)))
	}
	b := bridge.Describing(cluster)
	if b.Spec.EtcdStorageClass = cmp.Or(b.Spec.EtcdStorageClass, options.EtcdStorageClass); b.Spec.EtcdStorageClass == "" {
		return nil, nil, fmt.Errorf("%s does not name the StorageClass of its etcd; give --etcd-storage-class", cluster)
	}
	if b.Spec.SSHKeySecretRef.Name == "" {
		b.Spec.SSHKeySecretRef.Name = name + "-ssh-key"
	}
	if b.Spec.ExposeThroughLoadBalancer && b.Spec.MetalLBVirtualIP == "" {
		service, err := resource.Get[corev1.Service](ctx, s.client, bridge.APIServiceKey(b))
		if service == nil || len(service.Status.LoadBalancer.Ingress) == 0 {
			return nil, nil, cmp.Or(err, fmt.Errorf("the API of %s has no address yet; try again once it has", cluster))
		}
		b.Spec.MetalLBVirtualIP = service.Status.LoadBalancer.Ingress[0].IP
	}
	served, err := s.dpuClusterOf(ctx, cluster, options.DPUCluster)
	if err != nil {
		return nil, nil, err
	}
	b.Spec.DPUClusterRef, b.Spec.ClusterType = v1alpha1.ObjectReference{Namespace: served.Namespace, Name: served.Name}, served.Spec.Type

	trial := b.DeepCopy()
	trial.UID = "planned"
	plan, err := s.loader(ctx, s.client).Preview(ctx, trial)
	if err != nil {
		return b, []string{unreadable("", err).Message}, nil
	}
	for _, problem := range slices.Concat(plan.Problems, plan.Reported) {
		if !slices.Contains(notes, problem.Message) {
			notes = append(notes, problem.Message)
		}
	}
	return b, notes, nil
}

// dpuClusterOf finds the DPUCluster whose kubeconfig leads to a cluster, unless one is given.
func (s *Session) dpuClusterOf(ctx context.Context, cluster *hypershift.HostedCluster, given resource.Key) (*dpf.DPUCluster, error) {
	if given.Name != "" {
		found, err := resource.Get[dpf.DPUCluster](ctx, s.client, given)
		if found == nil {
			return nil, cmp.Or(err, fmt.Errorf("%s does not exist", resource.Name[dpf.DPUCluster](given)))
		}
		return found, nil
	}
	all, unread := resource.List[dpf.DPUCluster](ctx, s.client)
	for _, one := range all {
		secret, err := resource.Get[corev1.Secret](ctx, s.client, resource.Key{Namespace: one.Namespace, Name: one.Spec.Kubeconfig})
		if unread = cmp.Or(unread, err); bridge.LeadsTo(cluster, secret) {
			return one, nil
		}
	}
	why := fmt.Sprintf("no DPUCluster has a kubeconfig for %s", cluster)
	if unread != nil {
		why = brief(unread)
	}
	return nil, errors.New(why + "; give --dpu-cluster NAMESPACE/NAME")
}
