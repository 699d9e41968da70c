/* Summing overlapping windows, in place of adding to each, keeps the results. */
#include "diff/evaluation.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static const char model[] = "tests/lower/overlaps.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static bool scatters(Context *cx, const Export *loaded) {
    LoweredExport lowered =
        compile_export(cx, loaded, &(CompileOptions){.target = find_target("avx2")});
    Occurrences statements =
        all_statements(cx, (lowered.gradient ? lowered.gradient : lowered.plain)->code);
    FOR_EACH(found, statements) {
        if (!found.statement->kernel) continue;
        FOR_EACH(store, found.statement->kernel->stores)
            if (store.may_repeat) return true;
    }
    return false;
}

static void only_what_gains_is_summed(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports)
        if (scatters(cx, loaded) != (strstr(loaded->name, "scatters") != NULL))
            fail_msg("%s belies its name", loaded->name);
}

static void an_infinite_weight_reaches_only_its_own_windows(Context *cx) {
    enum { LENGTH = 4000, TAPS = 20, INFINITE_TAP = 3 };
    const char *text = "export fn f(x: f32[4000], k: f32[20], w: f32[3981]) =\n"
                       "    grad(convolve(x, flip(k, 0), \"valid\") @ w, x)\n";
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    const Target *target = find_target("native");
    const Export *fast =
        transform_export(cx, program->exports.items[0], &(CompileOptions){.target = target});
    ValueList inputs = {0};
    for (int input = 0; input < 3; input++) {
        Values ones = new_values(cx, fast->graph->inputs.items[input]->type);
        for (int i = 0; i < ones.count; i++) ones.items[i] = 1;
        if (input == 1) ones.items[INFINITE_TAP] = INFINITY;
        PUSH(cx, inputs, ones);
    }
    Values gradient = evaluate_as_code(cx, program, fast, target, inputs).items[0];
    for (int i = 0; i < LENGTH; i++) {
        bool is_reached = i >= INFINITE_TAP && i <= LENGTH - TAPS + INFINITE_TAP;
        int terms = i < TAPS ? i + 1 : LENGTH - i;
        assert_true(is_reached ? isinf(gradient.items[i]) : gradient.items[i] == terms);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_what_gains_is_summed),
                                       TEST(an_infinite_weight_reaches_only_its_own_windows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
