# libgradc as a program that links it sees it.
. "$(dirname "$0")/../support/test.sh"

libraries=$BUILD_DIR/.libs

test_only_the_declared_names_are_exported() {
    grep -oP '\bgradc_\w+(?=\()' "$SOURCE_DIR/src/api/gradc.h" | sort -u >declared
    nm -Dj --defined-only "$libraries/libgradc.so" | sort | diff declared -
    nm -gj --defined-only "$libraries/libgradc.a" | sort | diff declared -
}

# The scanner holds flex's own error function, which exits, but which it never calls.
test_nothing_in_it_can_exit() {
    nm -Au "$BUILD_DIR/libinternal.a" | awk -F '[: ]+' '
        $NF ~ /^(_?exit|abort|setlocale|system|popen)$/ && $2 != "lexer.o" { print $2, $NF }' >found
    diff /dev/null found
}

# The linker takes from an archive only what it needs, so it may overlook a name defined twice.
test_no_internal_name_is_defined_twice() {
    nm -gj --defined-only "$BUILD_DIR/libinternal.a" | grep '^[a-z]' | sort | uniq -d | diff /dev/null -
}

# link_caller COMPILER...: builds a caller that has globals named as those inside the library.
link_caller() {
    cat >caller.c <<'END'
#include <gradc.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

int file, next, tok, load, format, allocate, model_f;

int main(void) {
    gradc_model *model = gradc_model_new();
    gradc_function *f;
    const char *source, *header;
    if (!setlocale(LC_ALL, "") ||
        gradc_set_option(model, GRADC_OPTION_MAX_RAM, "1.5K") ||
        gradc_compile_string(model, "m.gd", "export fn f(x: f64) -> f64 = 2.5 * x + 0.125") ||
        gradc_generate(model, &source, &header) || !strstr(source, "2.5"))
        return 1;
    for (int i = 0; i < 2; i++) {
        if (gradc_set_option(model, GRADC_OPTION_ENGINE, i ? "cc" : "tcc") ||
            gradc_jit(model, "f", GRADC_VALUE, &f))
            return 1;
        *(double *)gradc_data(f, "x") = 2;
        if (gradc_call(f)) return 1;
        printf("%g\n", *(double *)gradc_data(f, "out"));
        gradc_function_free(f);
    }
    gradc_model_free(model);
    return file + next + tok + load + format + allocate + model_f;
}
END
    "$@" -I"$SOURCE_DIR/src/api" caller.c -x none "$libraries/libgradc.a" -rdynamic \
        -lm -ldl -lpthread ${SANITIZER_FLAGS-} -o caller
}

test_a_caller_may_use_any_other_name() {
    link_caller $CC -std=c99 -Wall -Wextra -Wpedantic -Werror
    LC_ALL=C exits 0 ./caller
    equals stdout $'5.125\n5.125'
    diff /dev/null stderr
}

test_a_caller_may_be_cpp() {
    need g++
    link_caller g++ -Wall -Wextra -Wpedantic -Werror -x c++
    LC_ALL=C exits 0 ./caller
}

test_a_comma_locale_changes_nothing_and_is_kept() {
    [ -f /usr/share/i18n/locales/de_DE ] || skip "the locales package is not installed"
    localedef -i de_DE -f ISO-8859-1 ./de_DE
    link_caller $CC
    # The C library leaks its list of locale folders.
    exits 0 env LOCPATH="$PWD" LC_ALL=de_DE ASAN_OPTIONS=detect_leaks=0 ./caller
    equals stdout $'5,125\n5,125'
}

run_tests "$@"
