# What the shell tests share. A test file sources this, defines functions named test_*, and ends
# with run_tests. Each function runs in an empty folder of its own and fails at its first failing
# command.

SOURCE_DIR=${SOURCE_DIR:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
BUILD_DIR=${BUILD_DIR:-$SOURCE_DIR}
export PATH=$BUILD_DIR:$PATH CC=${CC:-cc}

skip_status=77

fail() {
    echo "$*"
    exit 1
}

skip() {
    echo "$*"
    exit $skip_status
}

# Skips the test unless every program named is installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# Skips the test unless the processor has a feature of /proc/cpuinfo. CI allows only this skip.
need_cpu() {
    grep -qw "$1" /proc/cpuinfo || skip "this processor lacks $1"
}

# by_depth QUICK USUAL FULL: prints the argument that TEST_DEPTH names.
by_depth() {
    case ${TEST_DEPTH-} in
    quick) echo "$1" ;;
    full) echo "$3" ;;
    *) echo "$2" ;;
    esac
}

# exits STATUS COMMAND...: runs the command, with its output in the files stdout and stderr.
exits() {
    local wanted=$1 status=0
    shift
    "$@" >stdout 2>stderr || status=$?
    [ "$status" = "$wanted" ] || fail "status $status, not $wanted, from $*: $(cat stdout stderr)"
}

# contains FILE TEXT
contains() {
    grep -qF -- "$2" "$1" || fail "'$2' is not in $1: $(head -n 50 "$1")"
}

# lacks FILE TEXT
lacks() {
    [ -f "$1" ] || fail "there is no $1"
    ! grep -F -- "$2" "$1" || fail "'$2' is in $1"
}

# equals FILE TEXT: but for the last newline.
equals() {
    diff -u <(printf '%s\n' "$2") "$1"
}

test_count=0

# run_test NAME COMMAND...: one test, for a file that makes up its list as it goes.
run_test() {
    local name=$1 folder output status
    shift
    folder=$(mktemp -d)
    output=$(
        exec 2>&1 </dev/null
        set -eEuo pipefail
        trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR
        cd "$folder"
        "$@"
    )
    status=$?
    rm -rf "$folder"
    test_count=$((test_count + 1))
    case $status in
    0) echo "ok $test_count - $name" ;;
    "$skip_status") echo "ok $test_count - $name # SKIP ${output##*$'\n'}" ;;
    *)
        printf 'not ok %s - %s\n# %s\n' "$test_count" "$name" "${output//$'\n'/$'\n'# }"
        file_status=1
        ;;
    esac
}

# Runs every test_* function, or those that the test file's arguments name.
run_tests() {
    local name
    for name in ${*:-$(compgen -A function test_)}; do run_test "${name#test_}" "$name"; done
    echo "1..$test_count"
    return "${file_status-0}"
}
