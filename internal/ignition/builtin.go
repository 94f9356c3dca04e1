package ignition

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_6/types"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const (
	defaultMTU   = 1500
	targetPath   = "/var/lib/dpfhcp/target.ign"
	settingsPath = "/etc/dpfhcp/settings.json"
	ovsPath      = "/etc/dpfhcp/ovs.sh"
)

// BuiltIn is all that the built-in template is made from, besides the hosted cluster's ignition.
//
// The template is the ignition of a live system, which installs the target: the hosted cluster's ignition, with what a DPU needs.
type BuiltIn struct {
	// Flavor is the spec of the DPUFlavor, as JSON.
	Flavor []byte
	// ZeroTrust is set if DPF installs through the DPU's BMC. Otherwise it does so through its agent on the host.
	ZeroTrust bool
	// The MTUs are those of the DPFOperatorConfig. Zero means 1500.
	ControlPlaneMTU, HighSpeedMTU int
	Additions                     *v1alpha1.BootAdditions
}

// Digest changes when the inputs do. It leaves out our own scripts, so that no release of ours outdates a DPU.
func (b BuiltIn) Digest() string {
	b = b.withDefaults()
	var flavor map[string]any
	_ = json.Unmarshal(b.Flavor, &flavor) // Check reports a flavor that cannot be read.
	if flavor == nil {
		flavor = map[string]any{}
	}
	sorted, _ := json.Marshal(flavor)
	additions, _ := json.Marshal(b.Additions)
	return resource.Digest("built-in", string(sorted), strconv.FormatBool(b.ZeroTrust), strconv.Itoa(b.ControlPlaneMTU), strconv.Itoa(b.HighSpeedMTU), string(additions))
}

// Check finds the mistakes in the flavor and the additions. It needs no ignition.
func (b BuiltIn) Check() error {
	_, _, err := b.withDefaults().stages(types.Config{Ignition: types.Ignition{Version: oldestSpec}}, escaped)
	return err
}

// Render builds the template around a hosted cluster's ignition. The same inputs give the same text.
func (b BuiltIn) Render(hosted []byte) (string, error) {
	config, err := parseHosted(hosted)
	if err != nil {
		return "", err
	}
	live, target, err := b.withDefaults().stages(config, packed)
	if err != nil {
		return "", err
	}
	live.putFile(targetPath, new(0o600), packed(target.json()))

	// No JSON has {{ outside a string, and DPF must not take one in a string for its own.
	template := strings.ReplaceAll(live.json(), "{{", `{\u007b`)
	for _, file := range b.perDPUFiles() {
		// In a string the quotes would be escaped, so nobody's text can match this.
		template = strings.Replace(template, `"source":"`+file.slot()+`"`, `"source":"`+file.source+`"`, 1)
	}
	if err := checkSize(len(template), "make the flavor's files, the additions or the NodePool's MachineConfigs smaller"); err != nil {
		return "", err
	}
	return template, nil
}

func (b BuiltIn) withDefaults() BuiltIn {
	b.ControlPlaneMTU, b.HighSpeedMTU = cmp.Or(b.ControlPlaneMTU, defaultMTU), cmp.Or(b.HighSpeedMTU, defaultMTU)
	b.Additions = tidy(b.Additions)
	return b
}

