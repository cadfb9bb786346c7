#!/bin/sh
# seed.sh DIMC FOLDER: makes a first corpus for each reader from the project's own files.
set -eu
dimc=$1 corpus=$2
rm -rf "$corpus"
mkdir -p "$corpus/ir" "$corpus/onnx" "$corpus/paddle" "$corpus/npy" "$corpus/safetensors"

# Files of one name in two folders stay apart.
name_of() { echo "$1" | tr / -; }

for model in examples/*.ir tests/golden/*.ir tests/fuzz/seeds/*.ir; do
    grep -v '^#' "$model" >"$corpus/ir/$(name_of "$model")" || true
    # The models that are meant to be refused give no further seed.
    "$dimc" convert "$model" -o "$corpus/onnx/$(name_of "$model").onnx" 2>/dev/null || true
done
for program in examples/paddle/inference.json tests/data/paddle/*.json; do
    weights=${program%.json}.pdiparams
    { cat "$program"; printf '\0'; [ ! -f "$weights" ] || cat "$weights"; } >"$corpus/paddle/$(name_of "$program")"
done
find examples tests -name '*.onnx' -o -name '*.np[yz]' -o -name '*.safetensors' | while read -r file; do
    reader=${file##*.}
    [ "$reader" != npz ] || reader=npy
    cp "$file" "$corpus/$reader/$(name_of "$file")"
done
