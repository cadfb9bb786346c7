#!/bin/sh
# Installs the wheel, and runs the tests against it. Without flags, those for CUDA then run in the simulation too.
#   run.sh PYTHON BUILD [PYTEST FLAGS]
set -eu
python=$1
build=$2
shift 2
"$python" -m pip install --quiet --force-reinstall --no-deps "$build"/wheel/*.whl
export PATH="$(dirname "$python"):$PATH" PYTHONPATH=
check() {
    "$python" -m pytest -q -o cache_dir="$build/pytest-cache" --basetemp="$build/python-tmp" --wheel "$@"
}
check tests/python "$@"
if [ $# = 0 ]; then
    export LD_LIBRARY_PATH="$build/simulated" DIMC_CACHE="$build/simulated/kernels"
    "$python" -c 'import dimc; assert "a simulation" in dimc.devices()'
    check tests/python/test_cuda.py
fi
