#!/bin/sh
# The Debian packages that dimc needs, by purpose.
#   packages.sh missing GROUP...   prints those that are not installed
#   packages.sh install GROUP...   installs them, through sudo unless run as root
set -eu

# Each entry is PACKAGE:TEST, where the test is a command or a header, so it works on any distribution.
# One without a test is looked for only on Debian.
entries() {
    case $1 in
    build) echo make:make gcc:cc binutils:objcopy flex:flex bison:bison protobuf-c-compiler:protoc-c \
        pkg-config:pkg-config libc6-dev:stdio.h libgmp-dev:gmp.h libisl-dev:isl/set.h \
        libprotobuf-c-dev:protobuf-c/protobuf-c.h libjansson-dev:jansson.h libsleef-dev:sleef.h \
        libdlpack-dev:dlpack/dlpack.h libxxhash-dev:xxhash.h zlib1g-dev:zlib.h opencl-c-headers:CL/cl.h ;;
    test) echo check:check.h g++:c++ locales:/usr/share/i18n/locales/de_DE ;;
    lint) echo clang:clang clang-format:clang-format clang-tidy:clang-tidy python3-venv: python3-dev: ;;
    sanitize) echo clang:clang libclang-rt-dev: ;;
    python) echo python3-dev: python3-venv: git:git ;;
    deb) echo dpkg-dev:dpkg-shlibdeps ;;
    ci) echo git:git qemu-user:qemu-aarch64 \
        gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross: chromium:chromium graphviz:dot \
        ocl-icd-libopencl1: pocl-opencl-icd:/etc/OpenCL/vendors/pocl.icd ;;
    *) echo "unknown group '$1'" >&2 && exit 2 ;;
    esac
}

present() {
    case $2 in
    '') ! command -v dpkg-query >/dev/null || dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed' ;;
    /*) [ -e "$2" ] ;;
    *.h) echo "#include <$2>" | ${CC:-cc} ${CPPFLAGS:-} -E -x c - >/dev/null 2>&1 ;;
    *) command -v "$2" >/dev/null ;;
    esac
}

action=$1
shift
missing=
for group; do
    for entry in $(entries "$group"); do
        present "${entry%%:*}" "${entry#*:}" || missing="$missing ${entry%%:*}"
    done
done
[ -n "$missing" ] || exit 0

if [ "$action" = missing ]; then
    echo $missing
elif command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && as_root= || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
else
    echo "error: install your system's equivalents of these Debian packages:$missing" >&2
    exit 1
fi
