/* tests/diff/random.c checks every kind of recomputation on small models. These are large enough
 * for it to matter. */
#include "base/limits.h"
#include "base/text.h"
#include "diff/evaluation.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The number of trips is prime. */
static const char pendulum[] = "fn rate(x, u) = [x[1], u - sin(x[0]) - x[1] / (2 + cos(x[0]))]\n"
                               "export fn f(param x: f64[2], param u: f64[10007]) {\n"
                               "    cost = 0\n"
                               "    for force in u {\n"
                               "        x = rk4(rate, x, force, 0.01)\n"
                               "        cost += dot(x, x)\n"
                               "    }\n"
                               "    return cost\n"
                               "}\n";

static const char *deep_network(Context *cx) {
    Text text = {0};
    text_printf(cx, &text, "export fn f(param w: f64[8, 8], x: f64[1, 100, 8]) {\n");
    for (int layer = 0; layer < 64; layer++) text_printf(cx, &text, "    x = tanh(x @ w)\n");
    return format(cx, "%s    return sum(x)\n}\n", text_string(&text));
}

typedef struct {
    const Plan *plan;
    ValueList outputs;
} Fitted;

/* Lowers for `target`, and runs the same graph on libtcc. */
static Fitted fit_for(Context *cx, const char *text, const Target *target, int64_t max_ram) {
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    CompileOptions options = {target, .max_ram = max_ram};
    LoweredExport lowered = compile_export(cx, program->exports.items[0], &options);
    const Graph *graph = lowered.gradient ? lowered.export->gradient : lowered.export->graph;
    ValueList inputs = {0};
    FOR_EACH(input, graph->inputs) {
        Values values = new_values(cx, input->type);
        for (int64_t i = 0; i < values.count; i++)
            values.items[i] = is_float(input->type.dtype)
                                  ? cos((double)(i * i + input->position)) / 2
                                  : (double)(i * 7 % 5);
        PUSH(cx, inputs, values);
    }
    return (Fitted){lowered.gradient ? lowered.gradient : lowered.plain,
                    evaluate_as_code(cx, program, lowered.export, &tcc_target, inputs)};
}

static Fitted fit(Context *cx, const char *text, int64_t max_ram) {
    return fit_for(cx, text, &tcc_target, max_ram);
}

static double work(Fitted fitted) {
    return fitted.plan->flops[0] + fitted.plan->flops[1];
}

/* Beside the model as it is compiled for speed. `tolerance` is a share of each output's largest. */
static void expect_fit_for(Context *cx, const char *text, const Target *target, int64_t max_ram,
                           double most_work, double tolerance) {
    Fitted unlimited = fit(cx, text, 0);
    Fitted fitted = fit_for(cx, text, target, max_ram);
    assert_true(unlimited.plan->workspace_bytes > 2 * max_ram);
    assert_in_range(fitted.plan->workspace_bytes, 1, max_ram);
    assert_in_range((uint64_t)work(fitted), 1, (uint64_t)(most_work * work(unlimited)));
    FOR_EACH_INDEXED(want_index, want, unlimited.outputs) {
        double largest = 0;
        for (int64_t i = 0; i < want.count; i++) largest = fmax(largest, fabs(want.items[i]));
        assert_true(largest > 0);
        for (int64_t i = 0; i < want.count; i++)
            assert_close(fitted.outputs.items[want_index].items[i] / largest,
                         want.items[i] / largest, tolerance);
    }
}

static void expect_fit(Context *cx, const char *text, int64_t max_ram, double most_work) {
    expect_fit_for(cx, text, &tcc_target, max_ram, most_work, 1e-11);
}

static void expect_fit_on_mcu(Context *cx, const char *text, int64_t max_ram, double most_work) {
    expect_fit_for(cx, text, find_target("mcu"), max_ram, most_work, 1e-11);
}

static void a_long_loop_fits_in_twice_the_work(Context *cx) {
    expect_fit(cx, pendulum, 16 << 10, 2);
}

static void a_tighter_budget_takes_more_levels(Context *cx) {
    expect_fit(cx, pendulum, 2 << 10, 4);
}

static void a_trajectory_and_its_cotangent_need_no_copy(Context *cx) {
    expect_fit(cx,
               "export fn f(param x: f64[2], param u: f64[5003]) {\n"
               "    xs = zeros([5003, 2])\n"
               "    for t in range(5003) { x = sin(x + u[t]); xs[t] = x }\n"
               "    return xs\n"
               "}\n",
               8 << 10, 3);
}

