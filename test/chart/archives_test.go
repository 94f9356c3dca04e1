package chart

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestTheArchivesOfAReleaseInstall(t *testing.T) {
	dist := t.TempDir()
	shell := func(command ...string) string {
		out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	for _, build := range []string{"linux-arm64", "windows-amd64", "fips-linux-arm64"} {
		require.NoError(t, os.WriteFile(filepath.Join(dist, "kubectl-dpfhcp-"+build), []byte(build), 0o755))
	}
	shell(filepath.Join(theLab.Root, "hack/archives.sh"), "1.2.3", dist)

	var krew struct {
		Spec struct {
			Platforms []struct {
				Selector         struct{ MatchLabels map[string]string }
				URI, SHA256, Bin string
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(dist, "dpfhcp.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &krew))
	require.Len(t, krew.Spec.Platforms, 2)
	for _, platform := range krew.Spec.Platforms {
		archive, labels := filepath.Join(dist, path.Base(platform.URI)), platform.Selector.MatchLabels
		content, err := os.ReadFile(archive)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(content)), platform.SHA256)
		assert.Equal(t, labels["os"]+"-"+labels["arch"], shell("tar", "-xOzf", archive, platform.Bin))
		assert.Equal(t, labels["os"] == "windows", strings.HasSuffix(platform.Bin, ".exe"))
	}

	shell("tar", "-xzf", filepath.Join(dist, release+"-1.2.3-manifests.tar.gz"), "-C", dist, "--strip-components=1")
	apply := func(dir string) string {
		return run(t, "kubectl", "apply", "--server-side", "--dry-run=server", "--force-conflicts", "-k", filepath.Join(dist, dir))
	}
	assert.Contains(t, apply("crds"), "/dpfhcpbridges.dpfhcp.io ")
	assert.Contains(t, apply("operator"), "deployment.apps/"+release+" ")
	operator := run(t, "kubectl", "kustomize", filepath.Join(dist, "operator"))
	assert.Contains(t, operator, "/"+release+":1.2.3\n")
	assert.NotContains(t, operator, "kind: CustomResourceDefinition")
}
