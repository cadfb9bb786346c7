#!/bin/sh
# Checks from the #include lines that each folder of src/ uses only the layers below it.
set -eu

allowed() {
    case $1 in
    base) echo base ;;
    symshape) echo "symshape $(allowed base)" ;;
    ir) echo "ir $(allowed symshape)" ;;
    decomp | runtime | frontend) echo "$1 $(allowed ir)" ;;
    passes) echo "passes decomp $(allowed runtime)" ;;
    api) echo "api frontend $(allowed passes)" ;;
    cli) echo cli ;;
    esac
}

status=0
for folder in src/*/; do
    layer=$(basename "$folder")
    folders=$(allowed "$layer" | tr ' ' '|')
    pattern="\"(($folders)/[^.].*|[^/]*)\""
    [ "$layer" = cli ] && pattern='"(cli/[^.].*|api/dimc\.h|dimc\.h)"'
    if grep -rnE '^[[:space:]]*#[[:space:]]*include[[:space:]]*"' "$folder" | grep -vE "$pattern"; then
        echo "error: $folder may include only: $(allowed "$layer")" >&2
        status=1
    fi
done
exit $status
