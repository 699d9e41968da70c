/* The shortcuts that a convolution's tile takes keep its results. */
#include "driver/pipeline.h"
#include "loops/loop_code.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <string.h>

static const char model[] = "tests/lower/windows.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static void each_takes_the_shortcuts_in_its_name(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        LoweredExport lowered =
            compile_export(cx, loaded, &(CompileOptions){.target = find_target("avx2")});
        Occurrences statements = all_statements(cx, lowered.plain->code);
        bool has_band = false, slides = false;
        FOR_EACH(found, statements) {
            const Kernel *kernel = found.statement->kernel;
            has_band |= kernel && kernel->bands.count;
            slides |= kernel && kernel->schedule.unrolled;
        }
        if (has_band != (strstr(loaded->name, "padding") != NULL) ||
            slides != (strstr(loaded->name, "slides") != NULL))
            fail_msg("%s belies its name", loaded->name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(each_takes_the_shortcuts_in_its_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
