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

test_help_finds_a_comment_late_in_a_script() {
    exits 0 gradc repl <<<$'x = 1\ny = 2\n# Doubles.\nfn f(x) = 2 * x\n:help f'
    contains stdout 'Doubles.'
}

test_plot_along_one_element() {
    local model=$'w = [[1.0, 2.0], [3.0, 4.0]]\ny = w[1, 0]^2 * w[0, 1] + w[1, 1]\n'
    exits 0 gradc repl <<<"$model:plot y w[1, 0] -1 3"
    contains stdout '        22 ┤'
    contains stdout '        12 ┤'
    contains stdout '        -4 ┤'
    contains stdout 'slope: grad(y, w)[1, 0]'
    exits 0 gradc repl <<<"$model:plot y w[-2,-1] 0 5"
    contains stdout '        49 ┤'
    exits 1 gradc repl <<<"$model"$':plot y w 0 1\n:plot y w[0] 0 1\n:plot y w[2, 0] 0 1\n:plot y u[0] 0 1'
    contains stderr 'plot along one element, such as w[0, ...]'
    contains stderr "'w[0]': it is not one element"
    contains stderr 'w[2, 0]'
    contains stderr "there is no variable 'u'"
}

test_ans_is_the_last_expression_as_it_was_then() {
    exits 1 gradc repl <<'END'
x = 3.0
x^2
grad(ans, x)
x = 10.0
nothing
ans + nothing
:type [ans, ans]
ans + 1
y = ans; 2 * y
ans + x
:clear
ans
END
    equals stdout $'f64 = 9.0\nf64 = 6.0\nf64[2]\nf64 = 7.0\nf64 = 14.0\nf64 = 24.0'
    contains stderr "12:1: error: unknown name 'ans'"
}

test_an_ans_of_your_own_is_left_alone() {
    exits 0 gradc repl <<<$'1\nans = 42\n2\nans'
    equals stdout $'i32 = 1\ni32 = 2\ni32 = 42'
    echo 'const ans = 42' >m.gd
    exits 0 gradc repl <<<$'import "m.gd"\n2\nans'
    equals stdout $'i32 = 2\ni32 = 42'
}

test_a_saved_session_builds_and_resumes() {
    mkdir lib out
    echo 'fn twice(x) = 2 * x' >lib/twice.gd
    echo 'export fn w() = [1.0, 2.0]' >w.gd
    gradc run w.gd -o lib >/dev/null
    printf 'import "twice.gd"\nconst W = load("out.npy")\n' >lib/m.gd
    exits 0 gradc repl lib/m.gd <<'END'
fn f(x) = x
# Cubes it.
fn f(x) = x^3
struct S { a: f64 }
s = S(1.5); θ = 2.0; pair = (1, "one")
x = W * load("lib/out.npy")  # 1 and 4
for i in range(2) {
    x += 1
}
sum(f(x))
y = twice(ans) * θ
:save out/s.gd
END
    [ ! -s stderr ]
    contains out/s.gd '# Cubes it.'
    contains out/s.gd '# 1 and 4'
    cd out
    gradc build s.gd
    exits 0 gradc run s.gd
    contains stdout 972
    exits 0 gradc repl s.gd <<<$'grad(y, x), s.a\nx += 1\n:save s.gd\n:reload\nx\n:save again.gd'
    contains stdout 'f64[2] = [108.0, 432.0]'
    contains stdout 'f64[2] = [4.0, 7.0]'
    cmp s.gd again.gd
}

test_saving_keeps_floats_double() {
    exits 0 gradc repl <<<$'n = 3\nthird = f32(1 / n)\nis_exact = 1 / n + zeros(1)[0] == third\n:save s.gd'
    exits 0 gradc run s.gd
    contains stdout false
}

test_saving_loses_no_file() {
    echo 'const N = 1' >m.gd
    exits 0 gradc repl <<<$'x = 1.0\n:save m.gd\nx = 2.0\n:save m.gd'
    equals m.gd.bak 'const N = 1'
    contains m.gd.bak2 'x = 1.0'
    contains stderr 'the earlier m.gd is now m.gd.bak2'
    cp m.gd.bak lib.gd
    exits 1 gradc repl <<<$':save lib.gd\nimport "lib.gd"\n:save lib.gd\n:save\n:save notes.txt'
    contains stderr 'nothing is defined yet'
    contains stderr 'will not overwrite lib.gd'
    contains stderr 'expected :save FILE.gd'
    equals lib.gd 'const N = 1'
}

test_saving_warns_of_a_value_that_a_redefinition_changes() {
    exits 0 gradc repl <<<$'fn f(x) = x\na = f(1.0)\nfn f(x) = 2 * x\nb = f(1.0)\n:save s.gd'
    contains stderr 's.gd gives another value to a'
    lacks stderr 'a, b'
    exits 1 gradc repl <<<$'fn f(x) = x\na = f(1.0)\nfn f(x, y) = x\n:save t.gd'
    contains stderr 't.gd is saved, but will not build'
    contains t.gd 'a = f(1.0)'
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
