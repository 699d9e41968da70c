/* Visiting only what a max pool chose keeps the gradients of the convolution before it. */
#include "diff/evaluation.h"
#include "driver/pipeline.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static const char model[] = "tests/lower/pools.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

/* A kernel that is cut in strips counts once. */
static void only_what_gains_is_gathered(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        LoweredExport lowered =
            compile_export(cx, loaded, &(CompileOptions){.target = find_target("avx2")});
        Occurrences statements = all_statements(cx, lowered.gradient->code);
        Map gathered = {0};
        int count = 0;
        bool skips = false, selects = false;
        FOR_EACH(found, statements) {
            const Kernel *kernel = found.statement->kernel;
            if (!kernel || !is_product(kernel)) continue;
            skips |= kernel->schedule.skips_zeros;
            for (int i = 0; i < 2; i++) selects |= selects_a_corner(kernel->term->operands[i]);
            const Access *factor = gathered_factor(kernel);
            if (!factor || map_get(&gathered, factor->buffer)) continue;
            map_put(cx, &gathered, factor->buffer, factor);
            count++;
        }
        if (count != loaded->name[strlen(loaded->name) - 1] - '0')
            fail_msg("%s has %d", loaded->name, count);
        if (skips != (strstr(loaded->name, "skips") != NULL) ||
            selects != (strstr(loaded->name, "corners") != NULL))
            fail_msg("%s belies its name", loaded->name);
    }
}

/* No window of that filter has a maximum, so each gives the cotangent 0. */
static void a_weight_that_is_nan_spreads_past_skipped_zeros(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    const Target *target = find_target("native");
    const Export *fast = transform_export(cx, find_export(cx, program, "skips_2"),
                                          &(CompileOptions){.target = target});
    ValueList inputs = random_arguments(cx, fast->gradient);
    for (int tap = 0; tap < 9; tap++) inputs.items[1].items[tap] = NAN;
    Values d_x = evaluate_as_code(cx, program, fast, target, inputs).items[1];
    enum { PIXELS = 12 * 12, CHANNELS = 8 };
    for (int i = 0; i < d_x.count; i++)
        assert_int_equal(isnan(d_x.items[i]) != 0, i / PIXELS % CHANNELS == 0);
}

static void no_copy_leaves_every_element_in_its_place(Context *cx) {
    const Program *program =
        load_model(cx, source_path(cx, "bench/workloads/cnn.gd"), &(ElabOptions){0});
    LoweredExport lowered = compile_export(cx, program->exports.items[0],
                                           &(CompileOptions){.target = find_target("avx2")});
    Occurrences statements = all_statements(cx, lowered.gradient->code);
    FOR_EACH(found, statements) {
        const Kernel *kernel = found.statement->kernel;
        if (!kernel || !kernel->rank || LAST(kernel->stores).value->kind != EXPR_LOAD) continue;
        Store store = LAST(kernel->stores);
        assert_false(same_index(&store.access->flat, &store.value->access->flat));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_what_gains_is_gathered),
                                       TEST(a_weight_that_is_nan_spreads_past_skipped_zeros),
                                       TEST(no_copy_leaves_every_element_in_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
