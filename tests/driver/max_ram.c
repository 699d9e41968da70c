/* tests/diff/random.c checks every kind of recomputation on small models. These are large enough
 * for it to matter. */
#include "base/limits.h"
#include "base/text.h"
#include "diff/evaluation.h"
#include "support/test.h"

#include <math.h>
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
    text_printf(cx, &text, "export fn f(param w: f64[8, 8], x: f64[100, 8]) {\n");
    for (int layer = 0; layer < 64; layer++) text_printf(cx, &text, "    x = tanh(x @ w)\n");
    return format(cx, "%s    return sum(x)\n}\n", text_string(&text));
}

typedef struct {
    const Plan *plan;
    ValueList outputs;
} Fitted;

static Fitted fit(Context *cx, const char *text, int64_t max_ram) {
    const Program *program = load_model_text(cx, "m.gd", text, strlen(text), &(ElabOptions){0});
    CompileOptions options = {&tcc_target, .max_ram = max_ram};
    LoweredExport lowered = compile_export(cx, program->exports.items[0], &options);
    ValueList inputs = {0};
    FOR_EACH(input, lowered.export->gradient->inputs) {
        Values values = new_values(cx, input->type);
        for (int64_t i = 0; i < values.count; i++) values.items[i] = cos((double)(i * i)) / 2;
        PUSH(cx, inputs, values);
    }
    return (Fitted){lowered.gradient,
                    evaluate_as_code(cx, program, lowered.export, &tcc_target, inputs)};
}

static double work(Fitted fitted) {
    return fitted.plan->flops[0] + fitted.plan->flops[1];
}

static void expect_fit(Context *cx, const char *text, int64_t max_ram, double most_work) {
    Fitted unlimited = fit(cx, text, 0);
    Fitted fitted = fit(cx, text, max_ram);
    assert_true(unlimited.plan->workspace_bytes > 2 * max_ram);
    assert_in_range(fitted.plan->workspace_bytes, 1, max_ram);
    assert_true(work(fitted) <= most_work * work(unlimited));
    FOR_EACH_INDEXED(want_index, want, unlimited.outputs)
        for (int64_t i = 0; i < want.count; i++)
            assert_close(fitted.outputs.items[want_index].items[i], want.items[i], 1e-11);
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

static void fit_in_too_little(Context *cx, void *state) {
    fit(cx, state, 1000);
}

static void a_refusal_names_the_least_found_and_the_buffers(Context *cx) {
    const char *error = error_of(cx, fit_in_too_little, (void *)deep_network(cx));
    assert_contains(error, "'f' does not fit in 1000 bytes of RAM: the least that was found is");
    assert_contains(error, "note: 6400 bytes for ");
    assert_contains(error, "f64[100, 8] at m.gd:");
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
        TEST(a_refusal_names_the_least_found_and_the_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
