#!/usr/bin/env bash
# build.sh VERSION GOFIPS140 COMMAND PREFIX OS/ARCH... builds a command of a release, as PREFIX-OS-ARCH.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1 fips=$2 command=$3 prefix=$4
for platform in "${@:5}"; do
  echo "Building $prefix-${platform/\//-}" >&2
  GOOS=${platform%/*} GOARCH=${platform#*/} GOFIPS140=$fips go build \
    -ldflags "-s -w -X $(go list -m)/internal/version.Version=$version" \
    -o "$prefix-${platform/\//-}" "./cmd/$command"
done
