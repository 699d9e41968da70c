/* gradc.h, used as its comments describe. */
#include "api/gradc.h"
#include "base/text.h"
#include "support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char fit[] = "const N = 2\n"
                          "struct Line { flag: bool, slope: f64[N], none: f32[0], offset: f32 }\n"
                          "# How far off it is.\n"
                          "export fn miss(param line: Line, x: f64[N], scale: f32) -> f64 =\n"
                          "    scale * (dot(line.slope, x) + line.offset)^2\n"
                          "export fn bump(inout counts: i32[3], at: i32) {\n"
                          "    assert at != 7, \"seven is unlucky\"\n"
                          "    counts[at] += 1\n"
                          "}\n";

static const char *const engines[] = {"tcc", "cc", "auto"};

static void release_model(void *model) {
    gradc_model_free(model);
}

static void release_function(void *function) {
    gradc_function_free(function);
}

static gradc_model *new_model(Context *cx) {
    gradc_model *model = gradc_model_new();
    context_defer(cx, release_model, model);
    return model;
}

static void expect_ok(const gradc_model *model, gradc_status status) {
    if (status != GRADC_OK) fail_msg("%s", gradc_get_diagnostic(model, 0)->text);
}

static void expect_error(const gradc_model *model, gradc_status status, const char *words) {
    assert_int_equal(status, GRADC_ERROR);
    assert_contains(gradc_get_diagnostic(model, 0)->message, words);
}

static gradc_model *fit_model(Context *cx) {
    gradc_model *model = new_model(cx);
    expect_ok(model, gradc_compile_string(model, "fit.gd", fit));
    return model;
}

/* The model is freed at once, since a function must not need it. */
static gradc_function *fit_function(Context *cx, const char *name, gradc_mode mode,
                                    const char *engine) {
    gradc_model *model = gradc_model_new();
    gradc_function *function;
    expect_ok(model, gradc_set_option(model, GRADC_OPTION_ENGINE, engine));
    expect_ok(model, gradc_compile_string(model, "fit.gd", fit));
    expect_ok(model, gradc_jit(model, name, mode, &function));
    gradc_model_free(model);
    context_defer(cx, release_function, function);
    return function;
}

static void exports_are_described(Context *cx) {
    gradc_model *model = fit_model(cx);
    const gradc_export *miss = gradc_get_export(model, 0);
    assert_string_equal(miss->name, "miss");
    assert_contains(miss->comment, "How far off it is.");
    assert_true(miss->has_gradient);
    assert_false(gradc_get_export(model, 1)->has_gradient);
    assert_int_equal(gradc_get_tensor(gradc_get_export(model, 1), 0)->role, GRADC_INOUT);
    assert_null(gradc_get_export(model, 2));

    Strings names = {0};
    for (size_t i = 0; gradc_get_tensor(miss, i); i++)
        PUSH(cx, names, gradc_get_tensor(miss, i)->name);
    assert_string_equal(join(cx, names, " "),
                        "line.flag line.slope line.none line.offset x scale out d_out "
                        "d_line.flag d_line.slope d_line.none d_line.offset");
    const gradc_tensor *slope = gradc_get_tensor(miss, 9);
    assert_int_equal(slope->role, GRADC_GRADIENT);
    assert_int_equal(slope->type, GRADC_F64);
    assert_int_equal(slope->rank, 1);
    assert_int_equal(slope->shape[0], 2);
    assert_int_equal(slope->bytes, 16);
}

static void gradients_reach_the_fields_of_a_padded_struct(Context *cx) {
    for (int i = 0; i < COUNT_OF(engines); i++) {
        gradc_function *miss = fit_function(cx, "miss", GRADC_VALUE_AND_GRADIENT, engines[i]);
        double *slope = gradc_data(miss, "line.slope");
        double *x = gradc_data(miss, "x");
        slope[0] = 1, slope[1] = 2, x[0] = 3, x[1] = 4;
        *(float *)gradc_data(miss, "line.offset") = -6;
        *(float *)gradc_data(miss, "scale") = 0.5F;
        assert_int_equal(gradc_call(miss), GRADC_OK);
        assert_null(gradc_call_error(miss));
        assert_close(*(double *)gradc_data(miss, "out"), 12.5, 0);
        assert_close(((double *)gradc_data(miss, "d_line.slope"))[1], 20, 0);

        *(double *)gradc_data(miss, "d_out") = -2;
        assert_int_equal(gradc_call(miss), GRADC_OK);
        assert_close(*(float *)gradc_data(miss, "d_line.offset"), -10, 0);
        assert_null(gradc_data(miss, "d_x"));
    }
}

