/* Random models, on which every way of computing a derivative must agree.
 *
 *   tests/diff/random                 the seeds that `make check` runs
 *   tests/diff/random FIRST COUNT     other seeds; `tcc` or `fold` after them skips slower checks
 *   tests/diff/random SEED            prints that model, shrunk if it fails
 *   tests/diff/random SEED case       writes it to random.gd, with a case in random.json
 */
#include "base/text.h"
#include "diff/evaluation.h"
#include "diff/shrink.h"
#include "io/file.h"
#include "support/cases.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INDEX_ARGUMENTS = 2, CHAOTIC_SLOPE = 10000, MOST_DRAWS = 16 };

/* A derivative may need a link between two values that a dynamic loop carries, and be refused. */
#define NEEDS_UNROLLING "unrolled, but its trips are not known"

typedef enum { BY_FOLDING, WITH_TCC, WITH_CC } Thoroughness;

typedef struct {
    int first, count;
    Thoroughness thoroughness;
} Run;

typedef struct {
    int seed;
    Thoroughness thoroughness;
    const Choices *script; /* or NULL */
    const char *stage;     /* what is being checked */
    RandomModel model;
    ValueList value_inputs, slope_inputs;
    ValueList value_outputs, slope_outputs; /* what every variation must give */
} Trial;

typedef struct {
    const char *name;
    bool is_unrolled, is_single, runs_code;
    CompileOptions options;
} Variation;

static const Graph *fullest_graph(const Export *export) {
    return export->gradient ? export->gradient : export->graph;
}

static Values random_values(Context *cx, uint64_t *state, Type type) {
    Values values = new_values(cx, type);
    for (int64_t i = 0; i < values.count; i++)
        values.items[i] = is_float(type.dtype)
                              ? random_below(state, 1 << 20) / (double)(1 << 19) - 1
                              : random_below(state, ID_LIMIT);
    return values;
}

static void draw_inputs(Context *cx, Trial *trial, const Graph *gradient, uint64_t *state) {
    REQUIRE(cx, gradient->inputs.count > INDEX_ARGUMENTS);
    trial->value_inputs = trial->slope_inputs = (ValueList){0};
    FOR_EACH(input, gradient->inputs)
        PUSH(cx, trial->value_inputs, random_values(cx, state, input->type));
    trial->value_inputs.items[0].items[0] = trial->model.k;
    int arguments = gradient->inputs.count - 1;
    for (int i = 0; i < arguments; i++) PUSH(cx, trial->slope_inputs, trial->value_inputs.items[i]);
    for (int i = INDEX_ARGUMENTS; i < arguments; i++)
        PUSH(cx, trial->slope_inputs, random_values(cx, state, gradient->inputs.items[i]->type));
}

static double scale_of(Values values) {
    double scale = 1;
    for (int64_t i = 0; i < values.count; i++) scale = fmax(scale, fabs(values.items[i]));
    return scale;
}

static void expect_same(Context *cx, const char *what, Values got, Values want, double tolerance) {
    REQUIRE(cx, got.count == want.count);
    double scale = scale_of(want);
    for (int64_t i = 0; i < want.count; i++)
        if (!isfinite(want.items[i]) ||
            !is_close(got.items[i], want.items[i], 0, tolerance * scale))
            fail_at(cx, NOWHERE, "element %d of %s is %.12g, not %.12g", (int)i, what, got.items[i],
                    want.items[i]);
}

static double dot(Values a, Values b) {
    double sum = 0;
    for (int64_t i = 0; i < a.count; i++) sum += a.items[i] * b.items[i];
    return sum;
}

static Values tangent_of(const Trial *trial, int argument) {
    return trial->slope_inputs.items[argument - INDEX_ARGUMENTS + trial->value_inputs.count - 1];
}