static void a_gradient_taken_in_the_model_fits(Context *cx) {
    expect_fit(cx,
               "export fn f(param x: f64[2], u: f64[5003]) {\n"
               "    y = x\n"
               "    for force in u { y = y + 0.001 * sin(y[::-1] + force) }\n"
               "    return sum(y) + stop_gradient(grad(dot(y, y), x)) @ x\n"
               "}\n",
               8 << 10, 3);
}

static void a_deep_network_fits_in_twice_the_work(Context *cx) {
    expect_fit(cx, deep_network(cx), 150 << 10, 2);
}

/* MLPerf Tiny's. */
static const char keyword_network[] =
    "fn block(x, dw, pw, b) {\n"
    "    x = relu(conv2d(x, dw, b[0], padding = 1, groups = 64))\n"
    "    return relu(conv2d(x, pw, b[1]) / 2)\n"
    "}\n"
    "export fn f(param w: f32[64, 1, 10, 4], param b: f32[64], param dw: f32[4, 64, 1, 3, 3],\n"
    "            param pw: f32[4, 64, 64, 1, 1], param bs: f32[4, 2, 64],\n"
    "            param head: f32[64, 12], x: f32[1, 49, 10], label: i32) {\n"
    "    h = relu(conv2d(x, w, b, stride = 2, padding = [5, 1]))\n"
    "    for i in range(4) { h = block(h, dw[i], pw[i], bs[i]) }\n"
    "    return softmax_cross_entropy(mean(h, [1, 2]) @ head / 16, label)\n"
    "}\n";

static void the_keyword_network_trains_in_150k(Context *cx) {
    expect_fit_for(cx, keyword_network, find_target("mcu"), 150 << 10, 2, 1e-4);
}

/* One level of checkpoints would need 16 layers' worth. */
static void checkpoints_nest(Context *cx) {
    expect_fit_on_mcu(cx, deep_network(cx), 8 * 6400, 3);
}

static const char *layers(Context *cx, int count, const char *layer) {
    Text text = {0};
    for (int i = 0; i < count; i++) text_printf(cx, &text, "    %s\n", layer);
    return text_string(&text);
}

static void a_residual_network_is_cut_between_its_blocks(Context *cx) {
    expect_fit_on_mcu(cx,
                      format(cx,
                             "export fn f(inout w: f64[8, 8], x: f64[1, 100, 8]) {\n%s"
                             "    w -= grad(sum(x * x), w)\n    return sum(x)\n}\n",
                             layers(cx, 12, "x = x + tanh(relu(x @ w) @ w.T) / 4")),
                      9 * 6400, 2.5);
}

static void the_body_of_a_loop_is_cut(Context *cx) {
    expect_fit_on_mcu(cx,
                      format(cx,
                             "export fn f(param w: f64[8, 8], xs: f64[3, 1, 100, 8]) {\n"
                             "    total = 0\n    for x in xs {\n%s    total += sum(x)\n    }\n"
                             "    return total\n}\n",
                             layers(cx, 24, "x = tanh(x @ w + x[:, ::-1])")),
                      8 * 6400, 3);
}

static const char *batched_network(Context *cx, const char *mark, const char *between,
                                   const char *ending) {
    return format(cx,
                  "export fn f(%s a: f64[4, 1, 3, 3], %s b: f64[4, 4, 3, 3], head: f64[144, 5],\n"
                  "            x: f64[24, 1, 12, 12], labels: i32[24]) {\n"
                  "    h = relu(conv2d(x, a, padding = 1))\n    %s\n"
                  "    h = max_pool2d(tanh(conv2d(h, b, padding = 1) / 4), 2)\n"
                  "    scores = reshape(h, [24, 144]) @ head\n"
                  "    loss = mean(softmax_cross_entropy(scores, labels))\n    %s\n}\n",
                  mark, mark, between, ending);
}

static void a_batch_is_split(Context *cx) {
    static const char step[] = "da, db = grad(loss, (a, b)); a -= da; b -= db; return scores";
    expect_fit_on_mcu(cx, batched_network(cx, "inout", "", step), 48 << 10, 1.1);
    expect_fit(cx, batched_network(cx, "inout", "", step), 100 << 10, 1.1);
    expect_fit_on_mcu(cx, batched_network(cx, "param", "", "return loss"), 48 << 10, 1.5);
}

