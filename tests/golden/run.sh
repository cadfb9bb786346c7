#!/bin/sh
# Runs golden tests, or with --bless rewrites what they expect.
#   run.sh [--bless] DIMC FILE...
#
# A golden test is an `.ir` file that ends in its commands and their exact output, as comments:
#   #$ dimc compile $file      a shell command, run in the file's folder
#   #> version 1               a line of its standard output or error
#   #? 1                       its exit status, unless that is 0
# The files beside this script are valid, so ir_files_test.c also checks them. Those in errors/ are not.
set -eu

bless=false
if [ "$1" = --bless ]; then bless=true && shift; fi
program=$(realpath "$1") && shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

dimc() { "$program" "$@"; }
# Loads the file with the argument in place of the word HERE, so that one file holds many mistakes.
try() {
    TEXT=$1 awk '!/^#/ && NF { if ($1 == "HERE") { sub(/HERE/, ""); $0 = $0 ENVIRON["TEXT"] } print }' "$file" |
        dimc convert -
}

# Prints the file with the output that its commands give now.
replay() {
    file=$(basename "$1")
    while IFS= read -r line; do
        case $line in '#>'* | '#? '*) continue ;; esac
        printf '%s\n' "$line"
        case $line in '#$ '*) ;; *) continue ;; esac
        status=0
        (cd "$(dirname "$1")" && eval "${line#??}") </dev/null >"$work/output" 2>&1 || status=$?
        sed 's/^./ &/; s/^/#>/' "$work/output"
        [ $status = 0 ] || echo "#? $status"
    done <"$1"
}

failures=0
for test; do
    grep -q '^#\$ ' "$test" || { echo "$test holds no command" >&2 && exit 1; }
    replay "$test" >"$work/now"
    if cmp -s "$test" "$work/now"; then
        continue
    elif $bless; then
        cp "$work/now" "$test" && echo "blessed $test"
    else
        diff -u --label "$test" --label now "$test" "$work/now" || failures=$((failures + 1))
    fi
done
echo "golden: $# files, $failures failed"
[ $failures = 0 ]
