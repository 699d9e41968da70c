/* Visiting only what a max pool chose keeps the gradients of the convolution before it. */
#include "driver/pipeline.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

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
                                       TEST(no_copy_leaves_every_element_in_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
