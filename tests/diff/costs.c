/* What derivatives cost, read from their graphs. tests/cases/derivatives.gd has their values. */
#include "base/limits.h"
#include "base/text.h"
#include "diff/activity.h"
#include "diff/binding_conflicts.h"
#include "driver/pipeline.h"
#include "opt/opt.h"
#include "support/test.h"

#include <string.h>

enum { MANY_TRIPS = 100000 };

static Export *differentiated(Context *cx, const char *model, int trips, DiffOptions options) {
    const char *text = format(cx, "const T = %d\n%s", trips, model);
    Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    Export *export = program->exports.items[0];
    differentiate(cx, export, &options);
    verify_graph(cx, export->gradient ? export->gradient : export->graph);
    return export;
}

static void collect(Context *cx, const Region *region, const bool *live, Nodes *nodes) {
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        PUSH(cx, *nodes, node);
        for (int i = 0; i < region_count(node); i++) collect(cx, node->regions[i], live, nodes);
    }
}

static Nodes gradient_nodes(Context *cx, const char *model, int trips, DiffOptions options) {
    const Graph *graph = differentiated(cx, model, trips, options)->gradient;
    Nodes nodes = {0};
    collect(cx, graph->root, find_live_nodes(cx, graph), &nodes);
    return nodes;
}

static int count_of(Nodes nodes, Op op) {
    int count = 0;
    FOR_EACH(node, nodes) count += node->op == op;
    return count;
}

static int64_t stacked_elements(Nodes nodes) {
    int64_t elements = 0;
    FOR_EACH(node, nodes)
        if (node->op == OP_STACK) elements += element_count(node->type);
    return elements;
}

static void common_derivatives_in_loops_stay_rolled(Context *cx) {
    static const char *const bodies[] = {
        "for _ in range(T) { x -= grad(sum(x^4), x) }",
        "m = 0 * x; for _ in range(T) { m = 0.9 * m + grad(sum(x^4), x); x -= m }",
        "h = p; for _ in range(T) { h = tanh(x * h); x -= grad(sum(h * x), x) }",
        "a = x^2; for _ in range(T) { x -= grad(sum(sin(x) * a), x) }",
        "for _ in range(T) { if x[0] > 0 { x -= grad(sum(x^4), x) } }",
        "for _ in range(T) { if s.a[0] > 0 { s -= grad(sum(s.a * s.b), s) } }; x = s.a",
        "for _ in range(T) { for _ in range(T // 100) { x -= grad(sum(x^4), x) } }",
        "for _ in range(T) { x = sin(x * p) }; x = grad(sum(x), p)",
        "for _ in range(T) { if x[0] > 0 { x = sin(x) } }; x = grad(sum(x^3), x)",
        "y = 0; for _ in range(T) { x = sin(x); y += sum(x^2) }; x = grad(y, x)",
        "for _ in range(T) { x = sin(x * p); x += grad(sum(stop_gradient(x) * p^2), p) }",
    };
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        const char *model = format(cx,
                                   "struct S { a: f64[2], b: f64[2] }\n"
                                   "export fn f(param x: f64[2], param p: f64[2]) {\n"
                                   "    s = S(x, p); %s; return x\n}",
                                   bodies[i]);
        assert_in_range(gradient_nodes(cx, model, MANY_TRIPS, (DiffOptions){0}).count, 1, 300);
    }
}

static void differentiate_through_earlier_trips(Context *cx, void *trips) {
    differentiated(cx,
                   "export fn f(p: f64) {\n"
                   "    x = 1.0\n"
                   "    for _ in range(T) { x = sin(p * x) + grad(x, p) }\n"
                   "    return x\n"
                   "}",
                   *(int *)trips, (DiffOptions){0});
}

static void too_long_an_unrolling_is_refused_at_the_derivative(Context *cx) {
    const char *error = error_of(cx, differentiate_through_earlier_trips, &(int){2000000000});
    assert_contains(error, "m.gd:4:");
    assert_contains(error, "2000000000 trips of the loop on line 4");
}

