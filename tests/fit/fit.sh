# gradc fit, on problems whose answers are known in closed form.
. "$(dirname "$0")/../support/test.sh"

# holds CONDITION: in Python, of the keys of the JSON in stdout.
holds() {
    need python3
    python3 -c 'import json, sys
from math import *
near = lambda a, b, share = 1e-7: abs(a - b) <= share * (abs(b) or 1)
sys.exit(not eval(f"({sys.argv[1]})", globals() | json.load(open("stdout"))))' "$1" ||
        fail "$1 is false of $(cat stdout)"
}

# The line through them is 0.6 + 0.8 x, with a sum of squares of 3.6.
write_line() {
    printf '%s\n' x,y 1,1 2,3 3,2 4,5 5,4 >line.csv
    printf '%s\n' 'const N' "export fn f($1, x: f64[N], y: f64[N]) = $2" >m.gd
}

write_rosenbrock() {
    echo 'export fn f(param x: f64[10]) = sum(100 * (x[1:] - x[:-1]^2)^2 + (1 - x[:-1])^2)' >m.gd
}

# 1,003 rows, which no batch divides, of which those above a plane have the label 1.
write_classifier() {
    cat >data.gd <<'END'
export fn rows(seed: i32) -> (x: u8[1003, 2], label: i64[1003]) {
    x = u8(256 * rand([1003, 2], seed))
    return x, x[:, 0] > 2 * x[:, 1]
}
END
    gradc run data.gd seed=1 -o train >/dev/null
    gradc run data.gd seed=2 -o test >/dev/null
    cat >m.gd <<'END'
const B = 16
struct Net { w: f32[2, 2], b: f32[2] }
export fn f(param net: Net, x: f32[B, 2], label: i32[B]) -> (loss: f32, accuracy: f32) {
    scores = (x / 128 - 1) @ net.w + net.b
    return softmax_cross_entropy(scores, label), mean(argmax(scores, axis = 1) == label)
}
END
}

test_a_line_has_the_textbook_errors() {
    write_line 'param a: f64, param b: f64' 'a + b * x - y'
    exits 0 gradc fit m.gd --data line.csv a=0 b=0 --json
    holds 'near(params["a"], 0.6) and near(params["b"], 0.8) and near(loss, 3.6) and converged'
    holds 'near(errors["a"], sqrt(1.2 * 1.1)) and near(errors["b"], sqrt(1.2 / 10))'
    [ ! -s stderr ]
    exits 0 gradc fit m.gd --data line.csv a=0 b=0 --float f32
    grep -E '^b +0\.(8|7999)[0-9]* +± 0.346$' stdout
    contains stdout residuals
}

test_structs_and_run_time_lengths() {
    write_line _ _
    cat >m.gd <<'END'
struct Term { weight: f64, power: i32 }
export fn f(param terms: Term[2], n: i32, x: f64[n], y: f64[n]) -> f64[n] =
    [sum(terms.weight * x[i]^terms.power) - y[i] for i in range(n)]
END
    printf '%s\n' x,y 0,1.6 10,5.6 >held.csv
    exits 0 gradc fit m.gd --data line.csv 'terms=[Term(0, 0), Term(0, 1)]' --test held.csv --json -o out
    holds 'near(params["terms"]["weight"][1], 0.8) and near(test["mean_square"], (1 + 9) / 2)'
    exits 0 gradc run m.gd --data held.csv --inputs out --json
    holds 'near(out[0], -1) and near(out[1], 3)'
    printf '%s\n' x 1 2 3 4 5 >half.csv
    exits 1 gradc fit m.gd --data line.csv --inputs out --test half.csv
    contains stderr "none for 'y'"
}

