#!/bin/sh
# Builds a CUDA source as a shared library for the CPU, with a SimulatedKernel for each of its kernels.
#   compile.sh SOURCE LIBRARY
set -eu
{
    cat "$1"
    g++ -E -P -w -D'__launch_bounds__(...)=' -x c++ "$1" | grep -oE '__global__ +void +[a-z_]+' | sed 's/.* \(.*\)/DESCRIBE_KERNEL(\1)/'
} | g++ -std=c++17 -O1 -w -ffp-contract=off -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error \
    -fno-gnu-unique -shared -fPIC -pthread -include "$(dirname "$0")/kernel.cpp" -x c++ - -o "$2"
