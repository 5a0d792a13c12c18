# shellcheck shell=bash
# The words come from stint's own help, so they are always those of the installed version.
_stint() {
    local word=${COMP_WORDS[COMP_CWORD]} asked=() pattern='^  [a-z][a-z-]+( |$)'
    ((COMP_CWORD > 1)) && asked+=("${COMP_WORDS[1]}")
    [[ $COMP_CWORD -gt 2 && ${COMP_WORDS[1]} =~ ^(cluster|compute|schedule|amlhpc)$ ]] && asked+=("${COMP_WORDS[2]}")
    [[ $word == -* ]] && pattern='(^| |\[)--?[a-zA-Z][a-zA-Z_-]*'
    mapfile -t COMPREPLY < <(compgen -W "$(stint "${asked[@]}" --help 2>/dev/null </dev/null | grep -oE "$pattern" | tr -d '[')" -- "$word" | sort -u)
}
complete -o default -F _stint stint
