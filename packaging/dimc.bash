# Bash completion for dimc. The commands, options and choices come from its own help.
# shellcheck shell=bash

_dimc_words() {
    local dimc=${COMP_WORDS[0]} command=${COMP_WORDS[1]} current=$1 previous=$2
    if ((COMP_CWORD == 1)); then
        "$dimc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'
        echo --help --version
    elif [[ $previous == --keep || $previous == --only || ($command == ops && $previous == ops && $current != -*) ]]; then
        "$dimc" ops | sed -n 's/^  \([a-z_0-9]*\)(.*/\1/p'
    elif [[ $current == -* ]]; then
        "$dimc" "$command" --help | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p'
    elif [[ $previous == --[a-z]* ]]; then
        "$dimc" "$command" --help | grep -o -- "^  $previous [a-z]*|[a-z|]*" | cut -d ' ' -f 4 | tr '|' ' '
    fi
}

_dimc() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} head=
    if [[ $current == *,* ]]; then
        head=${current%,*},
    fi
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$(_dimc_words "$current" "$previous" 2>/dev/null)" -- "${current##*,}")
}

complete -o default -F _dimc dimc
