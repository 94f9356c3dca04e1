#!/bin/bash
# Installs RHCOS on the DPU's disk. It changes nothing until every check has passed.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

disk=$root/dev/nvme0n1
boot_entry="Red-Hat CoreOS GRUB" # The name that other installers of RHCOS give it, so that theirs is replaced too.
target=$root/var/lib/dpfhcp/target.ign
finished_target=$root/var/lib/dpfhcp/finished.ign
devices=()
power_cycle=false

# With Secure Boot the kernel is locked down, and the firmware tools work only through fwctl.
find_devices() {
  if secure_boot; then
    modprobe --all fwctl mlx5_fwctl && udevadm settle
    mapfile -t devices < <(compgen -G "$root/dev/fwctl/fwctl*")
  else
    mapfile -t devices < <(nic_functions)
  fi
  ((${#devices[@]} > 0))
}

check() {
  blockdev --getsize64 "$disk" >/dev/null || fail DiskNotFound "there is no disk $disk"
  [[ $(dpu '[.name, .namespace, .uid, .agentRepository] | all(length > 0)') == true && -s $root/etc/hostname && -s $root/etc/dpfhcp/flavor.yaml ]] ||
    fail InputMissing "DPF did not fill in the DPU's name, namespace, UID, flavor or agent repository"
  trusted_host || [[ -s $root/var/lib/dpf/dpuagent/bootstrap-kubeconfig ]] ||
    fail InputMissing "DPF did not fill in a bootstrap kubeconfig"
}

# DPF fills in only this stage, so its files are handed on to the target.
finish_target() (
  umask 077
  [[ $(jq -r .ignition.version "$target") == 3.* ]] && cp "$target" "$finished_target" || exit 1
  while read -r mode path; do
    [[ -s $root$path ]] || continue
    jq -c --arg path "$path" --argjson mode "$mode" --rawfile text "$root$path" \
      '.storage.files |= map(select(.path != $path)) + [{$path, $mode, overwrite: true, contents: {source: ("data:;base64," + ($text | @base64))}}]' \
      "$finished_target" >"$finished_target.new" && mv "$finished_target.new" "$finished_target" || exit 1
  done < <(setting '.perDPUFiles[] | "\(.mode) \(.path)"')
)

# The target needs a VF before the DPU agent, which applies the rest of the flavor, can run.
configure_nic() {
  local device=$1 wanted table name current next changes=()
  wanted=(SRIOV_EN=1 PF_NUM_OF_VF_VALID=0 "NUM_OF_VFS=$(setting .virtualFunctions)")
  table=$(mstconfig -d "$device" -e query "${wanted[@]%=*}") || fail NVConfigFailed "mstconfig cannot read $device"
  for name in "${wanted[@]}"; do
    # A row ends with the default, current and next value, each like 8 or True(1).
    read -r current next < <(awk -v name="${name%=*}" '{ gsub(/[A-Za-z_]*\(|\)/, "") } NF > 3 && $(NF-3) == name { print $(NF-1), $NF }' <<<"$table") ||
      fail NVConfigFailed "mstconfig shows no ${name%=*} for $device"
    [[ $next == "${name#*=}" ]] || changes+=("$name")
    [[ $current == "${name#*=}" ]] || power_cycle=true
  done
  if ((${#changes[@]} > 0)); then
    say "Setting ${changes[*]} on $device"
    mstconfig -d "$device" -y set "${changes[@]}" || fail NVConfigFailed "mstconfig cannot set ${changes[*]} on $device"
  fi
}

write_disk() {
  local arguments
  mapfile -t arguments < <(setting '"--append-karg=" + .kernelArguments[]')
  say "Writing RHCOS to $disk"
  coreos-installer install --offline --ignition-file "$finished_target" "${arguments[@]}" "$disk" ||
    fail InstallFailed "coreos-installer could not write $disk"
}

replace_boot_entry() {
  local entries line
  entries=$(efibootmgr) || return 1
  while read -r line; do
    if [[ $line =~ ^Boot([0-9A-F]{4})\*?\ +"$boot_entry"($|$'\t') ]]; then
      efibootmgr --quiet --delete-bootnum --bootnum "${BASH_REMATCH[1]}" || return 1
    fi
  done <<<"$entries"
  efibootmgr --quiet --create --disk "$disk" --part 2 --loader '\EFI\redhat\shimaa64.efi' --label "$boot_entry"
}

in_config_phase() {
  local phase
  phase=$(host_agent "/get-object?group=provisioning.dpu.nvidia.com&version=v1alpha1&kind=DPU&$(dpu '@uri "namespace=\(.namespace)&name=\(.name)"')" | jq -r .status.phase)
  [[ $phase != Error ]] || fail ProvisioningEnded "DPF has put this DPU into phase Error"
  [[ $phase == "DPU Config" ]]
}

# A card can outlive its host's power cycle, so only a request that did not connect (curl's status 7) is sent again.
ask_for_power_cycle() {
  post /trigger-reboot '{"rebootMethod": "PowerCycle"}'
  (($? != 7))
}

# The host agent ends its installation at these signs, and only then may the host lose power.
hand_over_to_host() {
  signal_os_up
  retry 15 20 "the host agent to take the start time" post /update-status "$(jq -cn '{agentStatus: {lastStartupTime: (now | todate)}}')" ||
    fail HostAgentFailed "the host agent did not take the start time"
  retry 0 5 "phase DPU Config" in_config_phase
  $power_cycle || return 0
  say "The NIC's new settings need a power cycle of the host"
  retry 15 20 "the host agent to take the request" ask_for_power_cycle && sleep 1200
  fail PowerCycleMissing "RHCOS is installed, but the card has not lost power; power-cycle the host by hand, or unplug it"
}

retry 10 2 "the NIC" find_devices || fail NICNotFound "there is no BlueField NIC, or Secure Boot is on and fwctl does not load"
# The flash has just reset the NIC, and the host's driver does not survive a second reset within a minute.
sleep 60
check
finish_target || fail InputMissing "the target's ignition cannot be read"
if trusted_host; then
  await_host_agent
  retry 15 20 "the host agent to take a report" report RebootMethodDiscovery True SystemLevelReset "The DPU says how its host is to be restarted" ||
    fail HostAgentFailed "the host agent takes no report"
fi
for device in "${devices[@]}"; do
  configure_nic "$device"
done
write_disk
replace_boot_entry || fail BootEntryFailed "efibootmgr could not replace the entry for $disk"
sync
say "RHCOS is installed"
if trusted_host; then
  hand_over_to_host
fi
# Gives the rshim log's reader time for the last lines.
sleep 10
systemctl reboot