test_the_example_from_good_and_poor_starts() {
    local folder=$SOURCE_DIR/examples/fit_csv start
    for start in 'room=0 excess=50 tau=100' 'room=1 excess=1 tau=1' 'room=1e-30 excess=1e-30 tau=500'; do
        exits 0 gradc fit "$folder/cooling.gd" --data "$folder/mug.csv" $start --json
        holds 'near(params["room"], 21.49047, 1e-6) and near(params["tau"], 839.1531, 1e-6)'
    done
}

test_unknowns_of_very_different_sizes() {
    cat >m.gd <<'END'
const X = linspace(50, 125, 16)
fn curve(p) = p[0] * exp(p[1] / (X + p[2]))
export fn f(param p: f64[3]) = curve(p) - curve([0.005, 6000, 350])
END
    exits 0 gradc fit m.gd 'p=[0.02, 4000, 250]' --json
    holds 'all(map(near, params["p"], [0.005, 6000, 350]))'
}

test_bounds() {
    write_line 'param p: f64[2]' 'p[0] + p[1] * x - y'
    sed 's/= \(.*\)/= sum((\1)^2)/' m.gd >scalar.gd
    for model in m.gd scalar.gd; do
        exits 0 gradc fit $model --data line.csv 'p=[0, 0]' --bounds 'p[1]=:0.5' --json
        holds 'near(params["p"][0], 1.5) and params["p"][1] == 0.5'
        contains stderr 'p[1] ended at its upper bound'
        exits 0 gradc fit $model --data line.csv 'p=[-1, 9]' --bounds p=0:1 --json
        holds 'near(params["p"][0], 0.6) and near(params["p"][1], 0.8)'
        contains stderr 'outside its bounds'
        exits 0 gradc fit $model --data line.csv 'p=[0, 0]' --bounds 'p[0]=0:0' --json
        holds 'params["p"][0] == 0 and near(params["p"][1], 53 / 55)'
    done
    exits 1 gradc fit m.gd --data line.csv 'p=[0, 0]' --bounds 'p[2]=0:1'
    contains stderr 'the parameters are p: f64[2]'
    for bounds in p p=1 p=2:1 p=a:b p=nan:; do
        exits 2 gradc fit m.gd --data line.csv 'p=[0, 0]' --bounds $bounds
    done
}

test_an_infinite_slope_at_a_bound() {
    for result in 'sqrt(a) + [1, 2]' 'sqrt(a)'; do
        echo "export fn f(param a: f64) = $result" >m.gd
        exits 0 gradc fit m.gd a=1 --bounds a=0: --json
        holds 'params["a"] == 0'
        exits 1 gradc fit m.gd a=1 --iterations 500 --json
        holds 'not converged and 0 <= params["a"] < 1e-6'
    done
}

test_a_step_into_a_nan_is_taken_back() {
    for result in 'log(a) - log([0.001, 0.001])' '1000 * a - log(a)'; do
        echo "export fn f(param a: f64) = $result" >m.gd
        exits 0 gradc fit m.gd a=0.5 --json
        holds 'near(params["a"], 0.001)'
    done
    echo 'export fn f(param a: f64) { assert a < 1, "too far" return (a - 2)^2 }' >m.gd
    exits 1 gradc fit m.gd a=0 --json
    holds 'near(params["a"], 1) and not converged'
    contains stderr 'too far'
}

test_a_nan_at_the_start_is_placed() {
    write_line 'param a: f64' 'log(a - x) - y'
    exits 1 gradc fit m.gd --data line.csv a=0
    contains stderr 'm.gd:2:'
    contains stderr 'log(-1.0) gives nan'
    contains stderr 'cannot start'
}

test_parameters_that_cannot_be_told_apart() {
    write_line 'param a: f64, param b: f64, param c: f64, param idle: f64' 'c + a * b * x - y'
    exits 0 gradc fit m.gd --data line.csv a=1 b=2 c=1 idle=1 --json
    contains stderr 'cannot tell a and b apart'
    contains stderr 'do not determine idle'
    holds 'near(params["a"] * params["b"], 0.8) and errors["a"] == errors["b"] == "inf"'
    holds 'near(errors["c"], sqrt(1.2 * 1.1))'
    write_line 'param a: f64, param b: f64' 'sum((a + b - y)^2)'
    exits 0 gradc fit m.gd --data line.csv a=1 b=2 --likelihood
    contains stderr 'cannot tell a and b apart'
}

