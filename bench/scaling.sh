#!/bin/bash
# How the generated code and gradc itself scale. Runs the parts named, or all. Needs GNU time.
. "$(dirname "$0")/common.sh"

# heading TITLE COLUMN...
heading() {
    printf '\n%s\n\n|' "$1"
    shift
    printf ' %s |' "$@"
    printf '\n|'
    printf ' --- |%.0s' "$@"
    echo
}

# loop_rows MODEL T...
loop_rows() {
    local model=$1 trips us bytes
    shift
    for trips; do
        generate "$model" -D "T=$trips"
        us=$(time_model model.c)
        read -r bytes _ < <(model_cost)
        calculate "| $(basename "$model" .gd) | $trips | %.1f | %.1f | $bytes | $(wc -c <model.c) |\n" \
            "$us, 1000 * $us / $trips"
    done
}

part_loops() {
    heading "The gradient of a long loop" model T us "ns a trip" "tape bytes" "C bytes"
    loop_rows "$bench/workloads/rollout.gd" 200 2000 20000 200000
    loop_rows "$bench/recurrence.gd" 400 4000 40000 400000
}

part_ram() {
    local flags us bytes
    heading "rollout at T=100000" flags us "tape bytes"
    for flags in "" "--max-ram 64K"; do
        generate "$bench/workloads/rollout.gd" -D T=100000 $flags
        us=$(time_model model.c)
        read -r bytes _ < <(model_cost)
        calculate "| ${flags:-none} | %.0f | $bytes |\n" "$us"
    done
}

# A session in which each line builds on the one before, and shows a gradient.
repl_session() {
    awk -v lines="$1" 'BEGIN {
        print "x = [1.0, 2.0]"
        for (i = 2; i <= lines; i++) print i % 2 ? "grad(y" i - 1 ", x)" : "y" i " = sum(sin(" i " * x)^3)"
    }' | "$GRADC" repl
}

part_latency() {
    heading "Time to a result" command ms
    cat >inputs.gd <<'END'
export fn inputs() -> (w1: f32[784, 128], b1: f32[128], w2: f32[128, 10], b2: f32[10], x: f32[32, 784], label: i32[32]) =
    randn([784, 128], 1) / 28, zeros(128), randn([128, 10], 2) / 11, zeros(10), randn([32, 784], 3), arange(32) % 10
END
    "$GRADC" run inputs.gd -o inputs >/dev/null
    local first line before after
    first=$(best_milliseconds "$GRADC" run "$bench/workloads/mlp.gd" --inputs inputs --grad --jit tcc)
    calculate "| run --grad --jit tcc on mlp | %.1f |\n" "$first"
    for line in 100 500 2000; do
        before=$(best_milliseconds repl_session $((line / 2)))
        after=$(best_milliseconds repl_session $((3 * line / 2)))
        calculate "| a result in the REPL, around line $line | %.1f |\n" "($after - $before) / ($line / 2)"
    done
}

part_engines() {
    heading "Choice of engine, with nothing cached" model steps "tcc ms" "cc ms" "auto over the better"
    cat >steps.gd <<'END'
export fn tensors(inout w: f32[32, 32]) { w -= 1e-4 * grad(sum(softmax(tanh(w @ w + eye(32)))^2), w) }
export fn scalars(inout x: f64[2]) {
    for _ in range(1000) { x += 1e-3 * [x[1], 1 - x[0]^3 - x[1] * abs(x[1])] }
}
END
    local model steps engine
    local -A ms
    for model in "tensors w=zeros([32,32])" "scalars x=[0,0]"; do
        for steps in 100 1000 10000 100000; do
            for engine in tcc cc auto; do
                ms[$engine]=$(XDG_CACHE_HOME=$(mktemp -dp "$PWD") milliseconds "$GRADC" run steps.gd \
                    "${model% *}" "${model#* }" --steps $steps --jit $engine)
            done
            calculate "| ${model% *} | $steps | %.0f | %.0f | %.2fx |\n" \
                "${ms[tcc]}, ${ms[cc]}, ${ms[auto]} / (${ms[tcc]} < ${ms[cc]} ? ${ms[tcc]} : ${ms[cc]})"
        done
    done
}

# cost_row TITLE COMMAND...
cost_row() {
    local title=$1 ms
    shift
    ms=$(milliseconds command time -f %M -o kibibytes "$@")
    calculate "| $title | %.0f | %.0f |\n" "$ms, $(cat kibibytes) / 1024"
}

long_sum() {
    awk -v terms="$1" 'BEGIN {
        print "export fn f(param x: f64[8]) = 0"
        for (i = 1; i <= terms; i++) print "    + sin(" i " * x[" i % 8 "])"
    }'
}

deep_network() {
    awk -v layers="$1" 'BEGIN {
        print "struct Layer { w: f32[64, 64], b: f32[64] }\nstruct Net {"
        for (i = 1; i <= layers; i++) print "    layer" i ": Layer,"
        print "}\nexport fn f(param net: Net, x: f32[16, 64]) {"
        for (i = 1; i <= layers; i++) print "    x = tanh(x @ net.layer" i ".w + net.layer" i ".b)"
        print "    return mean(x^2)\n}"
    }'
}

# if_chain COUNT BODY
if_chain() {
    awk -v count="$1" -v body="$2" 'BEGIN {
        print "export fn f(param x: f64) {\n    y = x"
        for (i = 1; i <= count; i++) print "    if y > " i " { " body " }\n    y = sin(y)"
        print "    return y\n}"
    }'
}

# Each step leaves its buffers on the tape, so all of them are alive together.
many_buffers() {
    awk -v steps="$1" 'BEGIN {
        print "export fn f(param x: f32[64]) {"
        for (i = 1; i <= steps; i++) print "    x = sin(x) / sum(x^2)"
        print "    return sum(x)\n}"
    }'
}

part_sizes() {
    local count
    heading "gradc's own cost" input ms MiB
    for count in 300 3000 30000 60000; do
        long_sum $count >sum.gd
        cost_row "build a sum of $count terms" "$GRADC" build sum.gd --target native
    done
    for count in 300 3000; do
        if_chain $count "y = y * x" >ifs.gd
        cost_row "build a chain of $count ifs" "$GRADC" build ifs.gd --target native
        if_chain $count "return y * x" >returns.gd
        cost_row "build a chain of $count early returns" "$GRADC" build returns.gd --target native
    done
    for count in 1000 10000; do
        many_buffers $count >buffers.gd
        cost_row "build $count steps with live buffers" "$GRADC" build buffers.gd --target native
    done
    for count in 10 100 1000; do
        deep_network $count >network.gd
        cost_row "build a network of $count layers" "$GRADC" build network.gd --target native
    done
    echo 'const N export fn f(param a: f64, x: f64[N], y: f64[N]) = mse(a * x, y)' >line.gd
    for count in 100000 1000000 10000000; do
        awk -v rows=$count 'BEGIN { print "x,y"; for (i = 0; i < rows; i++) print i / rows "," sin(i) }' >log.csv
        cost_row "run on a CSV of $count rows" "$GRADC" run line.gd a=1 --data log.csv --grad --jit tcc
    done
}

for part in ${*:-loops ram latency engines sizes}; do "part_$part"; done
