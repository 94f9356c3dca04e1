package ignition

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installed is the target as the installer leaves it.
func installed(t *testing.T, zeroTrust bool) *card {
	t.Parallel()
	b := BuiltIn{Flavor: spec(t, sampleFlavor), ZeroTrust: zeroTrust, ControlPlaneMTU: 9000}
	live, target := boot(t, b, nil)
	for _, file := range b.perDPUFiles() {
		target.Files[file.Path] = live.Files[file.Path]
	}
	return newCard(t, target)
}

func TestPortsEnterSwitchdevMode(t *testing.T) {
	c := installed(t, true)
	c.write("/state/0000:03:00.0", "switchdev")
	require.Zero(t, c.run("switchdev"), c.output)
	assert.Equal(t, []string{"devlink dev eswitch set pci/0000:03:00.1 mode switchdev"}, c.calls, "a port that is in the mode is left alone")

	require.Zero(t, c.run("switchdev", "STEERING=dmfs"), c.output)
	assert.Equal(t, []string{
		"devlink dev eswitch set pci/0000:03:00.0 mode legacy",
		"devlink dev param set pci/0000:03:00.0 name flow_steering_mode value smfs cmode runtime",
		"devlink dev eswitch set pci/0000:03:00.0 mode switchdev",
	}, c.called("03:00.0"))

	c.write("/state/0000:03:00.1", "legacy")
	assert.Equal(t, 1, c.run("switchdev", "FAIL=switchdev"))
	assert.Contains(t, c.output, "DPU mode")
	assert.Zero(t, c.run("switchdev", "NO_NIC=1", "EACH_SLEEP=NO_NIC="), "the NIC may show late")
	assert.Equal(t, "switchdev\n", c.read("/state/0000:03:00.1"))
}

func TestTheFirstBootSignalsAndWaitsForARoute(t *testing.T) {
	c := installed(t, true)
	require.Zero(t, c.run("os-up"))
	assert.Equal(t, "1\n", c.read(bootctl+"/os_up"))

	require.Zero(t, c.run("uplink", "FAIL=^ip", "FAIL_TIMES=1"), c.output)
	assert.Equal(t, []string{"ip route show default", "sleep 5", "ip route show default"}, c.calls)
	assert.Equal(t, 1, c.run("uplink", "FAIL=^ip"))
	assert.Contains(t, c.output, "oob_net0 got no default route")
}

func TestATrustedHostIsAskedForVFs(t *testing.T) {
	c := installed(t, false)
	assert.Equal(t, stillWaiting, c.run("host-agent", "FAIL=healthz", "SLEEPS=200"))
	assert.Zero(t, c.run("host-agent"))

	ask, rebind := "host-agent /configure-host-vfs "+identity+"}", "host-agent /rebind-host-driver "+identity+"}"
	require.Zero(t, c.run("uplink", "VFS=", "EACH_SLEEP=((sleeps < 3)) || unset VFS"), c.output)
	assert.Equal(t, []string{ask, "sleep 30", ask, "sleep 30", ask, rebind, "sleep 30", ask, "ip route show default"}, c.calls)

	assert.Equal(t, 1, c.run("uplink", "VFS="))
	assert.Len(t, c.called("rebind"), 3, "once in eight minutes")
	assert.Len(t, c.called("InstallError.*VFsMissing"), 1)
}

func TestTheAgentComesFromDPFsRepository(t *testing.T) {
	for name, repository := range map[string]string{"zero-trust": "http://bfb-registry.example.com:8080/rpm/", "trusted-host": "http://[fe80::1%25tmfifo_net0]:11029/rpm/"} {
		t.Run(name, func(t *testing.T) {
			c := installed(t, modes[name])
			for _, fault := range []string{"FAIL=^dnf", "AGENT=", "FAIL=^cpio", "FAIL=^restorecon"} {
				assert.Equal(t, 1, c.run("fetch-agent", fault), fault)
				assert.Contains(t, c.output, "Failed (AgentInstallFailed)")
				assert.NoFileExists(t, c.root+"/usr/local/bin/dpu-agent", fault)
			}
			assert.Empty(t, c.called("update-ca-trust"))

			c.write(caPath, "CA")
			require.Zero(t, c.run("fetch-agent", "FAIL=^dnf", "FAIL_TIMES=1", "AGENT=#!/bin/bash\nprintf '%s\\n' \"${@//$DPFHCP_ROOT/}\""), c.output)
			assert.Equal(t, "update-ca-trust", c.calls[0])
			assert.Len(t, c.called("^dnf download"), 2)
			assert.Contains(t, c.calls[1], "--repofrompath=dpf,"+repository+" ")

			flags := strings.Fields(`--dpu-name=dpu-1 --dpu-namespace=dpf --dpu-uid=uid-1 --dpuflavor=/etc/dpfhcp/flavor.yaml --control-plane-mtu=9000
				--skip-containerd-config --skip-dns-config --skip-network-config --skip-kernel-cmd-line --skip-ovs-raw-script
				--skip-remove-builtin-kubelet --skip-configure-kubelet --skip-start-kubelet --kubeadm-secret-name=none`)
			if modes[name] {
				flags = append(flags, "--zero-trust-mode", "--bootstrap-kubeconfig="+kubeconfigPath)
			}
			require.Zero(t, c.run("agent"), c.output)
			assert.Equal(t, flags, strings.Fields(c.output))
		})
	}
}

