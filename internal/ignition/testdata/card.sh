# shellcheck shell=bash
# A BlueField-3 and its host, for the scripts under test: bash reads this first, through BASH_ENV.
# Each tool logs its call, and fails if that matches $FAIL, as often as $FAIL_TIMES says.
state=$DPFHCP_ROOT/state

called() {
  local failures
  printf '%s\n' "${*//$DPFHCP_ROOT/}" >>"$state/calls"
  [[ -n ${FAIL:-} && $* =~ $FAIL ]] || return 0
  echo >>"$state/failures"
  mapfile failures <"$state/failures"
  ((${#failures[@]} > ${FAIL_TIMES:-9999}))
}

for tool in blockdev ipmitool modprobe restorecon sync systemctl udevadm update-ca-trust; do
  eval "$tool() { called $tool \"\$@\"; }"
done

# A script that waits without limit is ended after $SLEEPS pauses. $EACH_SLEEP changes the world meanwhile.
sleeps=0
sleep() {
  called sleep "$@"
  ((++sleeps < ${SLEEPS:-1000})) || exit 99
  eval "${EACH_SLEEP:-}"
}

coreos-installer() { called coreos-installer "$@" && printf '%s\n' "$@" >"$state/arguments"; }

mokutil() { echo "SecureBoot ${SECURE_BOOT:-disabled}"; }

lspci() {
  [[ -z ${NO_NIC:-} ]] || return 0
  printf '%s\n' "0000:00:00.0 0604: 15b3:a2da (rev 01)" "0000:03:00.0 0200: 15b3:a2dc (rev 01)" "0000:03:00.1 0200: 15b3:a2dc (rev 01)"
}

mstconfig() {
  called mstconfig "$@" || return
  [[ $4 == query ]] || return 0
  printf '%s\n' "Device #1:" "Configurations:     Default    Current    Next Boot" \
    "        PF_NUM_OF_VF_VALID    False(0)    False(0)    False(0)" \
    "*       SRIOV_EN    False(0)    ${SRIOV_EN:-True(1) True(1)}" \
    "${VFS_ROW-*       NUM_OF_VFS    16    46    46}" "The '*' shows parameters with next value different from default/current value."
}

efibootmgr() {
  called efibootmgr "$@" || return
  (($# > 0)) || printf '%s\n' "BootOrder: 0000,000A" "Boot0000* NET-OOB-IPV4" $'Boot000A* Red-Hat CoreOS GRUB\tHD(2,GPT)' \
    "Boot000B  Red-Hat CoreOS GRUB" "Boot000C* Red-Hat CoreOS GRUB rescue"
}

curl() {
  local url=${!#} body=${*: -2:1}
  [[ $url == 'http://[fe80::1%25tmfifo_net0]:11029/'* && $* == *--globoff* ]] || return 3
  [[ $* == *--data-binary* ]] || body=
  called host-agent "/${url#*:11029/}" ${body:+"$body"} || return "${CURL_STATUS:-7}"
  case $url in
    */get-object*) printf '{"status":{"phase":"%s"}}' "${PHASE:-DPU Config}" ;;
    */trigger-reboot) [[ -n ${NO_POWER_CYCLE:-} ]] || kill -KILL $$ ;;
  esac
}

devlink() {
  local mode=legacy
  case $* in
    "dev eswitch show"*)
      [[ ! -e $state/${4#*/} ]] || mode=$(<"$state/${4#*/}")
      echo "$4: mode $mode inline-mode none encap-mode basic" ;;
    "dev eswitch set"*) called devlink "$@" && echo "$6" >"$state/${4#*/}" ;;
    "dev param show"*) printf '%s:\n  name %s type driver-specific\n    values:\n      cmode runtime value %s\n' "$4" "$6" "${STEERING:-smfs}" ;;
    "dev param set"*) called devlink "$@" ;;
    "port show") echo "pci/0000:03:00.0/262143: type eth netdev p0 flavour physical port 0" "${VFS-flavour pcivf}" ;;
    "--json port show") echo '{"port":{"a":{"flavour":"physical","netdev":"p0","port":0},"b":{"flavour":"pcipf","netdev":"pf0hpf"}}}' ;;
    *) return 2 ;;
  esac
}

ip() {
  called ip "$@" || return 0
  [[ $1 != route ]] || echo "default via 192.0.2.1"
}

dnf() {
  local folder=${*: -2:1}
  called dnf "$@" && printf '%s' "${AGENT-binary}" >"${folder#--destdir=}/dpu-agent-26.4.0.aarch64.rpm"
}
rpm2cpio() { cat "$1"; }
cpio() { called cpio "$@" && cat; }
rpm() { echo "${DOCA:-3.3.0-1}"; }
rpm-ostree() { echo '{"deployments":[{"booted":false},{"booted":true,"container-image-reference":"ostree-unverified-registry:registry.example.com/bluefield:4.19.0"}]}'; }
mstflint() { called mstflint "$@" && printf 'FW Version:  32.1.1\nPSID:        MT_0000000884\n'; }
mlnx-sf() { called mlnx-sf "$@" && jq -n "[range(${SFS:-0}) | {key: tostring, value: {}}] | from_entries"; }