static void a_batch_is_split_around_its_statistics(Context *cx) {
    static const char normalise[] = "h -= mean(h, [0, 2, 3], keepdims = true)\n"
                                    "    h /= sqrt(mean(h * h, [0, 2, 3], keepdims = true) + 0.1)";
    expect_fit_on_mcu(cx, batched_network(cx, "param", normalise, "return loss"), 64 << 10, 4);
}

/* A `grad` after the loop must cost no more than the frozen layers once, and the head's share. */
static void frozen_layers_run_once(Context *cx) {
    static const struct {
        const char *loop;
        int64_t bytes;
    } batches[] = {
        {"loss = 0\n for i in range(16) { loss += error(frozen(x[i], a) @ w, y[i]) }", 2048},
        {"loss = mean([error(frozen(x[y[i]], a) @ w, i % 2) for i in range(16)])", 2048},
        {"loss = sum(tanh([frozen(x[i], a) @ w for i in range(16)]) ^ 2)", 16 << 10},
    };
    for (int i = 0; i < COUNT_OF(batches); i++) {
        const char *text = format(
            cx,
            "fn frozen(x, a) = tanh(relu(x @ a) @ a / 8)\n"
            "fn error(scores, label) = softmax_cross_entropy(scores, label %% 2)\n"
            "export fn f(inout w: f64[48, 2], a: f64[48, 48], x: f64[16, 48], y: i32[16]) {\n"
            "    %s\n    w -= grad(loss, w)\n    return loss\n}\n",
            batches[i].loop);
        Fitted fast = fit(cx, text, 0), small = fit_for(cx, text, find_target("mcu"), 0);
        assert_in_range((uint64_t)work(small), 1, (uint64_t)(1.1 * work(fast)));
        assert_in_range(small.plan->workspace_bytes, 1, batches[i].bytes);
        FOR_EACH_INDEXED(k, want, fast.outputs)
            for (int64_t j = 0; j < want.count; j++)
                assert_close(small.outputs.items[k].items[j], want.items[j], 1e-11);
    }
}

static void fit_in_too_little(Context *cx, void *state) {
    fit(cx, state, 1000);
}

static void a_refusal_names_the_least_found_and_the_buffers(Context *cx) {
    const char *error = error_of(cx, fit_in_too_little, (void *)deep_network(cx));
    assert_contains(error, "'f' does not fit in 1000 bytes of RAM: the least that was found is");
    assert_contains(error, "note: 6400 bytes for ");
    assert_contains(error, "f64[1, 100, 8] at m.gd:");
}

static void the_least_that_a_refusal_names_is_enough(Context *cx) {
    const char *text = batched_network(cx, "param", "", "return loss");
    const char *least = strstr(error_of(cx, fit_in_too_little, (void *)text), "found is ");
    assert_non_null(least);
    int64_t bytes = strtoll(least + strlen("found is "), NULL, 10);
    assert_in_range(fit(cx, text, bytes).plan->workspace_bytes, 1001, bytes);
}

static void compile_with_little_left(Context *cx, void *state) {
    const char *text = deep_network(cx);
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    cx->allocated = LIMIT_COMPILER_BYTES;
    compile_export(cx, program->exports.items[0], state);
}

static void the_compilers_own_limit_is_met_at_the_export(Context *cx) {
    const char *error =
        error_of(cx, compile_with_little_left, &(CompileOptions){.target = &tcc_target});
    assert_contains(error, "m.gd:1:11: error: the model is past the limit of 1792 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_compilers_own_limit_is_met_at_the_export),
        TEST(a_long_loop_fits_in_twice_the_work),
        TEST(a_tighter_budget_takes_more_levels),
        TEST(a_trajectory_and_its_cotangent_need_no_copy),
        TEST(a_gradient_taken_in_the_model_fits),
        TEST(a_deep_network_fits_in_twice_the_work),
        TEST(the_keyword_network_trains_in_150k),
        TEST(checkpoints_nest),
        TEST(a_residual_network_is_cut_between_its_blocks),
        TEST(the_body_of_a_loop_is_cut),
        TEST(a_batch_is_split),
        TEST(a_batch_is_split_around_its_statistics),
        TEST(frozen_layers_run_once),
        TEST(the_least_that_a_refusal_names_is_enough),
        TEST(a_refusal_names_the_least_found_and_the_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
