    local IFS=$'\n'
    COMPREPLY=($("$1" completions bash --word="$2" -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null))
    IFS=$' \t\n'
    [[ ${#COMPREPLY[@]} -gt 0 ]] && return 0

