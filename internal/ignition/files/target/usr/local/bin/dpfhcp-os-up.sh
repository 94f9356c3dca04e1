#!/bin/bash
# Tells DPF that a system runs. The BlueField image does so itself.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

signal_os_up
