# What `make install` leaves works with no source tree. One installation serves all the tests.
. "$(dirname "$0")/../support/test.sh"
. "$SOURCE_DIR/tests/python/support.sh"

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
make -C "$BUILD_DIR" install DESTDIR="$root" prefix=/opt/gradc >"$root/log" 2>&1 || fail "$(cat "$root/log")"
prefix=$root/opt/gradc
PATH=$prefix/bin:$PATH

test_the_program_holds_its_library() {
    echo 'export fn f(param x: f64[2]) -> f64 = softmax(x)[0]' >m.gd
    exits 0 env -i "$prefix/bin/gradc" run m.gd 'x=[1, 1]' --grad --json
    contains stdout "-0.25"
}

gradc_flags() {
    PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --define-prefix "$@" gradc
}

test_the_example_links_with_the_shared_library() {
    $CC -std=c99 -Wall -Wextra -Wpedantic -Werror "$SOURCE_DIR/examples/embed/embed.c" \
        $(gradc_flags --cflags --libs) ${SANITIZER_FLAGS-} -o embed
    export LD_LIBRARY_PATH=$prefix/lib
    exits 0 ./embed '(x - 3)^2 + cosh(y + 1)'
    equals stdout "1.0000 at x = 3.0000, y = -1.0000"
    exits 1 ./embed 'x + z'
    contains stderr "formula:1:57: error:"
}

test_the_example_links_with_the_static_library() {
    local libraries
    libraries=$(gradc_flags --static --libs)
    $CC "$SOURCE_DIR/examples/embed/embed.c" $(gradc_flags --cflags) \
        ${libraries/-lgradc/-l:libgradc.a} ${SANITIZER_FLAGS-} -o embed
    exits 0 ./embed '(x - 1)^2 + (y - 2)^2'
    equals stdout "0.0000 at x = 1.0000, y = 2.0000"
}

test_python_finds_the_module() {
    need_python numpy
    PYTHONPATH=$(gradc_flags --variable=pythonpath) exits 0 python3 -c 'import gradc
print(gradc.__file__, gradc.compile("export fn f(x: f64) = 2 * x", jit="tcc").f(3))'
    equals stdout "$prefix/lib/gradc/python/gradc/__init__.py 6.0"
}

test_cmake_regenerates_a_model() {
    need cmake
    mkdir 'my models'
    echo 'const GAIN = 2' >'my models/gain.gd'
    printf 'import "gain.gd"\nconst N = 1\nexport fn f(x: f64) -> f64 = GAIN * N * cosh(x)\n' >'my models/m.gd'
    echo '#include "scale.h"
int main(void) { scale_f_workspace ws; double y; return scale_f(&ws, 0, &y) + (int)y; }' >main.c
    echo 'cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(gradc 1.0 REQUIRED)
add_executable(user main.c)
gradc_add_model(user "my models/m.gd" NAME scale OPTIONS -D N=10)' >CMakeLists.txt
    exits 0 cmake -S . -B build
    contains build/CMakeCache.txt "GRADC_EXECUTABLE:FILEPATH=$prefix/bin/gradc"
    exits 0 cmake --build build
    exits 20 build/user
    exits 0 cmake --build build
    lacks stdout Generating
    echo 'const GAIN = 3' >'my models/gain.gd'
    exits 0 cmake --build build
    exits 30 build/user
}

test_versions_agree() {
    exits 0 gradc --version
    equals stdout "gradc $(gradc_flags --modversion)"
}

test_manual_page() {
    need man
    MANWIDTH=200 exits 0 man --warnings -l "$prefix/share/man/man1/gradc.1"
    diff /dev/null stderr
    contains stdout "gradc run MODEL.gd"
    contains stdout "--max-ram BYTES"
}

# completes WORD...: the completions of the last word, on one line.
completes() {
    . "$prefix/share/bash-completion/completions/gradc.bash"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _gradc gradc "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

test_bash_completion() {
    echo 'export fn loss(x: f32) -> f32 = x' >m.gd
    equals <(completes gradc r) "run repl"
    equals <(completes gradc build m.gd --ta) "--target"
    equals <(completes gradc build m.gd --target avx) "avx2 avx512"
    equals <(completes gradc run m.gd l) "loss"
    equals <(completes gradc run --grad m.gd l) "loss"
    equals <(completes gradc run m.gd --float =) "f32 f64"
    equals <(completes gradc help s) "show"
}

test_vim_syntax() {
    need vim
    echo 'export fn f(x: f32) = grad(x, x) # why' >m.gd
    vim -esN -u NONE -i NONE --cmd "set runtimepath+=$prefix/share/vim/vimfiles" --cmd "syntax on" \
        -c "call writefile(map([1, 11, 16, 23, 36], 'synIDattr(synID(1, v:val, 0), \"name\")'), 'groups')" \
        -c quit m.gd
    equals <(xargs <groups) "gradcKeyword gradcFunction gradcType gradcDerivative gradcComment"
}

run_tests "$@"
