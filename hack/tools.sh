#!/usr/bin/env bash
# Puts the tools that the lab and the checks need in .tools/bin. Each comes from the first of:
# PATH, if the minor version is right; conda-forge or Debian; the project's own download.
# With the argument "lab" it leaves out what only the checks and tests need. With "postgres" it gets
# the lab's, and Temporal's real server and PostgreSQL. With "helm" it gets only that.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly kubernetes=1.34.3 temporal=1.7.0 helm=4.2.0 golangci=2.12.2 prometheus=2.42.0 redfishtool=1.1.5
readonly shellcheck=0.11.0 jq=1.8.1 systemd=252 registry=2.8.2 bind=9.18 powerdns=4.7
readonly kea=2.2 radvd=2.19 iproute=6.1 util_linux=2.38 postgresql=18.6
readonly bin=.tools/bin
os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
mkdir -p $bin

from_path() {
  local tool=$1 minor=${2%.*} ask=(--version) fits='' found said
  found=$(type -P "$tool") && [[ ! $found -ef $bin/$tool ]] || return 1
  case $tool in
    kubectl) ask=(version --client) ;;
    helm) ask=(version --short) ;;
    redfishtool) ask=(-V) ;;
    promtool) minor='[23].[0-9]+' ;; # Any of these can test rules.
    shellcheck) fits='version: 0\.(9|[1-9][0-9])\.' ;;
    docker-registry) fits=' v?[23]\.[0-9]+\.' ;;
    named) ask=(-v) fits='^BIND 9\.(1[89]|[2-9][0-9])\.' ;;
    pdns_server) ask=(--launch=lmdb --list-modules) fits='lmdb' ;;
    kea-dhcp6) ask=(-v) fits='^2\.[2-4]\.' ;;
    radvd) ask=(--version) fits='Version: 2\.' ;;
    ip) ask=(-V) fits='iproute2' ;;
    unshare | nsenter | setpriv) fits='util-linux' ;;
    postgres | initdb) fits='\(PostgreSQL\) (1[3-9]|[2-9][0-9])\.' ;;
    jq) fits='^jq-1\.[6-9]' ;;
    systemd-analyze) fits='^systemd (25[2-9]|2[6-9][0-9])' ;;
  esac
  # radvd gives its version as if that were an error.
  said=$("$found" "${ask[@]}" 2>&1) || [[ $tool == radvd ]] || return 1
  if [[ -n $fits ]]; then
    [[ $said =~ $fits ]] || return 1
  else
    [[ ${said%%$'\n'*} =~ (^|[ v])${minor//./\\.}\. ]] || return 1
  fi
  ln -sf "$found" "$bin/$tool"
}

from_conda() {
  local tool=$1 version=$2 package=$3 manager
  local prefix=conda-$package-$version
  manager=$(type -P micromamba || type -P mamba || type -P conda) || return 1
  if [[ ! -x .tools/$prefix/bin/$tool ]]; then
    "$manager" create --yes --quiet --prefix "$PWD/.tools/$prefix" \
      --override-channels --channel conda-forge "$package=$version" >&2 || return 1
  fi
  ln -sf "../$prefix/bin/$tool" "$bin/$tool"
}

# private_apt moves a subshell to a scratch folder, and sets "apt" to a command that keeps its state there.
private_apt() {
  type -P apt-get >/dev/null && dir=$(mktemp -d) || return 1
  trap 'rm -rf "$dir"' EXIT
  apt=(apt-get -qq -o Dir::State::lists="$dir/lists" -o Dir::Cache="$dir/cache" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1)
  cd "$dir" && mkdir -p lists/partial cache/archives/partial && "${apt[@]}" update
}

# from_debian unpacks the package without installing it, so it needs no root and starts no service.
from_debian() (
  tool=$1 package=$3 target=$PWD/$bin/$1
  private_apt || exit 1
  # Newer releases give the tool a package of its own.
  "${apt[@]}" download "$tool" 2>/dev/null || "${apt[@]}" download "$package" || exit 1
  dpkg -x ./*.deb . && mv -f "usr/bin/$tool" "$target"
)

# unpack_debian PACKAGE ROOT unpacks a package, with those of its libraries that the system lacks.
unpack_debian() {
  private_apt && "${apt[@]}" install --download-only --reinstall --no-install-recommends "$1" >&2 || return 1
  for deb in cache/archives/*.deb; do
    dpkg -x "$deb" "$2" || return 1
  done
}

from_debian_linked() (
  tool=$1 package=$3 target=$PWD/$bin/$1 root=$PWD/.tools/debian-$3
  unpack_debian "$package" "$root" || exit 1
  libraries=$(find "$root" -path '*/lib/*' -name 'lib*.so*' -printf "\$root/%P\n" | sed 's|/[^/]*$||' | sort -u | paste -sd:)
  cat >wrapper <<END
#!/bin/sh
root=\${0%/*}/../debian-$package
LD_LIBRARY_PATH=$libraries exec "\$root/$(cd "$root" && find . -type f -path "*bin/$tool" -printf %P -quit)" "\$@"
END
  chmod +x wrapper && mv -f wrapper "$target"
)

from_debian_python() (
  tool=$1 package=$3 target=$PWD/$bin/$1 root=$PWD/.tools/debian-$3
  [[ -x /usr/bin/python3 ]] && unpack_debian "$package" "$root" || exit 1
  cat >wrapper <<END
#!/bin/sh
root=\$(dirname "\$0")/../debian-$package
PYTHONPATH=\$root/usr/lib/python3/dist-packages exec /usr/bin/python3 "\$root/usr/bin/$tool" "\$@"
END
  chmod +x wrapper && mv -f wrapper "$target"
)

from_project() {
  local tool=$1 version=$2 url sums github=https://github.com
  case $tool in
    redfishtool)
      python3 -m venv ".tools/venv-$tool" && ".tools/venv-$tool/bin/pip" install --quiet "$tool==$version" >&2 &&
        ln -sf "../venv-$tool/bin/$tool" "$bin/$tool"
      return ;;
    kube*)
      url=https://dl.k8s.io/release/v$version/bin/$os/$arch/$tool
      sums=$url.sha256 ;;
    helm)
      url=https://get.helm.sh/helm-v$version-$os-$arch.tar.gz
      sums=$url.sha256sum ;;
    temporal)
      url=$github/temporalio/cli/releases/download/v$version/temporal_cli_${version}_${os}_$arch.tar.gz
      sums=${url%/*}/checksums.txt ;;
    golangci-lint)
      url=$github/golangci/golangci-lint/releases/download/v$version/golangci-lint-$version-$os-$arch.tar.gz
      sums=${url%/*}/golangci-lint-$version-checksums.txt ;;
    promtool)
      url=$github/prometheus/prometheus/releases/download/v$version/prometheus-$version.$os-$arch.tar.gz
      sums=${url%/*}/sha256sums.txt ;;
    *) return 1 ;;
  esac
  local dir=.tools/download-$tool-$version sum published
  local file=$dir/${url##*/}
  rm -rf "$dir" && mkdir "$dir" && curl -fsSL --retry 3 -o "$file" "$url" || return 1
  published=$(curl -fsSL --retry 3 "$sums") || return 1
  sum=$(sha256sum "$file" 2>/dev/null || shasum -a 256 "$file") || return 1
  if [[ $published != *"${sum%% *}"* ]]; then
    echo "$url does not match the checksum at $sums" >&2
    return 1
  fi
  if [[ $file == *.tar.gz ]]; then
    tar -xzf "$file" -C "$dir" || return 1
    file=$(find "$dir" -type f -name "$tool")
  fi
  chmod +x "$file" && mv -f "$file" "$bin/$tool" && rm -rf "$dir"
}

# program TOOL VERSION PACKAGE [SOURCES_OF_THE_PACKAGE...]
program() {
  local tool=$1 version=$2 source
  # Not every build knows its own version, so a record tells when the pin has moved. A tool with
  # no record was put there by hand, and stays.
  local record=.tools/$tool.version
  if [[ -x $bin/$tool ]] && [[ ! -e $record || $(<"$record") == "$version" ]]; then
    return
  fi
  echo "Getting $tool" >&2
  for source in from_path "${4:-from_conda}" "${@:5}" from_project; do
    if "$source" "$@" && [[ -x $bin/$tool ]]; then
      echo "$version" >"$record"
      return
    fi
  done
  echo "Could not get $tool $version for $os/$arch. Put it on PATH or in $bin (micromamba can fetch those that hack/tools.sh does not take from Debian), and run 'make tools' again." >&2
  exit 1
}

# go_tool TOOL PACKAGE [MODULE_DIR] builds a tool of go.mod, unless that version is there.
go_tool() {
  local tool=$1 package=$2 dir=${3:-.} module
  module=$(go -C "$dir" list -find -f $'{{.Module.Path}}\t{{.Module.Version}}\t' "$package")
  [[ $(go version -m "$bin/$tool" 2>/dev/null) == *"$module"* ]] && return
  echo "Building $tool" >&2
  go -C "$dir" build -o "$PWD/$bin/$tool" "$package"
}

# metallb_controller builds the tool of hack/metallb, unless that version is there. Its health probe and its webhook
# listen on every interface and no flag changes that, so a scratch copy turns the one off and keeps the other to loopback.
metallb_controller() (
  target=$PWD/$bin/metallb-controller package=go.universe.tf/metallb/controller
  module=$(go -C hack/metallb list -m -f $'{{.Path}}\t{{.Version}}\t' "${package%/*}")
  [[ $(go version -m "$target" 2>/dev/null) == *"$module"* ]] && grep -q LAB_WEBHOOK_PORT "$target" && exit
  echo "Building metallb-controller" >&2
  dir=$(mktemp -d)
  trap 'rm -rf "$dir"' EXIT
  cp hack/metallb/go.{mod,sum} "$dir"
  cd "$dir"
  go mod vendor
  if ! grep -q '^[[:space:]]*HealthProbeBindAddress:' "vendor/$package/main.go"; then
    echo "$package no longer sets HealthProbeBindAddress in main.go: find how to turn its probe off in hack/tools.sh." >&2
    exit 1
  fi
  sed -i.orig 's/\(HealthProbeBindAddress:\).*/\1 "0",/; s/healthProbePort *=/_ =/' "vendor/$package/main.go"
  server=vendor/${package%/*}/internal/k8s/k8s.go
  sed -i.orig 's/Port: *9443,/Host: "127.0.0.1", Port: func() (port int) { fmt.Sscan(os.Getenv("LAB_WEBHOOK_PORT"), \&port); return port }(),/' "$server"
  if ! grep -q LAB_WEBHOOK_PORT "$server"; then
    echo "$server no longer sets the webhook's port to 9443: find how to keep it to loopback in hack/tools.sh." >&2
    exit 1
  fi
  go build -mod=vendor -o "$target" "$package"
)

program helm $helm kubernetes-helm
[[ ${1:-} != helm ]] || exit 0
program kube-apiserver $kubernetes kubernetes-server
program kube-controller-manager $kubernetes kubernetes-server
program kubectl $kubernetes kubernetes-client
program temporal $temporal temporalio-cli
go_tool etcd go.etcd.io/etcd/server/v3
metallb_controller
program named $bind bind9 from_debian_linked
program pdns_server $powerdns pdns-backend-lmdb from_debian_linked
if [[ $os == linux ]]; then
  program kea-dhcp6 $kea kea-dhcp6-server from_debian_linked
  program radvd $radvd radvd from_debian_linked
  program ip $iproute iproute2 from_debian_linked
  for tool in unshare nsenter setpriv; do
    program $tool $util_linux util-linux from_debian_linked
  done
fi
if [[ ${1:-} == postgres ]]; then
  program postgres $postgresql postgresql
  program initdb $postgresql postgresql
  go_tool temporal-server go.temporal.io/server/cmd/server hack/temporal
  go_tool temporal-sql-tool go.temporal.io/server/cmd/tools/sql hack/temporal
fi
[[ -z ${1:-} ]] || exit 0

program docker-registry $registry docker-registry from_debian
program golangci-lint $golangci golangci-lint
program promtool $prometheus prometheus from_debian # conda-forge's Prometheus has no promtool.
program redfishtool $redfishtool redfishtool from_debian_python
program shellcheck $shellcheck shellcheck from_conda from_debian_linked
program jq $jq jq from_conda from_debian_linked
program systemd-analyze $systemd systemd from_debian_linked
go_tool controller-gen sigs.k8s.io/controller-tools/cmd/controller-gen
go_tool workflowcheck go.temporal.io/sdk/contrib/tools/workflowcheck
