# Run-time lengths and arrays of structs, from C: arrays of exactly n rows, under the sanitizers.
. "$(dirname "$0")/../support/test.sh"

stays_within_its_rows() {
    gradc build "$SOURCE_DIR/tests/lower/lengths.gd" --target "$1" -o model.c
    $CC -std=c99 -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -I. \
        -Wall -Wextra -Werror model.c "$SOURCE_DIR/tests/lower/lengths.c" -lm -o caller
    ./caller
}

write_model() {
    echo 'struct Point { x: f64, y: f64 }
          export fn total(param a: f64, n: i32, x: f64[n], y: f64[n]) =
              sum([a * x[i] * y[i] for i in range(n)])
          export fn moved(n: i32, points: Point[n]) = [Point(p.y, p.x) for p in points]' >m.gd
}

test_the_length_comes_from_the_inputs() {
    write_model
    printf 'x,y\n1,4\n2,5\n3,6\n' >log.csv
    exits 0 gradc run m.gd total a=2 --data log.csv --grad --json
    equals stdout '{"out": 64.0, "d_a": 32.0}'
    exits 0 gradc check m.gd total --data log.csv
    exits 0 gradc check m.gd total
    contains stdout "ok"
    exits 0 gradc run m.gd moved 'points=[Point(1, 2), Point(3, 4)]' --json
    equals stdout '{"out": {"x": [2.0, 4.0], "y": [1.0, 3.0]}}'
    exits 0 gradc run m.gd moved points=log.csv --json
    equals stdout '{"out": {"x": [4.0, 5.0, 6.0], "y": [1.0, 2.0, 3.0]}}'
    exits 0 gradc run m.gd moved 'points=[]' --json
    equals stdout '{"out": {"x": [], "y": []}}'
    echo 'total(2.0, [1.0, 2.0], [3.0, 4.0])' | exits 0 gradc repl m.gd
    contains stdout 22
}

test_lengths_that_disagree_are_refused() {
    write_model
    exits 1 gradc run m.gd total a=2 'x=[1, 2]' 'y=[1, 2, 3]'
    contains stderr "expected f64[2], found shape [3]"
    contains stderr "the length 'n', which is 2"
    exits 1 gradc run m.gd total a=2 n=-1 'x=[]' 'y=[]'
    contains stderr "range error"
}

test_a_nan_is_traced_to_its_row() {
    echo 'export fn f(n: i32, x: f64[n]) = sum([log(v) for v in x])' >m.gd
    gradc run m.gd 'x=[1, -2, 3]' --explain-nan >stdout 2>&1
    contains stdout "log(-2"
}

test_a_sum_runs_in_vectors() {
    echo 'export fn f(a: f32, n: i32, x: f32[n]) = sum([exp(a * v) for v in x])' >m.gd
    gradc build m.gd --target avx2
    contains m.c "load_f32x8(&x["
}

for target in portable mcu native; do
    run_test "C for $target stays within its rows" stays_within_its_rows $target
done
run_tests "$@"
