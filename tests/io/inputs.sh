# Data files as Python, R and MATLAB save them, given to gradc run.
. "$(dirname "$0")/../support/test.sh"

# run EXPORT INPUT..., with the status in $status.
run() {
    cat >m.gd <<'END'
const N
struct Inner { b: f32[2] }
struct Moments { w: f64[2, 2], inner: Inner, n: i32 }
export fn one(x: f64[N]) = x
export fn two(t: f64[N], y: f64[N]) = stack([t, y])
export fn whole(x: i32[N]) = x
export fn rows(x: f64[N, 3]) = x
export fn pair(x: f64[2]) = x
export fn column(x: f64[N, 1], k: f64) = k * x
export fn state(m: Moments) = [sum(m.w), f64(sum(m.inner.b)), f64(m.n)]
END
    exits "${status:-0}" gradc run m.gd --jit tcc --json "$@"
}

# gives JSON EXPORT INPUT...
gives() {
    run "${@:2}"
    equals stdout "{\"out\": $1}"
}

# refuses TEXT EXPORT INPUT...
refuses() {
    status=1 run "${@:2}"
    contains stderr "$1"
}

# npy FILE DESCR SHAPE BYTES
npy() {
    local header="{'descr': '$2', 'fortran_order': False, 'shape': ($3)}"
    printf '\x93NUMPY\1\0\x76\0%-117s\n%b' "$header" "$4" >"$1"
}

test_gaps() {
    printf 't,y\n1,\nNA,2\n,\n3,#N/A\n' >log.csv
    refuses '--missing nan' two --data log.csv
    gives '[[1.0, "nan", "nan", 3.0], ["nan", 2.0, "nan", "nan"]]' two --data log.csv --missing nan
    printf 'x\n""\n1\n\n2\n\n' >x.csv
    gives '[-1, 1, -1, 2]' whole x=x.csv --missing -1
    refuses '--missing nan does not fit i32' whole x=x.csv --missing nan
    printf 'a,b,c\n1,,NA\n,2,NA\n' >x.csv
    gives '[[1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]' rows x=x.csv --missing 0
    printf ',2,\n4,5,6\n' >x.csv
    gives '[[0.0, 2.0, 0.0], [4.0, 5.0, 6.0]]' rows x=x.csv --missing 0
    printf 't,y\n1,broken\n' >log.csv
    refuses "'broken' is not a number" two --data log.csv --missing 0
    echo '[1, null]' >x.json
    refuses '--missing nan' one x=x.json
    gives '[1.0, 0.5]' one x=x.json --missing 0.5
    status=2 run one x=x.json --missing NA
}

test_json_from_python() {
    echo '[NaN, -Infinity, 100000000000000000000, 2]' >x.json
    gives '["nan", "-inf", 1e+20, 2.0]' one x=x.json
    gives '["nan", "-inf", 1e+20, 2.0]' one --inputs x.json
    refuses 'NAME=x.json' two --inputs x.json
    echo '{"comment": "a \" NaN", "x": [1], "meta": {"tags": [null, "b"]}}' >in.json
    gives '[1.0]' one --inputs in.json
    contains stderr "'comment' in 'in.json' is not an input"
    gives '[1.0]' one x=in.json
    refuses "holds 'comment', 'x', 'meta.tags'" two t=in.json
    echo '{"x": [1], "N": 1}' >in.json
    refuses 'is a const' one --inputs in.json
}

test_records() {
    echo '[{"t": 1, "y": 3, "note": "a"}, {"y": 4.5, "t": 2}]' >records.json
    echo '{"t": {"0": 1, "1": 2}, "y": {"0": 3, "1": 4.5}}' >columns.json
    for file in records.json columns.json; do
        gives '[[1.0, 2.0], [3.0, 4.5]]' two --data $file
        [ ! -s stderr ]
    done
    echo '[{"t": 1, "y": "broken"}]' | gives '[[1.0], [5.0]]' two --data - 'y=[5]'
    refuses "'records.json' holds 't', 'y', 'note'" one --data records.json
}

test_a_matrix_of_one_line_is_a_vector() {
    npy tall.npy '|u1' '2, 1' '\1\2'
    npy wide.npy '|u1' '1, 2' '\3\4'
    npy flat.npy '|u1' '2,' '\1\2'
    npy lone.npy '|u1' '1, 1' '\2'
    npy square.npy '|u1' '2, 2' '\1\2\3\4'
    gives '[[1.0, 2.0], [3.0, 4.0]]' two t=tall.npy y=wide.npy
    gives '[[2.0], [4.0]]' column x=flat.npy k=lone.npy
    refuses 'found shape [2, 2]' one x=square.npy
}

test_npz() {
    need python3
    npy arr_0.npy '|u1' '2,' '\1\2'
    npy x.npy '|u1' '1,' '\7'
    npy names.npy '<U1' '1,' 'a\0\0\0'
    python3 -m zipfile -c lone.npz arr_0.npy
    python3 -m zipfile -c many.npz names.npy x.npy
    gives '[[1.0, 2.0], [1.0, 2.0]]' two t=lone.npz y=lone.npz
    gives '[1.0, 2.0]' one --inputs lone.npz
    gives '[7.0]' one --inputs many.npz
    contains stderr "'names' in 'many.npz' is not an input"
    gives '[7.0]' one x=many.npz
    gives '[7.0]' one --inputs - <many.npz
}

test_standard_input() {
    printf 'x\n1\n' | gives '[1.0]' one --data -
    echo '[{"x": 1}]' | gives '[1.0]' one --data -
    echo '{"x": [1]}' | gives '[1.0]' one --inputs -
    seq 2 | gives '[1.0, 2.0]' one x=-
    printf 'x\n1\nbad\n' | refuses "'<stdin>', row 3" one --data -
    seq 2 | refuses 'only once' two t=- y=-
}

test_the_headings_of_pandas() {
    printf '0,1,2\n1.5,2.0,3.0\n' >x.csv
    gives '[[1.5, 2.0, 3.0]]' rows x=x.csv
    contains stderr 'only numbers the columns'
    printf '0,1,2\n3,4,5\n' >x.csv
    gives '[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]' rows x=x.csv
    contains stderr 'is read as data'
    printf '0\n1.5\n2.5\n' >x.csv
    gives '[1.5, 2.5]' pair x=x.csv
    gives '[0.0, 1.5, 2.5]' one x=x.csv
    contains stderr 'is read as data'
}

test_binary_files_are_named() {
    printf 'MATLAB 5.0 MAT-file\0' >x.mat
    printf 'x\n1\n' | gzip >x.csv.gz
    printf 'PAR1\0' >x.parquet
    refuses "'x.mat' is a MATLAB file" one x=x.mat
    refuses "'x.mat' is a MATLAB file" one --inputs x.mat
    refuses 'compressed with gzip' one --data x.csv.gz
    lacks stderr UTF-8
    refuses 'a Parquet file' one --data x.parquet
}

test_a_scalar_fills_a_struct() {
    gives '[8.0, 4.0, 2.0]' state m=2
    gives '[8.0, 6.0, 5.0]' state m.n=5 m=2 m.inner=3
    gives '[8.0, 6.0, 2.0]' state m.inner=3 m=2
    refuses "input 'm.n': 0.5 does not fit i32" state m=0.5
    refuses "input 'm' is a struct" state 'm=[1, 2]'
}

test_a_list_needs_brackets() {
    refuses "write 'x=[1,2,3]'" one x=1,2,3
    refuses 'for a fraction, use a point' column 'x=ones([1, 1])' k=0,5
}

run_tests "$@"
