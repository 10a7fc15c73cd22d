
function __fish_trueup_names
    set -l word (commandline -ct | string replace -r -- '^(--[a-z]+)=' '$1\n')
    trueup completions fish --word="$word[-1]" -- (commandline -opc)[2..] $word[1..-2] 2>/dev/null | string match -r '.+'
end
complete -c trueup -n '__fish_trueup_names >/dev/null' -f -a '(__fish_trueup_names)'
complete -c trueup -n '__fish_trueup_names >/dev/null' -l target -l exclude -x -a '(__fish_trueup_names)'
