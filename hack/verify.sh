#!/usr/bin/env bash
# Generates everything in a scratch copy, and fails if that differs from the work tree.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly generated=(api charts deploy docs internal)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "${generated[@]}" hack go.mod go.sum "$copy"
ln -s "$PWD/.tools" "$copy/.tools"
"$copy/hack/generate.sh"

stale=0
for dir in "${generated[@]}"; do
  diff -ru "$dir" "$copy/$dir" || stale=1
done
if ((stale)); then
  echo "Generated files are out of date: run 'make generate'." >&2
  exit 1
fi
