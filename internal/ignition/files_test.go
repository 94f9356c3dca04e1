package ignition

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
)

func scripts(t *testing.T) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(files, "files", func(file string, _ fs.DirEntry, err error) error {
		if text, _ := files.ReadFile(file); path.Ext(file) == ".sh" {
			found[strings.TrimPrefix(file, "files/")] = string(text)
		}
		return err
	}))
	require.Contains(t, found, "live/usr/local/bin/dpfhcp-install.sh")
	return found
}

func TestShellcheckFindsNothing(t *testing.T) {
	t.Parallel()
	command := exec.CommandContext(t.Context(), tool(t, "shellcheck"), append([]string{"--norc", "--external-sources"}, slices.Collect(maps.Keys(scripts(t)))...)...)
	command.Dir = "files"
	output, err := command.CombinedOutput()
	assert.NoError(t, err, string(output))
}

// This is what keeps the other tests off the machine's own disks and settings.
func TestEveryPathInAScriptStartsAtTheRoot(t *testing.T) {
	bare := regexp.MustCompile(`[\s"'<>=(]/(bin|boot|dev|etc|lib|opt|proc|run|sbin|sys|tmp|usr|var)/\w+`)
	for name, text := range scripts(t) {
		text = strings.NewReplacer(`"$root"/`, "ROOT/", "/dev/null", "", "/dev/urandom", "").Replace(text)
		assert.Empty(t, bare.FindAllString(text, -1), name)
	}
}

// rhcos has the units that ours name, with their order as the machine-config operator gives it.
var rhcos = map[string]string{
	"sysinit.target": "DefaultDependencies=no", "basic.target": "", "shutdown.target": "DefaultDependencies=no",
	"multi-user.target": "Wants=kubelet.service firstboot-osupdate.target NetworkManager.service", "network-pre.target": "", "network.target": "After=network-pre.target",
	"NetworkManager.service":                  "After=network-pre.target\nBefore=network.target\nWants=network.target",
	"NetworkManager-wait-online.service":      "After=NetworkManager.service\nBefore=network-online.target",
	"network-online.target":                   "After=network.target\nWants=NetworkManager-wait-online.service",
	"chrony-wait.service":                     "",
	"openvswitch.service":                     "After=network-pre.target\nBefore=network.target",
	"machine-config-daemon-pull.service":      "After=NetworkManager-wait-online.service",
	"machine-config-daemon-firstboot.service": "Requires=machine-config-daemon-pull.service\nAfter=machine-config-daemon-pull.service\nBefore=kubelet-dependencies.target",
	"firstboot-osupdate.target":               "Requires=machine-config-daemon-firstboot.service",
	"nodeip-configuration.service":            "After=NetworkManager-wait-online.service firstboot-osupdate.target\nBefore=ovs-configuration.service",
	"ovs-configuration.service":               "Requires=openvswitch.service\nAfter=openvswitch.service firstboot-osupdate.target",
	"kubelet-dependencies.target":             "Requires=network-online.target nodeip-configuration.service ovs-configuration.service\nWants=chrony-wait.service",
	"kubelet.service":                         "Requires=kubelet-dependencies.target\nAfter=kubelet-dependencies.target",
}

// verify gives what systemd-analyze says about a system with its units enabled. It starts nothing.
func verify(t *testing.T, system bfcfg.System) string {
	const units = "/etc/systemd/system/"
	c := newCard(t, system)
	for _, program := range []string{"/bin/true", "/bin/bash", "/usr/bin/nm-online", "/usr/bin/podman"} {
		c.write(program, "")
	}
	for name, order := range rhcos {
		if path.Ext(name) == ".service" {
			order += "\n[Service]\nType=oneshot\nExecStart=/bin/true"
		}
		c.write(units+name, "[Unit]\n"+order+"\n")
	}
	names := []string{"multi-user.target", "chrony-wait.service", "NetworkManager-wait-online.service"}
	for name, unit := range system.Units {
		names = append(names, name)
		c.write(units+name, *unit.Contents)
		install := regexp.MustCompile(`(?m)^(Wanted|Required)By=(.*)$`).FindStringSubmatch(*unit.Contents)
		require.NotNil(t, install, "nothing starts %s", name)
		require.Contains(t, rhcos, install[2])
		folder := c.root + units + install[2] + map[string]string{"Wanted": ".wants/", "Required": ".requires/"}[install[1]]
		require.NoError(t, os.MkdirAll(folder, 0o755))
		require.NoError(t, os.Symlink("../"+name, folder+name))
	}
	for _, name := range slices.Concat(names, slices.Collect(maps.Keys(rhcos))) {
		require.NoError(t, os.Chmod(c.root+units+name, 0o644))
	}
	command := exec.CommandContext(t.Context(), tool(t, "systemd-analyze"), append([]string{"verify", "--man=no", "--generators=no", "--root=" + c.root}, names...)...)
	command.Dir = c.root + units
	output, err := command.CombinedOutput()
	if err != nil {
		return string(output) + err.Error()
	}
	return string(output)
}

func TestSystemdTakesEveryUnitAndFindsNoCycle(t *testing.T) {
	t.Parallel()
	for name, zeroTrust := range modes {
		live, target := boot(t, BuiltIn{ZeroTrust: zeroTrust}, nil)
		assert.Empty(t, verify(t, live), name)
		assert.Empty(t, verify(t, target), name)
	}

	// The check itself must be able to fail.
	for says, line := range map[string]string{
		"ordering cycle": "[Unit]\nAfter=kubelet.service", "Unknown key": "[Unit]\nRestart=always", "absent.service": "[Unit]\nRequires=absent.service", "/usr/local/bin/absent": "[Service]\nExecStartPre=/usr/local/bin/absent",
	} {
		_, target := boot(t, BuiltIn{}, nil)
		*target.Units["dpu-agent.service"].Contents += line + "\n"
		assert.Contains(t, verify(t, target), says)
	}
}

func TestTheManualNamesEveryUnitAndItsExampleWorks(t *testing.T) {
	manual, err := os.ReadFile("../../docs/boot.md")
	require.NoError(t, err)
	var example v1alpha1.DPUProfile
	require.NoError(t, yaml.UnmarshalStrict(regexp.MustCompile("(?s)```yaml(.*?)```").FindSubmatch(manual)[1], &example))
	live, target := boot(t, BuiltIn{Additions: example.Spec.BootAdditions}, nil)
	for name, unit := range target.Units {
		assert.NotNil(t, unit.Contents, "the example changes %s, which is not there", name)
	}
	maps.Copy(live.Units, target.Units)
	delete(live.Units, "probe.service")
	for name := range live.Units {
		assert.True(t, strings.Contains(string(manual), "`"+strings.TrimSuffix(name, ".service")+"`"), name)
	}
}
