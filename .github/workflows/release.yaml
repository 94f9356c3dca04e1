name: release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # The lab unpacks Debian's packages, and makes user and network namespaces.
    container:
      image: golang:1.26-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade test builds earlier releases.
          fetch-depth: 0
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: apt-get update && apt-get install --yes bzip2
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  publish:
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Check that the tag is the chart's version
        run: |
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" charts/dpf-hcp-bridge/Chart.yaml
          echo "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
          echo "REPOSITORY=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - name: Build the binaries, archives, manifests and chart
        run: make dist
      - name: Push the images and the chart
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          make image IMAGE="$REPOSITORY:$VERSION"
          make image IMAGE="$REPOSITORY:$VERSION-fips" FIPS=1
          .tools/bin/helm push "dist/dpf-hcp-bridge-$VERSION.tgz" "oci://${REPOSITORY%/*}/charts"
      - name: Publish the release
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