static void a_failed_call_names_its_place_and_keeps_the_state(Context *cx) {
    for (int i = 0; i < COUNT_OF(engines); i++) {
        gradc_function *bump = fit_function(cx, "bump", GRADC_VALUE, engines[i]);
        int32_t *at = gradc_data(bump, "at");
        *at = 1;
        assert_int_equal(gradc_call(bump), GRADC_OK);
        *at = 3;
        assert_int_equal(gradc_call(bump), GRADC_RANGE_ERROR);
        assert_int_equal(gradc_call_error(bump)->line, 8);
        assert_contains(gradc_call_error(bump)->message, "range error");
        *at = 7;
        assert_int_equal(gradc_call(bump), GRADC_ASSERT_FAILED);
        assert_contains(gradc_call_error(bump)->text, "fit.gd:7:");
        assert_contains(gradc_call_error(bump)->message, "seven is unlucky");
        *at = 1;
        assert_int_equal(gradc_call(bump), GRADC_OK);
        assert_null(gradc_call_error(bump));
        assert_memory_equal(gradc_data(bump, "counts"), ((int32_t[]){0, 2, 0}), 12);
    }
}

static void tensors_that_share_a_name_go_by_position(Context *cx) {
    gradc_model *model = new_model(cx);
    gradc_function *f;
    expect_ok(model,
              gradc_compile_string(model, "m.gd",
                                   "export fn f(param x: f64, d_x: f64) -> f64 = 3 * x + d_x"));
    expect_ok(model, gradc_jit(model, "f", GRADC_VALUE_AND_GRADIENT, &f));
    context_defer(cx, release_function, f);
    assert_null(gradc_data(f, "d_x"));
    assert_int_equal(gradc_get_tensor(gradc_get_export(model, 0), 4)->role, GRADC_GRADIENT);
    assert_int_equal(gradc_call(f), GRADC_OK);
    assert_close(*(double *)gradc_data_at(f, 4), 3, 0);
    assert_null(gradc_data_at(f, 5));
}

static void options_shape_the_c(Context *cx) {
    gradc_model *model = new_model(cx);
    const char *source;
    const char *header;
    expect_ok(model, gradc_set_option(model, GRADC_OPTION_DEFINE, "N=5"));
    expect_ok(model, gradc_set_option(model, GRADC_OPTION_FLOAT, "f32"));
    expect_ok(model, gradc_compile_file(model, scratch_file(cx, "my-fit.gd", fit)));
    expect_ok(model, gradc_generate(model, &source, &header));
    assert_contains(source, "#include \"my-fit.h\"");
    assert_contains(header, "int my_fit_miss_backward(");
    assert_contains(header, "const float x[5]");

    expect_ok(model, gradc_set_option(model, GRADC_OPTION_HEADER, "gen/other.h"));
    expect_ok(model, gradc_set_option(model, GRADC_OPTION_PREFIX, "ctl"));
    expect_ok(model, gradc_generate(model, &source, &header));
    assert_contains(source, "#include \"gen/other.h\"");
    assert_contains(header, "int ctl_bump(");
}

static void an_error_has_a_place_and_allows_another_try(Context *cx) {
    gradc_model *model = new_model(cx);
    assert_int_equal(gradc_compile_string(model, "a.gd", "\nexport fn f(x: f32) -> f32 = y"),
                     GRADC_ERROR);
    const gradc_diagnostic *error = gradc_get_diagnostic(model, 0);
    assert_true(error->is_error);
    assert_string_equal(error->file, "a.gd");
    assert_int_equal(error->line, 2);
    assert_int_equal(error->column, 30);
    assert_null(gradc_get_diagnostic(model, 1));

    expect_ok(model, gradc_compile_string(model, "fit.gd", fit));
    assert_null(gradc_get_diagnostic(model, 0));
}

