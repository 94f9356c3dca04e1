#!/bin/bash
# Shows the booted image and the state of the ports on the DPU object, each time that one changes.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

declare -A reported

# changed TYPE STATUS REASON MESSAGE. A report that was lost is sent again in the next round.
changed() { [[ ${reported[$1]:-} == "$*" ]] || { report "$@" && reported[$1]=$*; }; }

while true; do
  if [[ -z ${reported[MachineOSURL]:-} ]]; then
    image=$(rpm-ostree status --json | jq -r '.deployments[] | select(.booted) | ."container-image-reference" // "unknown" | sub("^[^:]*:(docker://)?"; "")')
    [[ -z $image ]] || changed MachineOSURL True Booted "$image"
  fi
  while read -r number interface; do
    if [[ $(<"$root/sys/class/net/$interface/operstate") == up ]]; then
      changed "PF${number}LinkDown" False LinkUp "$interface is up"
    else
      changed "PF${number}LinkDown" True LinkDown "$interface is down"
    fi
  done < <(devlink --json port show | jq -r '.port[] | select(.flavour == "physical" and .netdev) | "\(.port) \(.netdev)"')
  sleep 30
done
