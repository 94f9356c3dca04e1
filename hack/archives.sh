#!/usr/bin/env bash
# archives.sh VERSION DIR packs each kubectl-dpfhcp-OS-ARCH of DIR, and adds the krew manifest,
# the plain manifests and the checksums of all that DIR then holds.
set -euo pipefail
version=$1 out=$(cd "$2" && pwd)
cd "$(dirname "$0")/.."

home=https://$(go list -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
sha256() { sha256sum -- "$@" 2>/dev/null || shasum -a 256 -- "$@"; }

cat >"$out/dpfhcp.yaml" <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: dpfhcp
spec:
  version: v$version
  homepage: $home
  shortDescription: Inspect and steer control planes of BlueField DPUs
  description: |
    Shows what dpf-hcp-bridge is doing and waiting for, previews a change,
    and says why a DPU has not joined its cluster.
  platforms:
END
cp LICENSE "$scratch"
for binary in "$out"/kubectl-dpfhcp-{linux,darwin,windows}-*; do
  [[ -f $binary ]] || continue
  IFS=- read -r os arch <<<"${binary##*/kubectl-dpfhcp-}"
  name=kubectl-dpfhcp archive=kubectl-dpfhcp_${version}_${os}_$arch.tar.gz
  [[ $os != windows ]] || name+=.exe
  cp "$binary" "$scratch/$name"
  tar -czf "$out/$archive" -C "$scratch" $name LICENSE
  sum=$(sha256 "$out/$archive")
  cat >>"$out/dpfhcp.yaml" <<END
    - selector: {matchLabels: {os: $os, arch: $arch}}
      uri: $home/releases/download/v$version/$archive
      sha256: "${sum%% *}"
      bin: $name
END
done

# The CRDs have a kustomization of their own, so that deleting the operator's deletes no bridge.
manifests=dpf-hcp-bridge-$version-manifests
mkdir -p "$scratch/$manifests/operator"
cp -R deploy/crds "$scratch/$manifests"
.tools/bin/helm package charts/dpf-hcp-bridge --version "$version" --app-version "$version" --destination "$scratch" >/dev/null
hack/render.sh "$scratch/dpf-hcp-bridge-$version.tgz" >"$scratch/$manifests/operator/install.yaml"
for dir in "$scratch/$manifests"/*; do
  resources=$(cd "$dir" && printf '  - %s\n' *.yaml)
  printf 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n%s\n' "$resources" >"$dir/kustomization.yaml"
done
tar -czf "$out/$manifests.tar.gz" -C "$scratch" "$manifests"

cd "$out"
sums=$(sha256 *)
echo "$sums" | tee checksums.txt
