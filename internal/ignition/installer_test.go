package ignition

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
)

const finishedTarget = "/var/lib/dpfhcp/finished.ign"

var (
	nicQueries = []string{
		"mstconfig -d 0000:03:00.0 -e query SRIOV_EN PF_NUM_OF_VF_VALID NUM_OF_VFS",
		"mstconfig -d 0000:03:00.1 -e query SRIOV_EN PF_NUM_OF_VF_VALID NUM_OF_VFS",
	}
	diskWrites = []string{
		"coreos-installer install --offline --ignition-file " + finishedTarget + " --append-karg=console=hvc0 --append-karg=console=ttyAMA0" +
			" --append-karg=earlycon=pl011,0x13010000 --append-karg=ignore_loglevel" +
			" --append-karg=iommu.passthrough=1 --append-karg=hugepagesz=2M --append-karg=hugepages=250 /dev/nvme0n1",
		"efibootmgr",
		"efibootmgr --quiet --delete-bootnum --bootnum 000A",
		"efibootmgr --quiet --delete-bootnum --bootnum 000B",
		`efibootmgr --quiet --create --disk /dev/nvme0n1 --part 2 --loader \EFI\redhat\shimaa64.efi --label Red-Hat CoreOS GRUB`,
		"sync",
	}
	checks, restart = []string{"sleep 60", "blockdev --getsize64 /dev/nvme0n1"}, []string{"sleep 10", "systemctl reboot"}
)

func liveSystem(t *testing.T, zeroTrust bool) bfcfg.System {
	live, _ := boot(t, BuiltIn{Flavor: spec(t, sampleFlavor), ZeroTrust: zeroTrust}, nil)
	return live
}

func TestTheInstallerInZeroTrustMode(t *testing.T) {
	t.Parallel()
	b := BuiltIn{Flavor: spec(t, sampleFlavor), ZeroTrust: true}
	live, before := boot(t, b, &bfcfg.LaterData{Data: dataFor(t, b), CATrustBundle: "ü \"$(CA)\"\n"})
	c := newCard(t, live)
	require.Zero(t, c.run("install"), c.output)
	assert.Equal(t, slices.Concat(checks, nicQueries, diskWrites, restart), c.calls)
	assert.Empty(t, c.read(bootctl+"/os_up"), "DPF must not take the installer for the installed system")

	target, err := bfcfg.Read([]byte(c.read(finishedTarget)))
	require.NoError(t, err)
	for _, file := range b.perDPUFiles() {
		require.NotEmpty(t, live.Files[file.Path])
		before.Files[file.Path], before.Modes[file.Path] = live.Files[file.Path], file.Mode
	}
	assert.Equal(t, before.Files, target.Files)
	assert.Equal(t, before.Modes, target.Modes)
	assert.Equal(t, before.Units, target.Units)
	info, err := os.Stat(c.root + finishedTarget)
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o077, "it holds credentials")
	assert.NotContains(t, c.output+c.read(bootctl+"/driver/rsh_log"), "marker")
}

func TestTheInstallerWithATrustedHost(t *testing.T) {
	t.Parallel()
	c := newCard(t, liveSystem(t, false))
	require.Zero(t, c.run("install", "FAIL=healthz", "FAIL_TIMES=1", "PHASE=OS Installing", "EACH_SLEEP=((sleeps < 3)) || PHASE="), c.output)
	phase := "host-agent /get-object?group=provisioning.dpu.nvidia.com&version=v1alpha1&kind=DPU&namespace=dpf&name=dpu-1"
	assert.Equal(t, slices.Concat(checks, []string{
		"host-agent /healthz", "sleep 5", "host-agent /healthz",
		reported("RebootMethodDiscovery", "True", "SystemLevelReset", "The DPU says how its host is to be restarted"),
	}, nicQueries, diskWrites, []string{
		"host-agent /update-status " + identity + `,"agentStatus":{"lastStartupTime":"TIME"}}`, phase, "sleep 5", phase,
	}, restart), c.calls)
	assert.Equal(t, "1\n", c.read(bootctl+"/os_up"))
	assert.Contains(t, c.read(bootctl+"/driver/rsh_log"), "RHCOS is installed\nLinux up\nDPU is ready\n")

	target, err := bfcfg.Read([]byte(c.read(finishedTarget)))
	require.NoError(t, err)
	assert.NotContains(t, target.Files, kubeconfigPath)
}

