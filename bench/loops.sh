#!/bin/bash
# What loops with run-time trips cost, against their own value and against constant bounds.
# With COUNT=1 it counts instructions under valgrind, on a tenth of the longest loop's trips.
. "$(dirname "$0")/common.sh"

declare -A bodies=(
    [linear]='x = 0.9999 * x + 0.0001 * p'
    [logistic]='x += 0.0001 * p * x * (1 - x)'
    [pendulums]='x += 0.0001 * sin(p * flip(x, 0) + x)'
    [network]='x += 0.0001 * (tanh(w @ x + p) - x)'
)
long=$([ -n "${COUNT:-}" ] && echo 1000000 || echo 10000000)

# write_model BODY HEAD [LAST_LINE]
write_model() {
    cat >loop.gd <<END
export fn f(param p: f64[8], w: f64[8, 8], end: f64) -> f64 {
    x, t = 0.5 + 0.1 * p, 0.0
    $2 {
        $1
        t += 1
        ${3:-}
    }
    return sum(x)
}
END
    generate loop.gd
}

# cost value|gradient TRIPS: in microseconds, or instructions.
cost() {
    local calls='model_f(&workspace, p, w, end, &y)'
    [ "$1" = value ] ||
        calls='model_f_forward(&tape, p, w, end, &y) || model_f_backward(&tape, p, w, end, 1, d_p)'
    cat >driver.c <<END
#include "model.h"
#include "timer.h"
model_f_workspace workspace;
model_f_tape tape;
double p[8], w[64], end = $2, y, d_p[8];
void set_up(void) {
    for (int i = 0; i < 64; i++) p[i % 8] = w[i] = 0.5 + 0.005 * i;
}
void call(void) {
    if ($calls) __builtin_trap();
}
END
    if [ -z "${COUNT:-}" ]; then
        time_program driver.c model.c
        return
    fi
    echo 'void set_up(void), call(void); int main(void) { set_up(); call(); }' >once.c
    $compile once.c driver.c model.c -lm -o once
    valgrind --tool=callgrind --toggle-collect=call --callgrind-out-file=/dev/null ./once 2>&1 |
        awk '/Collected/ { print $NF }'
}

# Valgrind has no AVX-512.
if [ -n "${COUNT:-}" ]; then
    compile="${CC:-cc} -O2 -mavx2 -mfma -Wl,-z,now -I$bench/timer"
    generate() { "$GRADC" build "$@" --target avx2 -o model.c; }
fi

printf '\nLoops with run-time trips, on an f64[8] state\n\n'
echo "| body | tape bytes | gradient / value, $long trips | while / for, gradient of 1000 trips" \
    "| bound 100000 / 1000, break at 100: value | gradient |"
echo '| --- | --- | --- | --- | --- | --- |'
for name in ${*:-linear logistic pendulums network}; do
    body=${bodies[$name]}
    write_model "$body" 'while t < end'
    read -r bytes _ < <(model_cost)
    ratios="$(cost gradient $long) / $(cost value $long), $(cost gradient 1000)"
    write_model "$body" 'for _ in range(1000)'
    ratios+=" / $(cost gradient 1000)"
    write_model "$body" 'for _ in range(100000)' 'if t >= end { break }'
    value=$(cost value 100) gradient=$(cost gradient 100)
    write_model "$body" 'for _ in range(1000)' 'if t >= end { break }'
    ratios+=", $value / $(cost value 100), $gradient / $(cost gradient 100)"
    calculate "| $name | $bytes | %.2f | %.2f | %.2f | %.2f |\n" "$ratios"
done
