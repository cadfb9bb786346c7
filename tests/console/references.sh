#!/bin/sh
# Checks that each make target, link and source file that Markdown files name exists.
#   references.sh FILE.md...
set -eu
targets=$(MAKEFLAGS='' make -pn help | sed -n 's/^\.PHONY://p' | tr ' ' '\n')
files=$(find . -path './build*' -prune -o -name '.?*' -prune -o -type f -print)

missing() {
    grep -oE '(^|`|sudo )make( [a-z][a-z0-9_/.-]*)+' "$1" | sed 's/.*make //' | tr ' ' '\n' | while read -r target; do
        echo "$targets" | grep -qxF "$target" || echo "$1: there is no target '$target'"
    done
    grep -oE '\]\([^)#]+' "$1" | grep -v :// | cut -c 3- | while read -r link; do
        [ -e "$(dirname "$1")/$link" ] || echo "$1: the link '$link' leads nowhere"
    done
    grep -oE '`[a-z_/]+\.(c|h|def|py|sh)`' "$1" | tr -d '`' | while read -r file; do
        echo "$files" | grep -qE "(^|/)$file$" || echo "$1: there is no file '$file'"
    done
}

problems=$(for page; do missing "$page"; done)
[ -z "$problems" ] || { echo "$problems" >&2 && exit 1; }
