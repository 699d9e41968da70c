/* Loops that run in vector lanes give what their unoptimised code does. */
#include "base/text.h"
#include "driver/pipeline.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <string.h>

enum { LONGEST_INNER_LOOP = 12 };

static const Program *load(Context *cx) {
    return load_model(cx, source_path(cx, "tests/lower/lanes.gd"), &(ElabOptions){0});
}

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, "tests/lower/lanes.gd");
}

/* A loop of the outermost level that still takes its trips one at a time, or 0. */
static int64_t scalar_trips(const Graph *graph) {
    FOR_EACH(node, graph->root->nodes) {
        if (node->op != OP_LOOP || node->regions[0]->loop.rows) continue;
        FOR_EACH(inner, node->regions[0]->nodes)
            if (inner->op == OP_TAKE && inner->operand_count > 1 && !inner->type.rank &&
                node->regions[0]->loop.trips > LONGEST_INNER_LOOP &&
                !node->regions[0]->loop.is_dynamic)
                return node->regions[0]->loop.trips;
    }
    return 0;
}

static void only_independent_trips_share_lanes(Context *cx) {
    const Program *program = load(cx);
    FOR_EACH(loaded, program->exports) {
        const Export *export =
            transform_export(cx, loaded, &(CompileOptions){.target = find_target("avx512")});
        int64_t trips = scalar_trips(export->gradient ? export->gradient : export->graph);
        if ((trips != 0) != (strstr(loaded->name, "unbatched") != NULL))
            fail_msg("%s has a scalar loop of %d trips", loaded->name, (int)trips);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_independent_trips_share_lanes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
