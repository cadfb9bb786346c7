#!/bin/sh
# Unpacks Debian's arm64 builds of dimc's libraries into a folder, for a cross build. Installs nothing.
set -eu
mkdir -p "$1/apt/lists/partial"
cd "$1"
: >apt/status

arm64_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$PWD/apt" -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt" "$@"
}

arm64_apt update
arm64_apt download check libsubunit-dev libgmp-dev libisl-dev libjansson-dev libprotobuf-c-dev zlib1g-dev \
    libsleef-dev libsleef3 libdlpack-dev libxxhash-dev opencl-c-headers
for package in ./*.deb; do
    dpkg-deb --extract "$package" .
done
# A link whose shared library was not fetched gives way to the static one.
find usr/lib -xtype l -delete
rm -rf apt ./*.deb
