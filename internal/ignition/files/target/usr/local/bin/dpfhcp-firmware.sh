#!/bin/bash
# Brings the card's firmware to that of the BlueField image, once for each DOCA version, with NVIDIA's own libraries.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

# What those libraries expect of their caller. Nothing is mounted here, since the system that runs is the installed one.
log() { say "$@"; }
ilog() { printf '%s\n' "$*"; }
function_exists() { [[ $(type -t "$1") == function ]]; }
update_progress() { :; }
bind_partitions() { :; }
unmount_partition() { :; }
export LOG=$root/var/log/dpfhcp-firmware.log RC=0

identify_nic() {
  local uevent
  cx_pcidev=$(nic_functions | sed -n 1p)
  cx_dev_id=$(($(<"$root/sys/bus/pci/devices/$cx_pcidev/device")))
  flint_dev=$cx_pcidev
  if secure_boot; then
    uevent=$(grep -l "PCI_SLOT_NAME=$cx_pcidev" "$root"/sys/class/fwctl/*/device/uevent) || return 1
    uevent=${uevent%/device/uevent}
    flint_dev=$root/dev/fwctl/${uevent##*/}
  fi
  PSID=$(mstflint -d "$flint_dev" query | awk '$1 == "PSID:" { print $2 }')
  export cx_pcidev cx_dev_id flint_dev flint_device=$flint_dev FLINT=mstflint PSID
  [[ -n $PSID ]]
}

update_nic() { identify_nic && update_nic_firmware; }

# The library logs in to the card's BMC. It gets a login for the time of the update, in the slot that DPF uses for this.
update_bmc() {
  export USER_ID=8 BMC_USER=dpfhcp_firmware BMC_PASSWORD BMC_REBOOT=yes CEC_REBOOT=yes
  export UPDATE_DPU_GOLDEN_IMAGE=no UPDATE_NIC_FW_GOLDEN_IMAGE=no
  BMC_PASSWORD=Fw7-$(head -c 9 /dev/urandom | base64 | tr +/ _.)
  trap 'ipmitool user disable $USER_ID; ipmitool user set name $USER_ID ""; ip link delete vlan4040 2>/dev/null' EXIT
  ipmitool user set name $USER_ID $BMC_USER &&
    ipmitool user set password $USER_ID "$BMC_PASSWORD" &&
    ipmitool channel setaccess 1 $USER_ID ipmi=on &&
    ipmitool user priv $USER_ID 4 1 &&
    ipmitool user enable $USER_ID &&
    bmc_components_update
}

# update LIBRARY FUNCTION runs in a shell of its own, since the libraries set variables freely and may exit.
update() (
  set +u +o pipefail
  # shellcheck source=/dev/null
  . "$root/opt/mellanox/bfb/$1"
  "$2"
)

version=$(rpm --query --queryformat '%{VERSION}-%{RELEASE}' doca-runtime) || version=unknown
stamps=$root/var/lib/dpfhcp/firmware
failed=()
mkdir -p "$stamps"
for part in atf-uefi:update_atf_uefi nic-fw:update_nic bmc:update_bmc; do
  library=${part%:*}
  [[ ! -e $stamps/$library || $(<"$stamps/$library") != "$version" ]] || continue
  say "Updating firmware ($library) for DOCA $version"
  if [[ -r $root/opt/mellanox/bfb/$library ]] && update "$library" "${part#*:}"; then
    printf '%s\n' "$version" >"$stamps/$library"
  else
    failed+=("$library")
  fi
done
((${#failed[@]} == 0)) || fail FirmwareUpdateFailed "not updated: ${failed[*]}; the next boot tries again"
