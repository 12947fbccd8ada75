# shellcheck shell=bash
# Shared by the project's scripts, which source it from the top of the checkout.

readonly build=build
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/seep
# These take the longest, mostly since they repeat one case many times or in many variants. A plain
# tests/run leaves them to .ci/run.
readonly slow=(
  FourWeeks AtAnyMoment WheneverTheKill JavaStress NoFilterThat 'Threads?Busy' ManyTimesWhile
  StormOfForks EachAttach EachTime EveryCollector AnyCollector EveryFlippedBit EveryPrefix
  NineteenTimesInTwenty HoweverTheLibraryWasBuilt BesideAGigabyte ThroughMerging
  ModernJava 'Jfr.*TheJdk' 'Services.Redis' EveryBlockCounts OfEachKind TheirPins
  FullOnesCount 'MatchJavasWhen(Interpreted|CompiledByC1)' NeverStopsGrowing OldGeneration
)
# shellcheck disable=SC2034
slow_tests=$(IFS='|' && echo "${slow[*]}")

# shellcheck disable=SC2034
readonly test_packages=(libgtest-dev libgmock-dev libunwind-dev libjemalloc-dev libgoogle-perftools-dev
  libmimalloc-dev musl-dev)

# Installs those of the packages that are missing. Elsewhere than on Debian or Ubuntu it does
# nothing, and CMake says what it lacks.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Takes further packages to install with them.
install_build_packages() {
  local jdk=()
  command -v javac >/dev/null || [[ -x ${JAVA_HOME:-}/bin/javac ]] || jdk=(default-jdk-headless)
  install_packages cmake g++ make pkg-config libdw-dev libcli11-dev libfmt-dev libiberty-dev libcapstone-dev libasm-java \
    nlohmann-json3-dev libprotozero-dev zlib1g-dev libcpp-httplib-dev robin-map-dev "${jdk[@]}" "$@"
}

# Takes a folder in the cache, and the packages of conda-forge to install there.
fetch() {
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba on the PATH, to fetch ${*:2} from conda-forge." >&2
    return 1
  fi
  CONDA_PKGS_DIRS=$cache/packages micromamba create -q -y -p "$cache/$1" -c conda-forge "${@:2}"
}

debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# Runs apt-get for another release or architecture of Debian, from this machine's mirror. Takes a
# folder for its state, the release, the architecture, and apt-get's arguments.
foreign_apt() {
  local state=$1 release=$2 architecture=$3
  mkdir -p "$state"/{lists,archives}/partial
  : >"$state/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) $release main" \
    >"$state/sources.list"
  (cd "$state/archives" && apt-get -qq -y -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
    -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$state" -o Dir::State::Lists="$state/lists" \
    -o Dir::State::status="$state/status" -o Dir::Etc::SourceList="$state/sources.list" \
    -o Dir::Etc::SourceParts=/nonexistent "${@:4}")
}

# Unpacks packages and what they depend on, and runs none of their scripts. Takes a folder in the
# cache, the release, the architecture and the packages. It does nothing if they are there.
unpack_debian() {
  local root=$cache/$1 state=$cache/$1.apt package link
  [[ -f $root/.packages && $(<"$root/.packages") == "${*:2}" ]] && return
  rm -rf "$root"
  mkdir -p "$root"/{dev,proc,sys,tmp,usr/{bin,sbin,lib,lib64}}
  ln -s usr/bin usr/sbin usr/lib usr/lib64 "$root"
  foreign_apt "$state" "$2" "$3" update
  foreign_apt "$state" "$2" "$3" install --download-only --no-install-recommends "${@:4}"
  for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
  # The folder is also read from outside, where an absolute link would lead astray.
  find "$root" -lname '/*' | while read -r link; do ln -sfnr "$root$(readlink "$link")" "$link"; done
  rm -rf "$state"
  echo "${*:2}" >"$root/.packages"
}

# Makes $cache/aarch64, which holds the libraries that a build for AArch64 needs, and a small system
# with a JDK to run it on.
fetch_aarch64() {
  install_packages g++-aarch64-linux-gnu qemu-user
  unpack_debian aarch64 bookworm arm64 libstdc++-12-dev libdw-dev libfmt-dev libiberty-dev zlib1g-dev \
    libbz2-dev liblzma-dev libzstd-dev libcpp-httplib-dev libssl-dev libbrotli-dev libcli11-dev \
    nlohmann-json3-dev libprotozero-dev \
    robin-map-dev libgmock-dev libunwind-dev libjemalloc-dev libgoogle-perftools-dev libmimalloc-dev musl-dev \
    openjdk-17-jdk-headless bash dash coreutils util-linux mount procps grep sed gzip findutils busybox-static
}

fetch_jdk() {
  [[ -x $cache/jdk$1/bin/javac ]] || fetch "jdk$1" "openjdk=$1"
}

# Debian lacks Netty 4.2, but Spark brings it.
fetch_spark() {
  find "$cache/pyspark" -name 'netty-buffer-*.jar' 2>/dev/null | grep -q . || fetch pyspark --no-deps pyspark=4.1
}

# Takes options for CMake.
build_project() {
  cmake -S . -B "$build" "$@"
  cmake --build "$build" --parallel "$(nproc)"
}

# Builds for AArch64 in $build/aarch64. Takes the targets.
build_for_aarch64() {
  fetch_aarch64
  cmake -S . -B "$build/aarch64" --toolchain "$PWD/report/package/aarch64.cmake" -DSEEP_SYSROOT="$cache/aarch64"
  cmake --build "$build/aarch64" --parallel "$(nproc)" --target "$@"
}