static Values value_after_step(Context *cx, const Trial *trial, const Graph *graph, double step) {
    ValueList moved = {0};
    FOR_EACH_INDEXED(input_index, input, graph->inputs) {
        Values values = trial->value_inputs.items[input_index];
        values.items = duplicate(cx, values.items, (size_t)values.count, sizeof(double));
        for (int64_t i = 0; is_float(input->type.dtype) && i < values.count; i++)
            values.items[i] += step * tangent_of(trial, input_index).items[i];
        PUSH(cx, moved, values);
    }
    return evaluate_by_folding(cx, graph, moved).items[0];
}

static Values finite_difference(Context *cx, const Trial *trial, const Graph *plain) {
    static const double step = 1e-8;
    Values after = value_after_step(cx, trial, plain, step);
    Values before = value_after_step(cx, trial, plain, -step);
    for (int64_t i = 0; i < after.count; i++)
        after.items[i] = (after.items[i] - before.items[i]) / (2 * step);
    return after;
}

/* Where a model is chaotic, rounding alone makes any two ways differ, so its inputs are drawn
 * again. Only its values decide that: a derivative under test must not excuse itself. Returns the
 * slope. */
static Values draw_calm_inputs(Context *cx, Trial *trial, const Export *value) {
    uint64_t state = (uint64_t)trial->seed;
    for (int draw = 0; draw < MOST_DRAWS; draw++) {
        draw_inputs(cx, trial, value->gradient, &state);
        Values difference = finite_difference(cx, trial, value->graph);
        if (scale_of(difference) <= CHAOTIC_SLOPE) return difference;
    }
    fail_at(cx, NOWHERE, "the model is chaotic at all %d inputs, so nothing was checked",
            MOST_DRAWS);
}

static void check_modes_agree(Context *cx, Trial *trial, Values difference) {
    Values slope = trial->slope_outputs.items[0];
    expect_same(cx, "the finite difference", difference, slope, 1e-5);

    double forward = dot(LAST(trial->value_inputs), slope);
    double reverse = 0;
    for (int i = 1; i < trial->value_outputs.count; i++)
        reverse += dot(trial->value_outputs.items[i], tangent_of(trial, i - 1 + INDEX_ARGUMENTS));
    expect_same(cx, "reverse mode's product", (Values){&reverse, 1}, (Values){&forward, 1}, 1e-9);
}

static const Program *load(Context *cx, const char *text, DType floats) {
    return load_model_text(cx, "random.gd", text, strlen(text),
                           &(ElabOptions){.float_type = floats});
}

/* So small that a few trips fill the first tape, the blocks and the snapshots. */
static DiffOptions tight_loops(int seed) {
    static const int bytes[] = {1, 100, 300, 1000, 3000};
    return (DiffOptions){.loop_bytes = bytes[seed % COUNT_OF(bytes)],
                         .least_snapshots = 1 + seed % 4};
}

static void establish_results(Context *cx, Trial *trial) {
    const Program *program = load(cx, trial->model.rolled, F64);
    CompileOptions plain = {&tcc_target, .skips_optimisation = true,
                            .differentiation = tight_loops(trial->seed)};
    const Export *value = transform_export(cx, find_export(cx, program, "value"), &plain);
    const Export *slope = transform_export(cx, find_export(cx, program, "slope"), &plain);
    Values difference = draw_calm_inputs(cx, trial, value);
    trial->value_outputs = evaluate_by_folding(cx, value->gradient, trial->value_inputs);
    trial->slope_outputs = evaluate_by_folding(cx, slope->graph, trial->slope_inputs);
    check_modes_agree(cx, trial, difference);
}

