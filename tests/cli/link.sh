# C functions and their rules, in every command.
. "$(dirname "$0")/../support/test.sh"

write_model() {
    cat >ext.c <<'END'
#include <math.h>
#include <stdint.h>
double cube(double x) { return x * x * x; }
float halve(float x) { return x / 2; }
int32_t answer(void) { return 42; }
double j0(double x) { return 7 + x; }
void stretch(double by, const double *v, double *out, double *length) {
    for (int i = 0; i < 2; i++) out[i] = by * v[i];
    *length = hypot(v[0], v[1]);
}
END
    cat >m.gd <<'END'
extern fn cube(x: f64) -> f64
fn cube.jvp(x, dx) = 3 * x^2 * dx
extern fn halve(x: f32) -> f32
fn halve.vjp(x, dy) = dy / 2
extern fn answer() -> i32
extern fn j0(x: f64) -> f64
extern fn y0(x: f64) -> f64
extern fn stretch(by: f64, v: f64[2]) -> (longer: f64[2], length: f64)
fn stretch.jvp(by, v, dby, dv) = dby * v + by * dv, dot(v, dv) / stretch(by, v).length

export fn cubes(param x: f64[3]) = sum(cube(x)) + answer()
export fn halves(param x: f32[2]) = halve(x)
export fn tensors(param by: f64, param v: f64[2]) { s = stretch(by, v); return s.longer * s.length }
export fn own(x: f64) = j0(x)
export fn no_rule(x: f64[3]) = sum(y0(x))
END
}

cubes='{"out": 78.0, "d_x": [3.0, 12.0, 27.0]}'

test_each_engine_calls_them() {
    write_model
    for engine in tcc cc; do
        exits 0 gradc run m.gd cubes 'x=[1, 2, 3]' --grad --json --link ext.c --jit $engine
        equals stdout "$cubes"
        exits 0 gradc run m.gd tensors by=2 'v=[3, 4]' --grad --link ext.c --jit $engine
        contains stdout "[18.4, 21.2]"
        exits 0 gradc run m.gd own x=1 --json --link ext.c --jit $engine
        equals stdout '{"out": 8.0}'
    done
}

test_objects_and_libraries_and_edits() {
    write_model
    $CC -c -fPIC ext.c
    $CC -shared ext.o -o ext.so -lm
    for file in ext.o ext.so; do
        exits 0 gradc run m.gd cubes 'x=[1, 2, 3]' --grad --json --link $file --jit cc
        equals stdout "$cubes"
    done
    sed -i s/42/0/ ext.c
    exits 0 gradc run m.gd cubes 'x=[1, 2, 3]' --grad --json --link ext.c --jit cc
    contains stdout '"out": 36.0'
}

test_generated_c_links_with_them() {
    write_model
    exits 0 gradc build m.gd
    cat >main.c <<'END'
#include "m.h"
int main(void) {
    static m_own_workspace work;
    double out = 0;
    return m_own(&work, 1, &out) || out != 8;
}
END
    $CC -std=c99 -Wall -Wextra -Werror -pedantic -fno-builtin main.c m.c ext.c -lm -o main
    ./main
}

test_what_is_missing_is_named() {
    write_model
    exits 1 gradc run m.gd cubes 'x=[1, 2, 3]'
    contains stderr "m.gd:1:11: error: the C function 'cube' is not defined"
    contains stderr "--link FILE.c"
    exits 1 gradc run m.gd own x=1 --link absent.c
    contains stderr "cannot read 'absent.c'"
    exits 1 gradc run m.gd own x=1 --link m.gd
    contains stderr "no .c, .o or .so file"
    echo 'double cube(double x) { return y; }' >bad.c
    exits 1 gradc run m.gd own x=1 --link bad.c
    contains stderr "bad.c:1:"
    exits 1 gradc check m.gd no_rule
    contains stderr "write 'fn y0.jvp(x, dx) = ...'"
}

test_names_that_c_cannot_have() {
    for name in int m_f x; do
        echo "extern fn $name(a: f64) -> f64 export fn f(x: f64) = $name(x)" >m.gd
        exits 1 gradc build m.gd
        contains stderr "m.gd:1:11: error: the name '$name' is taken"
    done
}

test_check_judges_rules() {
    write_model
    for function in cubes tensors halves; do exits 0 gradc check m.gd $function --link ext.c; done
    sed -i 's/3 \* x^2/2 * x^2/; s|dy / 2|dy|' m.gd
    exits 1 gradc check m.gd cubes --link ext.c
    contains stdout WRONG
    contains stderr "relies on the rule cube.jvp"
    exits 1 gradc check m.gd halves --link ext.c
    contains stdout "WRONG"
}

test_show_prints_a_model_that_runs() {
    write_model
    gradc show m.gd cubes >shown.gd
    exits 0 gradc run shown.gd 'x=[1, 2, 3]' --json --link ext.c
    equals stdout "$cubes"
    gradc show m.gd tensors >shown.gd
    exits 0 gradc run shown.gd by=2 'v=[3, 4]' 'd_out=[1, 1]' --link ext.c
    contains stdout "[18.4, 21.2]"
    exits 0 gradc show m.gd tensors --dot
    contains stdout "extern stretch"
}

test_a_nan_is_traced_to_the_call() {
    write_model
    exits 0 gradc run m.gd no_rule 'x=[1, -1, 2]' --explain-nan
    contains stderr "y0(-1.0) gives nan"
}

test_the_repl_links_and_forgets_a_replaced_rule() {
    write_model
    gradc repl --link ext.c >stdout <<'END'
extern fn cube(x: f64) -> f64
fn cube.jvp(x, dx) = 5 * dx
grad(cube)(2.0) + cube(2)
fn cube(x) = x^3
grad(cube)(2.0)
END
    equals stdout $'f64 = 13.0\nf64 = 12.0'
}

test_a_linear_rule_needs_its_transpose() {
    cat >m.gd <<'END'
fn mirror(x) = 2 * flip(x, 0)
fn mirror.jvp(x, dx) = mirror(dx)
export fn f(param x: f64[2]) = mirror(x)[0]
END
    exits 1 gradc build m.gd
    contains stderr "write 'fn mirror.vjp' too"
    echo 'fn mirror.vjp(x, dy) = mirror(dy)' >>m.gd
    exits 0 gradc run m.gd 'x=[1, 3]' --grad --json
    equals stdout '{"out": 6.0, "d_x": [0.0, 2.0]}'
}

run_tests "$@"
