# What the benchmark scripts share. They run in a scratch folder, on the gradc that $GRADC names.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

bench=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
GRADC=$(realpath "${GRADC:-$bench/../gradc}")
compile="${CC:-cc} -O2 -march=native -I$bench/timer"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# calculate FORMAT EXPRESSION
calculate() {
    awk "BEGIN { printf \"$1\", $2 }"
}

# The milliseconds that a command takes.
milliseconds() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null
    calculate %.3f "1000 * ($EPOCHREALTIME - $start)"
}

# The least of five runs.
best_milliseconds() {
    local run
    for run in 1 2 3 4 5; do
        milliseconds "$@"
        echo
    done | sort -n | sed -n 1p
}

# generate MODEL [FLAG...]: writes model.c and model.h.
generate() {
    "$GRADC" build "$@" --target native -o model.c
}

# time_program FILE...: the microseconds of the call() that these files define.
time_program() {
    $compile "$bench/timer/timer.c" "$@" -lm -o timer
    ./timer
}

# time_model model.c|model.o: the microseconds of its value and derivatives.
time_model() {
    awk -f "$bench/timer/driver.awk" model.h >driver.c
    time_program driver.c "$1"
}

# The workspace bytes and the FLOPs of what time_model calls, from the table that heads model.h.
model_cost() {
    awk '$1 == "*" && $2 ~ /^model_/ {
        bytes = $3
        flops = $6 + ($2 ~ /_backward$/ ? flops : 0)
    } END { print bytes, flops }' model.h
}