static void misuse_is_an_error(Context *cx) {
    gradc_model *model = new_model(cx);
    gradc_function *function;
    const char *text;
    expect_error(model, gradc_generate(model, &text, &text), "not been compiled");
    expect_error(model, gradc_jit(model, NULL, GRADC_VALUE, &function), "not been compiled");
    expect_error(model, gradc_compile_string(model, "m.gd", NULL), "NULL");
    expect_error(model, gradc_compile_file(model, "absent.gd"), "absent.gd");
    expect_error(model, gradc_set_option(model, GRADC_OPTION_TARGET, "z80"), "portable");
    expect_error(model, gradc_set_option(model, (gradc_option)15, "x"), "no option 15");

    model = fit_model(cx);
    expect_error(model, gradc_compile_string(model, "m.gd", fit), "already compiled");
    expect_error(model, gradc_set_option(model, GRADC_OPTION_DEFINE, "N=3"), "too late");
    expect_error(model, gradc_jit(model, NULL, GRADC_VALUE, &function), "miss, bump");
    expect_error(model, gradc_jit(model, "mis", GRADC_VALUE, &function), "did you mean 'miss'");
    expect_error(model, gradc_jit(model, "bump", GRADC_VALUE_AND_GRADIENT, &function), "`param`");
    assert_null(function);
}

enum { THREADS = 8, ROUNDS = 5 };

typedef struct {
    pthread_t thread;
    int factor;
    int right_answers;
} Worker;

static void *work(void *state) {
    Worker *worker = state;
    char source[100];
    snprintf(source, sizeof source, "export fn f(param x: f64) -> f64 = %d * exp(x)",
             worker->factor);
    for (int round = 0; round < ROUNDS; round++) {
        gradc_model *model = gradc_model_new();
        gradc_function *f = NULL;
        if (!gradc_set_option(model, GRADC_OPTION_ENGINE, round ? "tcc" : "cc") &&
            !gradc_compile_string(model, "m.gd", source) &&
            !gradc_jit(model, NULL, GRADC_VALUE_AND_GRADIENT, &f) && !gradc_call(f))
            worker->right_answers += *(double *)gradc_data(f, "d_x") == worker->factor;
        gradc_function_free(f);
        gradc_model_free(model);
    }
    return NULL;
}

static void threads_compile_at_once(Context *cx) {
    Worker *workers = NEW_ARRAY(cx, Worker, THREADS);
    for (int i = 0; i < THREADS; i++) {
        /* Pairs share a model, and so race for one entry in the cache. */
        workers[i].factor = 2 + i / 2;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(workers[i].right_answers, ROUNDS);
}

/* How many of this process's mappings have these permissions, such as " r-xp ". */
static int count_mappings(const char *permissions) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int count = 0;
    for (char line[BUFSIZ]; fgets(line, sizeof line, maps);)
        count += strstr(line, permissions) != NULL;
    fclose(maps);
    return count;
}

static void code_from_libtcc_is_read_only_and_goes_with_its_function(Context *cx) {
    gradc_model *model = fit_model(cx);
    gradc_function *f;
    int read_only = count_mappings(" r-xp "), writable = count_mappings(" rwxp ");
    expect_ok(model, gradc_set_option(model, GRADC_OPTION_ENGINE, "tcc"));
    expect_ok(model, gradc_jit(model, "miss", GRADC_VALUE, &f));
    assert_int_equal(count_mappings(" r-xp "), read_only + 1);
    assert_int_equal(count_mappings(" rwxp "), writable);
    gradc_function_free(f);
    assert_int_equal(count_mappings(" r-xp "), read_only);
}

static double doubled(double x) {
    return 2 * x;
}

static double tripled(double x) {
    return 3 * x;
}

