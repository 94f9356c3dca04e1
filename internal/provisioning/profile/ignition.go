package profile

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/applied"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/desired"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/boot"
)

// Names that HyperShift defines.
const (
	// AnnotationConfigVersion, on a NodePool, is a hash of all that goes into its ignition.
	AnnotationConfigVersion = "hypershift.openshift.io/nodePoolCurrentConfigVersion"
	// IgnitionCASecret and the Secrets that start with TokenPrefix are in the control plane's namespace.
	IgnitionCASecret = "ignition-server-ca-cert"
	TokenPrefix      = "token-"
)

// BridgeReady says that a bridge is Ready for its present spec, so that its ignition is not about to change.
func BridgeReady(bridge *v1alpha1.DPFHCPBridge) bool {
	return bridge.DeletionTimestamp == nil && bridge.Status.ObservedGeneration == bridge.Generation &&
		meta.IsStatusConditionTrue(bridge.Status.Conditions, v1alpha1.ConditionReady)
}

// readIgnition finds where the ignition is served, and gives its version. That follows an upgrade,
// a rotated Secret and a moved VIP, but not the token, which HyperShift replaces every few hours.
func (r *reader) readIgnition(bridge *v1alpha1.DPFHCPBridge) (version string) {
	missing := func(format string, args ...any) string {
		r.NoIgnition = provisioning.Passing(v1alpha1.ReasonIgnitionUnavailable, "Waiting for HyperShift to provide "+format+".", args...)
		return ""
	}
	// A bridge whose record cannot be read says so itself.
	record, _ := applied.Read(bridge)
	if record == nil || !BridgeReady(bridge) {
		r.NoIgnition = provisioning.Passing(v1alpha1.ReasonBridgeNotReady,
			"Waiting for %s to be Ready; its Ready condition says what it needs.", kube.Bridge.Describe(kube.KeyOf(bridge)))
		return ""
	}
	clusterKey, poolKey := owner.HostedClusterKey(bridge), kube.Key{Namespace: bridge.Namespace, Name: record.NodePool}
	cluster, pool := r.find(kube.HostedCluster, clusterKey), r.find(kube.NodePool, poolKey)
	if cluster == nil || kube.Text(cluster, "status", "ignitionEndpoint") == "" {
		return missing("status.ignitionEndpoint of %s", kube.HostedCluster.Describe(clusterKey))
	}
	if pool == nil || pool.GetAnnotations()[AnnotationConfigVersion] == "" {
		return missing("the ignition token of %s; that pool's conditions say what it needs", kube.NodePool.Describe(poolKey))
	}
	// Tokens of earlier versions linger for hours, so the pool's own hash picks the Secret.
	hash, namespace := pool.GetAnnotations()[AnnotationConfigVersion], owner.ControlPlaneNamespace(bridge)
	tokenKey := kube.Key{Namespace: namespace, Name: TokenPrefix + poolKey.Name + "-" + hash}
	caKey := kube.Key{Namespace: namespace, Name: IgnitionCASecret}
	token, ca := kube.SecretData(r.find(kube.Secret, tokenKey)), kube.SecretData(r.find(kube.Secret, caKey))
	release := desired.ReleaseImage(pool)
	switch {
	case len(token["token"]) == 0:
		return missing("%s", kube.Secret.Describe(tokenKey))
	case len(token["release"]) > 0 && string(token["release"]) != release:
		return missing("the ignition token of %s for release %s", kube.NodePool.Describe(poolKey), release)
	case len(ca[corev1.TLSCertKey]) == 0:
		return missing("%s", kube.Secret.Describe(caKey))
	}
	r.Ignition = boot.Source{
		Endpoint: kube.Text(cluster, "status", "ignitionEndpoint"), CA: ca[corev1.TLSCertKey], Token: token["token"],
		Image: record.ServedRelease(release).BlueFieldImage,
	}
	return owner.Digest(hash, r.Ignition.Image, bridge.Status.Endpoint)
}
