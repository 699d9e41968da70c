/* What `gradc show` prints must compile, and give the model's own results and failures. */
#include "base/text.h"
#include "decompile/show.h"
#include "diff/generator.h"
#include "driver/callable.h"
#include "driver/pipeline.h"
#include "gradcheck/random_inputs.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

/* Enough for draw_input to reach the indices and signs that most models need. An export that none
 * of them suits gets more. */
enum { ATTEMPTS = 8, MOST_ATTEMPTS = 32 };

static const int64_t lengths[ATTEMPTS] = {0, 1, 3, 12, 70, 2, 130, 9};

static NamedArrays joined(Context *cx, NamedArrays first, NamedArrays second) {
    NamedArrays all = {0};
    FOR_EACH(item, first) PUSH(cx, all, item);
    FOR_EACH(item, second) PUSH(cx, all, item);
    return all;
}

static double element(Array array, int64_t index) {
    return convert_scalar(read_element(array.data, array.type.dtype, index), array.type.dtype, F64)
        .real;
}

static void compare(Context *cx, const Export *export, NamedArray got, NamedArray want) {
    assert_string_equal(got.name, want.name);
    assert_true(same_type(got.array.type, want.array.type));
    int64_t count = element_count(want.array.type);
    double largest = 1, tolerance = want.array.type.dtype == F32 ? 1e-4 : 1e-11;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(element(want.array, i))) largest = fmax(largest, fabs(element(want.array, i)));
    for (int64_t i = 0; i < count; i++)
        if (!is_close(element(got.array, i), element(want.array, i), 0, tolerance * largest))
            fail_at(cx, export->at, "as shown, %s%s is %.17g, not %.17g", want.name,
                    position_text(cx, want.array.type, i), element(got.array, i),
                    element(want.array, i));
}

/* The first attempt is all zeros, where kinks and guarded NaNs lie. Returns whether it ran. */
static bool compare_runs(Context *cx, const Export *export, const Callable *model,
                         const Callable *shown, int attempt) {
    Random random = {(uint64_t)attempt};
    FOR_EACH(name, model->lengths) {
        set_length(cx, model, name, lengths[attempt % ATTEMPTS]);
        set_length(cx, shown, name, lengths[attempt % ATTEMPTS]);
    }
    NamedArrays inputs = joined(cx, model->arguments, model->cotangents);
    REQUIRE(cx, shown->arguments.count <= inputs.count);
    FOR_EACH_INDEXED(input_index, input, shown->arguments) {
        Array own = inputs.items[input_index].array;
        bool is_length = false;
        FOR_EACH(name, model->lengths) is_length |= strcmp(name, input.name) == 0;
        if (attempt > 0 && !is_length) draw_input(&random, own.type, own.data, attempt - 1);
        memcpy(input.array.data, own.data, array_bytes(own.type));
    }
    int status = try_call(model);
    int shown_status = try_call(shown);
    if (shown_status % 4 != status % 4)
        fail_at(cx, export->at, "as shown, the status is %d, not %d", shown_status % 4, status % 4);
    if (status != 0) return false;

    NamedArrays results = joined(cx, model->results, model->gradients);
    REQUIRE(cx, shown->results.count == results.count);
    FOR_EACH_INDEXED(result_index, result, shown->results)
        compare(cx, export, result, results.items[result_index]);
    FOR_EACH_INDEXED(updated_index, updated, model->arguments)
        compare(cx, export, shown->arguments.items[updated_index], updated);
    return true;
}

static void round_trip(Context *cx, const Program *program, int wanted_runs) {
    Exports exports = {0};
    FOR_EACH(export, program->exports) PUSH(cx, exports, export);
    const char *text = show_source(cx, program, exports);
    const Program *again = load_model_text(cx, "shown.gd", text, strlen(text), &(ElabOptions){0});

    FOR_EACH_INDEXED(export_index, export, exports) {
        CallOptions options = {.engine = ENGINE_TCC};
        const Callable *shown = compile_callable(
            cx, again, with_trip_limit(cx, again->exports.items[export_index]), &options);
        options.with_gradient = has_mark(export, MARK_PARAM);
        const Callable *model =
            compile_callable(cx, program, with_trip_limit(cx, export), &options);
        int runs = 0;
        for (int attempt = 0; attempt < (runs ? ATTEMPTS : MOST_ATTEMPTS) && runs < wanted_runs;
             attempt++)
            runs += compare_runs(cx, export, model, shown, attempt);
        if (runs == 0) fail_at(cx, export->at, "no input suits this export");
    }
}

typedef struct {
    const char *path;
    int wanted_runs;
} FileTrip;

static void round_trip_file(Context *cx, void *state) {
    const FileTrip *trip = state;
    round_trip(cx, load_model(cx, trip->path, &(ElabOptions){0}), trip->wanted_runs);
}

/* Each in a context of its own, since together they would pass the limit on memory. */
static void round_trip_all(Context *cx, const char *pattern, int wanted_runs) {
    Strings paths = source_paths(cx, pattern);
    FOR_EACH(path, paths) {
        Context own = {0};
        bool passed = context_try(&own, round_trip_file, &(FileTrip){path, wanted_runs});
        const char *error =
            own.last_diagnostic ? format(cx, "%s", own.last_diagnostic->rendered) : path;
        context_release(&own);
        if (!passed) fail_at(cx, NOWHERE, "%s", error);
    }
}

static void every_case(Context *cx) {
    round_trip_all(cx, "tests/cases/*.gd", ATTEMPTS);
}

static void every_workload(Context *cx) {
    round_trip_all(cx, "bench/workloads/*.gd", 2);
}

static void awkward_models(Context *cx) {
    round_trip_all(cx, "tests/decompile/awkward.gd", ATTEMPTS);
}

static void random_models(Context *cx) {
    uint64_t count = (uint64_t)by_depth(15, 60, 300);
    for (uint64_t seed = 0; seed < count; seed++) {
        const char *text = random_model(cx, seed, NULL).rolled,
                   *name = format(cx, "seed%d.gd", (int)seed);
        round_trip(cx, load_model_text(cx, name, text, strlen(text), &(ElabOptions){0}), 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_case), TEST(every_workload), TEST(awkward_models),
                                       TEST(random_models)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