/* The second and third share one entry of the cache under "cc", but not their addresses. */
static void each_function_keeps_the_extern_that_it_was_given(Context *cx) {
    for (int i = 0; i < 2; i++) {
        gradc_model *model = new_model(cx);
        gradc_function *f[3];
        expect_ok(model, gradc_set_option(model, GRADC_OPTION_ENGINE, engines[i]));
        expect_ok(model, gradc_compile_string(model, "m.gd",
                                              "extern fn gain(x: f64) -> f64\n"
                                              "export fn f(x: f64) -> f64 = gain(x + 1)\n"));
        expect_error(model, gradc_jit(model, "f", GRADC_VALUE, f), "gradc_define_extern");
        expect_error(model, gradc_define_extern(model, "gain", NULL), "is NULL");
        for (int j = 0; j < COUNT_OF(f); j++) {
            expect_ok(model, gradc_define_extern(model, "gain",
                                                 (gradc_c_function)(j % 2 ? tripled : doubled)));
            expect_ok(model, gradc_jit(model, "f", GRADC_VALUE, &f[j]));
            context_defer(cx, release_function, f[j]);
        }
        for (int j = 0; j < COUNT_OF(f); j++) {
            assert_int_equal(gradc_call(f[j]), GRADC_OK);
            assert_true(*(double *)gradc_data(f[j], "out") == 2 + j % 2);
        }
    }
}

static void a_run_time_length_sizes_its_tensors(Context *cx) {
    gradc_model *model = new_model(cx);
    expect_ok(model,
              gradc_compile_string(model, "rows.gd",
                                   "struct P { tag: i8, x: f64 }\n"
                                   "export fn f(n: i32, param p: P[n]) = sum([v^2 for v in p.x])"));
    const gradc_tensor *described = gradc_get_tensor(gradc_get_export(model, 0), 2);
    assert_string_equal(described->length, "n");
    assert_int_equal(described->row_bytes, sizeof(double));
    assert_int_equal(described->shape[0], 0);

    gradc_function *f;
    expect_ok(model, gradc_jit(model, NULL, GRADC_VALUE_AND_GRADIENT, &f));
    context_defer(cx, release_function, f);
    const double *out = gradc_data(f, "out");
    assert_int_equal(gradc_call(f), GRADC_OK);
    assert_int_equal(gradc_set_length(f, "n", 2), GRADC_OK);
    memcpy(gradc_data(f, "p.x"), (double[]){3, 4}, 2 * sizeof(double));
    assert_int_equal(gradc_set_length(f, "n", 100), GRADC_OK);
    ((double *)gradc_data(f, "p.x"))[99] = 5;
    assert_int_equal(gradc_call(f), GRADC_OK);
    assert_true(*out == 50 && ((double *)gradc_data(f, "d_p.x"))[99] == 10);

    int32_t *n = gradc_data(f, "n");
    *n = 1;
    assert_int_equal(gradc_call(f), GRADC_OK);
    assert_true(*out == 9);
    *n = 101;
    assert_int_equal(gradc_call(f), GRADC_RANGE_ERROR);
    assert_contains(gradc_call_error(f)->message, "gradc_set_length");
    assert_int_equal(gradc_set_length(f, "n", -1), GRADC_ERROR);
    assert_int_equal(gradc_set_length(f, "m", 1), GRADC_ERROR);
    assert_contains(gradc_call_error(f)->message, "no run-time length 'm'");
}

static void release_code(void *code) {
    gradc_code_free(code);
}

