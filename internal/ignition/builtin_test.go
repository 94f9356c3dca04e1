package ignition

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
)

const (
	profiles = "/etc/NetworkManager/system-connections/"

	hosted = `{"ignition":{"version":"3.2.0"},
"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["ssh-ed25519 AAAA {{ .DPUUID }}@example.com"]}]},
"storage":{"files":[
 {"path":"/var/lib/kubelet/config.json","mode":384,"contents":{"source":"data:,marker-pull-secret"}},
 {"path":"/etc/hostname","contents":{"source":"data:,hosted"}},
 {"path":"/etc/sysconfig/openvswitch","contents":{"source":"data:,hosted","verification":{"hash":"sha256-0000000000000000000000000000000000000000000000000000000000000000"}}}]},
"systemd":{"units":[{"name":"probe.service","enabled":true,"contents":"[Service]\nExecStart=/usr/bin/podman inspect --format '{{.State.Running}}' probe\n[Install]\nWantedBy=multi-user.target\n",
 "dropins":[{"name":"10-hosted.conf","contents":"[Service]\nNice=1\n"}]}]}}`

	sampleFlavor = `
grub: {kernelParameters: [console=ttyAMA0, iommu.passthrough=1, hugepagesz=2M, hugepages=250]}
nvconfig: [{device: "*", parameters: [SRIOV_EN=1, NUM_OF_VFS=46, PF_TOTAL_SF=20]}]
ovs: {rawConfigScript: "ovs-vsctl --may-exist add-br br-sfc\n"}
`
)

var modes = map[string]bool{"zero-trust": true, "trusted-host": false}

func spec(t *testing.T, text string) []byte {
	t.Helper()
	flavor, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return flavor
}

func dataFor(t *testing.T, b BuiltIn) bfcfg.Data {
	t.Helper()
	var flavor any
	require.NoError(t, yaml.Unmarshal(b.Flavor, &flavor))
	data, err := bfcfg.NewData("dpf", "dpu-1", "uid-1", map[string]any{"kind": "DPUFlavor", "spec": flavor}, b.ZeroTrust, b.ControlPlaneMTU)
	require.NoError(t, err)
	return data
}

// boot takes a template through DPF and Ignition. Without data, DPF is 26.4.
func boot(t *testing.T, b BuiltIn, data any) (live, target bfcfg.System) {
	t.Helper()
	require.NoError(t, b.Check())
	template, err := b.Render([]byte(hosted))
	require.NoError(t, err)
	config, err := bfcfg.Render(template, cmp.Or(data, any(new(dataFor(t, b)))), nil)
	require.NoError(t, err)
	live, err = bfcfg.Read(config)
	require.NoError(t, err)
	target, err = bfcfg.Read([]byte(live.Files[targetPath]))
	require.NoError(t, err)
	return live, target
}

func TestBothStagesAreValidInBothModes(t *testing.T) {
	for name, zeroTrust := range modes {
		t.Run(name, func(t *testing.T) {
			b := BuiltIn{Flavor: spec(t, sampleFlavor), ZeroTrust: zeroTrust}
			template, err := b.Render([]byte(hosted))
			require.NoError(t, err)
			again, _ := b.Render([]byte(hosted))
			assert.True(t, template == again, "the same inputs give the same text")
			assert.NoError(t, checkActions(template))
			assert.NotContains(t, template, "@CONTROL_PLANE_MTU@")

			data := dataFor(t, b)
			config, err := bfcfg.Render(template, data, nil)
			require.NoError(t, err)
			assert.NoError(t, bfcfg.Boots(config))
			assert.Contains(t, string(config), "bfb_modify_os")
			live, target := boot(t, b, nil)
			for _, stage := range []string{string(config), live.Files[targetPath]} {
				_, findings, err := v3_4.Parse([]byte(stage))
				require.NoError(t, err)
				assert.Empty(t, findings.String(), "not even a warning")
			}

			assert.Equal(t, "dpu-1", live.Files["/etc/hostname"])
			assert.Equal(t, data.DPUFlavorYAML, live.Files["/etc/dpfhcp/flavor.yaml"])
			assert.Equal(t, data.BootstrapKubeconfig, live.Files[kubeconfigPath])
			assert.Equal(t, []int{0o600, 0o600}, []int{live.Modes[kubeconfigPath], live.Modes[targetPath]})
			assert.EqualValues(t, "ssh-ed25519 AAAA {{ .DPUUID }}@example.com", live.Config.Passwd.Users[0].SSHAuthorizedKeys[0])
			assert.Equal(t, "marker-pull-secret", target.Files["/var/lib/kubelet/config.json"])
			assert.Contains(t, *target.Units["probe.service"].Contents, "{{.State.Running}}")
			assert.Contains(t, target.Files["/etc/sysconfig/openvswitch"], "root:root")
			assert.NotContains(t, live.Files[targetPath], "sha256-", "the hash of a replaced file goes with it")
			assert.NotContains(t, target.Units, "dpfhcp-install.service")

			for _, system := range []bfcfg.System{live, target} {
				assert.Equal(t, zeroTrust, strings.Contains(system.Files[profiles+"oob_net0.nmconnection"], "method=auto"))
				assert.Equal(t, 0o600, system.Modes[profiles+"tmfifo_net0.nmconnection"])
			}
			_, bridged := target.Files[profiles+"br-comm-ch.nmconnection"]
			_, reports := target.Units["dpfhcp-report.service"]
			assert.Equal(t, []bool{!zeroTrust, !zeroTrust}, []bool{bridged, reports}, "only a trusted host is used")
		})
	}
}

