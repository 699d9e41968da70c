. "$(dirname "$0")/../support/test.sh"

write_model() {
    cat >m.gd <<'END'
const N
struct Line { slope: f64, offset: f64 }
export fn predict(param line: Line, x: f64[N]) -> f64[N] = line.slope * x + line.offset
export fn loss(param w: f64, x: f64[N], y: f64[N]) -> f64 = sum((w * x - y)^2)
export fn count(inout n: i32, limit: u8) -> (before: i32) {
    assert n < limit, "too far"
    before = n
    n += 1
    return before
}
export fn matrix(a: f32[N, 2]) -> f32[N, 2] = a
END
}

test_literals_and_gradients() {
    write_model
    exits 0 gradc run m.gd predict line.slope=2 line.offset=1/2 'x=[1, 2]' --grad --json
    equals stdout '{"out": [2.5, 4.5], "d_line": {"slope": 3.0, "offset": 2.0}}'
    exits 0 gradc run m.gd predict 'line=Line(2, 0)' 'x=[1, 2]' --grad 'd_out=[0, 10]'
    equals stdout 'out: f64[2] = [2.0, 4.0]
d_line.slope: f64 = 20.0
d_line.offset: f64 = 10.0'
}

test_operands_override_files() {
    write_model
    printf 'Run 7\n\nX;note;Y;w\n1,5;a;1;?\n2;b;1;?\n' >log.csv
    echo '{"w": 100, "y": [0, 0]}' >in.json
    exits 0 gradc run m.gd loss --inputs in.json --data log.csv w=2 --json
    equals stdout '{"out": 13.0}'
    exits 0 gradc run m.gd loss w=2 x=log.csv 'y=[3, 4]' --json
    equals stdout '{"out": 0.0}'
    exits 0 gradc run m.gd loss w=2 'y=zeros(N)' --data log.csv --json
    equals stdout '{"out": 25.0}'
}

test_a_table_takes_the_rank_of_its_argument() {
    write_model
    printf '1,2\n' >row.csv
    printf '1\n2\n' >column.csv
    exits 0 gradc run m.gd loss w=2 x=row.csv y=column.csv --json
    equals stdout '{"out": 5.0}'
    exits 0 gradc run m.gd matrix a=row.csv --json
    equals stdout '{"out": [[1.0, 2.0]]}'
}

test_empty_tensors() {
    write_model
    echo '{"a": []}' >in.json
    exits 0 gradc run m.gd matrix --inputs in.json
    equals stdout 'out: f32[0, 2] = []'
}

test_steps_carry_state_and_resume() {
    write_model
    exits 0 gradc run m.gd count n=0 limit=9 --steps 3 -o saved/state --json
    equals stdout '{"before": 2, "n": 3}'
    [ ! -s stderr ]
    exits 0 gradc run m.gd count --inputs saved/state limit=9 --json
    equals stdout '{"before": 3, "n": 4}'
    [ ! -s stderr ]
    exits 1 gradc run m.gd count n=saved/state/n.npy limit=4 --steps 5 -o failed
    contains stderr 'step 2 of 5'
    contains stderr 'too far'
    equals <(ls failed) n.npy
    exits 0 gradc run m.gd count --inputs failed limit=9 --json
    equals stdout '{"before": 4, "n": 5}'
    exits 1 gradc run m.gd count n=4 limit=4 --steps 5 -o unstarted
    [ ! -e unstarted ]
}

test_an_interrupted_run_saves_its_last_step() {
    echo 'export fn f(inout n: i64) { n += 1 }' >m.gd
    for signal in INT TERM HUP; do
        env --default-signal gradc run m.gd n=0 --steps 999999999999 --jit tcc -o $signal 2>log &
        until (("0x$(awk '/^SigCgt/ { print $2 }' /proc/$!/status)" >> 14 & 1)) &&
            [ "$(cat /proc/$!/comm)" = gradc ]; do kill -0 $!; done
        kill -$signal $!
        exits $((128 + $(kill -l $signal))) wait $!
        steps=$(sed -n 's/.*interrupted after step \([0-9]*\) .*/\1/p' log)
        exits 0 gradc run m.gd --inputs $signal --json
        equals stdout "{\"n\": $((steps + 1))}"
    done
}

test_an_unwritable_folder_is_found_before_the_steps() {
    write_model
    mkdir -p taken/n.npy
    ln -s nowhere dangling
    for folder in m.gd m.gd/out taken dangling; do
        exits 1 gradc run m.gd count n=0 limit=0 --steps 9 -o $folder
        contains stderr "cannot write '$folder/"
        lacks stderr 'too far'
    done
}

test_flags_that_are_seldom_meant_get_a_warning() {
    write_model
    exits 0 gradc run m.gd matrix 'a=[[1, 2]]' --steps 2 -o out.csv
    contains stderr "-o names a folder"
    contains stderr "'matrix' has no \`inout\` argument"
    [ -f out.csv/out.npy ]
    exits 0 gradc run m.gd matrix 'a=[[1, 2]]' -o out.csv/
    [ ! -s stderr ]
}

