#!/usr/bin/env bash
# dist.sh VERSION builds a release into dist/. PLATFORMS overrides the list of os/arch pairs.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:?usage: dist.sh VERSION}
rm -rf dist
mkdir dist
# First, because it refuses a version that is not semantic before minutes are spent compiling.
.tools/bin/helm package charts/dpf-hcp-bridge --version "$version" --app-version "$version" --destination dist

for platform in ${PLATFORMS:-linux/amd64 linux/arm64}; do
  for command in dpf-hcp-bridge kubectl-dpfhcp; do
    echo "Building $command for $platform"
    GOOS=${platform%/*} GOARCH=${platform#*/} go build \
      -ldflags "-s -w -X $(go list -m)/internal/version.Version=$version" \
      -o "dist/$command-${platform/\//-}" "./cmd/$command"
  done
done

cd dist
sums=$(sha256sum -- * 2>/dev/null || shasum -a 256 -- *)
echo "$sums" | tee checksums.txt