test_a_newcomers_mistakes() {
    write_line 'a: f64' 'a - y'
    exits 1 gradc fit m.gd --data line.csv
    contains stderr 'write `param`'
    write_line 'param p: f64[3]' 'polyval(p, x) - y'
    exits 1 gradc fit m.gd --data line.csv
    contains stderr "'p=[1, 1, 1]'"
    exits 1 gradc fit m.gd 'x=[1, 2]' 'y=[1, 2]' 'p=[1, 1, 1]'
    contains stderr 'more unknowns than data'
    exits 1 gradc fit m.gd --data line.csv 'p=[1, 1, 1]' -D N=4
    contains stderr 'the data has 5 rows'
    exits 1 gradc fit m.gd --data line.csv 'p=[1, 1, 1]' --epochs 3
    contains stderr 'needs a scalar loss'
    exits 2 gradc fit m.gd --data line.csv 'p=[1, 1, 1]' --rate 0.1
    write_line 'param a: f64' 'exp(-a * x) - y'
    exits 1 gradc fit m.gd --data line.csv a=1e4
    contains stderr 'no parameter has any effect'
}

test_a_loss_is_minimised_or_says_why_not() {
    write_rosenbrock
    exits 0 gradc fit m.gd 'x=zeros(10)' --json
    holds 'all(near(x, 1) for x in params["x"]) and iterations < 200 and errors == {}'
    exits 1 gradc fit m.gd 'x=zeros(10)' --iterations 5 --json -o out
    holds 'iterations == 5 and loss < 9 and not converged'
    [ -f out/x.npy ]
    echo 'export fn f(param a: f64) = a' >m.gd
    exits 1 gradc fit m.gd a=0
    contains stderr 'has a least value'
}

test_a_loss_with_kinks() {
    cat >m.gd <<'END'
const X = 30 * arange(21)
export fn f(param p: f64[2]) = sum(abs(p[0] + p[1] * X - (60 - X / 50 + 40 * (X == 300))))
END
    exits 0 gradc fit m.gd 'p=[0, 0]' --json
    holds 'near(params["p"][0], 60, 1e-6) and near(loss, 40, 1e-6)'
}

test_a_likelihood_has_errors() {
    write_line 'param mu: f64, param sigma: f64' 'sum(log(sigma) + ((y - mu) / sigma)^2 / 2)'
    exits 0 gradc fit m.gd --data line.csv mu=0 sigma=0.1 --likelihood --json
    holds 'near(params["mu"], 3) and near(params["sigma"], sqrt(2))'
    holds 'near(errors["mu"], sqrt(2 / 5), 1e-6) and near(errors["sigma"], sqrt(2 / 10), 1e-6)'
}

test_linked_functions_and_threads() {
    write_line 'param a: f64' 'twice(a) - y'
    printf '%s\n' 'extern fn twice(a: f64) -> f64' 'fn twice.vjp(a, d) = 2 * d' >>m.gd
    echo 'double twice(double a) { return 2 * a; }' >twice.c
    exits 0 gradc fit m.gd --data line.csv a=0 --link twice.c --jit cc --threads 2 --json
    holds 'near(params["a"], 1.5)'
}

