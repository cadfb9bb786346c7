#!/bin/sh
# Checks the structure that docs/architecture.md describes, from the #include lines:
#   - a layer includes only the layers below it;
#   - the planner and the targets know each other only through runtime/kernel/;
#   - no folders, subfolders included, include each other in a circle;
#   - a header that declares functions has the name of the file that implements it.
set -eu

# The folders that a layer may include, each with its subfolders.
allowed() {
    case $1 in
    base) echo base ;;
    symshape) echo "symshape $(allowed base)" ;;
    ir) echo "ir $(allowed symshape)" ;;
    decomp | runtime | frontend | report) echo "$1 $(allowed ir)" ;;
    passes) echo "passes runtime/reference $(allowed decomp)" ;;
    export) echo "export frontend/onnx/schema $(allowed ir)" ;;
    api) echo "api runtime frontend export report $(allowed passes)" ;;
    cli | python) echo "$1 api/dimc.h" ;;
    esac
}

layers="base symshape ir decomp runtime passes frontend export report api cli python"
status=0

# A line "FILE INCLUDED" for each include of the project's own, even one in angle brackets.
includes() {
    grep -rIE "^[[:space:]]*#[[:space:]]*include[[:space:]]*(\"[^\"]*|<($(echo "$layers" | tr ' ' '|')))/" "$@" |
        sed 's/:[^"<]*["<]\([^">]*\).*/ \1/'
}

for layer in $layers; do
    if includes "$layer" | grep -vE " ($(allowed "$layer" | tr ' ' '|'))(/[^.]|\$)" >&2; then
        echo "error: $layer/ may include only: $(allowed "$layer")" >&2
        status=1
    fi
done

if includes runtime/plan runtime/kernel | grep -E ' runtime/(cpu|device)/' >&2 ||
    includes runtime/cpu runtime/device | grep ' runtime/plan/' >&2; then
    echo "error: the planner and the targets may meet only in runtime/kernel/" >&2
    status=1
fi

if ! includes $layers | sed 's|/[^/ ]* | |; s|/[^/]*$||' | sort -u | tsort >/dev/null; then
    echo "error: those folders include each other in a circle" >&2
    status=1
fi

# Whether a header has a function's head without a body, on one line or on the first of several. A typedef may
# look like one, and so may the head of an inline function.
declares_functions() {
    grep -vE '^(typedef|static|INLINE) ' "$1" | grep -qE '^[A-Za-z_][^=;{}]*[ *][A-Za-z_0-9]*[a-z][A-Za-z_0-9]*\([^{]*[;,]( */\*.*)?$'
}

for header in $(find $layers -name '*.h' ! -name dimc.h); do
    declares_functions "$header" || continue
    stem=${header%.h}
    if [ ! -e "$stem.c" ] && [ ! -e "${stem}_simd.c" ] && [ ! -e "$stem.l" ] && [ ! -e "$stem.y" ]; then
        echo "error: $header declares functions, but there is no $stem.c" >&2
        status=1
    fi
done
exit $status
