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
