/* Visiting only what a max pool chose keeps the gradients of the convolution before it. */
#include "driver/pipeline.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "lower/vectorise.h"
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

static void no_vector_is_scattered_over_rows_that_alias(Context *cx) {
    const char *text = "fn block(x, k) = max_pool2d(relu(conv2d(x, k, padding = 1)), 2)\n"
                       "export fn f(x: f32[32, 1, 32, 32], param k: f32[16, 1, 3, 3],\n"
                       "            param j: f32[32, 16, 3, 3], param w: f32[2048, 10]) =\n"
                       "    sum(sin(reshape(block(block(x, k), j), [32, -1]) @ w))\n";
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    LoweredExport lowered = compile_export(cx, program->exports.items[0],
                                           &(CompileOptions){.target = find_target("avx512")});
    Occurrences statements = all_statements(cx, lowered.gradient->code);
    FOR_EACH(found, statements) {
        const Kernel *kernel = found.statement->kernel;
        int axis = kernel && kernel->rank ? kernel->schedule.vector_axis : NO_AXIS;
        if (axis == NO_AXIS) continue;
        FOR_EACH(store, kernel->stores)
            assert_false(rows_alias(store.access->flat.steps[axis] * (int64_t)sizeof(float),
                                    kernel->dims[axis]));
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
                                       TEST(no_vector_is_scattered_over_rows_that_alias),
                                       TEST(no_copy_leaves_every_element_in_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
