#!/bin/sh
# Installs dimc outside the checkout, from the Debian package and from a clone, and uses it there.
#   install.sh BUILD VERSION
set -eu
build=$1
version=$2
checkout=$(pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset MAKEFLAGS MAKELEVEL BUILD CFLAGS LDFLAGS

fail() {
    echo "error: $*" >&2
    exit 1
}

# use ROOT PREFIX: the files lie under ROOT, and were installed for PREFIX.
use() (
    libraries=$(dirname "$(find "$1$2" -name libdimc.so)")
    export PKG_CONFIG_LIBDIR="$libraries/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$1" LD_LIBRARY_PATH="$libraries"
    export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
    [ "$(pkg-config --modversion dimc)" = "$version" ] || fail "dimc.pc has the wrong version"
    cp "$checkout/examples/embed.c" .
    # shellcheck disable=SC2046 # the flags are several words
    cc embed.c $(pkg-config --cflags --libs dimc) -o embed
    # shellcheck disable=SC2046
    cc embed.c $(pkg-config --static --cflags --libs dimc | sed 's/-ldimc/-l:libdimc.a/') -o embed-static
    readelf -d embed | grep -q 'NEEDED.*\[libdimc\.so\.0\]' || fail "the host does not link the soname"
    for host in ./embed ./embed-static; do
        [ "$($host | head -n 1)" = "0.090 0.245 0.665" ] || fail "$host gives the wrong result"
    done

    [ "$("$1$2/bin/dimc" --version)" = "dimc $version" ] || fail "the command has the wrong version"
    model='func @main() { %c = const() {value = [-2, 3]} : i32[2] %y = abs(%c) return %y }'
    [ "$(echo "$model" | "$1$2/bin/dimc" run -)" = "y: i32[2] = 2, 3" ] || fail "the command does not run"
    zcat -f "$1$2"/share/man/man1/dimc.1* | grep -q "dimc $version" || fail "the man page is missing"
    [ -s "$1$2/share/bash-completion/completions/dimc" ] || fail "the completion is missing"
)

package=$build/dimc_${version}_$(dpkg --print-architecture).deb
dpkg-deb --field "$package" Depends | grep -q libisl || fail "the package lacks its dependencies"
dpkg-deb --extract "$package" root
use "$work/root" /usr
echo "the Debian package works"

git clone --quiet "file://$checkout" clone
tar -xzf "$build/dimc-$version.tar.gz"
diff -r -x .git clone "dimc-$version" || fail "the source archive differs from the clone"
make -s -C clone install PREFIX="$work/prefix" CC="$CC" CFLAGS=-O2 >/dev/null
make -s -C clone install PREFIX=/opt/dimc DESTDIR="$work/staged" >/dev/null
use "$work/staged" /opt/dimc
make -s -C clone uninstall PREFIX=/opt/dimc DESTDIR="$work/staged"
[ -z "$(find staged ! -type d)" ] || fail "make uninstall leaves files behind"
rm -rf clone
use "" "$work/prefix"
echo "an installation from a clone works"
