# Each example builds as its main.c says, and its program checks its own result.
. "$(dirname "$0")/../support/test.sh"

# build_example FOLDER [FLAG...]: makes ./example.
build_example() {
    local model
    cp "$SOURCE_DIR/examples/$1"/* .
    shift
    for model in *.gd; do gradc build "$model" --target native; done
    $CC -O2 -march=native -Wall -Wextra -Werror ./*.c "$@" -lm -o example
}

build_with_package() {
    local flags
    flags=$(pkg-config --cflags --libs "$2") || skip "$2 is not installed"
    build_example "$1" $flags
}

test_curve_fit() {
    build_with_package curve_fit cminpack
    ./example
    ./example 5001
}

test_attitude() {
    build_example attitude
    ./example
}

test_ilqr() {
    build_example ilqr
    ./example
}

test_kinetics() {
    cp "$SOURCE_DIR"/examples/kinetics/* .
    exits 0 gradc run robertson.gd fit --data samples.csv 'rates=[1, 1e3, 1e6]' damping=1 --steps 30
    grep -Eq 'rates.*\[0\.0400[0-9]*, 1005[0-9]\.[0-9]*, 300[0-9]{5}\.' stdout || fail "$(cat stdout)"
    contains stdout 'rms: f64 = 0.00841'
}

test_transformer() {
    build_example transformer
    ./example
}

# accuracy_reaches PERCENT
accuracy_reaches() {
    tail -n 1 stdout | grep -Ex 'test accuracy [0-9]+\.[0-9]%' | awk -v least="$1" '{ exit !($3 + 0 >= least) }' ||
        fail "under $1%: $(cat stdout)"
}

test_classifier_without_data() {
    build_with_package classifier zlib
    exits 0 ./example nowhere
    contains stdout "apt install dataset-fashion-mnist"
    accuracy_reaches 95
}

test_classifier_on_fashion_mnist() {
    local data=/usr/share/datasets/fashion-mnist
    [ -d $data ] || skip "dataset-fashion-mnist is not installed"
    build_with_package classifier zlib
    exits 0 ./example $data
    accuracy_reaches 87

    mkdir "cut short"
    cp $data/*labels* "cut short"
    head -c 5000 $data/train-images-idx3-ubyte.gz >"cut short/train-images-idx3-ubyte.gz"
    exits 1 ./example "cut short"
    contains stderr "train-images-idx3-ubyte.gz is damaged or cut short"
}

run_tests "$@"
