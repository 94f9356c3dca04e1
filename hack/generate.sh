#!/usr/bin/env bash
# Writes every generated file. The sources are api/ and the chart.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly bin=.tools/bin chart=charts/dpf-hcp-bridge

crds=$(mktemp -d)
trap 'rm -rf "$crds"' EXIT
$bin/controller-gen object crd paths=./api/... output:crd:dir="$crds"
$bin/controller-gen object paths=./internal/dpf paths=./internal/hypershift
for dir in deploy/crds $chart/files/crds; do
  mkdir -p $dir
  rm -f $dir/*.yaml
  cp "$crds"/*.yaml $dir
done

hack/render.sh $chart >deploy/install.yaml

go run ./hack/apidoc deploy/crds/*.yaml >"$crds/api.md"
mv "$crds/api.md" docs/api.md
