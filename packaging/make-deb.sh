#!/bin/sh
# Packs the installed tree FOLDER/debian/dimc as a Debian package beside FOLDER.
#   make-deb.sh FOLDER VERSION
set -eu
umask 022
version=$2
tree=debian/dimc
install -D -m 644 LICENSE "$1/$tree/usr/share/doc/dimc/copyright"
install -m 644 -t "$1/$tree/usr/share/doc/dimc" docs/*.md
cd "$1"

library=$(echo $tree/usr/lib/*/libdimc.so."$version")
strip --strip-unneeded $tree/usr/bin/dimc "$library"
strip --strip-debug $tree/usr/lib/*/libdimc.a
gzip -9n $tree/usr/share/man/man1/dimc.1
mkdir $tree/DEBIAN
echo "activate-noawait ldconfig" >$tree/DEBIAN/triggers
echo "libdimc 0 dimc (>= $version)" >$tree/DEBIAN/shlibs

echo "Source: dimc" >debian/control # dpkg-shlibdeps wants one
depends=$(dpkg-shlibdeps -O --warnings=0 $tree/usr/bin/dimc "$library")
cat >$tree/DEBIAN/control <<END
Package: dimc
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The dimc authors
Installed-Size: $(du -sk $tree/usr | cut -f1)
Depends: ${depends#shlibs:Depends=}, libdlpack-dev
Section: science
Priority: optional
Description: compiler for tensor graphs with symbolic shapes
 dimc infers shapes as formulas, says which input sizes a model accepts,
 decomposes it into primitives, and runs it at any size without recompiling.
 This package holds the command, the libraries and the header.
END
dpkg-deb --root-owner-group --build $tree ..
