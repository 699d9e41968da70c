/* Blocking a product, and skipping its zeros, keep its results. */
#include "base/extremes.h"
#include "diff/evaluation.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static const char model[] = "tests/lower/products.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static Kernels kernels_of(Context *cx, const Export *loaded, const char *target) {
    LoweredExport lowered =
        compile_export(cx, loaded, &(CompileOptions){.target = find_target(target)});
    Occurrences statements = all_statements(cx, lowered.plain->code);
    Kernels kernels = {0};
    FOR_EACH(found, statements)
        if (found.statement->kernel) PUSH(cx, kernels, found.statement->kernel);
    return kernels;
}

static bool skips_zeros(Context *cx, const Export *loaded, const char *target) {
    Kernels kernels = kernels_of(cx, loaded, target);
    FOR_EACH(kernel, kernels)
        if (kernel->schedule.skips_zeros) return true;
    return false;
}

static void only_large_rectified_factors_on_hosts_are_skipped(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        if (skips_zeros(cx, loaded, "avx2") != (strstr(loaded->name, "skips") != NULL))
            fail_msg("%s belies its name", loaded->name);
        assert_false(skips_zeros(cx, loaded, "cortex-m55"));
    }
}

static bool computes_across_rows(const Kernel *kernel) {
    enum { FEWEST_POINTS = 2048 };
    if (kernel->schedule.vector_axis == NO_AXIS || is_product(kernel) ||
        LAST(kernel->stores).value->kind == EXPR_LOAD || point_count(kernel, ~0U) < FEWEST_POINTS)
        return false;
    FOR_EACH(access, kernel->accesses)
        if (access->buffer && access->flat.steps[kernel->schedule.vector_axis] > 1) return true;
    return false;
}

static void only_copies_transpose(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        if (!strstr(loaded->name, "transposes")) continue;
        Kernels kernels = kernels_of(cx, loaded, "avx2");
        FOR_EACH(kernel, kernels)
            if (computes_across_rows(kernel)) fail_msg("%s", loaded->name);
    }
}

static int64_t longest_sum(Context *cx, const Export *loaded, const char *target) {
    Kernels kernels = kernels_of(cx, loaded, target);
    int64_t longest = 0;
    FOR_EACH(kernel, kernels) {
        if (is_product(kernel))
            longest = larger(longest, (int64_t)point_count(kernel, kernel->combined) *
                                          dtypes[kernel->term->dtype].bytes);
    }
    return longest;
}

static void long_rows_are_cut_for_the_nearest_cache(Context *cx) {
    enum { ROWS_OF_A_TILE = 7 };
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        if (!strstr(loaded->name, "long_rows_cut")) continue;
        assert_in_range(longest_sum(cx, loaded, "avx512"), 1, NEAR_BLOCK_BYTES / ROWS_OF_A_TILE);
        assert_true(longest_sum(cx, loaded, "mcu") > NEAR_BLOCK_BYTES / ROWS_OF_A_TILE);
    }
}

static void no_product_sums_scalars_that_lie_pages_apart(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        if (!strstr(loaded->name, "aliasing")) continue;
        Kernels kernels = kernels_of(cx, loaded, "avx2");
        FOR_EACH(kernel, kernels) {
            if (!multiplies_loads(kernel)) continue;
            int terms = longest_axis(kernel, kernel->combined);
            for (int i = 0; i < 2; i++) {
                const KernelExpr *factor = kernel->term->operands[i];
                if (factor->access->flat.steps[terms] * dtypes[factor->dtype].bytes >= PAGE_BYTES)
                    fail_msg("%s", loaded->name);
            }
        }
    }
}

static void a_narrow_result_leaves_no_lane_of_the_widest_variant_idle(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    int products = 0;
    FOR_EACH(loaded, program->exports) {
        if (strcmp(loaded->name, "with_eight_columns") != 0) continue;
        Kernels kernels = kernels_of(cx, loaded, "portable");
        FOR_EACH(kernel, kernels) {
            if (!is_product(kernel)) continue;
            assert_int_equal(kernel->variants[MOST_VARIANTS - 1].lanes, 16);
            products++;
        }
    }
    assert_int_equal(products, 1);
}

static void what_is_not_finite_still_spreads_past_a_zero(Context *cx) {
    enum { DEPTH = 128, COLUMNS = 128, INFINITE_COLUMN = 5, NAN_COLUMN = 120, NAN_ROW = 9 };
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    const Target *target = find_target("native");
    const Export *fast =
        transform_export(cx, program->exports.items[0], &(CompileOptions){.target = target});
    ValueList inputs = {0};
    for (int i = 0; i < 2; i++)
        PUSH(cx, inputs, new_values(cx, fast->graph->inputs.items[i]->type));
    double *a = inputs.items[0].items, *b = inputs.items[1].items;
    for (int i = 0; i < inputs.items[0].count; i++) a[i] = -1;
    for (int i = 0; i < inputs.items[1].count; i++) b[i] = 1;
    a[NAN_ROW * DEPTH + 31] = NAN;
    b[63 * COLUMNS + INFINITE_COLUMN] = INFINITY;
    b[64 * COLUMNS + NAN_COLUMN] = NAN;
    Values product = evaluate_as_code(cx, program, fast, target, inputs).items[0];
    for (int i = 0; i < product.count; i++) {
        bool is_spoilt =
            i / COLUMNS == NAN_ROW || i % COLUMNS == INFINITE_COLUMN || i % COLUMNS == NAN_COLUMN;
        assert_true(is_spoilt ? isnan(product.items[i]) : product.items[i] == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(results_are_those_of_plain_code),
        TEST(only_large_rectified_factors_on_hosts_are_skipped),
        TEST(only_copies_transpose),
        TEST(a_narrow_result_leaves_no_lane_of_the_widest_variant_idle),
        TEST(no_product_sums_scalars_that_lie_pages_apart),
        TEST(long_rows_are_cut_for_the_nearest_cache),
        TEST(what_is_not_finite_still_spreads_past_a_zero)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
