package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

func TestTheCommandsOfTheDayTwoPageWork(t *testing.T) {
	s := runningSite(t)
	page, err := os.ReadFile(filepath.Join(theLab.Root, "docs", "kinds", "dpfhcpbridge.md"))
	require.NoError(t, err)
	dir, vip := t.TempDir(), labtest.NewVIP()
	save := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	save("pull-secret.json", lab.NewPullSecret("", "rotated").Data[".dockerconfigjson"])
	save("id_ed25519.pub", lab.NewSSHKey("").Data["id_rsa.pub"])
	lost := s.HostedCluster()
	ours := strings.NewReplacer("dpu-clusters", s.Namespace, "sample", s.Bridge.Name, "192.0.2.20", vip, "$LOST_UID", string(lost.UID))

	for _, block := range shellBlock.FindAllStringSubmatch(string(page), -1) {
		script := ours.Replace(block[1])
		switch {
		case strings.Contains(script, "confirm-recreate"):
			s.Remove(lost)
			s.WaitDeleted(lost)
		case strings.Contains(script, "Orphan"):
			manifest := lab.NewBridge(s.Namespace, s.Bridge.Name, vip)
			manifest.APIVersion, manifest.Kind, manifest.Spec = v1alpha1.GroupVersion.String(), "DPFHCPBridge", s.Get().Spec
			text, err := yaml.Marshal(manifest)
			require.NoError(t, err)
			save("bridge.yaml", text)
		}
		ctx, cancel := context.WithTimeout(s.Ctx, 2*labtest.Timeout)
		shell := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
		shell.Dir, shell.WaitDelay, shell.Env = dir, labtest.Timeout, []string{
			"PATH=" + theLab.ToolDir() + ":" + os.Getenv("PATH"), "HOME=" + theLab.Dir,
			"KUBECONFIG=" + theLab.Management.Kubeconfig, "TEMPORAL_ADDRESS=" + theLab.Temporal.Address,
		}
		out, err := shell.CombinedOutput()
		cancel()
		require.NoError(t, err, "%s\n%s", script, out)
		if strings.Contains(script, "delete dpfbridge") {
			s.WaitGone()
		} else {
			s.waitSettled()
		}
	}
	s.WaitDeleted(lost)
}