test_batches_are_scored_over_every_row() {
    write_classifier
    local train=(gradc fit m.gd net=0 --inputs train --epochs 8 --rate 0.1 --jit tcc --json)
    exits 0 "${train[@]}" --test test -o out
    holds 'test["accuracy"] > 0.97 and results["accuracy"] > 0.97 and iterations == 8 * 63'
    contains stderr 'epoch 8/8'
    cp stdout first
    exits 0 gradc run m.gd -D B=1003 --inputs test --inputs out --json
    holds 'all(near(json.load(open("first"))["test"][k], v, 1e-5) for k, v in [("loss", loss), ("accuracy", accuracy)])'
    exits 0 "${train[@]}" --test x=test/x.npy --test label=test/label.npy
    cmp first stdout
    exits 1 cmp -s first <("${train[@]}" --test test --seed 1 2>/dev/null)
    exits 0 "${train[@]}" --bounds net.w=-0.1:0.1
    holds 'near(params["net"]["w"][0][1], 0.1, 1e-6) and params["net"]["w"][0][1] <= 0.1'
}

test_mistakes_with_batches() {
    write_classifier
    exits 1 gradc fit m.gd net=0 --inputs train
    contains stderr 'add --epochs N'
    exits 1 gradc fit m.gd net=0 --inputs train 'label=i32(zeros(99))' --epochs 1
    contains stderr "'label' has 99"
    exits 1 gradc fit m.gd net=0 --inputs train 'label=arange(1003) / 2' --epochs 1
    contains stderr '0.5 at [1] does not fit'
    exits 1 gradc fit m.gd net=0 --inputs train 'label=2 * (arange(1003) == 700)' --epochs 1 --jit tcc
    contains stderr 'range error'
    exits 0 gradc fit m.gd net=0 --inputs train -D B=1003 --epochs 2 --jit tcc
    contains stderr 'each epoch is only one step'
}

test_adam_steps_back_from_a_nan() {
    write_line _ _
    echo 'export fn f(param a: f64, n: i32, y: f64[n]) = mean([a * v - log(a) for v in y])' >m.gd
    exits 0 gradc fit m.gd --data line.csv a=1 n=2 --epochs 300 --rate 2 --json
    contains stderr 'the rate is now'
    holds 'near(params["a"], 1 / 3, 0.05)'
}

test_an_interrupted_fit_keeps_its_best_point() {
    # It takes minutes: each iteration settles about one more of the chain.
    write_rosenbrock
    sed -i 's/\[10\]/[30000]/' m.gd
    local method
    for method in --iterations=999999999 --epochs=999999999; do
        rm -rf out
        env --default-signal gradc fit m.gd 'x=zeros(30000)' $method --jit tcc --json -o out >fitted 2>log &
        until (("0x$(awk '/^SigCgt/ { print $2 }' /proc/$!/status)" >> 14 & 1)) &&
            [ "$(cat /proc/$!/comm)" = gradc ]; do kill -0 $!; done
        kill -INT $!
        exits 1 wait $!
        contains log 'interrupted'
        exits 0 gradc run m.gd --inputs out --jit tcc --json
        holds 'out <= 29999 and not json.load(open("fitted"))["converged"]'
    done
}

# as_npy IDX_FILE HEADER_BYTES SHAPE
as_npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': ($3), }"
    zcat "/usr/share/datasets/fashion-mnist/$1-ubyte.gz" | tail -c +$(($2 + 1))
}

check_the_manuals_classifier() {
    mkdir train test
    as_npy train-images-idx3 16 '60000, 784' >train/x.npy
    as_npy train-labels-idx1 8 60000, >train/label.npy
    as_npy t10k-images-idx3 16 '10000, 784' >test/x.npy
    as_npy t10k-labels-idx1 8 10000, >test/label.npy
    sed -n '/^```gd file=fashion.gd/,/^```$/{/^```/!p}' "$SOURCE_DIR/docs/fitting.md" >m.gd
    exits 0 gradc fit m.gd net=START --inputs train --test test --epochs 10 --json
    holds 'test["accuracy"] >= 0.87'
}

[ "$(by_depth no no yes)" = no ] || test_the_manuals_classifier() { check_the_manuals_classifier; }

run_tests "$@"
