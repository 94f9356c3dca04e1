#!/bin/bash
# Takes the DPU agent out of DPF's RPM, so that its version is DPF's. The system's image cannot be added to.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

agent=$root/usr/local/bin/dpu-agent
work=$root/var/tmp/dpfhcp-agent
# DPF names its Debian repository, and keeps the RPMs beside it.
repository=$(dpu '.agentRepository | rtrimstr("/") | rtrimstr("/deb") + "/rpm/"')

download() {
  rm -rf "$work" && mkdir -p "$work" &&
    dnf download --quiet --refresh --repofrompath="dpf,$repository" --repo=dpf --destdir="$work" dpu-agent
}

if [[ -s $root/etc/pki/ca-trust/source/anchors/dpf.crt ]]; then
  update-ca-trust || fail AgentInstallFailed "DPF's CA bundle cannot be added to the system's"
fi
retry 90 10 "the DPU agent's package at $repository" download || fail AgentInstallFailed "dpu-agent cannot be downloaded from $repository"
if ! rpm2cpio "$work"/dpu-agent*.rpm | cpio --extract --quiet --to-stdout '*opt/dpf/dpuagent' >"$agent.new" || [[ ! -s $agent.new ]]; then
  fail AgentInstallFailed "the package dpu-agent does not hold opt/dpf/dpuagent"
fi
# The name comes last: once it is there, this script is not run again.
if ! { chmod 755 "$agent.new" && restorecon "$agent.new" && sync && mv "$agent.new" "$agent"; }; then
  fail AgentInstallFailed "the DPU agent cannot be put in place with its SELinux label"
fi
rm -rf "$work"