static void check_variation(Context *cx, Trial *trial, const Variation *v, const char *name) {
    bool is_value = strcmp(name, "value") == 0;
    trial->stage = format(cx, "%s, %s, target %s", name, v->name, v->options.target->name);
    const Program *program = load(cx, v->is_unrolled ? trial->model.unrolled : trial->model.rolled,
                                  v->is_single ? F32 : F64);
    const Export *export = transform_export(cx, find_export(cx, program, name), &v->options);
    ValueList inputs = is_value ? trial->value_inputs : trial->slope_inputs;
    ValueList got = v->runs_code ? evaluate_as_code(cx, program, export, v->options.target, inputs)
                                 : evaluate_by_folding(cx, fullest_graph(export), inputs);
    ValueList want = is_value ? trial->value_outputs : trial->slope_outputs;
    REQUIRE(cx, got.count == want.count);
    FOR_EACH_INDEXED(values_index, values, want)
        expect_same(cx, format(cx, "output %d", values_index), got.items[values_index], values,
                    v->is_single ? 5e-3 : 1e-9);
}

/* The targets take turns, but for those whose instructions this CPU lacks. */
static const Target *target_for(int seed) {
    const Target *native = find_target("native");
    const Target *targets[] = {native, find_target("portable"), find_target("mcu"),
                               native->isa == ISA_AVX512 ? find_target("avx2") : native};
    return targets[seed / 2 % COUNT_OF(targets)];
}

static void check_model(Context *cx, void *state) {
    Trial *trial = state;
    trial->model = random_model(cx, (uint64_t)trial->seed, trial->script);
    establish_results(cx, trial);
    const Target *tcc = &tcc_target;
    int seed = trial->seed;
    DiffOptions tight = tight_loops(seed + 1);
    DiffOptions frugal = {seed % 2,
                          seed % 3,
                          .tape_per_state = 1 + seed % 5,
                          .checkpoint_bytes = seed % 7 * (seed % 7) * (seed % 7) * 4,
                          .batch_parts = seed % 4,
                          .unrolls_layers = seed % 5 == 0,
                          .loop_bytes = tight.loop_bytes,
                          .least_snapshots = 2};
    const Variation variations[] = {
        {"unrolled", .is_unrolled = true, .options = {.target = tcc, .skips_optimisation = true}},
        {"frugal",
         .options = {.target = tcc, .skips_optimisation = true, .differentiation = frugal}},
        {"optimised", .options = {.target = tcc, .differentiation = tight}},
        {"unoptimised code", .runs_code = true,
         .options = {.target = tcc, .skips_optimisation = true, .differentiation = tight}},
        {"code", .runs_code = true, .options = {.target = tcc}},
        {"frugal code", .runs_code = true,
         .options = {.target = tcc, .accumulates = seed % 3 == 0, .differentiation = frugal}},
        {"code", .runs_code = true, .options = {.target = &strips_target}},
        {seed % 2 ? "f32 code" : "code", .is_single = seed % 2, .runs_code = true,
         .options = {.target = target_for(seed)}},
    };
    for (int i = 0; i < COUNT_OF(variations); i++) {
        const Variation *v = &variations[i];
        Thoroughness needed = !v->runs_code                   ? BY_FOLDING
                              : v->options.target->calls_host ? WITH_TCC
                                                              : WITH_CC;
        if (needed > trial->thoroughness) continue;
        check_variation(cx, trial, v, "value");
        if (needed != WITH_CC) check_variation(cx, trial, v, "slope");
    }
}

typedef enum { AGREES, DIFFERS, IS_REFUSED, IS_FAULTY, CRASHES } Verdict;

static Verdict run_trial(Trial trial) {
    Context cx = {0};
    Verdict verdict = AGREES;
    trial.stage = "the two modes";
    if (!context_try(&cx, check_model, &trial)) {
        const char *message = cx.out_of_memory ? "out of memory\n" : cx.last_diagnostic->rendered;
        verdict = strstr(message, NEEDS_UNROLLING) ? IS_REFUSED
                  : strstr(message, ", not ")      ? DIFFERS
                                                   : IS_FAULTY;
        if (verdict != IS_REFUSED && !trial.script)
            fprintf(stderr, "seed %d (%s): %s", trial.seed, trial.stage, message);
    }
    context_release(&cx);
    return verdict;
}

