#!/bin/sh
# Prints each command with each of its options, one a line, sorted. One that takes a value ends in "=".
dimc --help | sed -n 's/^  \([a-z]*\) .*/\1/p' | while read -r command; do
    dimc "$command" --help | sed -n "s/^  \(\(-., \)\{0,1\}--[a-z-]*\) \([^ ]\)\{0,1\}.*/$command \1 \3/p"
done | sed 's/ $//; s/ [^ ]$/=/' | LC_ALL=C sort
