package profile

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/bridge"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Names that HyperShift defines.
const (
	// AnnotationConfigVersion, on a NodePool, is a hash of all that goes into its ignition.
	AnnotationConfigVersion = "hypershift.openshift.io/nodePoolCurrentConfigVersion"
	// IgnitionCASecret and the Secrets that start with TokenPrefix are in the control plane's namespace.
	IgnitionCASecret = "ignition-server-ca-cert"
	TokenPrefix      = "token-"
)

// loadIgnition finds where the ignition is served, and gives its version. That follows an upgrade,
// a rotated Secret and a moved VIP, but not the token, which HyperShift replaces every few hours.
func (s *Snapshot) loadIgnition(ctx context.Context, reader client.Reader) (version string) {
	missing := func(format string, args ...any) string {
		s.NoIgnition = resource.Transient(v1alpha1.ReasonIgnitionUnavailable, "Waiting for HyperShift to provide "+format+".", args...)
		return ""
	}
	// A bridge whose state cannot be read says so itself. Until it is Ready, its ignition may be about to change.
	state, _ := bridge.ReadState(s.bridge)
	if state == nil || !resource.Ready(s.bridge) {
		s.NoIgnition = resource.Transient(v1alpha1.ReasonBridgeNotReady,
			"Waiting for %s to be Ready; its Ready condition says what it needs.", resource.Describe(s.bridge))
		return ""
	}
	clusterKey, poolKey := bridge.HostedClusterKey(s.bridge), s.local(state.NodePool)
	cluster, pool := read[hypershift.HostedCluster](ctx, reader, s, clusterKey), read[hypershift.NodePool](ctx, reader, s, poolKey)
	if cluster == nil || cluster.Status.IgnitionEndpoint == "" {
		return missing("status.ignitionEndpoint of %s", resource.Name[hypershift.HostedCluster](clusterKey))
	}
	if pool == nil || pool.Annotations[AnnotationConfigVersion] == "" {
		return missing("the ignition token of %s; that pool's conditions say what it needs", resource.Name[hypershift.NodePool](poolKey))
	}
	// Tokens of earlier versions linger for hours, so the pool's own hash picks the Secret.
	hash, namespace := pool.Annotations[AnnotationConfigVersion], bridge.ControlPlaneNamespace(s.bridge)
	tokenKey := resource.Key{Namespace: namespace, Name: TokenPrefix + pool.Name + "-" + hash}
	caKey := resource.Key{Namespace: namespace, Name: IgnitionCASecret}
	token, ca := read[corev1.Secret](ctx, reader, s, tokenKey), read[corev1.Secret](ctx, reader, s, caKey)
	release := hypershift.ReleaseOf(pool)
	switch {
	case token == nil || len(token.Data["token"]) == 0:
		return missing("%s", resource.Name[corev1.Secret](tokenKey))
	case len(token.Data["release"]) > 0 && string(token.Data["release"]) != release:
		return missing("the ignition token of %s for release %s", resource.Describe(pool), release)
	case ca == nil || len(ca.Data[corev1.TLSCertKey]) == 0:
		return missing("%s", resource.Name[corev1.Secret](caKey))
	}
	s.Ignition = ignition.Source{
		Endpoint: cluster.Status.IgnitionEndpoint, CA: ca.Data[corev1.TLSCertKey], Token: token.Data["token"],
		Image: state.ServedRelease(release).BlueFieldImage,
	}
	return resource.Digest(hash, s.Ignition.Image, s.bridge.Status.Endpoint)
}
