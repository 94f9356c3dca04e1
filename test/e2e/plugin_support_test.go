package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

func TestPluginSupportBundleHoldsNoSecret(t *testing.T) {
	f := newFixture(t)
	f.PullSecret = lab.NewPullSecret(f.Namespace, "marker-password")
	f.PullSecret.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"stringData":{"password":"marker-applied"}}`}
	f.Bridge.Annotations = map[string]string{"example.com/note": "marker-annotation", "dpfhcp.io/note": "https://me:marker-login@example.com/marker-path/a?sig=marker-query"}
	f.Up()

	path := filepath.Join(t.TempDir(), "bundle.tar.gz")
	f.Plugin(0, "support-bundle", path).Says("Wrote " + path)
	f.Plugin(2, "support-bundle", path).Says("file exists")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	content := f.Unpack(path)
	for _, kept := range []string{
		"status/" + f.Namespace + "/bridge-dpus.txt", "doctor.txt", "kind: HostedCluster", "kind: IPAddressPool", "kind: Event",
		".dockerconfigjson: REDACTED", "https://REDACTED@example.com/.../a?REDACTED", lab.BlueFieldImage(lab.Version),
	} {
		assert.Contains(t, content, kept)
	}
	secrets := []string{"marker", "PRIVATE KEY", base64.StdEncoding.EncodeToString([]byte("user:marker-password"))}
	for _, secret := range []*corev1.Secret{f.PullSecret, f.SSHKey, f.Kubeconfig(), f.Secret(f.HostedCluster().Spec.SecretEncryption.AESCBC.ActiveKey.Name)} {
		for _, value := range secret.Data {
			secrets = append(secrets, string(value), base64.StdEncoding.EncodeToString(value))
		}
	}
	for _, secret := range secrets {
		assert.NotContains(t, content, secret)
	}
}

func TestPluginTellsAViewerWhatItCannotRead(t *testing.T) {
	f := newFixture(t)
	user := "viewer-of-" + f.Namespace
	f.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "viewer"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "dpf-hcp-bridge-viewer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	file := manifestOf(f, f.Bridge)
	f.Up()

	as := "--as=" + user
	f.Plugin(0, "wait", f.Bridge.Name, as).Says("is Ready")
	f.Plugin(0, "status", f.Bridge.Name, as).Says("✓ HostedCluster", "Not checked: you may not list dpus in namespace "+f.Namespace)
	f.Plugin(4, "why", f.Bridge.Name, "dpu", as).Says("? DPF Not checked", "? Hosted API Not checked")
	f.Plugin(4, "doctor", as).Says("✓ CRDs", "? Storage Not checked: you may not list storageclasses across the cluster")
	f.Plugin(4, "support-bundle", as).Says("? Secret Not checked", "Wrote dpfhcp-support-")
	planOf(f, 4, file, "-f", "-", as).Says("? Schema Not checked: you may not update dpfhcpbridges", "? Rules Not checked")
	planOf(f, 4, "", "--delete", f.Bridge.Name, as).Says("not everything could be checked")
	f.Plugin(2, "retry", f.Bridge.Name, as).Says("cannot patch")
	f.Plugin(2, "kubeconfig", f.Bridge.Name, as).Says("forbidden")
}

func TestPluginDoctorChecksTheLabsPrerequisites(t *testing.T) {
	newFixture(t).Plugin(1, "doctor").Says("✗ Deployment None of the chart's was found", "✓ MetalLB", "etcdStorageClass can be", "✓ HyperShift release", "which is supported")
}

func TestPluginNamesAClusterThatItCannotReach(t *testing.T) {
	f := newFixture(t)
	ports, err := theLab.ReservePorts(1)
	require.NoError(t, err)
	server := fmt.Sprint("127.0.0.1:", ports[0])
	for _, args := range [][]string{{"doctor"}, {"status", "dpus"}, {"hosts"}, {"support-bundle"}, {"plan", "-f", filepath.Join(theLab.Root, "deploy/samples/bridge.yaml"), "-n", "dpu-clusters"}} {
		f.Plugin(2, append(args, "--server=https://"+server)...).Says("cannot reach the cluster at " + server)
	}
}
