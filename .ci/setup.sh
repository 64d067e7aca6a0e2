# Set-up for Debian and Ubuntu, sourced in the project's root by the scripts that build.

BUILD_PACKAGES=(g++ cmake ninja-build python3 python3-venv ca-certificates libspdlog-dev libcli11-dev
  nlohmann-json3-dev zlib1g patchelf)
TEST_PACKAGES=(doctest-dev libbenchmark-dev liblz4-dev libzstd-dev)
MINGW_PACKAGES=(g++-mingw-w64-x86-64-posix libz-mingw-w64-dev)

# The linters and the tests set up side by side.
take_turn() {
  mkdir -p build
  exec 9>build/setup.lock
  flock 9
}

install_packages() (
  take_turn
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -q --no-install-recommends "${missing[@]}"
)

make_venv() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
}

install_tools() (
  take_turn
  make_venv
  build/venv/bin/pip install -q -r .ci/requirements.txt
)

# Kept running, because starting it takes longer than most tests do.
start_wine() {
  export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all
  mkdir -p "$WINEPREFIX"
  trap 'wineserver --kill || true' EXIT
  wineserver --persistent &>/dev/null || true
  setarch -R wine wineboot --init &>/dev/null
}
