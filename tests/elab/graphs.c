/* What the graphs look like: loops stay rolled, proved indices cost nothing, f32 stays f32. */
#include "base/text.h"
#include "elab/elab.h"
#include "elab/session.h"
#include "support/test.h"

#include <string.h>

static const Source *source_of(Context *cx, const char *text) {
    return new_source(cx, "m.gd", text, strlen(text));
}

static const Graph *graph_of(Context *cx, const char *body, const char *trips) {
    ElabOptions options = {0};
    PUSH(cx, options.defines, (Define){"T", trips});
    const char *text = format(
        cx, "const T export fn f(x: f32[T], v: f32[3], i: i32) { total = 0 %s return total }",
        body);
    const Graph *graph = elaborate(cx, source_of(cx, text), &options)->exports.items[0]->graph;
    verify_graph(cx, graph);
    return graph;
}

typedef struct {
    int all, of_op[OP_COUNT], of_dtype[DTYPE_COUNT];
} Census;

static void count_region(const Region *region, const bool *live, Census *census) {
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        census->all++;
        census->of_op[node->op]++;
        census->of_dtype[node->type.dtype]++;
        for (int i = 0; i < region_count(node); i++) count_region(node->regions[i], live, census);
    }
}

static Census census_of(Context *cx, const char *body, const char *trips) {
    const Graph *graph = graph_of(cx, body, trips);
    Census census = {0};
    count_region(graph->root, find_live_nodes(cx, graph), &census);
    return census;
}

static void usual_loops_stay_rolled_and_unchecked(Context *cx) {
    static const char *const bodies[] = {
        "for t in range(T) { total += x[t] * exp(-t / 10) }",
        "for t in range(T) { total += x[t] * v }",
        "for t in range(T) { total = total + x[t] * v }",
        "for t in range(T - 1, -1, -1) { total = 0.9 * total + x[t] + x[-1 - t] }",
        "for t in range(T) { if t > 0 { total += x[t - 1] } }",
        "for t in range(T) { if t == 0 { total = 1 } else { total += x[t - 1] } }",
        "for t in range(T) { if t + 1 < T and x[t] > 0 { total += x[t + 1] } }",
        "for t in range(T - 2) { total += dot(x[t:t + 3], v) }",
        "for t in range(T // 2) { total += prod(x[2 * t:2 * t + 2]) + v[t % 3] }",
        "for t in range(T) { for k in range(3) { if k <= t { total += v[k] * x[t - k] } } }",
        "for u in x { if u > 0 { total += 1 } }",
        "k = 0 for _ in range(T // 2) { total += x[k] k += 2 }",
        "xs = zeros(T) for t in range(T) { xs[t] = x[t]^2 } total = xs",
        "for _ in range(T) { v -= 0.1 * grad(sum(v^4), v) } total = v",
        "total = [x[t] * [0.1, 0.2][t % 2] for t in range(T)]",
        "for u in x { total += u * v[i % 3] * v[maximum(0, minimum(i, 2))] }",
    };
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        Census few = census_of(cx, bodies[i], "200");
        Census many = census_of(cx, bodies[i], "1000000000");
        int waste = many.of_op[OP_CHECKED_INDEX] + many.of_op[OP_ASSERT] + many.of_op[OP_WHERE] +
                    many.of_dtype[F64] + many.of_dtype[I64];
        if (few.all != many.all || !many.of_op[OP_LOOP] || waste)
            fail_msg("%s: %d and %d nodes, %d wasted", bodies[i], few.all, many.all, waste);
    }
}

static void unproved_indices_are_checked(Context *cx) {
    assert_int_equal(census_of(cx, "total = x[i]", "9").of_op[OP_CHECKED_INDEX], 1);
    assert_int_equal(census_of(cx, "if i < T { total = x[i] }", "9").of_op[OP_CHECKED_INDEX], 1);
    const char *wrapping = "if i >= 0 and i + 1 < T { total = x[i] }";
    assert_int_equal(census_of(cx, wrapping, "9").of_op[OP_CHECKED_INDEX], 1);
    const char *guarded = "if i >= 0 and i < T { total = x[i] }";
    assert_int_equal(census_of(cx, guarded, "9").of_op[OP_CHECKED_INDEX], 0);
}

