#!/bin/sh
# Opens HTML reports in headless Chromium with checks.js added, and has Graphviz draw a DOT report.
set -eu

dimc=$1 here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# check MODEL NAME: runs the function NAME of checks.js on the model's page.
check() {
    { "$dimc" shapes "$1" --format html && echo '<script>' && cat "$here/checks.js" && echo "run($2);</script>"; } \
        >"$work/page.html"
    chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update \
        --user-data-dir="$work/profile" --dump-dom "file://$work/page.html" 2>"$work/log" >"$work/dom"
    result=$(sed -n 's/^<title>\(.*\)<\/title>$/\1/p' "$work/dom")
    echo "page, $2: $result"
    [ "$result" = passed ]
}

check examples/unet.ir sizesAndLinks
check examples/select_rows.ir dataDependentSizes
awk 'BEGIN {
    print "func @main(%d0: f32[N]) {"
    for (i = 1; i <= 2500; i++)
        print "%a" i " = exp(%d" i - 1 ") %b" i " = tanh(%a" i ") %c" i " = abs(%b" i ") %d" i " = add(%c" i ", %d" i - 1 ")"
    print "%y = reshape(%d2500) {shape = [-1, 2]} return %y }"
}' >"$work/long.ir"
check "$work/long.ir" repeatsAreFolded
check examples/growing_cache.ir bodiesAreBands
check tests/golden/names.ir namesStayText
check tests/golden/names.ir arithmeticIsPythons

"$dimc" shapes tests/golden/names.ir --format dot | dot -Tsvg >"$work/names.svg"
grep -qF '&lt;/script&gt;&amp;amp;' "$work/names.svg"
echo "dot: passed"