const (
	kubeconfigPath = "/var/lib/dpf/dpuagent/bootstrap-kubeconfig"
	caPath         = "/etc/pki/ca-trust/source/anchors/dpf.crt"
)

func TestOneTemplateServesEachReleaseOfDPF(t *testing.T) {
	b := BuiltIn{ZeroTrust: true}
	live, _ := boot(t, b, nil)
	assert.Empty(t, live.Files[caPath])
	live, _ = boot(t, b, &bfcfg.LaterData{Data: dataFor(t, b), CATrustBundle: "the\n\"CA\""})
	assert.Equal(t, "the\n\"CA\"", live.Files[caPath])

	template, err := b.Render([]byte(hosted))
	require.NoError(t, err)
	spiffe := dataFor(t, b)
	spiffe.BootstrapKubeconfig = ""
	_, err = bfcfg.Render(template, spiffe, nil)
	assert.ErrorContains(t, err, "does not support SPIFFE")
}

func TestEachMTUReachesItsInterfaces(t *testing.T) {
	_, target := boot(t, BuiltIn{}, nil)
	assert.NotContains(t, target.Files, profiles+"p0.nmconnection")

	_, trusted := boot(t, BuiltIn{ControlPlaneMTU: 1400, HighSpeedMTU: 9000}, nil)
	for name, mtu := range map[string]int{"p0": 9000, "p1": 9000, "pf0hpf": 9000, "pf1hpf": 9000, "pf0vf0": 1400, "br-comm-ch": 1400} {
		assert.Contains(t, trusted.Files[profiles+name+".nmconnection"], fmt.Sprintf("\nmtu=%d\n", mtu), name)
		assert.Contains(t, trusted.Files[profiles+name+".nmconnection"], "\ninterface-name="+name+"\n")
	}
	live, _ := boot(t, BuiltIn{ZeroTrust: true, ControlPlaneMTU: 1400}, nil)
	assert.Contains(t, live.Files[profiles+"oob_net0.nmconnection"], "\nmtu=1400\n")
}

