#!/usr/bin/env bash
# render.sh CHART prints the plain manifests. The CRDs and the image map stay out, so that neither
# applying nor deleting these harms them.
set -euo pipefail
cd "$(dirname "$0")/.."

echo "# Generated from the chart for OpenShift. Apply the CRDs first."
.tools/bin/helm template dpf-hcp-bridge "$1" --namespace dpf-hcp-bridge-system \
  --api-versions security.openshift.io/v1 --set crds.install=false,imageMap.create=false
