package chart

import (
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	spdxjson "github.com/spdx/tools-golang/json"
	"github.com/spdx/tools-golang/spdxlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// makeAndPullImage runs "make image" against a real registry, for this machine's platform alone.
func makeAndPullImage(t *testing.T) v1.Image {
	registry, err := theLab.StartRegistry(t.Context())
	require.NoError(t, err)
	t.Cleanup(registry.Kill)
	tag, err := name.NewTag(registry.Address + "/" + release + ":1.2.3")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), registry.Logins(registry.Password)[corev1.DockerConfigJsonKey], 0o600))
	build := exec.CommandContext(t.Context(), "make", "-C", theLab.Root, "image", "VERSION=1.2.3", "PLATFORMS=linux/"+runtime.GOARCH, "IMAGE="+tag.String())
	build.Env = append(os.Environ(), "DOCKER_CONFIG="+dir, "SSL_CERT_DIR=/etc/ssl/certs:"+filepath.Dir(tempFile(t, registry.CA)))
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)

	access := registry.Access(t.Context())
	image, err := remote.Image(tag, append(access, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))...)
	require.NoError(t, err)
	checkSBOM(t, tag.Context(), image, access)
	return image
}

func checkSBOM(t *testing.T, repository name.Repository, image v1.Image, access []remote.Option) {
	digest, err := image.Digest()
	require.NoError(t, err)
	referrers, err := remote.Referrers(repository.Digest(digest.String()), access...)
	require.NoError(t, err)
	listed, err := referrers.IndexManifest()
	require.NoError(t, err)
	require.Len(t, listed.Manifests, 1)
	assert.Equal(t, "application/spdx+json", listed.Manifests[0].ArtifactType)
	sbom, err := remote.Image(repository.Digest(listed.Manifests[0].Digest.String()), access...)
	require.NoError(t, err)
	layers, err := sbom.Layers()
	require.NoError(t, err)
	content, err := layers[0].Compressed()
	require.NoError(t, err)
	defer content.Close()
	document, err := spdxjson.Read(content)
	require.NoError(t, err)
	require.NoError(t, spdxlib.ValidateDocument(document))
	versions := map[string]string{}
	for _, module := range document.Packages {
		versions[module.PackageName] = module.PackageVersion
	}
	assert.Contains(t, readFile(t, "go.mod"), "\tgo.temporal.io/sdk "+versions["go.temporal.io/sdk"]+"\n")
	assert.NotContains(t, versions, "go.etcd.io/etcd/server/v3", "the lab's tools are not in the image")
}

// startFromImage runs a replica with nothing but the image's files and a ServiceAccount's, as the image's user.
func startFromImage(t *testing.T, image v1.Image, services map[string]string) *pod {
	root := t.TempDir()
	unpack := exec.CommandContext(t.Context(), "tar", "-x", "-C", root)
	unpack.Stdin = mutate.Extract(image)
	out, err := unpack.CombinedOutput()
	require.NoError(t, err, "%s", out)

	spec := read(t, release, &appsv1.Deployment{}).Spec.Template.Spec
	token, err := theLab.Management.Clientset.CoreV1().ServiceAccounts(lab.Namespace).
		CreateToken(t.Context(), spec.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)
	account := filepath.Join(root, "var/run/secrets/kubernetes.io/serviceaccount")
	require.NoError(t, os.MkdirAll(account, 0o755))
	for file, content := range map[string]string{"token": token.Status.Token, "namespace": lab.Namespace, "ca.crt": string(theLab.Management.Config.CAData)} {
		require.NoError(t, os.WriteFile(filepath.Join(account, file), []byte(content), 0o644))
	}

	config, err := image.ConfigFile()
	require.NoError(t, err)
	require.Nil(t, spec.Containers[0].SecurityContext.RunAsUser, "the image's user is the one that runs")
	user, group, _ := strings.Cut(config.Config.User, ":")
	require.Regexp(t, `^[1-9]\d*$`, user, "runAsNonRoot takes only a number")
	unshare, err := theLab.Tool("unshare")
	require.NoError(t, err)
	server, err := url.Parse(theLab.Management.Config.Host)
	require.NoError(t, err)
	command := append([]string{unshare, "--map-user=" + user, "--map-group=" + group, "--root=" + root}, config.Config.Entrypoint...)
	return startPod(t, release, program{command, root}, services, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
}

// makeReadOnly stands for readOnlyRootFilesystem.
func makeReadOnly(t *testing.T, root string) {
	chmod := func(mode fs.FileMode) {
		require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, mode) }))
	}
	chmod(0o555)
	t.Cleanup(func() { chmod(0o755) })
}
