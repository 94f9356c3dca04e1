package boottemplate

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func packed(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(out.Bytes())
}

func TestOnlyATokenOfThePoolsVersionAndImageIsUsed(t *testing.T) {
	const release, earlier, image = "mirror.example.com/ocp:4.22.1", "registry.example.com/ocp:earlier", "registry.example.com/bluefield:4.22.1"
	type data = map[string]string
	for name, tc := range map[string]struct {
		token       data
		poolVersion string
		waitsFor    string
		advises     bool
	}{
		"the pool's own":                         {token: data{"release": release, "config": packed("osImageURL: " + image)}},
		"a new pull-spec":                        {token: data{"release": earlier, "release-version": "4.22.1"}, advises: true},
		"a new pull-spec on an older HyperShift": {token: data{"release": earlier}, poolVersion: "4.22.1", advises: true},
		"an upgrade":                             {token: data{"release": earlier, "release-version": "4.22.0"}, poolVersion: "4.22.1", waitsFor: release},
		"an upgrade on an older HyperShift":      {token: data{"release": earlier}, poolVersion: "4.22.0", waitsFor: release},
		"a new image":                            {token: data{"release": release, "config": packed("osImageURL: other")}, waitsFor: image},
		"a config in another form":               {token: data{"release": release, "config": "other"}},
	} {
		t.Run(name, func(t *testing.T) {
			key := resource.Key{Namespace: "site", Name: "dpus"}
			cluster, pool := resource.Ref[hypershift.HostedCluster](key), resource.Ref[hypershift.NodePool](key)
			cluster.Status.IgnitionEndpoint = "ignition.example.com"
			pool.Annotations, pool.Spec.Release.Image, pool.Status.Version = data{AnnotationConfigVersion: "hash"}, release, tc.poolVersion
			token, ca := resource.Ref[corev1.Secret](resource.Key{Namespace: "cp", Name: "token-dpus-hash"}), resource.Ref[corev1.Secret](resource.Key{Namespace: "cp", Name: CASecret})
			token.Data, ca.Data = map[string][]byte{"token": []byte("token")}, map[string][]byte{corev1.TLSCertKey: []byte("ca")}
			for key, value := range tc.token {
				token.Data[key] = []byte(value)
			}
			origin := Origin{Cluster: key, NodePool: key, ControlPlaneNamespace: "cp", Serves: func(string) (string, string) { return "4.22.1", image }}

			var objects resource.Objects
			source, hash, problem := origin.Locate(t.Context(), fake.NewClientBuilder().WithScheme(resource.Scheme).WithObjects(cluster, pool, token, ca).Build(), &objects)
			require.NoError(t, objects.Err())
			if tc.waitsFor != "" {
				require.ErrorContains(t, problem.Err(), tc.waitsFor)
				return
			}
			require.Nil(t, problem)
			require.Equal(t, []string{"hash", "token", image}, []string{hash, string(source.Token), source.Image})
			require.Equal(t, tc.advises, source.Advice != "")
		})
	}
}
