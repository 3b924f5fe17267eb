# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that the faro script needs, and how it gets them.
BUILD_PACKAGES=(gcc g++ libc6-dev libibverbs-dev librdmacm-dev python3-venv)
LINT_PACKAGES=(shellcheck clang-format)
BROWSER_PACKAGES=(chromium fonts-dejavu-core)
GUEST_PACKAGES=(make qemu-system-x86 busybox-static cpio kmod xz-utils zstd e2fsprogs iproute2 ibverbs-providers librdmacm1)

# need_packages PACKAGE...: install the missing ones, or print the command that does and exit.
need_packages() {
  local package missing=() as_root=()
  if ! command -v mvn > /dev/null; then
    echo "faro: Maven is missing. Install it and a JDK, 17 or newer: sudo apt-get install maven openjdk-17-jdk-headless" >&2
    exit 1
  fi
  if ! command -v dpkg-query > /dev/null; then
    echo "faro: this system has no dpkg, so it must have its own equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || as_root=(sudo -n)
  if "${as_root[@]}" true 2> /dev/null; then
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq update >&2 || true # One broken source need not matter.
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get -qq install --no-install-recommends "${missing[@]}" > /dev/null && return
  fi
  echo "faro: some packages are missing. Install them, then try again:" >&2
  echo "  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}" >&2
  exit 1
}
