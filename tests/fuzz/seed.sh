#!/bin/sh
# seed.sh DIMC FOLDER: makes a first corpus for each reader from the project's own files.
set -eu
dimc=$1 corpus=$2
mkdir -p "$corpus/ir" "$corpus/onnx" "$corpus/paddle" "$corpus/npy" "$corpus/safetensors"
for model in examples/*.ir tests/golden/*.ir; do
    name=$(basename "$model" .ir)
    grep -v '^#' "$model" >"$corpus/ir/$name" || true
    # The models that are meant to be refused give no further seed.
    "$dimc" convert "$model" -o "$corpus/onnx/$name.onnx" 2>/dev/null || true
done
for program in examples/paddle/inference.json tests/data/paddle/*.json; do
    weights=${program%.json}.pdiparams
    { cat "$program"; printf '\0'; [ ! -f "$weights" ] || cat "$weights"; } >"$corpus/paddle/$(basename "$program")"
done
find examples tests -name '*.onnx' -exec cp {} "$corpus/onnx" \;
find examples tests \( -name '*.npy' -o -name '*.npz' \) -exec cp {} "$corpus/npy" \;
find examples tests -name '*.safetensors' -exec cp {} "$corpus/safetensors" \;
