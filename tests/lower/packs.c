/* Packing the rows of a small matrix in vector lanes keeps its results. */
#include "driver/pipeline.h"
#include "lower/comparison.h"
#include "support/test.h"

#include <string.h>

static const char model[] = "tests/lower/packs.gd";

static void results_are_those_of_plain_code(Context *cx) {
    compare_with_plain_code(cx, model);
}

static bool multiplies_vectors(const Node *node) {
    return node->op == OP_MUL && node->type.rank == 1;
}

static void only_like_rows_are_packed(Context *cx) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    FOR_EACH(loaded, program->exports) {
        const Export *export =
            transform_export(cx, loaded, &(CompileOptions){.target = find_target("avx2")});
        bool is_scalar = !holds_node(export->graph->root, multiplies_vectors);
        if (is_scalar != (strstr(loaded->name, "scalar") != NULL))
            fail_msg("%s is %s", loaded->name, is_scalar ? "scalar" : "packed");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_like_rows_are_packed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
