# Reads the ```console blocks of one file. With mode=script it prints a shell script that saves each command's
# output and status under `work`. With mode=compare it checks those. See run.sh.
/^```console[ \t]*$/ { inside = 1; started = 0; next }
inside && /^```/ { inside = 0; next }
!inside { next }
/^\$ / { command[++commands] = substr($0, 3); line[commands] = FNR; started = 1; next }
!started { printf "%s:%d: output before any command\n", FILENAME, FNR > "/dev/stderr"; failed = 1; next }
!wanted[commands] && command[commands] ~ /\\$/ { command[commands] = command[commands] "\n" $0; next }
!wanted[commands] && /^>( |$)/ { command[commands] = command[commands] "\n" substr($0, 3); next }
{ want[commands, ++wanted[commands]] = $0; if ($0 != "...") shows_output[commands] = 1 }

function line_matches(pattern, text,    parts, count, i, at) {
    count = split(pattern, parts, /\.\.\./)
    if (count <= 1)
        return (pattern "") == (text "")
    if (substr(text, 1, length(parts[1])) != (parts[1] ""))
        return 0
    text = substr(text, length(parts[1]) + 1)
    for (i = 2; i < count; i++) {
        if (!(at = index(text, parts[i])))
            return 0
        text = substr(text, at + length(parts[i]))
    }
    at = length(text) - length(parts[count])
    return at >= 0 && substr(text, at + 1) == (parts[count] "")
}

# Whether the wanted lines of command n from w on match the printed lines from g on.
function lines_match(n, w, g) {
    for (; w <= wanted[n] && want[n, w] != "..."; w++)
        if (g > printed || !line_matches(want[n, w], got[g++]))
            return 0
    if (w > wanted[n])
        return g > printed
    for (; g <= printed + 1; g++)
        if (lines_match(n, w + 1, g))
            return 1
    return 0
}

function compare(n,    text, status, crashed, i) {
    for (printed = 0; (getline text < (work "/" n ".out")) > 0; )
        got[++printed] = text
    status = (getline text < (work "/" n ".status")) > 0 ? text + 0 : -1
    close(work "/" n ".out")
    close(work "/" n ".status")
    crashed = status < 0 || status > 3
    if (lines_match(n, 1, 1) && (status == 0 || command[n + 1] == "echo $?" || (shows_output[n] && !crashed)))
        return
    failed = 1
    printf "%s:%d: `%s` ended with status %d and printed:\n", FILENAME, line[n], command[n], status
    for (i = 1; i <= printed && i <= 60; i++)
        print "    " got[i]
}

END {
    for (n = 1; n <= commands; n++) {
        if (mode == "compare")
            compare(n)
        else
            printf "(exit ${last_status:-0})\n{ %s\n} >'%s/%d.out' 2>&1\nlast_status=$?\n" \
                   "echo $last_status >'%s/%d.status'\n", command[n], work, n, work, n
    }
    if (mode == "compare" && commands && !failed)
        printf "%s: %d commands\n", FILENAME, commands
    exit mode == "compare" && failed
}
