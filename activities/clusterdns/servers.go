package clusterdns

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/clusterdns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dnsprovider"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// hostedAccount is the identity of a hosted cluster towards Google. Users' IAM bindings name it, so it never changes.
var hostedAccount = resource.Key{Namespace: "kube-system", Name: "dpf-hcp-bridge-dns"}

// tokenSeconds is the least that an API server grants.
const tokenSeconds = 600

func init() {
	resource.Register(corev1.SchemeGroupVersion, meta.RESTScopeNamespace, &corev1.ServiceAccount{}, &corev1.ServiceAccountList{})
	resource.Register(authenticationv1.SchemeGroupVersion, meta.RESTScopeNamespace, &authenticationv1.TokenRequest{})
}

func tokenFor(audience string) *authenticationv1.TokenRequest {
	return &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}, ExpirationSeconds: new(int64(tokenSeconds))}}
}

// parentServer has the platform's credentials, and never the cluster's.
func (s *scope) parentServer(ctx context.Context) (dnsprovider.Parent, error) {
	if server, problem := s.ParentProvider(); server != nil || problem != nil {
		return server, problem.Err()
	}
	account := resource.Ref[corev1.ServiceAccount](resource.Key{Namespace: s.Namespaces.Own, Name: s.settings.ServiceAccount})
	return s.settings.Google.CloudDNS(ctx, *s.Parent.Spec.Provider.CloudDNS, dnsprovider.Subject{
		Name: resource.Describe(account),
		Token: func(ctx context.Context, audience string) (string, error) {
			request := tokenFor(audience)
			if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
				return "", resource.Transient(v1alpha1.ReasonDNSLoginRejected, "The operator gets no token of its own: %s. Check --service-account, and the chart's rights.", err)
			}
			return request.Status.Token, nil
		},
	})
}

// zoneServer has the cluster's credentials, and never the platform's.
func (s *scope) zoneServer(ctx context.Context, zone *clusterdns.ZoneState) (dnsprovider.Zones, error) {
	if s.DNS.Spec.Provider.PowerDNS != nil {
		server, problem := s.PowerDNS(zone.Place)
		return server, problem.Err()
	}
	subject, err := s.hostedSubject(ctx)
	if err != nil {
		return nil, err
	}
	return s.settings.Google.CloudDNS(ctx, v1alpha1.CloudDNS{Project: zone.Place, WorkloadIdentity: s.DNS.Spec.Provider.CloudDNS.WorkloadIdentity}, subject)
}

func (s *scope) hostedSubject(ctx context.Context) (none dnsprovider.Subject, _ error) {
	key := clusterdns.ClusterKey(s.DNS)
	name := resource.Name[hypershift.HostedCluster](key)
	cluster, err := resource.Get[hypershift.HostedCluster](ctx, s.Client, key)
	switch {
	case err != nil:
		return none, err
	case cluster == nil && resource.Terminating(s.DNS):
		return none, resource.Blocked(v1alpha1.ReasonHostedClusterLost, "%s is gone, and only its token can delete its zones in Cloud DNS.", name)
	case cluster == nil || !cluster.Available() && !resource.Terminating(s.DNS):
		return none, resource.Transient(v1alpha1.ReasonHostedAPIUnreachable, "Waiting for %s to be available: its zones in Cloud DNS are written with its own token.", name)
	}
	return dnsprovider.Subject{
		ID: string(cluster.UID), Name: fmt.Sprintf("ServiceAccount %s of %s", hostedAccount, name),
		Token: func(ctx context.Context, audience string) (string, error) {
			token, err := s.hostedToken(ctx, cluster, audience)
			if err != nil {
				return "", resource.Transient(v1alpha1.ReasonHostedAPIUnreachable, "%s gives no token for Cloud DNS: %s. Check its control plane.", name, clusterdns.Plain(err.Error()))
			}
			return token, nil
		},
	}, nil
}

func (s *scope) hostedToken(ctx context.Context, cluster *hypershift.HostedCluster, audience string) (string, error) {
	secret, err := resource.Get[corev1.Secret](ctx, s.Client, cluster.KubeconfigKey())
	if err != nil {
		return "", err
	}
	admin, problem := bridge.ReadAdmin(cluster, secret)
	if problem != nil {
		return "", problem
	}
	api, err := s.Hosted.For(s.DNS.UID, hosted.Access{Kubeconfig: admin.Content, ControlPlaneNamespace: cluster.Namespace + "-" + cluster.Name})
	if err != nil {
		return "", err
	}
	defer s.Hosted.Forget(s.DNS.UID)
	return api.Token(ctx, hostedAccount, tokenFor(audience))
}
