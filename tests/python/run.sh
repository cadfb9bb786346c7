#!/bin/sh
# Installs the wheel, and runs the tests against it.
#   run.sh PYTHON BUILD [PYTEST FLAGS]
set -eu
python=$1
build=$2
shift 2
"$python" -m pip install --quiet --force-reinstall --no-deps "$build"/wheel/*.whl
PATH=$(dirname "$python"):$PATH PYTHONPATH= "$python" -m pytest -q -o cache_dir="$build/pytest-cache" \
    --basetemp="$build/python-tmp" tests/python --wheel "$@"