func TestAHostLosesPowerOnlyForChangedSettingsAndWhenDPFIsReady(t *testing.T) {
	t.Parallel()
	trusted, zeroTrust := liveSystem(t, false), liveSystem(t, true)
	for name, test := range map[string]struct {
		live        bfcfg.System
		environment []string
		set         string
		code        int
	}{
		"a new card":              {trusted, []string{"SRIOV_EN=False(0) False(0)", "VFS_ROW=NUM_OF_VFS 16 16 16"}, "SRIOV_EN=1 NUM_OF_VFS=46", powerCut},
		"set, but not yet in use": {trusted, []string{"VFS_ROW=* NUM_OF_VFS 16 16 46"}, "", powerCut},
		"in use, but not to stay": {trusted, []string{"VFS_ROW=* NUM_OF_VFS 16 46 8"}, "NUM_OF_VFS=46", 0},
		"DPF is not ready":        {trusted, []string{"VFS_ROW=NUM_OF_VFS 16 16 16", "PHASE=OS Installing", "SLEEPS=3"}, "NUM_OF_VFS=46", stillWaiting},
		"DPF has given up":        {trusted, []string{"VFS_ROW=NUM_OF_VFS 16 16 16", "PHASE=Error"}, "NUM_OF_VFS=46", 1},
		"zero trust":              {zeroTrust, []string{"VFS_ROW=NUM_OF_VFS 16 16 16"}, "NUM_OF_VFS=46", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCard(t, test.live)
			require.Equal(t, test.code, c.run("install", test.environment...), c.output)
			var sets, cycles []string
			if test.set != "" {
				sets = []string{"mstconfig -d 0000:03:00.0 -y set " + test.set, "mstconfig -d 0000:03:00.1 -y set " + test.set}
			}
			if test.code == powerCut {
				cycles = []string{"host-agent /trigger-reboot " + identity + `,"rebootMethod":"PowerCycle"}`}
			}
			assert.Equal(t, sets, c.called(" -y "))
			assert.Equal(t, cycles, c.called("trigger-reboot"))
			assert.Equal(t, test.code == 0, len(c.called("systemctl reboot")) > 0)
		})
	}
}

func TestAHostIsAskedForOnePowerCycleOnly(t *testing.T) {
	t.Parallel()
	live := liveSystem(t, false)
	for name, test := range map[string]struct {
		environment []string
		requests    int
	}{
		"the card stays on":       {nil, 1},
		"the reply is lost":       {[]string{"FAIL=trigger-reboot", "CURL_STATUS=28"}, 1},
		"the agent fails":         {[]string{"FAIL=trigger-reboot", "CURL_STATUS=22"}, 1},
		"the agent was not there": {[]string{"FAIL=trigger-reboot", "FAIL_TIMES=2"}, 3},
	} {
		c := newCard(t, live)
		require.Equal(t, 1, c.run("install", append(test.environment, "VFS_ROW=NUM_OF_VFS 1 1 1", "NO_POWER_CYCLE=1")...), c.output)
		assert.Len(t, c.called("trigger-reboot"), test.requests, name)
	}
}

