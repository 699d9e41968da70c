/* Arithmetic on symbolic sizes simplifies, and proves only what holds for every size. */
#include "base/text.h"
#include "onnx/symbolic_size.h"
#include "support/test.h"

static const char *shown(Context *cx, const SymbolicSize *size) {
    Text text = {0};
    for (const char *at = size_text(cx, size); *at; at++)
        if (*at != SYMBOL_MARK) text_append(cx, &text, at, 1);
    return text_string(&text);
}

static const SymbolicSize *over(Context *cx, const SymbolicSize *size, int64_t divisor) {
    return size_divide(cx, size, size_of(cx, divisor));
}

static void polynomials_have_one_form(Context *cx) {
    const SymbolicSize *a = size_symbol(cx, "a"), *b = size_symbol(cx, "b");
    const SymbolicSize *product = size_multiply(cx, size_plus(cx, b, -1), size_plus(cx, a, 2));
    assert_string_equal(shown(cx, product), "-a + a * b + 2 * b - 2");
    assert_true(size_equals(product, size_multiply(cx, size_plus(cx, a, 2), size_plus(cx, b, -1))));
    assert_true(size_is(size_subtract(cx, product, product), 0));
}

static void exact_divisions_cancel(Context *cx) {
    const SymbolicSize *a = size_symbol(cx, "a"), *b = size_symbol(cx, "b");
    const SymbolicSize *volume = size_times(cx, size_multiply(cx, a, b), 12);
    assert_string_equal(shown(cx, size_divide(cx, volume, size_times(cx, b, 4))), "3 * a");
    assert_string_equal(shown(cx, size_divide(cx, a, size_times(cx, b, 4))), "a // (4 * b)");
}

static void quotients_round_down_and_chain(Context *cx) {
    const SymbolicSize *half = over(cx, size_plus(cx, size_symbol(cx, "n"), -3), 2);
    assert_string_equal(shown(cx, half), "(n + 1) // 2 - 2");
    assert_string_equal(shown(cx, over(cx, size_plus(cx, half, 3), 2)), "(n + 3) // 4");
    assert_string_equal(shown(cx, size_times(cx, half, -1)), "-((n + 1) // 2) + 2");
    assert_true(size_is(over(cx, size_of(cx, -7), 2), -4));
}

static void only_certain_comparisons_hold(Context *cx) {
    const SymbolicSize *n = size_symbol(cx, "n"), *five = size_of(cx, 5);
    assert_true(size_exceeds(cx, n, size_of(cx, 0)));
    assert_false(size_at_least(cx, n, five));
    assert_false(size_at_least(cx, five, n));
    assert_false(size_at_least(cx, over(cx, n, 2), size_of(cx, 1)));
    assert_string_equal(shown(cx, size_min(cx, n, five)), "min(n, 5)");
    assert_string_equal(shown(cx, size_max(cx, n, size_min(cx, n, five))), "n");
    assert_string_equal(shown(cx, size_wrap(cx, size_times(cx, n, -1), five)), "-n + 5");
    assert_string_equal(shown(cx, size_wrap(cx, size_plus(cx, n, -2), five)),
                        "wrap_index(n - 2, 5)");
}

static void square_for_ever(Context *cx, void *state) {
    (void)state;
    const SymbolicSize *size = size_plus(cx, size_symbol(cx, "n"), 1);
    for (int i = 0; i < 100; i++) size = size_multiply(cx, size, size);
}

static void growth_is_refused(Context *cx) {
    assert_contains(error_of(cx, square_for_ever, NULL), "too complex");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(polynomials_have_one_form),
        TEST(exact_divisions_cancel),
        TEST(quotients_round_down_and_chain),
        TEST(only_certain_comparisons_hold),
        TEST(growth_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