static void visit_too_much_after_unrolling(Context *cx, void *state) {
    (void)state;
    const char *text = "export fn f(x: f64, p: f64) {\n"
                       "    for _ in range(20) {\n"
                       "        x = sin(x * p) + jvp(x, p, 1)\n"
                       "    }\n"
                       "    return x\n"
                       "}";
    Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    DiffState d = {.cx = cx, .options = &(DiffOptions){0}};
    resolve_conflicts(&d, program->exports.items[0]->graph);
    d.visits = LIMIT_DERIVATIVE_VISITS;
    count_visit(&d);
}

static void the_limit_on_visits_names_the_unrolled_loop(Context *cx) {
    assert_contains(error_of(cx, visit_too_much_after_unrolling, NULL),
                    "20 trips of the loop on line 2 were unrolled, since the derivative on line 3");
}

static void a_trajectory_is_taped_by_rows(Context *cx) {
    const char *model = "export fn f(param x: f64[2], param u: f64[T]) {\n"
                        "    xs, cost = zeros([T, 2]), 0\n"
                        "    for t in range(T) {\n"
                        "        x = sin(x * u[t])\n"
                        "        xs[t] = x\n"
                        "        if t > 0 { cost += sum(xs[t] * xs[t - 1]) }\n"
                        "    }\n"
                        "    return cost\n"
                        "}";
    for (int frugal = 0; frugal < 2; frugal++) {
        Nodes nodes = gradient_nodes(cx, model, MANY_TRIPS, (DiffOptions){.saves_memory = frugal});
        assert_in_range(stacked_elements(nodes), MANY_TRIPS, 10 * MANY_TRIPS);
    }
}

static void a_linear_loop_has_no_tape(Context *cx) {
    const char *model = "export fn f(param x: f64[3], a: f64[3, 3], u: f64[T]) {\n"
                        "    for t in range(T) { x = a @ x * u[t] * (t + 1) }\n"
                        "    return x\n"
                        "}";
    assert_int_equal(stacked_elements(gradient_nodes(cx, model, 50, (DiffOptions){0})), 0);
}

static void a_recurrent_weight_has_one_contraction_after_the_loop(Context *cx) {
    const char *model = "export fn f(param w: f32[16, 16], h: f32[16]) {\n"
                        "    for _ in range(T) { h = tanh(h @ w) }\n"
                        "    return h\n"
                        "}";
    assert_int_equal(LAST(differentiated(cx, model, 50, (DiffOptions){0})->gradient->outputs)->op,
                     OP_CONTRACT);
    Nodes frugal = gradient_nodes(cx, model, 50, (DiffOptions){.saves_memory = true});
    assert_int_equal(stacked_elements(frugal), 50 * 16);
}

static void simple_views_need_no_scatter(Context *cx) {
    const char *model =
        "export fn f(param a: f32[4, 6], param b: f32[6], param c: f32[8], param u: f32[T]) {\n"
        "    rows = [sin(u[t]) for t in range(T)]\n"
        "    return sum(sin(flip(a.T, 0)) * b[:, None]) + c[:4] @ c[4:] + sum(rows)\n"
        "}";
    assert_int_equal(count_of(gradient_nodes(cx, model, 50, (DiffOptions){0}), OP_PUT_ADD), 0);
}

static void a_value_and_its_tangent_share_one_loop(Context *cx) {
    const char *model = "export fn f(a: f64[2]) {\n"
                        "    x = a[0]\n"
                        "    for _ in range(T) { x = a[1] * exp(-x^2) + a[0] }\n"
                        "    return sin(x), jvp(x, a, [1, 2])\n"
                        "}";
    const Graph *graph = optimise(cx, differentiated(cx, model, 1000, (DiffOptions){0})->graph,
                                  find_target("portable"));
    Nodes nodes = {0};
    collect(cx, graph->root, find_live_nodes(cx, graph), &nodes);
    assert_int_equal(count_of(nodes, OP_LOOP), 1);
    assert_int_equal(count_of(nodes, OP_EXP), 1);
}

static void light_inner_loops_run_again_when_their_tape_is_large(Context *cx) {
    const char *model = "export fn f(param a: f64[1000]) {\n"
                        "    x = 1.0\n"
                        "    for _ in range(T) { for v in a { x = x * v + 0.1 } }\n"
                        "    return x\n"
                        "}";
    assert_true(stacked_elements(gradient_nodes(cx, model, 100, (DiffOptions){0})) >= 100 * 1000);
    assert_true(stacked_elements(gradient_nodes(cx, model, 5000, (DiffOptions){0})) <=
                5000 + 2 * 1000);
}