static void sizes_come_from_shapes(Context *cx) {
    static const char text[] = "const N\nconst M\n"
                               "# Steps.\n"
                               "export fn f(param x: f64[N + 1, 2]) = x[1:] - x[:-1]\n"
                               "export fn g(y: f64[M]) = y\n";
    gradc_model *model = new_model(cx);
    const gradc_outline *outline;
    expect_error(model, gradc_read_outline(model, "m.gd", "export fn", &outline), "expected");
    assert_null(outline);
    expect_ok(model, gradc_read_outline(model, "m.gd", text, &outline));
    assert_int_equal(outline->export_count, 2);
    assert_string_equal(outline->exports[0]->comment, "Steps.");
    assert_string_equal(outline->exports[1]->declaration, "export fn g(y: f64[M])");
    const gradc_tensor *x = gradc_get_tensor(outline->exports[0], 0);
    assert_true(x->role == GRADC_PARAM && x->shape[0] == -1 && x->shape[1] == 2);

    expect_error(model, gradc_give_shape(model, "x", 1, (int64_t[]){-1}), "negative");
    expect_ok(model, gradc_give_shape(model, "x", 2, (int64_t[]){5, 2}));
    expect_error(model, gradc_compile_string(model, "m.gd", outline->text), "'M' has no value");
    expect_ok(model, gradc_set_option(model, GRADC_OPTION_EXPORT, "f"));
    expect_ok(model, gradc_compile_string(model, "m.gd", outline->text));
    assert_int_equal(gradc_get_tensor(gradc_get_export(model, 0), 1)->shape[0], 4);
    assert_null(gradc_get_export(model, 1));
    expect_error(model, gradc_give_shape(model, "x", 0, NULL), "too late");
}

static void code_keeps_a_tape_for_each_call(Context *cx) {
    gradc_model *model = fit_model(cx);
    gradc_code *code;
    expect_error(model, gradc_jit_code(model, "miss", (uint8_t[6]){1}, &code), "no float");
    expect_ok(model, gradc_jit_code(model, "miss", (uint8_t[]){0, 1, 0, 0, 1, 0}, &code));
    context_defer(cx, release_code, code);
    uint8_t flag = 0;
    double slope[] = {1, 2}, x[2][2] = {{1, 1}, {2, 3}}, out[2], d_out = 10, d_slope[2], d_x[2];
    float none, offset = 1, scale = 2;
    void *tensors[2][7] = {{&flag, slope, &none, &offset, x[0], &scale, &out[0]},
                           {&flag, slope, &none, &offset, x[1], &scale, &out[1]}};
    void *derivatives[] = {NULL, d_slope, NULL, NULL, d_x, NULL, &d_out}, *tapes[2];
    for (int i = 0; i < 2; i++) {
        tapes[i] = allocate(cx, 1, gradc_workspace_bytes(code));
        assert_int_equal(gradc_forward(code, tapes[i], tensors[i]), 0);
    }
    assert_true(out[0] == 32 && out[1] == 162);
    assert_int_equal(gradc_backward(code, tapes[0], tensors[0], derivatives), 0);
    assert_true(d_slope[1] == 160 && d_x[1] == 320);
    assert_int_equal(gradc_backward(code, tapes[1], tensors[1], derivatives), 0);
    assert_true(d_slope[1] == 1080 && d_x[1] == 720);
}

static void code_explains_its_failure(Context *cx) {
    gradc_model *model = fit_model(cx);
    gradc_code *code;
    expect_ok(model, gradc_jit_code(model, "bump", NULL, &code));
    context_defer(cx, release_code, code);
    int32_t counts[3] = {0}, at = 1;
    void *tensors[] = {counts, &at}, *workspace = allocate(cx, 1, gradc_workspace_bytes(code));
    assert_null(gradc_explain_failure(code, gradc_forward(code, workspace, tensors)));
    assert_int_equal(counts[1], 1);
    at = 7;
    assert_contains(gradc_explain_failure(code, gradc_forward(code, workspace, tensors))->text,
                    "fit.gd:7:");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(exports_are_described),
        TEST(gradients_reach_the_fields_of_a_padded_struct),
        TEST(a_failed_call_names_its_place_and_keeps_the_state),
        TEST(tensors_that_share_a_name_go_by_position),
        TEST(options_shape_the_c),
        TEST(an_error_has_a_place_and_allows_another_try),
        TEST(each_function_keeps_the_extern_that_it_was_given),
        TEST(a_run_time_length_sizes_its_tensors),
        TEST(sizes_come_from_shapes),
        TEST(code_keeps_a_tape_for_each_call),
        TEST(code_explains_its_failure),
        TEST(misuse_is_an_error),
        TEST(code_from_libtcc_is_read_only_and_goes_with_its_function),
        TEST(threads_compile_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
