# gradc show, as a person reads it. round_trip.c tests that it means the same.
. "$(dirname "$0")/../support/test.sh"

test_scalar_result_has_no_cotangent() {
    echo 'export fn f(param x: f64, k: f64) = k * sin(x)' >m.gd
    exits 0 gradc show m.gd
    equals stdout 'export fn f(x: f64, k: f64) -> (out: f64, d_x: f64) {
    out = k * sin(x)
    d_x = k * cos(x)
    return out, d_x
}'
}

test_layer_keeps_its_names_and_products() {
    cat >m.gd <<'END'
struct Net { w: f32[4, 3], b: f32[3] }
export fn f(param net: Net, x: f32[5, 4]) {
    hidden = x @ net.w + net.b
    return sin(hidden)
}
END
    exits 0 gradc show m.gd
    contains stdout "d_out: f32[5, 3]"
    contains stdout "hidden = x @ net.w + net.b"
    contains stdout "d_net_w = x.T @ d_hidden"
    contains stdout "d_net_b = sum(d_hidden, axis = 0)"
    contains stdout "Net(w = d_net_w, b = d_net_b)"
}

test_loops_stay_loops() {
    local model=$SOURCE_DIR/bench/workloads/rollout.gd
    gradc show "$model" -D T=300 >short.gd
    gradc show "$model" -D T=300000 | sed 's/300000/300/g; s/299999/299/g' >long.gd
    cmp short.gd long.gd
    contains short.gd "in range(299, -1, -1)"
}

test_loaded_weights_stay_in_their_file() {
    mkdir model elsewhere
    echo 'export fn f() -> (w: f32[30, 30]) = randn([30, 30], 1)' >make.gd
    gradc run make.gd -o model >/dev/null
    echo 'const W = load("w.npy")
          export fn f(param x: f32[30]) = sum(sin(W @ x))' >model/m.gd
    gradc show model/m.gd >elsewhere/m.gd
    contains elsewhere/m.gd 'model/w.npy")'
    contains elsewhere/m.gd 'W @ x'
    [ "$(wc -c <elsewhere/m.gd)" -lt 600 ]
    gradc run model/m.gd 'x=ones(30)' --grad >want
    gradc run elsewhere/m.gd 'x=ones(30)' >got
    cmp want got
}

test_formula_in_the_repl() {
    printf '%s\n' 'x = [1.0, 2.0]' 'y = sum(x^3)' ':show grad(y, x)' | gradc repl >stdout
    equals stdout "3 * x^2"
}

test_one_function_of_several() {
    printf 'export fn one(x: f64) = x\nexport fn two(x: f64) = grad(x^3, x)\n' >m.gd
    exits 0 gradc show m.gd two
    lacks stdout one
    lacks stdout grad
    exits 1 gradc show m.gd three
    contains stderr three
}

test_dot_keeps_text_as_text() {
    need dot
    cat >m.gd <<'END'
export fn f(param x: f64[40]) {
    θ = sin(x)
    assert θ[0] > 0, "a \"]; b -> c [label=\"\\N &lt; \\"
    y = 0
    for v in θ { if v > y { y = sin(y) + v } }
    return y
}
END
    gradc show m.gd --dot >m.dot
    exits 0 dot -Tsvg m.dot
    [ ! -s stderr ]
    contains stdout 'a &quot;]; b &#45;&gt; c [label=&quot;\N &amp;lt; \</text>'
    contains stdout "40 trips, backwards"
    contains stdout "d_θ"
}

# figure LABEL: the last number that `gradc show --cost` gave that label.
figure() {
    awk -v label="$1" '$1 == label { found = $2 } END { print found }' stdout
}

test_cost_is_that_of_the_generated_c() {
    cat >m.gd <<'END'
export fn f(param w: f32[60, 70], x: f32[50, 60]) {
    hidden = tanh(x @ w)
    return sum(hidden @ hidden.T)
}
END
    exits 0 gradc show m.gd --cost --target mcu
    contains stdout "m.gd:2  "
    [ "$(figure FLOPs)" -ge $((2 * 50 * 60 * 70)) ]
    gradc build m.gd --target mcu
    echo "#include \"m.h\"
          _Static_assert(sizeof(m_f_tape) == $(figure tape), \"tape\");
          _Static_assert(sizeof(m_f_workspace) == $(figure workspace), \"workspace\");" >sizes.c
    $CC -c sizes.c
}

test_cost_honours_max_ram() {
    local model=$SOURCE_DIR/bench/workloads/rollout.gd
    exits 0 gradc show "$model" --cost -D T=100000
    [ "$(figure tape)" -gt 65536 ]
    exits 0 gradc show "$model" --cost -D T=100000 --max-ram 64K
    [ "$(figure tape)" -le 65536 ]
}

test_flags_that_do_not_go_together() {
    exits 2 gradc show m.gd --dot --cost
    exits 2 gradc show m.gd --target mcu
}

test_a_long_formula_takes_its_name_directly() {
    cat >m.gd <<'END'
struct Wide { first_weights: f64[3, 3], second_weights: f64[3, 3], third_weights: f64[3, 3], last: f64 }
export fn f(param w: Wide) {
    row = (w.first_weights @ w.second_weights @ w.third_weights)[0]
    return sum(row^3)
}
END
    exits 0 gradc show m.gd
    grep -q '^    row = .* @ ' stdout
    ! grep -E ' $|^ }' stdout
}

test_a_result_keeps_its_name() {
    echo 'fn g(x) { y = sin(x); return y^2 } export fn f(param x: f64) { y = g(x) + x; return y }' >m.gd
    exits 0 gradc show m.gd
    contains stdout 'return y, d_x'
}

run_tests "$@"
