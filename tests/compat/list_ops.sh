#!/bin/sh
# Prints each op's operands and each of its attributes, one a line, sorted.
dimc ops | sed -n 's/^  \([a-z_0-9]*\)(.*/\1/p' | while read -r op; do
    dimc ops "$op" | sed -n "1s/.* = //p; s/^    /$op: /p"
done | LC_ALL=C sort