func TestFirmwareIsUpdatedOnceForEachDOCAVersion(t *testing.T) {
	c := installed(t, true)
	c.write("/sys/bus/pci/devices/0000:03:00.0/device", "0xa2dc\n")
	c.write("/sys/class/fwctl/fwctl1/device/uevent", "PCI_SLOT_NAME=0000:03:00.0\n")
	c.write("/opt/mellanox/bfb/atf-uefi", `update_atf_uefi() { function_exists absent && return 1; log "$UNSET"; called uefi; }`)
	c.write("/opt/mellanox/bfb/nic-fw", `update_nic_firmware() { called nic "$flint_dev" "$cx_dev_id" "$PSID" || exit 1; }`)
	c.write("/opt/mellanox/bfb/bmc", `BMC_USER=; bmc_components_update() { called bmc "$BMC_USER" "${#BMC_PASSWORD}"; }`)
	updates := func() []string { return c.called("^(uefi|nic|bmc)") }
	logout := []string{"ipmitool user disable 8", "ipmitool user set name 8 ", "ip link delete vlan4040"}

	assert.Equal(t, 1, c.run("firmware", "FAIL=^(nic|bmc)"))
	assert.Equal(t, []string{"uefi", "nic 0000:03:00.0 41692 MT_0000000884", "bmc dpfhcp_firmware 16"}, updates(), "one failure does not keep the others back")
	assert.Contains(t, c.output, "not updated: nic-fw bmc")
	assert.Equal(t, logout, c.calls[len(c.calls)-3:], "the login goes even after a failure")
	password := strings.TrimPrefix(c.called("set password")[0], "ipmitool user set password 8 ")
	assert.NotContains(t, c.output, password)

	require.Zero(t, c.run("firmware", "SECURE_BOOT=enabled"), c.output)
	assert.Equal(t, []string{"nic /dev/fwctl/fwctl1 41692 MT_0000000884", "bmc dpfhcp_firmware 16"}, updates())
	assert.Equal(t, logout, c.calls[len(c.calls)-3:])
	assert.NotContains(t, c.called("set password")[0], password)

	require.Zero(t, c.run("firmware"))
	assert.Empty(t, c.calls)
	require.Zero(t, c.run("firmware", "DOCA=3.4.0-1"))
	assert.Len(t, updates(), 3)
}

func TestTheKubeletWaitsForEveryScalableFunction(t *testing.T) {
	c := installed(t, true)
	assert.Equal(t, stillWaiting, c.run("await-sfs", "SFS=19", "SLEEPS=3"))
	assert.Equal(t, stillWaiting, c.run("await-sfs", "FAIL=mlnx-sf", "SFS=20", "SLEEPS=2"))
	assert.Zero(t, c.run("await-sfs", "SFS=19", "EACH_SLEEP=SFS=20"))

	_, without := boot(t, BuiltIn{}, nil)
	c = newCard(t, without)
	assert.Zero(t, c.run("await-sfs"))
	assert.Empty(t, c.calls)
}

func TestOnlyChangesAreReportedAndNoneIsLost(t *testing.T) {
	c := installed(t, false)
	c.write("/sys/class/net/p0/operstate", "down\n")
	assert.Equal(t, stillWaiting, c.run("report", "FAIL=LinkDown", "FAIL_TIMES=1", "SLEEPS=4", `EACH_SLEEP=((sleeps < 3)) || echo up >"$root/sys/class/net/p0/operstate"`))
	down := []string{reported("PF0LinkDown", "True", "LinkDown", "p0 is down"), "sleep 30"}
	assert.Equal(t, slices.Concat([]string{reported("MachineOSURL", "True", "Booted", image)}, down, down,
		[]string{"sleep 30", reported("PF0LinkDown", "False", "LinkUp", "p0 is up"), "sleep 30"}), c.calls)
}
