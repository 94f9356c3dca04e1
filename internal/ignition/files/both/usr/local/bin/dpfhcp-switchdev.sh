#!/bin/bash
# Puts each port's eswitch into switchdev mode, which makes the representors. The BlueField image does so itself.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

in_mode() { [[ "$(devlink dev eswitch show "$1") " == *" mode $2 "* ]]; }
set_mode() { in_mode "$@" || { devlink dev eswitch set "$1" mode "$2" && in_mode "$@"; }; }

switch_all() {
  local functions address
  functions=$(nic_functions) && [[ -n $functions ]] || return 1
  for address in $functions; do
    # Steering can be changed only in legacy mode.
    if [[ $(devlink dev param show "pci/$address" name flow_steering_mode) == *"value dmfs"* ]]; then
      set_mode "pci/$address" legacy || return 1
      devlink dev param set "pci/$address" name flow_steering_mode value smfs cmode runtime || say "$address keeps dmfs steering"
    fi
    set_mode "pci/$address" switchdev || return 1
  done
}

if ! retry 120 5 "the NIC to enter switchdev mode" switch_all; then
  # There is no network yet, so the host agent cannot be told.
  say "Failed (Switchdev): the NIC did not enter switchdev mode; check that the card is in DPU mode"
  exit 1
fi
