package main

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func buildFor(t *testing.T, goos, goarch string) string {
	path := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", "build", "-o", path, "./testdata/empty")
	build.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return path
}

func newRepository(t *testing.T) string {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://") + "/bridge"
}

func TestEachPlatformGetsItsBinaryAndWhatTheDockerfileGives(t *testing.T) {
	reference := newRepository(t) + ":1.2.3"
	binaries := map[string]string{"amd64": buildFor(t, "linux", "amd64"), "arm64": buildFor(t, "linux", "arm64")}
	push := func() string {
		pushed, err := publish(t.Context(), reference, "1.2.3", "../../LICENSE", []string{binaries["amd64"], binaries["arm64"]})
		require.NoError(t, err)
		return pushed
	}
	assert.Equal(t, push(), push(), "the digest is reproducible")
	tag, err := name.NewTag(reference)
	require.NoError(t, err)
	dockerfile, err := os.ReadFile("../../Dockerfile")
	require.NoError(t, err)
	_, last, _ := strings.Cut(strings.ReplaceAll(string(dockerfile), "$VERSION", "1.2.3"), "FROM scratch\n")

	for architecture, binary := range binaries {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		require.NoError(t, err)
		require.NoError(t, validate.Image(image))
		config, err := image.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, architecture, config.Architecture)
		assert.Contains(t, last, "USER "+config.Config.User+"\n")
		assert.Contains(t, last, `ENTRYPOINT ["`+strings.Join(config.Config.Entrypoint, `", "`)+`"]`)
		assert.Contains(t, last, `CMD ["`+strings.Join(config.Config.Cmd, `", "`)+`"]`)
		labels := map[string]string{}
		for _, label := range regexp.MustCompile(`(org\.\S+)=(\S+)`).FindAllStringSubmatch(last, -1) {
			labels[label[1]] = label[2]
		}
		assert.Equal(t, labels, config.Config.Labels)

		files := map[string][]byte{}
		for archive := tar.NewReader(mutate.Extract(image)); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			assert.EqualValues(t, 0o004, header.Mode&0o026, "any user reads %s, and only root writes it", header.Name)
			if header.Typeflag == tar.TypeReg {
				files["/"+header.Name], err = io.ReadAll(archive)
				require.NoError(t, err)
			}
		}
		copies := regexp.MustCompile(`(?m)^COPY.* (\S+) (\S+)$`).FindAllStringSubmatch(last, -1)
		assert.Len(t, files, len(copies))
		for _, copied := range copies {
			assert.NotEmpty(t, files[copied[2]+filepath.Base(copied[1])], copied[0])
		}
		built, err := os.ReadFile(binary)
		require.NoError(t, err)
		assert.True(t, string(built) == string(files["/dpf-hcp-bridge"]))
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]))
	}
}

func TestWhatCannotRunOrHasNoClearNameIsRefused(t *testing.T) {
	repository, good := newRepository(t), buildFor(t, "linux", "amd64")
	for want, c := range map[string]struct{ reference, binary string }{
		"is not REGISTRY/REPOSITORY:TAG": {repository, good},
		"is not a Go program":            {repository + ":1", "../../LICENSE"},
		"GOOS=linux":                     {repository + ":1", buildFor(t, "darwin", "arm64")},
	} {
		_, err := publish(t.Context(), c.reference, "1", "../../LICENSE", []string{good, c.binary})
		assert.ErrorContains(t, err, want)
	}
}
