# shellcheck shell=bash
# Completion for tbench, which works out the candidates itself. It does not need the bash-completion package.

# Sets `words` to those up to the cursor, unquoted. COMP_WORDS will not do: it is also split at = and :.
_tbench_words() {
    local line=${COMP_LINE:0:COMP_POINT} i character quote='' word=''
    for ((i = 0; i < ${#line}; i++)); do
        character=${line:i:1}
        if [[ $character == "\\" && $quote != "'" ]]; then
            i=$((i + 1))
            word+=${line:i:1}
        elif [[ $character == "$quote" ]]; then
            quote=''
        elif [[ ! $quote && $character == [\"\'] ]]; then
            quote=$character
        elif [[ $quote || $character != [[:space:]] ]]; then
            word+=$character
        elif [[ $word ]]; then
            words+=("${word/#\~\//$HOME/}")
            word=''
        fi
    done
    words+=("$word")
}

# _tbench_paths START KIND [EXTENSION...]
_tbench_paths() {
    local path name extensions=" ${*:3} "
    [[ $2 != none ]] || return 0
    while IFS= read -r path; do
        name=${path,,}
        if [[ -d ${path/#\~\//$HOME/} || $2 == files && ($# == 2 || $extensions == *" ${name##*.} "*) ]]; then
            COMPREPLY+=("$path")
        fi
    done < <(compgen -f -- "$1")
}

_tbench() {
    local words=() paths candidate
    _tbench_words
    # The shell replaces only what follows the last = or :.
    local word=${words[-1]} start=${2//\\/}
    local kept=$((${#word} > ${#start} ? ${#word} - ${#start} : 0))
    COMPREPLY=()
    {
        read -ra paths || return 0
        while IFS=$'\t' read -r candidate _; do COMPREPLY+=("${candidate:kept}"); done
    } < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
    _tbench_paths "$start" "${paths[@]}"

    # With `filenames` the shell does the quoting.
    if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace; else compopt -o filenames; fi
}

complete -F _tbench tbench
