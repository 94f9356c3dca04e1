# shellcheck shell=bash
# What the dpfhcp-* scripts share. They check each step themselves, since "set -e" is off in whatever retry runs.
set -uo pipefail

# Empty on a DPU. Every path starts with it, so that the scripts can be tried in a scratch folder.
root=${DPFHCP_ROOT:-}
bootctl=$root/sys/devices/platform/MLNXBF04:00

# setting reads what all DPUs of the template share, and dpu what DPF filled in for this one.
setting() { jq -r "$1" "$root/etc/dpfhcp/settings.json"; }
dpu() { jq -r "$1" "$root/etc/dpfhcp/dpu.json"; }

trusted_host() { [[ $(setting .zeroTrust) == false ]]; }
secure_boot() { [[ $(mokutil --sb-state 2>&1) == *"SecureBoot enabled"* ]]; }

# nic_functions lists the PCI addresses of the NIC, one for each port.
nic_functions() { lspci -Dn -d 15b3: | awk '$2 ~ /^02/ { print $1 }'; }

# write_bootctl ATTRIBUTE VALUE. Kernels differ in where they put the attributes.
write_bootctl() {
  local file
  for file in "$bootctl/driver/$1" "$bootctl/$1"; do
    if [[ -e $file ]]; then
      printf '%s\n' "$2" >>"$file"
      return
    fi
  done
  return 1
}

# say logs to the journal, and to the rshim log, which the host or the DPU's BMC can read.
say() {
  printf '%s\n' "$*" >&2
  write_bootctl rsh_log "$*" || true
}

# fail REASON MESSAGE ends the script. In trusted-host mode the DPU object shows why.
fail() {
  say "Failed ($1): $2"
  if trusted_host; then
    report InstallError True "$1" "$2"
  fi
  exit 1
}

# retry TRIES PAUSE WHAT COMMAND... With 0 tries there is no limit. It counts, since a new DPU's clock jumps.
retry() {
  local tries=$1 pause=$2 what=$3 try=1
  shift 3
  until "$@"; do
    ((try != tries)) || return 1
    ((try++ > 1)) || say "Waiting for $what"
    sleep "$pause"
  done
}

# signal_os_up uses the words for which the host's installer watches.
signal_os_up() {
  say "Linux up"
  say "DPU is ready"
  write_bootctl os_up 1 || say "This kernel has no os_up attribute"
}

# host_agent PATH [CURL OPTIONS] calls DPF's agent on the host.
host_agent() {
  curl --silent --show-error --fail --globoff --noproxy '*' --max-time 60 "${@:2}" "http://[fe80::1%25tmfifo_net0]:11029$1"
}

# post PATH [JSON] sends the host agent the DPU's identity, with further fields.
post() {
  local body
  body=$(jq -c --argjson more "${2:-null}" '{dpuName: .name, dpuNamespace: .namespace, dpuUID: .uid} + $more' "$root/etc/dpfhcp/dpu.json") &&
    host_agent "$1" --header 'Content-Type: application/json' --data-binary "$body" >/dev/null
}

# report TYPE STATUS REASON MESSAGE sets a condition under the DPU's status.agentStatus.
report() {
  post /update-status "$(jq -cn --arg type "$1" --arg status "$2" --arg reason "$3" --arg message "$4" \
    '{agentStatus: {conditions: [{$type, $status, $reason, $message, lastTransitionTime: (now | todate)}]}}')"
}

await_host_agent() { retry 0 5 "DPF's host agent on tmfifo_net0" host_agent /healthz; }
