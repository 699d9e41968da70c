/* Leaving out the zeros of a triangular product keeps its results. */
#include "lower/bands.h"
#include "driver/pipeline.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static const char model[] = "tests/lower/bands.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static void only_triangles_are_left_out(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        LoweredExport lowered =
            compile_export(cx, loaded, &(CompileOptions){.target = find_target("avx2")});
        Occurrences statements = all_statements(cx, lowered.plain->code);
        bool is_dense = true;
        FOR_EACH(found, statements)
            if (found.statement->kernel && found.statement->kernel->bands.count) is_dense = false;
        if (is_dense != (strstr(loaded->name, "dense") != NULL))
            fail_msg("%s is %s", loaded->name, is_dense ? "dense" : "banded");
    }
}

static void a_share_counts_the_elements_of_its_band(Context *cx) {
    enum { ROWS = 5, COLUMNS = 8 };
    Type type = tensor_type(cx, F32, 2, (int64_t[]){ROWS, COLUMNS});
    for (int lowest = -ROWS - 1; lowest <= COLUMNS + 1; lowest++) {
        for (int highest = lowest; highest <= COLUMNS + 1; highest++) {
            int count = 0;
            for (int i = 0; i < ROWS * COLUMNS; i++)
                count +=
                    lowest <= i % COLUMNS - i / COLUMNS && i % COLUMNS - i / COLUMNS <= highest;
            double share = band_share((Band){0, 1, lowest, highest, NULL}, type);
            assert_int_equal(lround(share * ROWS * COLUMNS), count);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_triangles_are_left_out),
                                       TEST(a_share_counts_the_elements_of_its_band)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
