#!/bin/bash
# Holds the kubelet until the DPU agent has made the flavor's scalable functions, which pods are given.
# shellcheck source=both/usr/local/lib/dpfhcp.sh
. "${DPFHCP_ROOT:-}/usr/local/lib/dpfhcp.sh"

wanted=$(setting .scalableFunctions)

all_there() { [[ $(mlnx-sf -a show -j | jq "length >= $wanted") == true ]]; }

((wanted == 0)) || retry 0 5 "$wanted scalable functions" all_there