static void deep_nests_are_not_built_over_and_over(Context *cx) {
    enum { DEPTH = 30 };
    Text body = {0};
    for (int i = 0; i < DEPTH; i++) text_printf(cx, &body, "s%d = 0 for _ in range(T) { ", i);
    text_printf(cx, &body, "s%d = v[0] ", DEPTH);
    for (int i = DEPTH - 1; i >= 0; i--) text_printf(cx, &body, "s%d += s%d } ", i, i + 1);
    text_printf(cx, &body, "total = s0");
    assert_int_equal(census_of(cx, text_string(&body), "5").of_op[OP_LOOP], DEPTH);
}

static void early_returns_grow_linearly(Context *cx) {
    enum { COUNT = 100 };
    Text body = {0};
    for (int i = 0; i < COUNT; i++)
        text_printf(cx, &body, "if x[%d] > 0 { if v[0] > %d { return x[%d] } total += 1 } ", i, i,
                    i);
    assert_in_range(census_of(cx, text_string(&body), "100").of_op[OP_BRANCH], COUNT, 3 * COUNT);
}

static void the_models_names_come_before_the_librarys(Context *cx) {
    const Node *own = graph_of(cx, "total = softmax(v)", "1")->outputs.items[0];
    assert_string_equal(own->name, "total");
    const Node *sum = graph_of(cx, "total = softmax(v) + 1", "1")->outputs.items[0];
    assert_string_equal(sum->operands[0]->name, "softmax");
}

static void sizes_come_from_shapes(Context *cx) {
    const Source *source = source_of(cx, "const N const M const K const W = 2 * M + 1\n"
                                         "struct S { a: f32[W, K * N] }\n"
                                         "export fn f(s: S, half: f32[N // 2], x: f32[N]) = 1");
    ElabOptions options = {.only_export = "f"};
    assert_int_equal(argument_leaves(cx, source, &options).items[0].type.dims[0], -1);
    Leaf leaves[] = {{.path = "s.a", .type = {F32, 2, (int64_t[]){7, 20}}},
                     {.path = "half", .type = {F32, 1, (int64_t[]){2}}},
                     {.path = "x", .type = {F32, 1, (int64_t[]){5}}}};
    Leaves given = {leaves, COUNT_OF(leaves), 0};
    infer_sizes(cx, source, &options, given);
    Text found = {0};
    FOR_EACH(define, options.defines) text_printf(cx, &found, "%s=%s ", define.name, define.value);
    assert_string_equal(text_string(&found), "M=3 N=5 K=4 ");
}

static void sessions_keep_what_was_bound_before_a_redefinition(Context *cx) {
    static const char *const lines[] = {"const N = 2", "fn f() = zeros(N)", "a = f()",
                                        "const N = 3", "a, f()"};
    Pieces pieces = {0};
    for (int i = 0; i < COUNT_OF(lines); i++) PUSH(cx, pieces, source_of(cx, lines[i]));
    SessionResult answer = elaborate_session(cx, pieces, &(ElabOptions){0}, (SessionQuery){0});
    assert_string_equal(answer.type, "(f64[2], f64[3])");
    assert_false(answer.defines);
    assert_true(is_incomplete(cx, source_of(cx, "y = [1,")));
    assert_true(is_incomplete(cx, source_of(cx, "y = 1 +")));
    assert_false(is_incomplete(cx, source_of(cx, "y = [1 2")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(usual_loops_stay_rolled_and_unchecked),
        TEST(unproved_indices_are_checked),
        TEST(deep_nests_are_not_built_over_and_over),
        TEST(early_returns_grow_linearly),
        TEST(the_models_names_come_before_the_librarys),
        TEST(sizes_come_from_shapes),
        TEST(sessions_keep_what_was_bound_before_a_redefinition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