func TestEachFailureStopsTheInstallerAndIsNamed(t *testing.T) {
	t.Parallel()
	trusted, zeroTrust := liveSystem(t, false), liveSystem(t, true)
	for name, test := range map[string]struct {
		zeroTrust, wroteDisk bool
		environment          []string
		// emptied is a file that has lost its text.
		emptied, reason string
	}{
		"no NIC":                  {environment: []string{"NO_NIC=1"}, reason: "NICNotFound"},
		"Secure Boot, no fwctl":   {environment: []string{"SECURE_BOOT=enabled", "FAIL=modprobe"}, reason: "NICNotFound"},
		"no disk":                 {environment: []string{"FAIL=blockdev"}, reason: "DiskNotFound"},
		"no host name":            {emptied: "/etc/hostname", reason: "InputMissing"},
		"no flavor":               {emptied: "/etc/dpfhcp/flavor.yaml", reason: "InputMissing"},
		"no identity":             {zeroTrust: true, emptied: "/etc/dpfhcp/dpu.json", reason: "InputMissing"},
		"no kubeconfig":           {zeroTrust: true, emptied: kubeconfigPath, reason: "InputMissing"},
		"no target":               {emptied: targetPath, reason: "InputMissing"},
		"reports are refused":     {environment: []string{"FAIL=RebootMethodDiscovery"}, reason: "HostAgentFailed"},
		"NVConfig is unreadable":  {environment: []string{"FAIL=query"}, reason: "NVConfigFailed"},
		"NVConfig lacks a row":    {environment: []string{"VFS_ROW="}, reason: "NVConfigFailed"},
		"NVConfig is read-only":   {environment: []string{"VFS_ROW=NUM_OF_VFS 1 1 1", "FAIL=-y set"}, reason: "NVConfigFailed"},
		"the disk is not written": {environment: []string{"FAIL=^coreos-installer"}, wroteDisk: true, reason: "InstallFailed"},
		"no UEFI variables":       {environment: []string{"FAIL=^efibootmgr$"}, wroteDisk: true, reason: "BootEntryFailed"},
		"an old entry stays":      {environment: []string{"FAIL=delete-bootnum"}, wroteDisk: true, reason: "BootEntryFailed"},
		"no new entry":            {zeroTrust: true, environment: []string{"FAIL=--create"}, wroteDisk: true, reason: "BootEntryFailed"},
		"no start time":           {environment: []string{"FAIL=lastStartupTime"}, wroteDisk: true, reason: "HostAgentFailed"},
		"no power cycle":          {environment: []string{"VFS_ROW=NUM_OF_VFS 1 1 1", "NO_POWER_CYCLE=1"}, wroteDisk: true, reason: "PowerCycleMissing"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCard(t, map[bool]bfcfg.System{true: zeroTrust, false: trusted}[test.zeroTrust])
			if test.emptied != "" {
				c.write(test.emptied, "")
			}
			require.Equal(t, 1, c.run("install", test.environment...), c.output)
			assert.Contains(t, c.read(bootctl+"/driver/rsh_log"), "Failed ("+test.reason+")")
			assert.Equal(t, test.wroteDisk, len(c.called("^coreos-installer")) > 0)
			assert.Empty(t, c.called("^systemctl"))
			if test.zeroTrust {
				assert.Empty(t, c.called("^host-agent"))
			} else {
				assert.Contains(t, c.calls[len(c.calls)-1], `"type":"InstallError","status":"True","reason":"`+test.reason+`"`)
			}
		})
	}
}

func TestUnderSecureBootTheNICIsReachedThroughFwctl(t *testing.T) {
	t.Parallel()
	c := newCard(t, liveSystem(t, true))
	c.write("/dev/fwctl/fwctl0", "")
	require.Zero(t, c.run("install", "SECURE_BOOT=enabled"), c.output)
	assert.Equal(t, []string{
		"modprobe --all fwctl mlx5_fwctl", "mstconfig -d /dev/fwctl/fwctl0 -e query SRIOV_EN PF_NUM_OF_VF_VALID NUM_OF_VFS",
	}, c.called("^(modprobe|mstconfig)"))
}

func TestKernelArgumentsReachTheInstallerAsTheyAre(t *testing.T) {
	t.Parallel()
	given := []string{`a="b c"`, "$(sync)`sync`;sync", "{{.DPUUID}}", "*", "--insecure", `\n'`, "hugepages=1", "hugepages=1"}
	flavor, _ := json.Marshal(map[string]any{"grub": map[string]any{"kernelParameters": append([]string{"console=hvc0", " ", "two\nlines\n"}, given...)}})
	live, _ := boot(t, BuiltIn{Flavor: flavor, ZeroTrust: true}, nil)
	c := newCard(t, live)
	require.Zero(t, c.run("install"), c.output)
	assert.Contains(t, c.read("/state/arguments"),
		"=ignore_loglevel\n--append-karg=two lines\n--append-karg="+strings.Join(given, "\n--append-karg=")+"\n"+c.root+"/dev/nvme0n1\n")
	assert.Len(t, c.called("^sync"), 1)
	assert.Contains(t, c.calls, "mstconfig -d 0000:03:00.0 -y set NUM_OF_VFS=1", "a flavor without a number gets one VF")
}
