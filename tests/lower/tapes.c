/* Filling stacks in place, and taping decisions in place of floats, keep a model's results. */
#include "lower/comparison.h"
#include "support/test.h"

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, "tests/lower/tapes.gd");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
