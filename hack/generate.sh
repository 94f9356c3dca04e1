#!/usr/bin/env bash
# Writes every generated file. The sources are api/ and the chart.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly bin=.tools/bin chart=charts/dpf-hcp-bridge namespace=dpf-hcp-bridge-system

crds=$(mktemp -d)
trap 'rm -rf "$crds"' EXIT
$bin/controller-gen object crd paths=./api/... output:crd:dir="$crds"
$bin/controller-gen object paths=./internal/dpf paths=./internal/hypershift
for dir in deploy/crds $chart/files/crds; do
  mkdir -p $dir
  rm -f $dir/*.yaml
  cp "$crds"/*.yaml $dir
done

# The CRDs and the image map stay out, so that neither applying nor deleting this file harms them.
{
  echo "# Generated from the chart by 'make generate', for OpenShift. Apply deploy/crds first."
  $bin/helm template dpf-hcp-bridge $chart --namespace $namespace \
    --api-versions security.openshift.io/v1 --set crds.install=false,imageMap.create=false
} >deploy/install.yaml

go run ./hack/apidoc deploy/crds/*.yaml >"$crds/api.md"
mv "$crds/api.md" docs/api.md
