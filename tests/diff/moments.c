/* A gradient that is regrouped as second moments is the one that the chain rule gives. */
#include "diff/evaluation.h"
#include "driver/pipeline.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static const Program *load_moments(Context *cx) {
    return load_model(cx, source_path(cx, "tests/diff/moments.gd"), &(ElabOptions){0});
}

static ValueList run_on(Context *cx, const Program *program, const Export *loaded,
                        const Target *target, ValueList inputs) {
    const Export *export = transform_export(cx, loaded, &(CompileOptions){.target = target});
    return evaluate_as_code(cx, program, export, target, inputs);
}

static void expect_equal_pair(const Export *export, ValueList pair, double tolerance) {
    Values got = pair.items[0], want = pair.items[1];
    double largest = 0;
    for (int64_t i = 0; i < want.count; i++) largest = fmax(largest, fabs(want.items[i]));
    assert_true(largest > 0);
    for (int64_t i = 0; i < want.count; i++)
        if (!(fabs(got.items[i] - want.items[i]) <= tolerance * largest))
            fail_msg("%s: element %d is %.17g, not %.17g", export->name, (int)i, got.items[i],
                     want.items[i]);
}

static void gradients_agree(Context *cx) {
    const Program *program = load_moments(cx);
    const Target *others[] = {find_target("portable"), find_target("neon")};
    FOR_EACH_INDEXED(i, export, program->exports) {
        ValueList inputs = random_arguments(cx, export->graph);
        double tolerance = export->graph->inputs.items[0]->type.dtype == F32 ? 1e-4 : 1e-12;
        expect_equal_pair(export, run_on(cx, program, export, find_target("native"), inputs),
                          tolerance);
        expect_equal_pair(export, run_on(cx, program, export, others[i % COUNT_OF(others)], inputs),
                          tolerance);
    }
}

/* The points lie within 1e-4 of a plane, and the matrix stretches them across it. */
static void flat_points_cost_only_their_condition_number(Context *cx) {
    const Program *program = load_moments(cx);
    const Export *export = find_export(cx, program, "weighted");
    ValueList inputs = random_arguments(cx, export->graph);
    Values w = inputs.items[0], x = inputs.items[1];
    enum { COORDINATES = 5, COLUMNS = 7 };
    for (int64_t i = 0; i < x.count; i += COORDINATES)
        x.items[i + 1] = x.items[i] + 1e-4 * x.items[i + 1];
    for (int j = 0; j < COLUMNS; j++) w.items[COLUMNS + j] = -(w.items[j] *= 1e4);
    expect_equal_pair(export, run_on(cx, program, export, find_target("native"), inputs), 1e-11);
}

static bool mirrors_a_product(const Node *node) {
    return node->op == OP_WHERE && node->operands[2]->op == OP_CONTRACT &&
           node->operands[1]->op == OP_TAKE && node->operands[1]->operands[0] == node->operands[2];
}

static void only_what_gains_is_regrouped(Context *cx) {
    const Program *program = load_moments(cx);
    FOR_EACH(loaded, program->exports) {
        const Graph *graph = differentiate_export(cx, loaded, (DiffOptions){0})->graph;
        bool is_direct = !holds_node(graph->root, mirrors_a_product);
        if (is_direct != (strstr(loaded->name, "direct") != NULL))
            fail_msg("%s is %s", loaded->name, is_direct ? "direct" : "regrouped");
    }
}

static void a_mixture_tapes_no_whitened_points(Context *cx) {
    enum { POINTS = 1000, COMPONENTS = 25, WIDTH = 32 };
    const char *text =
        "export fn f(param mu: f64[25, 1, 32], param w: f64[25, 32, 32], x: f64[1000, 32]) =\n"
        "    sum(logsumexp(-sum(((x - mu) @ w)^2, 2), 0))";
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    LoweredExport lowered = compile_export(cx, program->exports.items[0],
                                           &(CompileOptions){.target = find_target("avx2")});
    assert_in_range(lowered.gradient->workspace_elements[F64], 1, POINTS * COMPONENTS * WIDTH / 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(gradients_agree), TEST(flat_points_cost_only_their_condition_number),
        TEST(only_what_gains_is_regrouped), TEST(a_mixture_tapes_no_whitened_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
