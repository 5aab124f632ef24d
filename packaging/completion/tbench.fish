# Completion for tbench, which works out the candidates itself.

function __tbench_complete
    set -l words (commandline -opc | string replace -r '^~/' $HOME/)
    set -l word (commandline -ct)
    set -l unquoted (string unescape -- $word)
    set -l lines ($words[1] __complete $words[2..] "$unquoted" 2>/dev/null)
    set -q lines[1]; or return
    string join -- \n $lines[2..]

    # fish completes the operands of a command that it does not know as paths, with or without --option= before them.
    set -l paths (string split ' ' -- $lines[1])
    set -l wanted /\$
    switch $paths[1]
        case none
            return
        case files
            set -a wanted (string join '' '\.(' (string join '|' $paths[2..]) ')$')
            set -q paths[2]; or set wanted .
    end
    complete -C "__tbench_unknown $word" | string replace -r '\t.*' '' | string match -rei -- (string join '|' $wanted)
end

complete -c tbench -f -a '(__tbench_complete)'
