#!/bin/sh
# Rewrites the list of ops at the end of docs/paddle.md from the reader's tables.
set -eu
page=$(sed '/^<!-- generated/q' docs/paddle.md)
{
    printf '%s\n\n' "$page"
    grep -oh '{"[a-z0-9_.]*", \(\.map\|map_\|paddle_map_\)' frontend/paddle/ops/*.c |
        sed 's/{"\(.*\)".*/`\1`/' | LC_ALL=C sort | paste -sd, - |
        sed 's/,/, /g' | fmt -w 110
} >docs/paddle.md
