# Bash completion for gradc. Commands and flags come from its help.

_gradc() {
    local gradc=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices
    COMPREPLY=()
    [ "$word" != = ] || word=
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    case $COMP_CWORD:$previous:$word in
    1:* | 2:help:*) choices="--help --version $("$gradc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')" ;;
    *:--target:*) choices="portable native avx2 avx512 neon mcu" ;;
    *:--jit:*) choices="auto tcc cc" ;;
    *:--missing:*) choices="nan 0" ;;
    *:--float:*) choices="f32 f64" ;;
    *:*:-*) choices=$("$gradc" "$command" --help 2>/dev/null | sed -n 's/^  \(-[^ ]*\) .*/\1/p') ;;
    *:*.gd:*)
        [[ $command = @(run|fit|check|show) && -f $previous ]] || return 0
        choices=$(sed -n 's/^ *export  *fn  *\([A-Za-z0-9_]*\).*/\1/p' "$previous")
        ;;
    *) return 0 ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _gradc gradc