// stages lays the parts over each other. The target is compressed as a whole, so only the live stage has a choice of encoding.
func (b BuiltIn) stages(hosted types.Config, encodeLive encoding) (live, target *stage, err error) {
	flavor, err := readFlavor(b.Flavor)
	if err != nil {
		return nil, nil, err
	}
	settings, err := b.settings(flavor)
	if err != nil {
		return nil, nil, err
	}
	live = &stage{types.Config{Ignition: types.Ignition{Version: oldestSpec}, Passwd: hosted.Passwd}, v1alpha1.BootStageLive, encodeLive}
	target = &stage{hosted, v1alpha1.BootStageTarget, escaped}
	for _, s := range []*stage{live, target} {
		s.putEmbedded(b.ZeroTrust, b.ControlPlaneMTU)
		s.put(settingsPath, 0o644, settings)
	}

	for _, file := range b.perDPUFiles() {
		live.putFile(file.Path, &file.Mode, types.Resource{Source: new(file.slot())})
	}
	// DPF's side is said to look for these words in a bf.cfg, so they are not compressed.
	live.putFile("/etc/dpfhcp/bfcfg-hooks", new(0o644), escaped("bfb_pre_install bfb_modify_os bfb_post_install"))

	if b.HighSpeedMTU != defaultMTU {
		for _, port := range []string{"p0", "p1", "pf0hpf", "pf1hpf"} {
			target.put("/etc/NetworkManager/system-connections/"+port+".nmconnection", 0o600, fmt.Sprintf(portProfile, port, b.HighSpeedMTU))
		}
	}
	target.put(ovsPath, 0o700, clean(flavor.OVS.RawConfigScript))

	err = errors.Join(b.addFlavorFiles(target, flavor), b.add(live), b.add(target))
	if err == nil {
		err = errors.Join(live.validate(), target.validate())
	}
	if err != nil {
		return nil, nil, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return live, target, nil
}

// portProfile only sets an MTU: the port belongs to Open vSwitch.
const portProfile = `[connection]
id=%[1]s
interface-name=%[1]s
type=ethernet

[ethernet]
mtu=%[2]d

[ipv4]
method=disabled

[ipv6]
method=disabled
`

// settings is what the scripts read. As JSON, nothing of the flavor's can become a command.
func (b BuiltIn) settings(flavor flavor) (string, error) {
	vfs, err := flavor.number("NUM_OF_VFS", 1)
	if err != nil {
		return "", err
	}
	sfs, err := flavor.number("PF_TOTAL_SF", 0)
	if err != nil {
		return "", err
	}
	settings, err := json.MarshalIndent(map[string]any{
		"zeroTrust": b.ZeroTrust, "controlPlaneMTU": b.ControlPlaneMTU, "perDPUFiles": b.perDPUFiles(),
		"virtualFunctions": vfs, "scalableFunctions": sfs, "kernelArguments": flavor.kernelArguments(),
	}, "", " ")
	return string(settings), err
}

// perDPUFile is a file that DPF fills in for each DPU, and that the installer hands on to the target.
type perDPUFile struct {
	Path   string `json:"path"`
	Mode   int    `json:"mode"`
	source string
}

// slot stands in for the source until the stage has been validated.
func (f perDPUFile) slot() string { return "data:," + f.Path }

// perDPUFiles quotes with backticks, so that the template is JSON even before DPF fills it in.
func (b BuiltIn) perDPUFiles() []perDPUFile {
	encoded := func(pipeline string) string { return "data:;base64,{{ " + pipeline + " | b64enc }}" }
	// Naming a variable that a release of DPF lacks is an error. Looking it up gives nothing.
	optional := func(variable string) string { return encoded("get (toJson . | fromJson) `" + variable + "`") }
	kubeconfig := optional("BootstrapKubeconfig")
	if b.ZeroTrust {
		// This stops the DPU in Prepare BFB, with its disk untouched.
		kubeconfig = "{{ with .BootstrapKubeconfig }}" + encoded(".") +
			"{{ else }}{{ fail `the built-in boot template needs a bootstrap kubeconfig, and does not support SPIFFE identity` }}{{ end }}"
	}
	return []perDPUFile{
		{"/etc/hostname", 0o644, "data:,{{ .DPUHostName }}"},
		{"/etc/dpfhcp/dpu.json", 0o644, encoded("dict `name` .DPUName `namespace` .DPUNamespace `uid` .DPUUID `agentRepository` .DPUAgentRepoURL | toJson")},
		{"/etc/dpfhcp/flavor.yaml", 0o600, encoded(".DPUFlavorYAML")},
		{"/etc/pki/ca-trust/source/anchors/dpf.crt", 0o644, optional("CATrustBundle")},
		{"/var/lib/dpf/dpuagent/bootstrap-kubeconfig", 0o600, kubeconfig},
	}
}
