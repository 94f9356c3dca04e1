#!/usr/bin/env bash
# dist.sh VERSION FIPS_MODULE builds a release into dist/. PLATFORMS overrides the list of os/arch pairs.
set -euo pipefail
cd "$(dirname "$0")/.."

usage="usage: dist.sh VERSION FIPS_MODULE"
version=${1:?$usage} module=${2:?$usage}
rm -rf dist
mkdir dist
# First, because it refuses a version that is not semantic before minutes are spent compiling.
.tools/bin/helm package charts/dpf-hcp-bridge --version "$version" --app-version "$version" --destination dist

# build COMMAND OS/ARCH GOFIPS140 [SUFFIX]
build() {
  echo "Building $1${4:-} for $2"
  GOOS=${2%/*} GOARCH=${2#*/} GOFIPS140=$3 go build \
    -ldflags "-s -w -X $(go list -m)/internal/version.Version=$version" \
    -o "dist/$1${4:-}-${2/\//-}" "./cmd/$1"
}

for platform in ${PLATFORMS:-linux/amd64 linux/arm64}; do
  for command in dpf-hcp-bridge kubectl-dpfhcp; do
    build $command "$platform" off
    build $command "$platform" "$module" -fips
  done
done

cd dist
sums=$(sha256sum -- * 2>/dev/null || shasum -a 256 -- *)
echo "$sums" | tee checksums.txt
