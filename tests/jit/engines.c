/* The two engines on plain C, and the choice between them. */
#include "base/text.h"
#include "driver/callable.h"
#include "driver/pipeline.h"
#include "jit/jit.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

typedef double (*RealFunction)(double x);

static const JitUnit scaled_sine = {
    .source =
        "double sin(double);\n"
        "__attribute__((visibility(\"default\"))) double f(double x) { return 2.5 * sin(x); }",
    .symbol = "f"};

static void use_empty_cache(Context *cx) {
    setenv("XDG_CACHE_HOME", scratch_folder(cx), true);
}

static void load_tcc(Context *cx, void *unit) {
    load_with_tcc(cx, unit);
}

static void load_cc(Context *cx, void *unit) {
    load_with_cc(cx, unit);
}

static void tcc_code_outlives_later_errors(Context *cx) {
    RealFunction first = (RealFunction)load_with_tcc(cx, &scaled_sine);
    assert_contains(
        error_of(cx, load_tcc, &(JitUnit){"int f(void) { return (; }", "f", .flags = NULL}),
        "libtcc could not compile");
    assert_contains(
        error_of(cx, load_tcc,
                 &(JitUnit){"int g(void); int f(void) { return g(); }", "f", .flags = NULL}),
        "undefined symbol 'g'");
    RealFunction second = (RealFunction)load_with_tcc(cx, &scaled_sine);
    assert_close(first(1), 2.1036774620197414, 1e-15);
    assert_close(second(1), 2.1036774620197414, 1e-15);
}

static void cc_keeps_what_it_made(Context *cx) {
    use_empty_cache(cx);
    assert_false(is_cached(cx, &scaled_sine));
    assert_close(((RealFunction)load_with_cc(cx, &scaled_sine))(1), 2.1036774620197414, 1e-15);
    assert_true(is_cached(cx, &scaled_sine));

    JitUnit other = scaled_sine;
    other.flags = "-DOTHER";
    assert_false(is_cached(cx, &other));
    other.source = "#error no good";
    assert_contains(error_of(cx, load_cc, &other), "no good");
    assert_false(is_cached(cx, &other));
}

static const char SMALL[] = "export fn f(x: f32[1000]) -> f32 = sum(x * x + x)";

static Engine engine_for(Context *cx, const char *text, int64_t calls) {
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    return compile_callable(cx, program, program->exports.items[0],
                            &(CallOptions){.expected_calls = calls})
        ->engine;
}

static void auto_weighs_the_work_against_compiling(Context *cx) {
    use_empty_cache(cx);
    assert_int_equal(engine_for(cx, SMALL, 1), ENGINE_TCC);
    assert_int_equal(engine_for(cx, SMALL, 10000), ENGINE_TCC);
    assert_int_equal(engine_for(cx, SMALL, 10000000), ENGINE_CC);
    /* Now that costs no compiling. */
    assert_int_equal(engine_for(cx, SMALL, 10000), ENGINE_CC);
}

static void auto_counts_every_kind_of_work(Context *cx) {
    static const char *const MODELS[] = {
        "export fn f(n: i32) { for i in range(100000) { n = n * n + i } return n }",
        "export fn f(x: f32[300, 300]) = x.T",
        "export fn f(x: f32[20000]) = exp(x)",
    };
    use_empty_cache(cx);
    for (int i = 0; i < COUNT_OF(MODELS); i++) {
        assert_int_equal(engine_for(cx, MODELS[i], 1), ENGINE_TCC);
        assert_int_equal(engine_for(cx, MODELS[i], 4000), ENGINE_CC);
    }
}

static void auto_knows_that_libtcc_has_tuned_products(Context *cx) {
    static const char PRODUCT[] = "export fn f(a: f32[1000, 1000], b: f32[1000, 1000]) = a @ b";
    use_empty_cache(cx);
    assert_int_equal(engine_for(cx, PRODUCT, 1), ENGINE_TCC);
}

static void auto_needs_no_system_compiler(Context *cx) {
    use_empty_cache(cx);
    setenv("CC", "no-such-compiler", true);
    assert_int_equal(engine_for(cx, SMALL, 10000000), ENGINE_TCC);
    assert_null(cx->diagnostics);
    unsetenv("CC");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(tcc_code_outlives_later_errors),
        TEST(cc_keeps_what_it_made),
        TEST(auto_weighs_the_work_against_compiling),
        TEST(auto_counts_every_kind_of_work),
        TEST(auto_knows_that_libtcc_has_tuned_products),
        TEST(auto_needs_no_system_compiler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
