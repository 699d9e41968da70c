# What the tests of .tflite files share.
. "$(dirname "${BASH_SOURCE[0]}")/../support/test.sh"

# make_network NAME [SEED]: m.tflite, an input, and the result that plain Python works out.
make_network() {
    need python3
    python3 -B "$SOURCE_DIR/tests/tflite/make_network.py" "$@"
}

import_network() {
    make_network "$@"
    exits 0 gradc import m.tflite
}

# numbers_in FILE: those of a result in JSON, one to a line.
numbers_in() {
    sed 's/^[^[]*//' "$1" | grep -oE -- '-?[0-9][-+.e0-9]*' | sed 's/\.0$//'
}

# gives_the_reference MODEL.gd
gives_the_reference() {
    exits 0 gradc run "$1" predict --inputs x.json --json --jit tcc
    numbers_in stdout | diff y.txt - | head
}