func TestTheFlavorWinsOverTheTemplateAndAdditionsOverBoth(t *testing.T) {
	unit := "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
	live, target := boot(t, BuiltIn{
		Flavor: spec(t, `configFiles:
- {path: /etc/mellanox/mlnx-bf.conf, operation: override, raw: "flavor\n", permissions: "0640"}
- {path: /etc/mellanox//mlnx-bf.conf, operation: append, raw: "more\n"}
- {path: /etc/mellanox/mlnx-ovs.conf, operation: append, raw: "flavor\n"}
- {path: /var/lib/kubelet/config.json, operation: append, raw: "!"}
- {path: /etc/hosts, operation: append, raw: "192.0.2.1 example.com\n"}
- {path: /etc/mellanox/mlnx-sf.conf}
- {path: /etc/later, type: agent-applied, contentFrom: {configMapKeyRef: {name: later, key: later}}}`),
		Additions: &v1alpha1.BootAdditions{
			Files: []v1alpha1.BootFile{
				{Path: "/etc/mellanox/mlnx-ovs.conf", Contents: "addition\n"},
				{Path: profiles + "oob_net0.nmconnection", Contents: "static", Stage: v1alpha1.BootStageLive},
				{Path: "/usr/local/bin/mine", Contents: "#!/bin/sh\n", Permissions: "0755"},
			},
			Units: []v1alpha1.BootUnit{
				{Name: "mine.service", Contents: unit},
				{Name: "probe.service", DropIns: []v1alpha1.BootDropIn{{Name: "50-mine.conf", Contents: "[Service]\nNice=2\n"}}},
				{Name: "dpfhcp-firmware.service", Mask: true},
				{Name: "dpfhcp-ovs.service", Enabled: new(false)},
			},
		},
	}, nil)
	for path, want := range map[string]struct {
		text string
		mode int
	}{
		"/etc/mellanox/mlnx-bf.conf": {"flavor\nmore\n", 0o640}, "/etc/mellanox/mlnx-ovs.conf": {"addition\n", 0o644}, "/etc/mellanox/mlnx-sf.conf": {"", 0o644},
		"/var/lib/kubelet/config.json": {"marker-pull-secret!", 0o600}, "/usr/local/bin/mine": {"#!/bin/sh\n", 0o755}, "/etc/hosts": {"192.0.2.1 example.com\n", 0},
	} {
		assert.Equal(t, want.text, target.Files[path], path)
		assert.Equal(t, want.mode, target.Modes[path], path)
	}
	for _, file := range target.Config.Storage.Files {
		assert.Equal(t, file.Path == "/etc/hosts", file.Contents.Source == nil, "only an append keeps the system's own %s", file.Path)
	}
	assert.NotContains(t, target.Files, "/etc/later")
	assert.Equal(t, "static", live.Files[profiles+"oob_net0.nmconnection"])
	assert.Equal(t, 0o600, live.Modes[profiles+"oob_net0.nmconnection"])
	assert.NotEqual(t, "static", target.Files[profiles+"oob_net0.nmconnection"])
	assert.NotContains(t, live.Units, "mine.service")

	assert.True(t, *target.Units["mine.service"].Enabled)
	assert.Contains(t, *target.Units["probe.service"].Contents, "podman")
	assert.Len(t, target.Units["probe.service"].Dropins, 2)
	assert.True(t, *target.Units["dpfhcp-firmware.service"].Mask)
	assert.Nil(t, target.Units["dpfhcp-firmware.service"].Enabled)
	assert.False(t, *target.Units["dpfhcp-ovs.service"].Enabled)
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{
		"{{", "}}", "{", "{{ .DPUUID }}", "{{ fail `x` }}", `"`, "'", "`", `\`, `\u007b`, "%", "%0A", "+", " ", "$(reboot)", "ü", "\u2028", "<&>", "#", ";", "?",
		"@IGNITION_BASE64@", "@CONTROL_PLANE_MTU@", `"source":"data:,/etc/hostname"`, "data:,/etc/hostname",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 25 {
		line := pieces[round%len(pieces)]
		for range random.IntN(8) {
			line += pieces[random.IntN(len(pieces))]
		}
		text, unit := line+"\n\t"+line, "[Unit]\nDescription="+line+".\n"
		flavor, _ := json.Marshal(map[string]any{
			"ovs": map[string]any{"rawConfigScript": text}, "configFiles": []any{map[string]any{"path": "/etc/flavor", "raw": text}},
		})
		b := BuiltIn{Flavor: flavor, ZeroTrust: round%2 == 0, Additions: &v1alpha1.BootAdditions{}}
		name := "/etc/a" + strings.ReplaceAll(line, "/", "")
		for _, stage := range []v1alpha1.BootStage{v1alpha1.BootStageLive, v1alpha1.BootStageTarget} {
			b.Additions.Files = append(b.Additions.Files, v1alpha1.BootFile{Path: name, Contents: text, Stage: stage})
			b.Additions.Units = append(b.Additions.Units, v1alpha1.BootUnit{Name: "mine.service", Contents: unit, Stage: stage})
		}
		live, target := boot(t, b, nil)
		require.Equal(t, []string{text, text, text, text}, []string{live.Files[name], target.Files[name], target.Files["/etc/flavor"], target.Files[ovsPath]})
		require.Equal(t, []string{unit, unit}, []string{*live.Units["mine.service"].Contents, *target.Units["mine.service"].Contents})
		require.Equal(t, "dpu-1", live.Files["/etc/hostname"])
	}
}

func TestTextSavedOnWindowsGivesWhatCleanTextGives(t *testing.T) {
	with := func(text string) BuiltIn {
		flavor, _ := json.Marshal(map[string]any{"ovs": map[string]any{"rawConfigScript": text}, "configFiles": []any{map[string]any{"path": "/etc/b", "raw": text}}})
		return BuiltIn{Flavor: flavor, Additions: &v1alpha1.BootAdditions{
			Files: []v1alpha1.BootFile{{Path: "/etc/a", Contents: text}},
			Units: []v1alpha1.BootUnit{{Name: "a.service", Contents: text, DropIns: []v1alpha1.BootDropIn{{Name: "a.conf", Contents: text}}}},
		}}
	}
	clean, saved := with("[Unit]\nDescription=a\n"), with("\ufeff[Unit]\r\nDescription=a\r\n")
	want, err := clean.Render([]byte(hosted))
	require.NoError(t, err)
	got, _ := saved.Render([]byte(hosted))
	assert.True(t, want == got, "the templates are the same")
	assert.Equal(t, BuiltIn{Additions: clean.Additions}.Digest(), BuiltIn{Additions: saved.Additions}.Digest())
	assert.Contains(t, saved.Additions.Files[0].Contents, "\r", "the caller's object is left alone")
}

func TestWhatWouldFailOnTheDPUIsNamedBeforehand(t *testing.T) {
	file := func(f v1alpha1.BootFile) BuiltIn {
		return BuiltIn{Additions: &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{f}}}
	}
	unit := func(u v1alpha1.BootUnit) BuiltIn {
		return BuiltIn{Additions: &v1alpha1.BootAdditions{Units: []v1alpha1.BootUnit{u}}}
	}
	flavor := func(text string) BuiltIn { return BuiltIn{Flavor: spec(t, text)} }
	for says, b := range map[string]BuiltIn{
		`files[0] has the path "etc/a", which is not the absolute path`: file(v1alpha1.BootFile{Path: "etc/a"}),
		`"/etc/a\nb", which is not`:                                     file(v1alpha1.BootFile{Path: "/etc/a\nb"}),
		"/usr/bin/a, which is read-only":                                file(v1alpha1.BootFile{Path: "/usr/local/../bin/a"}),
		"/etc/hostname, which the installer needs":                      file(v1alpha1.BootFile{Path: "/etc/hostname"}),
		"target.ign, which the installer needs":                         file(v1alpha1.BootFile{Path: targetPath, Stage: v1alpha1.BootStageLive}),
		"/etc/mellanox, which cannot be a file":                         file(v1alpha1.BootFile{Path: "/etc/mellanox"}),
		"/var/lib/dpf, which cannot be a file":                          file(v1alpha1.BootFile{Path: "/var/lib/dpf"}),
		"/var/lib/dpfhcp, which cannot be a file":                       file(v1alpha1.BootFile{Path: "/var/lib/dpfhcp", Stage: v1alpha1.BootStageLive}),
		"the file /etc/systemd/system/dpu-agent.service: path conflict": file(v1alpha1.BootFile{Path: "/etc/systemd/system/dpu-agent.service"}),
		"the unit a.service: invalid unit content":                      unit(v1alpha1.BootUnit{Name: "a.service", Contents: "[Unit] marker\n"}),
		"the unit a.txt: invalid systemd unit extension":                unit(v1alpha1.BootUnit{Name: "a.txt", Mask: true}),
		"units[0] (a.service) is masked":                                unit(v1alpha1.BootUnit{Name: "a.service", Mask: true, Enabled: new(true)}),
		"units[0] (a.service) changes nothing":                          unit(v1alpha1.BootUnit{Name: "a.service"}),
		"configFiles[0] has the path /lib/udev/a, which is read-only":   flavor("configFiles: [{path: /lib/udev/a, raw: marker}]"),
		`configFiles[0] has the permissions "rw"`:                       flavor("configFiles: [{path: /etc/a, permissions: rw}]"),
		"configFiles.permissions must not be of type number":            flavor("configFiles: [{path: /etc/a, permissions: 0644}]"),
		"NUM_OF_VFS in the flavor's nvconfig must be a number":          flavor("nvconfig: [{parameters: ['NUM_OF_VFS=$(marker)']}]"),
		"PF_TOTAL_SF in the flavor's nvconfig must be a number":         flavor("nvconfig: [{parameters: [PF_TOTAL_SF=-1]}]"),
		"not a DPUFlavor's spec":                                        flavor("[marker]"),
	} {
		err := b.Check()
		if assert.ErrorContains(t, err, says) {
			assert.NotContains(t, err.Error(), "marker")
			_, same := b.Render([]byte(hosted))
			assert.EqualError(t, same, err.Error())
		}
	}
}

func TestTheHostedIgnitionKeepsANewerSpecAndIsNeverQuoted(t *testing.T) {
	for given, want := range map[string]string{"3.0.0": "3.4.0", "3.4.0": "3.4.0", "3.5.0": "3.5.0"} {
		config, err := parseHosted([]byte(`{"ignition":{"version":"` + given + `"}}`))
		require.NoError(t, err)
		assert.Equal(t, want, config.Ignition.Version)
	}
	for says, body := range map[string]string{
		"has spec 2.2":           `{"ignition":{"version":"2.2.0"}}`,
		"not an ignition config": `marker`,
		"the file /etc/a":        `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,marker {{"}}]}}`,
		"the unit a.service":     `{"ignition":{"version":"3.2.0"},"systemd":{"units":[{"name":"a.service","contents":"[Unit] marker"}]}}`,
	} {
		_, err := BuiltIn{}.Render([]byte(body))
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "marker")
	}
}

// A profile's revision is made from the digest, so a change of these values would outdate every DPU.
func TestTheDigestFollowsTheInputsAndNothingElse(t *testing.T) {
	additions := &v1alpha1.BootAdditions{
		Files: []v1alpha1.BootFile{{Path: "/etc/a", Contents: "a", Permissions: "0600", Append: true}},
		Units: []v1alpha1.BootUnit{{Name: "a.service", Contents: "a", Enabled: new(false), DropIns: []v1alpha1.BootDropIn{{Name: "a.conf", Contents: "a"}}}},
	}
	var digests []string
	for _, b := range []BuiltIn{{}, {ZeroTrust: true}, {ControlPlaneMTU: 9000}, {HighSpeedMTU: 9000}, {Flavor: []byte(`{"b": 1, "a": 2}`)}, {Additions: additions}} {
		digests = append(digests, b.Digest())
	}
	assert.Equal(t, "6b4f850b00bf 370b32c5bf35 0c20961d49a5 aac7824a9cf3 d43dfee7e5e6 781a9124b7a8", strings.Join(digests, " "))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(digests))), len(digests))
	assert.Equal(t, digests[0], BuiltIn{Flavor: []byte("{}"), ControlPlaneMTU: 1500, HighSpeedMTU: 1500, Additions: &v1alpha1.BootAdditions{}}.Digest())
	assert.Equal(t, digests[4], BuiltIn{Flavor: []byte(`{"a":2,"b":1}`)}.Digest())
}

