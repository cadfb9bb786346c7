#!/bin/sh
# Rewrites the list of ops at the end of docs/paddle.md from the reader's tables.
set -eu
page=$(sed '/^<!-- generated/q' docs/paddle.md)
{
    printf '%s\n\n' "$page"
    sed -n 's/^    {"\([a-z0-9_.]*\)", .*/`\1`/p' src/frontend/paddle/map_*.c | LC_ALL=C sort | paste -sd, - |
        sed 's/,/, /g' | fmt -w 110
} >docs/paddle.md
