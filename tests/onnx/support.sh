# What the import tests share. make_model.c says how a model is described.
. "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"

# model DESCRIPTION: writes m.onnx.
model() {
    "$BUILD_DIR/tests/onnx/make_model" <<<"$1" >m.onnx
}

# imports DESCRIPTION [FLAG...]: writes m.gd.
imports() {
    model "$1"
    exits 0 gradc import m.onnx "${@:2}"
}

# refuses DESCRIPTION TEXT...: with each text in the error, and nothing written.
refuses() {
    local text
    model "$1"
    exits 1 gradc import m.onnx -o refused/m.gd
    for text in "${@:2}"; do contains stderr "$text"; done
    [ ! -e refused ] || fail "a refused import left files"
}

# gives RESULTS [ARGUMENT...]: predict's JSON without quotes, spaces or outer braces, to 4 digits.
gives() {
    exits 0 gradc run m.gd predict --json "${@:2}"
    lacks stderr warning:
    tr -d ' "\n' <stdout | sed 's/^{//; s/}$//' | awk '{
        while (match($0, /[,:[]-?[0-9][0-9.e+-]*/)) {
            printf "%s%.4g", substr($0, 1, RSTART), substr($0, RSTART + 1, RLENGTH - 1) + 0
            $0 = substr($0, RSTART + RLENGTH)
        }
        print
    }' >results
    equals results "$1"
}
