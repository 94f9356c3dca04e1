package boottemplate

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Names that HyperShift defines.
const (
	// AnnotationConfigVersion, on a NodePool, is a hash of all that goes into its ignition. Of the release, that is only the version.
	AnnotationConfigVersion = "hypershift.openshift.io/nodePoolCurrentConfigVersion"
	// CASecret and the Secrets that start with tokenPrefix are in the control plane's namespace.
	CASecret    = "ignition-server-ca-cert"
	tokenPrefix = "token-"
)

// IsInput says whether a Secret in a control plane's namespace is one that Locate may read.
func IsInput(secret client.Object) bool {
	return secret.GetName() == CASecret || strings.HasPrefix(secret.GetName(), tokenPrefix)
}

// PoolChanged says whether HyperShift has changed what Locate reads of a NodePool.
func PoolChanged(before, after *hypershift.NodePool) bool {
	return before.Annotations[AnnotationConfigVersion] != after.Annotations[AnnotationConfigVersion] || before.Status.Version != after.Status.Version
}

// Origin is the NodePool whose ignition the DPUs get.
type Origin struct {
	Cluster, NodePool     resource.Key
	ControlPlaneNamespace string
	// Serves gives the OpenShift version and the BlueField image that go with the NodePool's release image.
	Serves func(release string) (version, image string)
}

// Locate finds where the ignition is served, and HyperShift's hash of it. A failed read is left in objects.
func (o Origin) Locate(ctx context.Context, reader client.Reader, objects *resource.Objects) (_ ignition.Source, hash string, _ *resource.Problem) {
	missing := func(format string, args ...any) (ignition.Source, string, *resource.Problem) {
		return ignition.Source{}, "", resource.Transient(v1alpha1.ReasonIgnitionUnavailable, "Waiting for HyperShift to provide "+format+".", args...)
	}
	objects.Load(ctx, reader, resource.Ref[hypershift.HostedCluster](o.Cluster), resource.Ref[hypershift.NodePool](o.NodePool))
	cluster, pool := resource.Lookup[hypershift.HostedCluster](objects, o.Cluster), resource.Lookup[hypershift.NodePool](objects, o.NodePool)
	if cluster == nil || cluster.Status.IgnitionEndpoint == "" {
		return missing("status.ignitionEndpoint of %s", resource.Name[hypershift.HostedCluster](o.Cluster))
	}
	if pool == nil || pool.Annotations[AnnotationConfigVersion] == "" {
		return missing("the ignition token of %s; that pool's conditions say what it needs", resource.Name[hypershift.NodePool](o.NodePool))
	}
	// Tokens of earlier versions linger for hours, so the pool's own hash picks the Secret.
	hash = pool.Annotations[AnnotationConfigVersion]
	tokenKey := resource.Key{Namespace: o.ControlPlaneNamespace, Name: tokenPrefix + pool.Name + "-" + hash}
	caKey := resource.Key{Namespace: o.ControlPlaneNamespace, Name: CASecret}
	objects.Load(ctx, reader, resource.Ref[corev1.Secret](tokenKey), resource.Ref[corev1.Secret](caKey))
	token, ca := resource.Lookup[corev1.Secret](objects, tokenKey), resource.Lookup[corev1.Secret](objects, caKey)
	if token == nil || len(token.Data["token"]) == 0 {
		return missing("%s", resource.Name[corev1.Secret](tokenKey))
	}
	release := hypershift.ReleaseOf(pool)
	version, image := o.Serves(release)
	// A token's release is written once, and so stays behind a new pull-spec of the same version. Older HyperShifts note no version in it.
	first := cmp.Or(string(token.Data["release"]), release)
	switch {
	case first != release && cmp.Or(string(token.Data["release-version"]), pool.Status.Version) != version:
		return missing("the ignition token of %s for release %s; that pool's conditions say what it needs", resource.Describe(pool), release)
	case predates(token, image):
		return missing("the ignition token of %s for the image %s; that pool's conditions say what it needs", resource.Describe(pool), image)
	case ca == nil || len(ca.Data[corev1.TLSCertKey]) == 0:
		return missing("%s", resource.Name[corev1.Secret](caKey))
	}
	source := ignition.Source{Endpoint: cluster.Status.IgnitionEndpoint, CA: ca.Data[corev1.TLSCertKey], Token: token.Data["token"], Image: image}
	if first != release {
		source.Advice = fmt.Sprintf("It builds from %s; if that can no longer be pulled, delete %s, and HyperShift makes it anew.", first, resource.Describe(token))
	}
	return source, hash, nil
}

// predates says that a token was made before the NodePool's config named an image, and so is about to be replaced.
func predates(token *corev1.Secret, image string) bool {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(token.Data["config"])))
	if err != nil {
		return false
	}
	const limit = 16 << 20
	config, err := io.ReadAll(io.LimitReader(unpacked, limit))
	return err == nil && len(config) < limit && !bytes.Contains(config, []byte(image))
}
