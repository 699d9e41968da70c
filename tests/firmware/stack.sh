# The header's stack figure is at least what GCC's deepest chain of calls takes.
. "$(dirname "$0")/../support/test.sh"

# gradc's target, and then GCC's flags.
cores=('mcu -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard' 'mcu -mcpu=cortex-m0'
    'cortex-m55 -mcpu=cortex-m55 -mfloat-abi=hard')

check_bound() {
    local core level
    for core in "${cores[@]}"; do
        gradc build "$1" --target "${core%% *}" -o m.c 2>/dev/null
        awk '$1 == "*" && $2 ~ /^m_/ && $4 ~ /^[0-9]+$/ { print $2, $4 }' m.h | LC_ALL=C sort >bounds
        for level in -O2 -Os; do
            arm-none-eabi-gcc ${core#* } -mthumb $level -fcallgraph-info=su -S m.c
            awk -f "$SOURCE_DIR/tests/firmware/stack_usage.awk" m.ci | LC_ALL=C sort |
                LC_ALL=C join bounds - >both
            [ "$(wc -l <both)" = "$(wc -l <bounds)" ] || fail "$1: a function was not measured"
            awk '$3 > $2' both >over
            [ ! -s over ] || fail "$1, $core $level: bound and use are $(cat over)"
        done
    done
}

test_the_bound_holds() {
    need arm-none-eabi-gcc
    local model models=("$SOURCE_DIR"/{bench/workloads/sensor,examples/ilqr/cartpole}.gd)
    [ "${TEST_DEPTH-}" != full ] ||
        models=("$SOURCE_DIR"/{bench/workloads,examples/*,tests/cases}/*.gd)
    for model in "${models[@]}"; do
        # Some take a size from their data, or need an imported network.
        grep -Eq '^const \w+ *(#.*)?$|^import "clothes' "$model" || check_bound "$model"
    done
    [ -s both ]
}

run_tests "$@"