test_bad_inputs_are_named() {
    write_model
    exits 1 gradc run m.gd loss 'x=[1, 2]'
    contains stderr "missing inputs for 'loss': w: f64, y: f64[2]"
    exits 1 gradc run m.gd loss w=1
    contains stderr 'x: f64[?], y: f64[?]'
    exits 1 gradc run m.gd loss w=1 'x=[1, 2]' 'y=[1, 2, 3]'
    contains stderr "input 'y': expected f64[2], found shape [3]"
    exits 1 gradc run m.gd matrix 'a=[1, 2]'
    contains stderr "input 'a': expected f32[?, 2], found shape [2]"
    exits 1 gradc run m.gd count n=0 limt=3
    contains stderr "unknown input 'limt'; did you mean 'limit'?"
    echo '{"n": 0, "limits": 1}' >in.json
    exits 1 gradc run m.gd count --inputs in.json
    contains stderr "unknown input 'limits' in 'in.json'"
    exits 1 gradc run m.gd count n=0 limit=256
    contains stderr "input 'limit': 256 does not fit u8"
    exits 1 gradc run m.gd count n=0.5 limit=1
    contains stderr "input 'n': 0.5 does not fit i32"
}

test_a_size_with_a_default_is_suggested() {
    echo 'const RATE = 0.5 const b = 1 const t = 1' >sizes.gd
    echo 'import "sizes.gd" export fn f(x: f32[b, t + 1], y: f32[2 * b], z: f32[1]) = RATE' >m.gd
    exits 1 gradc run m.gd 'x=zeros([2, 2])'
    contains stderr 'help: the inputs fit with -D b=2'
    exits 1 gradc run m.gd 'y=zeros(6)'
    contains stderr 'help: the inputs fit with -D b=3'
    exits 1 gradc run m.gd 'x=zeros([3, 8])' 'y=zeros(6)'
    contains stderr 'help: the inputs fit with -D b=3 -D t=7'
    for misfit in 'y=zeros(4)' 'z=zeros(3)' 'z=zeros([1, 1])'; do
        exits 1 gradc run m.gd 'x=zeros([3, 2])' "$misfit"
        lacks stderr help
    done
    exits 1 gradc run m.gd b=2
    contains stderr 'help: set it with -D b=VALUE'
}

test_files_of_other_kinds() {
    write_model
    printf '1,2\n' | tee run.log >book.xlsx
    exits 0 gradc run m.gd matrix a=run.log --json
    equals stdout '{"out": [[1.0, 2.0]]}'
    exits 1 gradc run m.gd matrix a=book.xlsx
    contains stderr 'save its sheet as CSV'
    exits 1 gradc run m.gd matrix --data in.npz
    contains stderr 'write --inputs in.npz'
    exits 1 gradc run m.gd matrix --inputs in.tsv
    contains stderr 'write --data in.tsv'
}

test_flags_that_do_not_apply() {
    write_model
    exits 1 gradc run m.gd count n=0 limit=1 --grad
    contains stderr 'has none'
    exits 1 gradc run m.gd loss w=1 'x=[1]' 'y=[1]' d_out=2
    contains stderr 'needs --grad'
    exits 2 gradc run m.gd loss 'x=[1,' '2]'
    exits 2 gradc run m.gd count --steps 0
}

test_explain_nan_stops_at_its_step() {
    echo 'export fn f(inout x: f64) { x = log(x) }' >m.gd
    exits 0 gradc run m.gd x=2 --steps 9 --explain-nan --json
    equals stdout '{"x": "nan"}'
    contains stderr 'step 3 of 9'
    contains stderr 'm.gd:1:'
}

test_an_index_out_of_range_is_named() {
    cat >m.gd <<'END'
export fn one(x: f64[3], i: i64) = x[i]
export fn many(param x: f64[3], i: i32[2, 2]) = sum(x[i])
export fn label(x: f64[2, 3], i: i32[2]) = softmax_cross_entropy(x, i)
export fn walk(x: f64[3], inout i: i32) {
    total = 0.0
    for t in range(1000) {
        for k in range(1000) {
            if t > 5 { total += x[i] }
            assert i < 100
            if t == 9 { i += 2 }
        }
    }
    return total
}
END
    exits 1 gradc run m.gd one 'x=ones(3)' i=5000000000
    contains stderr 'range error: the index 5000000000 is outside the range 0 to 2'
    exits 1 gradc run m.gd one 'x=ones(3)' i=-4
    contains stderr 'the index -4 is outside the range 0 to 2'
    exits 1 gradc run m.gd many 'x=ones(3)' 'i=[[0, 1], [7, 8]]' --grad --jit cc
    contains stderr 'the index 7 is outside'
    contains stderr 'element [1, 0] of the indices'
    exits 1 gradc run m.gd label 'x=ones([2, 3])' 'i=[2, 3]'
    contains stderr 'the index 3 is outside the range 0 to 2'
    exits 1 gradc run m.gd walk 'x=ones(3)' i=0
    contains stderr 'm.gd:8:'
    contains stderr 'the index 4 is outside'
    exits 1 gradc repl <<'END'
fn drift(x, k: i32) {
    for t in range(500) { k += t % 2 }
    return x[k]
}
drift([1.0, 2, 3], 1)
END
    contains stderr 'the index 251 is outside'
}

test_an_error_in_the_model_comes_before_its_results_names() {
    echo 'export fn f(param x: f64) = x * 3[0]' >m.gd
    echo '{"x": 1, "d_out": 1}' >in.json
    exits 1 gradc run m.gd --inputs in.json --grad
    contains stderr "m.gd:1:33: error:"
}

run_tests "$@"
