. "$(dirname "$0")/../support/test.sh"

test_blocks_of_a_hessian_are_labelled_by_both_fields() {
    exits 0 gradc <<'END'
struct S { a: f64[1], b: f64 }
s = S([2], 3)
hessian(sum(s.a^2) * s.b, s)
:type jacobian(s.a, s)
END
    equals stdout '.a.a: f64[1, 1] = [[6.0]]
.a.b: f64[1] = [4.0]
.b.a: f64[1] = [4.0]
.b.b: f64 = 0.0
{a: f64[1, 1], b: f64[1]}'
}

test_bindings_stay_symbolic() {
    exits 0 gradc <<'END'
x = [1.0,
     2.0]
y = sum(x^3)
grad(y, x)
y, hessian(y, x)
END
    equals stdout 'f64[2] = [3.0, 12.0]
[0]: f64 = 9.0
[1]: f64[2, 2] =
  [[6.0,  0.0],
   [0.0, 12.0]]'
    [ ! -s stderr ]
}

test_a_script_goes_on_after_an_error() {
    printf 'x = 2.0\r\n\r\nx = nothing\r\nassert sin(x) < 0, "no"\r\n:bogus\r\nx' >script
    exits 1 gradc repl <script
    equals stdout 'f64 = 2.0'
    contains stderr '<stdin>:3:5: error:'
    contains stderr '<stdin>:4:'
    contains stderr "unknown command ':bogus'"
}

test_a_stray_word_gets_no_advice_meant_for_files() {
    exits 1 gradc repl <<<$'x = 1.0\nelse\nx = 2 )'
    contains stderr "2:1: error: expected an expression, a statement or a declaration, found 'else'"
    contains stderr "3:7: error: expected the end of the line, or ';', found ')'"
    ! grep 'outside a function' stderr
}

test_an_unfinished_script_fails() {
    exits 1 gradc repl <<<'x = [1.0,'
    contains stderr 'error:'
}

test_else_may_start_a_line() {
    exits 0 gradc repl <<'END'
if 1 > 2 { a = 1.0 }
else { a = 2.0 }
if a > 1 { a = 3.0 }
a
END
    equals stdout 'f64 = 3.0'
}

test_large_tensors_are_abridged() {
    exits 0 gradc repl <<<'reshape(arange(700) / 2, [7, 100])'
    equals stdout 'f64[7, 100] =
  [[  0.0,   0.5,   1.0, ...,  48.5,  49.0,  49.5],
   [ 50.0,  50.5,  51.0, ...,  98.5,  99.0,  99.5],
   [100.0, 100.5, 101.0, ..., 148.5, 149.0, 149.5],
   ...,
   [200.0, 200.5, 201.0, ..., 248.5, 249.0, 249.5],
   [250.0, 250.5, 251.0, ..., 298.5, 299.0, 299.5],
   [300.0, 300.5, 301.0, ..., 348.5, 349.0, 349.5]]'
}

test_commands_that_describe() {
    exits 0 gradc repl <<'END'
# Twice as much.
fn twice(v) = 2 * v
x = 1.5
y = x^3
:vars
:type [x, y]
:help twice
:help clip
:help
:show y x
:time grad(y, x)
:c twice(x)
END
    contains stdout 'x: f64'
    contains stdout 'f64[2]'
    contains stdout '  Twice as much.'
    contains stdout 'clip(x, lo, hi)'
    contains stdout ':plot y x FROM TO'
    contains stdout '3 * x^2'
    contains stdout 'a call'
    contains stdout 'double x'
}

# shows OPERAND FORMULA
shows() {
    exits 0 gradc repl <<<$'x = 0.5\na = 2.0\nb = x > 0\ny = exp(x)\n:show '"$1"
    equals stdout "$2"
}

test_show_ends_with_the_formula() {
    shows 'grad(x * sin(x), x)' 'sin(x) + x * cos(x)'
    shows 'y x' 'exp(x)'
    shows 'x^3 + a x' '3 * x^2'
    shows '0.5 * x^2 x' 'x'
    shows '2 * x^3 x' '6 * x^2'
    shows 'sin(t) t' 'cos(t)'
    shows 'a + x' 'x + a'
    shows 'not b' $'b = x > 0\nnot b'
    shows 'y # by x' 'exp(x)'
    shows 'a * x, x^2 x' '(a, 2 * x)'
    shows 'a, x' '(a, x)'
    shows 'grad(a * x, x, a)' '(a, x)'
}

test_greek_names_serve_every_command() {
    exits 0 gradc repl <<'END'
θ = 0.5
unused = 1.0
struct Π { φ: f64 }
Π(θ)
:time θ^2
:plot θ^2 θ 0 3
:c θ^2
END
    contains stdout '.φ: f64 = 0.5'
    contains stdout 'a call'
    contains stdout '         9 ┤'
    contains stdout '*ws, double theta, double *out)'
}

test_load_takes_a_path_in_the_home_folder() {
    mkdir home
    echo 'const N = 7' >home/m.gd
    HOME=$PWD/home exits 0 gradc repl <<<$':load ~/m.gd\nN'
    equals stdout 'i32 = 7'
}

test_a_loaded_export_shows_its_gradient() {
    echo 'export fn cube(param x: f64) -> f64 = x^3' >m.gd
    exits 0 gradc repl <<<$':load m.gd\n:show cube\n:c cube'
    contains stdout '3 * x^2'
    contains stdout 'repl_cube_backward('
}

test_plot_draws_value_and_slope() {
    exits 0 gradc repl <<<':plot t^2 t -1 3'
    contains stdout '         9 ┤'
    contains stdout '         6 ┤'
    contains stdout '        -2 ┤'
    exits 1 gradc repl <<<':plot [t, t] t 0 1'
    contains stderr 'cannot plot f64[2]'
}

# Waits until the REPL has printed the text.
await() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        grep -qF -- "$1" stdout 2>/dev/null && return
        sleep 0.1
    done
    return 1
}

test_reload_keeps_what_was_typed() {
    echo 'fn f(x) = 2 * x' >m.gd
    {
        printf 'x = 5.0\ny = f(x)\ny\n'
        await 10.0
        echo 'fn f(x) = (' >m.gd
        printf ':reload\ny + 1\n'
        await 11.0
        echo 'fn f(x) = x * x' >m.gd
        printf ':reload\ngrad(y, x) + y\n:clear\nf(3.0)\ny\n:quit\n1.0\n'
    } | exits 1 gradc repl m.gd
    equals stdout 'f64 = 10.0
f64 = 11.0
f64 = 35.0
f64 = 9.0'
    contains stderr 'nothing has changed'
}

test_help_suggests_any_variable_of_the_session() {
    printf '%s\n' 'weight = 2.0' 'other = 3.0' 'other * wieght' >script
    exits 1 gradc repl <script
    contains stderr "did you mean 'weight'?"
}

run_tests "$@"
