#!/usr/bin/env bash
# dist.sh VERSION FIPS_MODULE builds a release into dist/. PLATFORMS overrides the list of os/arch pairs,
# and DESKTOPS those for which only the plugin is built.
set -euo pipefail
cd "$(dirname "$0")/.."

usage="usage: dist.sh VERSION FIPS_MODULE"
version=${1:?$usage} module=${2:?$usage}
read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64}"
read -ra desktops <<<"${DESKTOPS-darwin/amd64 darwin/arm64 windows/amd64}"
rm -rf dist
mkdir dist
# First, because it refuses a version that is not semantic before minutes are spent compiling.
.tools/bin/helm package charts/dpf-hcp-bridge --version "$version" --app-version "$version" --destination dist

for command in dpf-hcp-bridge kubectl-dpfhcp; do
  hack/build.sh "$version" off $command dist/$command "${platforms[@]}"
  hack/build.sh "$version" "$module" $command dist/$command-fips "${platforms[@]}"
done
hack/build.sh "$version" off kubectl-dpfhcp dist/kubectl-dpfhcp ${desktops[@]+"${desktops[@]}"}
hack/archives.sh "$version" dist
