#!/bin/bash
# Runs the DPU agent, without the steps that are for Ubuntu and kubeadm: on RHCOS the ignition has done those.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

kubeconfig=$root/var/lib/dpf/dpuagent/bootstrap-kubeconfig
flags=(
  --dpu-name="$(dpu .name)" --dpu-namespace="$(dpu .namespace)" --dpu-uid="$(dpu .uid)"
  --dpuflavor="$root/etc/dpfhcp/flavor.yaml" --control-plane-mtu="$(setting .controlPlaneMTU)"
  --skip-{containerd,dns,network}-config --skip-kernel-cmd-line --skip-ovs-raw-script
  --skip-{remove-builtin,configure,start}-kubelet --kubeadm-secret-name=none
)
trusted_host || flags+=(--zero-trust-mode)
[[ ! -s $kubeconfig ]] || flags+=(--bootstrap-kubeconfig="$kubeconfig")
exec "$root/usr/local/bin/dpu-agent" "${flags[@]}"
