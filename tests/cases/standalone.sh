# The C for every case compiles alone with no warning, for each target, and its header is C++.
# Arguments name models to try instead.
. "$(dirname "$0")/../support/test.sh"

strict=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

targets=(portable mcu avx2 avx512 neon)
host=$(gcc -dumpmachine)
declare -A machines=([portable]=$host [mcu]=$host [avx2]=x86_64-linux-gnu [avx512]=x86_64-linux-gnu
    [neon]=aarch64-linux-gnu)

compiles() {
    local model=$1 target=$2 machine=${machines[$2]} gcc_mode=$3
    need clang "$machine-gcc"
    gradc build "$model" --target "$target" -o model.c
    "$machine-gcc" -std=c99 "${strict[@]}" "$gcc_mode" -c model.c
    clang --target="$machine" -std=c99 "${strict[@]}" -fsyntax-only model.c
}

header_is_cpp() {
    need g++ clang++
    gradc build "$1" -o model.c
    printf '#include "model.h"\n#include "model.h"\n' >caller.cpp
    g++ -std=c++11 "${strict[@]}" -fsyntax-only caller.cpp
    clang++ -std=c++20 "${strict[@]}" -fsyntax-only caller.cpp
}

is_reproducible() {
    gradc build "$1" --target avx2 -o first/model.c
    MALLOC_PERTURB_=85 gradc build "$1" --target avx2 -o second/model.c
    diff -r first second
}

two_models_link_into_cpp() {
    need g++
    echo 'struct Net { w: f32[2] }
          export fn loss(param net: Net) -> f32 = sum(tanh(net.w))' >one.gd
    sed 's/tanh(net.w)/tanh(net.w) + 3 * net.w/' one.gd >two.gd
    gradc build one.gd --target native
    gradc build two.gd --target native
    cat >main.cpp <<'END'
#include "one.h"
#include "two.h"
#include <cstdio>
int main() {
    one_loss_tape one_tape;
    two_loss_tape two_tape;
    one_Net one = {}, d_one;
    two_Net two = {}, d_two;
    float out;
    if (one_loss_forward(&one_tape, &one, &out) || two_loss_forward(&two_tape, &two, &out) ||
        one_loss_backward(&one_tape, &one, 1, &d_one) || two_loss_backward(&two_tape, &two, 2, &d_two))
        return 1;
    std::printf("%g %g\n", d_one.w[1], d_two.w[1]);
}
END
    $CC -c one.c two.c
    g++ main.cpp one.o two.o -o main
    exits 0 ./main
    equals stdout "1 8"
}

[ $# -gt 0 ] || set -- "$SOURCE_DIR"/tests/cases/*.gd
for model; do
    model=$(realpath "$model") name=$(basename "$model")
    # Short of the full depth, its name picks two targets, and whether one meets gcc's optimiser.
    read -r hash _ < <(cksum <<<"$name")
    for ((turn = 0; turn < $(by_depth 2 2 ${#targets[@]}); turn++)); do
        target=${targets[(hash + 2 * turn) % ${#targets[@]}]} usual=-fsyntax-only
        ((turn || hash % 2)) || usual=-O2
        run_test "$name for $target" compiles "$model" "$target" "$(by_depth -fsyntax-only $usual -O2)"
    done
    run_test "$name from C++" header_is_cpp "$model"
    run_test "$name gives the same bytes twice" is_reproducible "$model"
done
run_test "two models link into one C++ program" two_models_link_into_cpp
run_tests
