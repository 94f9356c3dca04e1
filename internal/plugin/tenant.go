package plugin

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/plugin/view"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// tenantView lets a bridge be planned by someone who may read neither others' HostedClusters
// nor the Secrets beside a shared DPUCluster, among which are other tenants' kubeconfigs.
type tenantView struct {
	client.Client
	bridge *v1alpha1.DPFHCPBridge
	// unchecked tells of the one refusal that nothing can stand in for.
	unchecked []view.Line
}

// forTenant gives a planner that sees the cluster through a tenantView. For a user who is refused nothing, that changes nothing.
func (p *planner) forTenant(b *v1alpha1.DPFHCPBridge) (*planner, *tenantView) {
	tenant, session, copied := &tenantView{Client: p.client, bridge: b}, *p.Session, *p
	session.client, copied.Session, copied.planned = tenant, &session, &overlay{live: tenant, planned: p.planned.planned}
	return &copied, tenant
}

func (t *tenantView) besideDPUCluster(kind, namespace string) bool {
	return kind == "Secret" && namespace == t.bridge.Spec.DPUClusterRef.Namespace && namespace != t.bridge.Namespace
}

func (t *tenantView) Get(ctx context.Context, key resource.Key, into client.Object, options ...client.GetOption) error {
	err := t.Client.Get(ctx, key, into, options...)
	if !apierrors.IsForbidden(err) || !t.besideDPUCluster(resource.KindOf(into).Kind, key.Namespace) {
		return err
	}
	if ref := t.bridge.Status.KubeconfigSecretRef; ref != nil && ref.Name == key.Name {
		// Status names the Secret only while it is as the operator wrote it, which is from the tenant's own.
		connection, err := bridge.Loader{Reader: t.Client, Hosted: hosted.NewClients(hosted.ModeKubeconfig)}.Connect(ctx, t.bridge)
		if err == nil {
			fill(into, bridge.Builder{Bridge: t.bridge}.Kubeconfig(key.Name, connection.Admin.Content).Object)
		}
		return err
	}
	if key.Name != bridge.Name(t.bridge, "kubeconfig") {
		t.unchecked = []view.Line{unreadable("Kubeconfig", err)}
	}
	return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
}

// List leaves out what only a warning of a namesake needs, and Secrets of which a plan would remove none.
func (t *tenantView) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := t.Client.List(ctx, list, options...)
	kind, namespace := strings.TrimSuffix(resource.KindOf(list).Kind, "List"), new(client.ListOptions).ApplyOptions(options).Namespace
	if apierrors.IsForbidden(err) && (kind == "HostedCluster" && namespace == "" || t.besideDPUCluster(kind, namespace)) {
		return nil
	}
	return err
}

// listReaders lists the resources of a kind that may read a file's objects. A tenant can change only what those of its own namespaces read.
func (p *planner) listReaders(ctx context.Context, kind *Kind, inputs []*input) ([]*instance, error) {
	all, refusal := p.list(ctx, kind, "")
	if !apierrors.IsForbidden(refusal) {
		return all, refusal
	}
	listed := map[string]bool{}
	for _, in := range inputs {
		namespace := in.object.GetNamespace()
		if in.stored == nil || in.line.State == view.Keep || listed[namespace] {
			continue
		}
		some, err := p.list(ctx, kind, namespace)
		if all, listed[namespace] = append(all, some...), true; err != nil {
			return all, refusal
		}
	}
	return all, nil
}
