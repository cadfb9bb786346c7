#!/bin/sh
# `make demo`: one small network through the whole pipeline.
set -eu
model=examples/classifier.ir

show() {
    printf '\n$ dimc %s\n' "$*"
    "${DIMC:-dimc}" "$@"
}

echo "The model, with a dynamic batch and image size:"
cat $model
show shapes $model
show compile $model
show run $model --random 1 --dim batch=1 --dim height=8 --dim width=8
show run $model --random 1 --dim batch=3 --dim height=32 --dim width=20
echo
echo "A size that the model does not accept is refused, with the reason:"
! show run $model --random 1 --dim batch=1 --dim height=8 --dim width=33
