#!/bin/sh
# Runs the ```console blocks of Markdown files, and compares what the commands print with what the file shows.
#   run.sh FILE.md...
# A command starts with "$ ". It goes on after a backslash, and on lines that start with "> ". The commands of
# one file share a shell, which starts in the current folder; $SCRATCH is an empty folder of its own.
# In the output, a line "..." stands for any lines, and "..." inside a line for any text.
# A command that fails must show some output, or have `echo $?` after it.
set -eu
program=$(dirname "$0")/console.awk
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

failed=0
for file; do
    rm -rf "${work:?}"/*
    mkdir "$work/scratch"
    awk -v mode=script -v work="$work" -f "$program" "$file" >"$work/script"
    SCRATCH=$work/scratch LC_ALL=C sh "$work/script" </dev/null || true
    LC_ALL=C awk -v mode=compare -v work="$work" -f "$program" "$file" || failed=1
done
exit $failed