/* In a process of its own, so that a crash names its seed and the others still run. */
static Verdict verdict_of(Trial trial) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL); /* not cmocka's */
        _exit((int)run_trial(trial));
    }
    int status = 0;
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    if (!WIFSIGNALED(status)) return (Verdict)WEXITSTATUS(status);
    if (!trial.script) fprintf(stderr, "seed %d: %s\n", trial.seed, strsignal(WTERMSIG(status)));
    return CRASHES;
}

static void every_way_agrees(void **state) {
    const Run *run = *state;
    int failures = 0, refusals = 0;
    for (int i = 0; i < run->count; i++) {
        Verdict verdict = verdict_of((Trial){run->first + i, .thoroughness = run->thoroughness});
        refusals += verdict == IS_REFUSED;
        failures += verdict != IS_REFUSED && verdict != AGREES;
    }
    assert_int_equal(failures, 0);
    assert_in_range(refusals, 0, 1 + run->count / 8);
}

typedef struct {
    Trial trial;
    Verdict verdict;
} KnownFailure;

static bool fails_alike(const Choices *script, void *state) {
    KnownFailure *failure = state;
    failure->trial.script = script;
    return verdict_of(failure->trial) == failure->verdict;
}

static void print_model(Context *cx, void *seed) {
    KnownFailure failure = {{*(int *)seed, .thoroughness = BY_FOLDING}, AGREES};
    RandomModel model = random_model(cx, (uint64_t)failure.trial.seed, NULL);
    while ((failure.verdict = verdict_of(failure.trial)) == AGREES &&
           failure.trial.thoroughness < WITH_CC)
        failure.trial.thoroughness++;
    if (failure.verdict != AGREES) model = shrink_model(cx, model, fails_alike, &failure);
    printf("# k = %d\n%s", model.k, model.rolled);
}

static json_t *nested_json(Type type, const double **next) {
    if (!type.rank)
        return is_float(type.dtype) ? json_real(*(*next)++)
                                    : json_integer((json_int_t) * (*next)++);
    json_t *rows = json_array();
    for (int64_t i = 0; i < type.dims[0]; i++)
        json_array_append_new(rows,
                              nested_json((Type){type.dtype, type.rank - 1, type.dims + 1}, next));
    return rows;
}

/* With no expected results, since the tests of firmware take those from this machine. */
static void write_case(Context *cx, void *seed) {
    Trial trial = {.seed = *(int *)seed};
    trial.model = random_model(cx, (uint64_t)trial.seed, NULL);
    const Export *value = find_export(cx, load(cx, trial.model.rolled, F64), "value");
    CompileOptions plain = {&tcc_target, .skips_optimisation = true,
                            .differentiation = tight_loops(trial.seed)};
    draw_calm_inputs(cx, &trial, transform_export(cx, value, &plain));
    json_t *inputs = json_object();
    FOR_EACH_INDEXED(i, input, value->graph->inputs) {
        const double *next = trial.value_inputs.items[i].items;
        json_object_set_new(inputs, input->name, nested_json(input->type, &next));
    }
    const char *text = format(
        cx, "[{\"fn\": \"value\", \"grad\": true, \"rel\": 1e-8, \"abs\": 1e-8, \"inputs\": %s}]",
        json_text(cx, inputs));
    json_decref(inputs);
    OutputFile files[] = {{"random.json", {text, strlen(text)}},
                          {"random.gd", {trial.model.rolled, strlen(trial.model.rolled)}}};
    write_files(cx, files, COUNT_OF(files));
}

int main(int argc, char **argv) {
    Run run = {argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0,
               argc > 2 ? (int)strtol(argv[2], NULL, 10) : by_depth(16, 60, 300), WITH_CC};
    if (argc > 3) run.thoroughness = strcmp(argv[3], "fold") == 0 ? BY_FOLDING : WITH_TCC;
    if (argc == 2 || (argc == 3 && strcmp(argv[2], "case") == 0)) {
        Context cx = {0};
        bool printed = context_try(&cx, argc == 2 ? print_model : write_case, &run.first);
        context_release(&cx);
        return !printed;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(every_way_agrees, &run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
