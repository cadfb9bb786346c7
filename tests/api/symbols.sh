#!/bin/sh
# Checks what the libraries export, import and store.
#   symbols.sh BUILD
set -eu
build=$1
export LC_ALL=C
failed=0

expect_none() {
    [ -z "$2" ] || { printf 'error: %s:\n%s\n' "$1" "$2" >&2 && failed=1; }
}

# Prints "MEMBER: NAME" for each import of the static library whose name matches.
imports() {
    nm -A -u "$build/libdimc.a" | awk -v pattern="^(__)?($1)(_chk)?\$" '$NF ~ pattern { sub(/.*\.a:/, "", $1); print $1, $NF }'
}

sed -n 's/^[A-Za-z].*[ *]\(dimc_[a-z_]*\)(.*/\1/p' api/dimc.h | sort >"$build/declared.txt"
expect_none "the shared library does not export exactly the header's functions" \
    "$(nm -D --defined-only "$build/libdimc.so" | awk '{ print $3 }' | sort | comm -3 - "$build/declared.txt")"
expect_none "the static library has names that could clash with a host's" \
    "$(nm -P -g --defined-only "$build/libdimc.a" | awk 'NF > 2 && $1 !~ /^dimc_/')"

expect_none "the library prints, exits or aborts" \
    "$(imports 'v?f?printf|v?dprintf|f?puts|putchar|perror|stdout|stderr|_?_?exit|abort|assert_fail|raise')"
expect_none "the library uses state that a process shares" \
    "$(imports 'setlocale|s?rand|s?random|strtok|signal|sigaction|umask|chdir|setenv|putenv|json_set_alloc_funcs|gmp_set_memory_functions')"
expect_none "the library allocates past the host's allocator" \
    "$(imports 'malloc|calloc|realloc|strn?dup|aligned_alloc|posix_memalign|v?asprintf' | grep -v '^env\.o: malloc$' || true)"
# protoc-c leaves `const` off the empty strings that are its defaults, and off nothing else.
expect_none "the library has writable global data" \
    "$(objdump -t "$build/libdimc.a" | grep -E '[[:space:]](\.t?data|\.t?bss|\*COM\*)' |
        grep -v -e '\.rel\.ro' -e ' d  ' -e '__default_value$' || true)"
exit $failed
