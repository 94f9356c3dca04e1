#!/bin/bash
# Gets the first boot a way to the image registry. In trusted-host mode that leads through a VF of the host.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

rounds=0

has_vfs() {
  post /configure-host-vfs
  [[ $(devlink port show) != *"flavour pcivf"* ]] || return 0
  # The flash can leave the host's driver stuck. A rebind needs minutes to settle, so it is asked for seldom.
  if ((++rounds % 16 == 3)); then
    say "Asking the host agent to rebind the host's driver"
    post /rebind-host-driver
  fi
  return 1
}

has_route() { [[ -n $(ip route show default) ]]; }

if trusted_host; then
  retry 40 30 "the host to create VFs" has_vfs || fail VFsMissing "the host created no VF in 20 minutes; see the host agent's log"
  retry 120 5 "a default route" has_route || fail NoRoute "br-comm-ch got no default route by DHCP in 10 minutes"
else
  retry 360 5 "a default route" has_route || fail NoRoute "oob_net0 got no default route by DHCP in 30 minutes"
fi
