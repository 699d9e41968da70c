# The generated interface, whatever the model's names and comments are.
. "$(dirname "$0")/../support/test.sh"

strict=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

standard_headers() {
    printf '#include <%s.h>\n' assert complex ctype errno fenv float inttypes iso646 limits locale \
        math setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib \
        stdnoreturn string tgmath threads time uchar wchar wctype
}

# compiles NAME: alone, after every standard header, and from C++.
compiles() {
    need g++
    $CC -std=c99 "${strict[@]}" -c "$1.c"
    { standard_headers && echo "#include \"$1.h\""; } >caller.c
    $CC -std=gnu11 "${strict[@]}" -fsyntax-only caller.c
    printf '#include <cmath>\n#include <cstdio>\n#include "%s.h"\n' "$1" >caller.cpp
    g++ -std=c++20 "${strict[@]}" -fsyntax-only caller.cpp
}

test_awkward_names() {
    cat >m.gd <<'END'
const PI = 3
const H = 2
struct Net { int: f32, I: f32[2], gamma: f32, y0: f32, class: f32, M_H: f32, m_Net: f32, int32_t: i32 }
export fn f(param ws: Net, tape: f32, NULL: f32, errno: f32[2], linux: f32, d_ws: f32, out: f32,
            expf: f32[8], exp_f32x8: f32, M_OK: f32, m_f: f32, _Bool: f32, new: i32) -> f32 {
    double = sum(exp(expf * ws.int)) + exp_f32x8 * ws.gamma
    return double + tape + NULL + sum(errno * ws.I) + linux + d_ws + out + M_OK + m_f + _Bool + new
}
END
    for target in portable native mcu; do
        gradc build m.gd --target $target
        compiles m
    done
    for line in '#define M_PI_ 3' 'float int_;' 'float I_[2];' 'float gamma;' 'float y0;' \
        'm_f_workspace *ws, const m_Net *ws_,' 'float NULL_'; do
        contains m.h "$line"
    done
}

test_every_standard_macro_can_name_a_field() {
    standard_headers | $CC -std=gnu11 -dM -E - | awk '$2 !~ /[(]/ { print $2 }' |
        grep -vxE '_.*|and|or|not|true|false' >names
    [ "$(wc -l <names)" -gt 500 ]
    printf 'struct S { %s }\nexport fn f(s: S) -> f32 = s.EOF\n' "$(sed 's/$/: f32,/' names)" >m.gd
    gradc build m.gd
    compiles m
}

# refuses MODEL MESSAGE
refuses() {
    echo "$1" >m.gd
    exits 1 gradc build m.gd
    contains stderr "m.gd:1:"
    contains stderr "$2"
}

test_public_names_that_collide() {
    local f='export fn f(param x: f32) -> f32 = x'
    refuses "$f export fn f_backward() -> f32 = 1" "would both be 'm_f_backward' in C"
    refuses "struct f_tape { a: f32 } $f export fn g(t: f_tape) -> f32 = 1" "both be 'm_f_tape'"
    refuses "const OK = 1 $f" "the status 'OK' and the const 'OK'"
    refuses "struct S { int: f32, int_: f32 } export fn g(s: S) -> f32 = 1" "both be 'int_'"
    refuses "export fn g(θ: f32) -> f32 = θ" "ASCII"
}

test_empty_tensors() {
    echo 'struct S { none: f32[0, 3], one: f32 }
          export fn f(param s: S, param x: f32[0]) -> (y: f32[0], z: f32) = x * 2, s.one' >m.gd
    gradc build m.gd
    compiles m
}

test_consts() {
    echo 'const a = -2 const B = 1e-3 const C = -inf const D = true const E2 = -9223372036854775807 - 1
          export fn f(x: f32) -> f32 = x' >my-model.gd
    gradc build my-model.gd
    echo '#include "my-model.h"
          int main(void) { return !(1-MY_MODEL_a == 3 && MY_MODEL_B == 0.001 && MY_MODEL_C < -1e308 &&
                                    MY_MODEL_D && MY_MODEL_E2 == INT64_MIN); }' >main.c
    $CC -std=c99 "${strict[@]}" main.c -o main
    ./main
}

test_comments_stay_text() {
    mkdir 'odd*'
    printf '%s\n' '# ends */ here /* ??/' '' '# a path C:\' '# */ int broken;' \
        'export fn f(param x: f32[3]) -> f32 = sum(x * x) # */ ??/ \' >'odd*/??=.gd'
    gradc build 'odd*/??=.gd' -o m.c
    compiles m
    contains m.h '* / int broken;'
    contains m.h 'x    f32[3], param'
}

run_tests "$@"
