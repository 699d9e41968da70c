# Runs the examples in the manual, as tests/README.md describes. Arguments name pages to run.
. "$(dirname "$0")/../support/test.sh"
. "$SOURCE_DIR/tests/python/support.sh"

newline=$'\n'

# The regular expression for expected output, in which ... is a wildcard.
pattern_for() {
    local line
    sed -e 's/ *$//' -e 's/[][\\.*^$+?(){}|]/\\&/g' | while IFS= read -r line; do
        if [ "$line" = '\.\.\.' ]; then
            printf '(.*\n)?'
        elif [ -n "$line" ]; then
            printf '%s\n' "${line//'\.\.\.'/[^$newline]*}"
        fi
    done
    echo END
}

# check_output WHAT STATUS EXPECTED: blank lines, and spaces at the ends of lines, do not count.
check_output() {
    local what=$1 status=$2 expected=$3 got pattern
    got=$(sed -e 's/ *$//' -e '/^$/d' "$scratch/output" && echo END)
    pattern=$(pattern_for <<<"$expected")
    [[ $got =~ ^$pattern$ ]] || fail "$what$newline--- printed$newline${got%END}--- not$newline$expected"
    [[ $status = 0 || $expected = *error* ]] || fail "$what${newline}exited with status $status"
}

run_command() {
    local status=0
    eval "$1" >"$scratch/output" 2>&1 </dev/null || status=$?
    check_output "\$ $1" $status "$2"
}

run_console() {
    local line command= expected=
    while IFS= read -r line; do
        if [[ $command = *\\ ]]; then
            command+=$newline$line
        elif [[ $line = '$ '* ]]; then
            [ -z "$command" ] || run_command "$command" "$expected"
            command=${line#'$ '} expected=
        else
            expected+=$line$newline
        fi
    done <<<"$1"
    [ -n "$command" ] || fail "no line of this console block starts with \$:$newline$1"
    run_command "$command" "$expected"
}

run_repl() {
    local block=$1 status=0
    shift
    sed -n 's/^[>.] //p' <<<"$block" | gradc repl "$@" >"$scratch/output" 2>&1 || status=$?
    check_output "$block" $status "$(sed '/^[>.] /d' <<<"$block")"
}

run_block() {
    local fence=$1 block=$2
    case $fence in
    console) run_console "$block" ;;
    repl) run_repl "$block" ;;
    'repl file='*) run_repl "$block" "${fence#*=}" ;;
    *' file='*)
        mkdir -p "$(dirname "${fence#*=}")"
        printf %s "$block" >"${fence#*=}"
        ;;
    gd)
        printf %s "$block" >example.gd
        gradc build example.gd -o "$scratch/example.c" 2>"$scratch/output" ||
            fail "$block$(cat "$scratch/output")"
        ;;
    esac
}

# Lets the manual's commands find the library as if it were installed.
offer_libgradc() {
    cat >"$scratch/gradc.pc" <<END
Name: gradc
Description: gradc, in its build tree
Version: 0
Cflags: -I$SOURCE_DIR/src/api
Libs: $BUILD_DIR/.libs/libgradc.a -lm -ldl -lpthread ${SANITIZER_FLAGS-}
END
    export PKG_CONFIG_PATH=$scratch
}

check_links() {
    local page=$1 link
    for link in $(grep -oP '\]\(\K[^):# ]+(?=[)#])' "$page"); do
        [ -e "$(dirname "$page")/$link" ] || [[ $link != *[./]* ]] || fail "no such file: $link"
    done
}

run_page() {
    local page=$1 line fence= block= inside=false
    check_links "$page"
    need $(sed -n 's/.*<!-- needs: \(.*\) -->.*/\1/p' "$page")
    ! grep -q '^\$ python3 ' "$page" || need_python numpy scipy
    scratch=$PWD
    offer_libgradc
    mkdir page
    cp -r --no-preserve=mode "$SOURCE_DIR"/{examples,bench} page
    cd page
    while IFS= read -r line <&3; do
        if [[ $line != '```'* ]]; then
            block+=$line$newline
        elif $inside; then
            inside=false
            run_block "$fence" "$block" 3<&-
        else
            inside=true fence=${line#'```'} block=
        fi
    done 3<"$page"
    ! $inside || fail "the last block is not closed, so it did not run"
}

[ $# -gt 0 ] || set -- "$SOURCE_DIR"/README.md "$SOURCE_DIR"/docs/*.md
for page; do run_test "$(basename "$page")" run_page "$(realpath "$page")"; done
run_tests
