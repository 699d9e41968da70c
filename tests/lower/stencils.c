/* Cutting a stencil in pieces keeps its results, and copies no shift. */
#include "driver/pipeline.h"
#include "graph/copy.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <string.h>

static const char model[] = "tests/lower/stencils.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static bool computes_with_a_shift(const Node *node) {
    for (int i = 0; is_elementwise(node->op) && i < node->operand_count; i++)
        if (node->operands[i]->op == OP_CONCAT) return true;
    return false;
}

static void only_what_gains_is_cut(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        const Export *export =
            transform_export(cx, loaded, &(CompileOptions){.target = find_target("avx2")});
        const Graph *live = copy_graph(cx, export->graph, NULL, NULL);
        bool is_whole = holds_node(live->root, computes_with_a_shift);
        if (is_whole != (strstr(loaded->name, "whole") != NULL))
            fail_msg("%s is %s", loaded->name, is_whole ? "whole" : "cut");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_what_gains_is_cut)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
