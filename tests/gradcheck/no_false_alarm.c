/* `gradc check` finds no fault in any case, at its own inputs or at random ones. */
#include "base/diagnostic.h"
#include "support/cases.h"
#include "support/test.h"

#include <string.h>

static Outcome run_check(Context *cx, const Case *item, const char *inputs) {
    return run_gradc(cx, (const char *[]){"check", item->model, item->function, "--jit", "tcc",
                                          inputs ? "--inputs" : NULL, inputs, NULL});
}

static void require(Context *cx, bool holds, Outcome outcome) {
    if (!holds)
        fail_at(cx, NOWHERE, "status %d:\n%s%s", outcome.status, outcome.output, outcome.errors);
}

static bool expects_nan_or_inf(Context *cx, const Case *item) {
    const char *expected = json_text(cx, json_object_get(item->spec, "expect"));
    return strstr(expected, "nan\"") || strstr(expected, "inf\"");
}

static void at_own_inputs(Context *cx, const Case *item) {
    Outcome outcome = run_check(cx, item, write_case_inputs(cx, item));
    if (json_object_get(item->spec, "fails")) {
        require(cx, fails_as_expected(item, outcome.status, outcome.errors), outcome);
        return;
    }
    /* Checking a derivative takes the next one, which a case's own singular point may lack. */
    bool is_singular = strstr(outcome.output, "NOT FINITE");
    bool has_no_value =
        expects_nan_or_inf(cx, item) && strstr(outcome.errors, "has no finite result");
    require(cx, !strstr(outcome.output, "WRONG"), outcome);
    require(cx, outcome.status == (is_singular || has_no_value ? 1 : 0), outcome);
}

static void at_random_inputs(Context *cx, const Case *item) {
    Outcome outcome = run_check(cx, item, NULL);
    require(cx, outcome.status == 0, outcome);
}

int main(int argc, char **argv) {
    static const CaseCheck checks[] = {
        {"own inputs", .check = at_own_inputs, .is_slow = true},
        {"random inputs", at_random_inputs, .once_per_function = true},
    };
    return check_cases(argc, argv, checks, by_depth(1, COUNT_OF(checks), COUNT_OF(checks)));
}