// hostedOf is an ignition with so many bytes that do not compress.
func hostedOf(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return fmt.Appendf(nil, `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/noise","contents":{"source":"data:,%s"}}]}}`, url.PathEscape(fmt.Sprintf("%x", noise)))
}

func TestTheBuiltInTemplateMustFitAConfigMap(t *testing.T) {
	_, err := BuiltIn{}.Render(hostedOf(800 << 10))
	require.ErrorIs(t, err, ErrTooLarge)
	assert.ErrorContains(t, err, "1048576")
}

func TestNoTemplatePassesDPFsLimitUnannounced(t *testing.T) {
	for name, zeroTrust := range modes {
		script := strings.Repeat("ovs-vsctl --may-exist add-port br-sfc p0 -- set Interface p0 type=dpdk\n", 40)
		b := BuiltIn{ZeroTrust: zeroTrust, Flavor: spec(t, strings.Replace(sampleFlavor, "ovs-vsctl", strings.ReplaceAll(script, "\n", `\n`), 1))}
		template, err := b.Render([]byte(hosted))
		require.NoError(t, err)
		assert.False(t, OverDPFLimit(template, b.Flavor))

		// As kubectl apply leaves it.
		flavor := map[string]any{"spec": json.RawMessage(b.Flavor), "metadata": map[string]any{
			"annotations":   map[string]any{"kubectl.kubernetes.io/last-applied-configuration": string(b.Flavor)},
			"managedFields": slices.Repeat([]any{map[string]any{"f:spec": "{}"}}, 60),
		}}
		data, err := bfcfg.NewData("dpf-operator-system", strings.Repeat("n", 63), strings.Repeat("u", 36), flavor, zeroTrust, 0)
		require.NoError(t, err)
		later := bfcfg.LaterData{Data: data, CATrustBundle: strings.Repeat("c", 2*1200)}
		config, err := bfcfg.Render(template, later, nil)
		require.NoError(t, err)
		t.Logf("%s: the template has %d bytes; DPF adds %d, and %d are allowed for", name, len(template), len(config)-len(template), allowance(template, b.Flavor))

		atLimit := template + strings.Repeat(" ", bfcfg.Limit-len(config)+1)
		_, err = bfcfg.Render(atLimit, later, nil)
		require.ErrorContains(t, err, "exceeds")
		assert.True(t, OverDPFLimit(atLimit, b.Flavor), name)
		_, err = bfcfg.Render(atLimit, later, map[string]string{AnnotationSkipSizeCheck: ""})
		assert.NoError(t, err)
	}
}
