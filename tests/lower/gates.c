/* Rearranging the products of a small recurrent layer keeps its results. */
#include "driver/pipeline.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <string.h>

static const char model[] = "tests/lower/gates.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static void expect_if_named(const Export *loaded, const char *word, bool holds) {
    if (holds != (strstr(loaded->name, word) != NULL))
        fail_msg("%s is %s%s", loaded->name, holds ? "" : "not ", word);
}

static void each_layer_is_arranged_as_its_name_says(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        LoweredExport lowered =
            compile_export(cx, loaded, &(CompileOptions){.target = find_target("avx512")});
        Occurrences statements = all_statements(cx, lowered.plain->code);
        bool is_staggered = false, is_sunk = false, is_paired = false;
        FOR_EACH(found, statements) {
            const Kernel *kernel = found.statement->kernel;
            if (!kernel || !multiplies_loads(kernel) || found.runs == 1) continue;
            const Store *result = kernel->stores.items;
            is_staggered |= result->use == USE_FILL && result->access->buffer->type.rank == 1;
            is_sunk |= point_count(kernel, kernel->combined) <= 3;
            is_paired |= kernel->pairs_terms;
        }
        expect_if_named(loaded, "staggered", is_staggered);
        expect_if_named(loaded, "sunk", is_sunk);
        expect_if_named(loaded, "paired", is_paired);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(each_layer_is_arranged_as_its_name_says)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
