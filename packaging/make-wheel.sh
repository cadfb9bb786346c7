#!/bin/sh
# Makes a wheel that needs no library beyond the C library and zlib, which manylinux promises.
#   make-wheel.sh PYTHON FOLDER
set -eu
python=$1
folder=$2
PATH=$(dirname "$python"):$PATH # for patchelf
rm -rf "$folder"

# Setuptools would pack whatever an earlier build has left, so it gets a folder of its own.
mkdir -p "$folder/work"
printf '[build]\nbuild_base = %s\n[egg_info]\negg_base = %s\n' "$folder/work/build" "$folder/work" >"$folder/work/setup.cfg"
DIST_EXTRA_CONFIG=$folder/work/setup.cfg "$python" -m pip wheel --quiet --no-deps --no-build-isolation -w "$folder/work/plain" .
"$python" -m auditwheel repair -w "$folder/work/repaired" "$folder"/work/plain/*.whl 2>"$folder/work/log" ||
    { cat "$folder/work/log" >&2 && exit 1; }
"$python" -m wheel unpack -d "$folder/work/unpacked" "$folder"/work/repaired/*.whl >/dev/null

# Each bundled library, and each header that is compiled in, goes with its Debian copyright file and the licence texts
# that those refer to. GMP is under the LGPL, so it stays a library of its own, which a user can replace.
tree=$(echo "$folder"/work/unpacked/*)
licences=$(echo "$tree"/*.dist-info)/licenses
packages="libxxhash-dev libdlpack-dev opencl-c-headers"
for library in "$tree"/dimc.libs/*; do
    name=$(basename "$library" | sed 's/-[0-9a-f]\{8\}\.so/.so/')
    owner=$(dpkg-query --search "*/$name" | head -n 1 | cut -d: -f1)
    [ -n "$owner" ] || { echo "error: no Debian package has $name, so its licence is unknown" >&2 && exit 1; }
    packages="$packages $owner"
done
echo "This wheel holds code from these Debian packages. \`apt-get source NAME=VERSION\` gets the source of each." \
    >"$licences/BUNDLED"
for package in $packages; do
    dpkg-query --show --showformat '${source:Package}=${source:Version}\n' "$package" | head -n 1 >>"$licences/BUNDLED"
    cp "/usr/share/doc/$package/copyright" "$licences/$package.copyright"
done
for text in $(cat "$licences"/*.copyright | grep -o '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' | sort -u); do
    cp "$text" "$licences/"
done

"$python" -m wheel pack -d "$folder" "$tree" >/dev/null
rm -rf "$folder/work"
ls "$folder"/*.whl
