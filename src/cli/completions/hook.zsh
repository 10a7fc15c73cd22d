    local -a names
    names=(${(f)"$("${(Q)words[1]}" completions zsh --word="$PREFIX" -- "${(@Q)words[2,CURRENT-1]}" 2>/dev/null)"})
    if (( $#names )); then
        compadd -a names
        return
    fi

