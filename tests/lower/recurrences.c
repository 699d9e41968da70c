/* Preaccumulating a reverse loop keeps its results, and is done only where it may be. */
#include "driver/pipeline.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <string.h>

static const char model[] = "tests/lower/recurrences.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static bool runs_over_lanes(const Node *node) {
    const char *name = node->op == OP_LOOP ? node->regions[0]->counter->name : NULL;
    return name && strcmp(name, "lane") == 0;
}

static void only_linear_derivatives_are_preaccumulated(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        if (strcmp(loaded->name, "unread_infinite_slope") == 0) continue; /* either will do */
        const Export *export =
            transform_export(cx, loaded, &(CompileOptions){.target = find_target("avx512")});
        const Graph *graph = export->gradient ? export->gradient : export->graph;
        bool is_serial = !holds_node(graph->root, runs_over_lanes);
        if (is_serial != (strstr(loaded->name, "serial") != NULL))
            fail_msg("%s is %s", loaded->name, is_serial ? "serial" : "preaccumulated");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_linear_derivatives_are_preaccumulated)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
