/* The compiler's memory and its C grow in step with the model. */
#include "base/limits.h"
#include "base/text.h"
#include "driver/pipeline.h"
#include "support/test.h"

#include <string.h>

/* `head`, then `step` many times with its number for each '@', then `tail`. */
typedef struct {
    const char *head, *step, *tail;
} Chain;

typedef struct {
    const char *text;
    size_t peak_bytes, c_bytes;
} Build;

static const char *chain_text(Context *cx, Chain chain, int steps) {
    Text text = {0};
    text_printf(cx, &text, "%s\n", chain.head);
    for (int i = 1; i <= steps; i++) {
        for (const char *c = chain.step; *c; c++)
            *c == '@' ? text_printf(cx, &text, "%d", i) : text_append(cx, &text, c, 1);
        text_append(cx, &text, "\n", 1);
    }
    text_printf(cx, &text, "%s\n", chain.tail);
    return text_string(&text);
}

static void run_build(Context *cx, void *state) {
    Build *build = state;
    Program *program =
        load_model_text(cx, "m.gd", build->text, strlen(build->text), &(ElabOptions){0});
    CompileOptions options = {.target = find_target("portable")};
    const char *source = generate_c(cx, program, &options, "m", "m.h").source;
    for (const char *c = source; *c; c++) build->c_bytes += *c != ' ';
    build->peak_bytes = cx->peak;
}

static Build build_chain(Context *cx, Chain chain, int steps) {
    Build build = {.text = chain_text(cx, chain, steps)};
    Context own = {0};
    bool succeeded = context_try(&own, run_build, &build);
    context_release(&own);
    assert_true(succeeded);
    return build;
}

/* Four times the steps would take sixteen times as much if each cost as much as those before. */
static Build assert_linear(Context *cx, Chain chain, int steps) {
    Build small = build_chain(cx, chain, steps / 4);
    Build large = build_chain(cx, chain, steps);
    assert_in_range(large.peak_bytes, small.peak_bytes, 6 * small.peak_bytes);
    assert_in_range(large.c_bytes, small.c_bytes, 6 * small.c_bytes);
    return large;
}

static void a_long_sum(Context *cx) {
    enum { TERMS = 2000, TERMS_THAT_FIT = 60000 };
    Chain sum = {"export fn f(param x: f64[8]) = 0", "+ sin(@ * x[@ % 8])", ""};
    assert_in_range(assert_linear(cx, sum, TERMS).peak_bytes / TERMS, 1,
                    LIMIT_COMPILER_BYTES / TERMS_THAT_FIT);
}

#define SCALAR_FUNCTION "export fn f(param x: f64) {\ny = x"

static void ifs_in_a_row(Context *cx) {
    assert_linear(cx, (Chain){SCALAR_FUNCTION, "if y > @ { y = sin(y) * x }", "return y }"}, 400);
}

static void early_returns(Context *cx) {
    const char *direct = "if y > @ { return y * x }; y = sin(y)";
    const char *nested = "v@ = sin(y); if v@ > 0 { if x > @ { return v@ * x } }; y = v@ * x";
    assert_linear(cx, (Chain){SCALAR_FUNCTION, direct, "return y }"}, 400);
    assert_linear(cx, (Chain){SCALAR_FUNCTION, nested, "return y }"}, 200);
}

static void else_ifs(Context *cx) {
    const char *step = "else if x < @ { y = sin(@ * x) * x }";
    assert_linear(cx, (Chain){SCALAR_FUNCTION "\nif x < 0 { y = -x }", step, "return y }"}, 200);
}

static void buffers_alive_together(Context *cx) {
    const char *head = "export fn f(param x: f32[64]) {";
    assert_linear(cx, (Chain){head, "x = sin(x) / sum(x^2)", "return sum(x) }"}, 400);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_long_sum), TEST(ifs_in_a_row), TEST(early_returns),
                                       TEST(else_ifs), TEST(buffers_alive_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