static void only_masked_cotangents_pay_for_the_guard(Context *cx) {
    const char *model =
        "export fn f(param x: f32[8], y: f32[8]) = exp(where(y > 0, log(x), 0)) * y";
    assert_int_equal(count_of(gradient_nodes(cx, model, 0, (DiffOptions){0}), OP_MUL_MASKED), 1);
}

static void a_recomputed_score_has_its_own_extreme(Context *cx) {
    const char *model = "export fn f(param y: f32, a: f32[T, 8], b: f32[T, 8]) {\n"
                        "    for t in range(T) { y = max(a[t] * y + b[t]) }\n"
                        "    return y\n"
                        "}";
    assert_int_equal(count_of(gradient_nodes(cx, model, 50, (DiffOptions){0}), OP_MAX), 2);
}

static void a_decision_is_stored_if_rounding_could_change_it(Context *cx) {
    static const struct {
        const char *body;
        int stacks;
    } loops[] = {
        {"if u[t] < 1 { x *= 2 }", 0},
        {"if u[0] + t * u[1] < 1 { x *= 2 }", 1},
        {"x *= u[i32(u[0] + t * u[1])]", 1},
    };
    for (int i = 0; i < 2 * COUNT_OF(loops); i++) {
        const char *model = format(cx,
                                   "export fn f(param x: f32, u: f32[T]) {\n"
                                   "    for t in range(T) { %s }\n"
                                   "    return x\n"
                                   "}",
                                   loops[i / 2].body);
        Nodes nodes = gradient_nodes(cx, model, 50, (DiffOptions){.saves_memory = i % 2});
        assert_int_equal(count_of(nodes, OP_STACK), loops[i / 2].stacks);
    }
}

static void a_checkpoint_runs_again(Context *cx) {
    const char *model = "export fn f(param x: f32[8]) = checkpoint(exp(exp(x)))";
    assert_int_equal(count_of(gradient_nodes(cx, model, 0, (DiffOptions){0}), OP_EXP), 4);
}

static void solves_and_their_gradients_share_one_factorisation(Context *cx) {
    const char *model = "export fn f(param a: f64[40, 40], b: f64[40]) = solve(a, b) * det(a)";
    const Graph *graph = expand_linear_algebra(
        cx, differentiated(cx, model, 0, (DiffOptions){0})->gradient, find_target("mcu"));
    Nodes nodes = {0};
    collect(cx, graph->root, find_live_nodes(cx, graph), &nodes);
    assert_int_equal(count_of(nodes, OP_ABS), 1); /* in the search for a pivot */
}

static void libtcc_is_spared_the_products_of_gathered_rows(Context *cx) {
    const char *model = "export fn f(param e: f32[90, 40], param w: f32[40, 50], ids: i32[30]) =\n"
                        "    sum(tanh(e[ids] @ w))";
    Program *program = load_model_text(cx, "m.gd", model, strlen(model), &(ElabOptions){0});
    LoweredExport lowered =
        compile_export(cx, program->exports.items[0], &(CompileOptions){.target = &tcc_target});
    assert_int_equal(lowered.gradient->host_flops, 3 * 2 * 30 * 40 * 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(common_derivatives_in_loops_stay_rolled),
        TEST(too_long_an_unrolling_is_refused_at_the_derivative),
        TEST(the_limit_on_visits_names_the_unrolled_loop),
        TEST(a_trajectory_is_taped_by_rows),
        TEST(a_linear_loop_has_no_tape),
        TEST(a_recurrent_weight_has_one_contraction_after_the_loop),
        TEST(simple_views_need_no_scatter),
        TEST(a_value_and_its_tangent_share_one_loop),
        TEST(light_inner_loops_run_again_when_their_tape_is_large),
        TEST(only_masked_cotangents_pay_for_the_guard),
        TEST(a_recomputed_score_has_its_own_extreme),
        TEST(a_decision_is_stored_if_rounding_could_change_it),
        TEST(a_checkpoint_runs_again),
        TEST(solves_and_their_gradients_share_one_factorisation),
        TEST(libtcc_is_spared_the_products_of_gathered_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
