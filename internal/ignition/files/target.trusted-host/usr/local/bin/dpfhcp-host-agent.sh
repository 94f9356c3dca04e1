#!/bin/bash
# Waits for DPF's agent on the host.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

await_host_agent
