/* The public interface: who owns which memory, and for how long. */
#include "api/gradc.h"

#include "api/describe_export.h"
#include "api/error_boundary.h"
#include "api/settings.h"
#include "base/text.h"
#include "driver/shared_code.h"
#include "jit/link.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef VECTOR(const gradc_export *) Descriptions;

struct gradc_model {
    atomic_int holders; /* the caller and each function, whose errors quote the source */
    Report report;

    Context settings_cx;
    Settings settings;
    Linkage linkage;
    Leaves given_shapes;

    Context outline_cx;

    Context program_cx;
    const Program *program; /* NULL until compiled */
    Descriptions exports;

    Context generated_cx;
};

struct gradc_function {
    gradc_model *model;
    Report report;
    Context cx;
    const Callable *callable;
    int failure; /* the last call's status */
};

struct gradc_code {
    gradc_model *model;
    Report report;
    Context cx;
    SharedCode shared;
};

const char *gradc_version(void) {
    return GRADC_VERSION;
}

gradc_model *gradc_model_new(void) {
    gradc_model *model = calloc(1, sizeof *model);
    if (!model) return NULL;
    atomic_init(&model->holders, 1);
    model->settings = default_settings();
    model->linkage.help = "\nhelp: supply it with gradc_define_extern, before gradc_jit";
    model->settings.model.linkage = &model->linkage;
    return model;
}

void gradc_model_free(gradc_model *model) {
    if (!model || atomic_fetch_sub(&model->holders, 1) > 1) return;
    clear_report(&model->report);
    context_release(&model->generated_cx);
    context_release(&model->program_cx);
    context_release(&model->outline_cx);
    context_release(&model->settings_cx);
    free(model);
}

const gradc_diagnostic *gradc_get_diagnostic(const gradc_model *model, size_t index) {
    return report_item(&model->report, index);
}

static const char *copy_argument(Context *cx, const char *text, const char *what) {
    if (!text) fail_at(cx, NOWHERE, "%s is NULL", what);
    return copy_string(cx, text, strlen(text));
}

static void refuse_if_compiled(Context *cx, const gradc_model *model, const char *what) {
    if (model->program)
        fail_at(cx, NOWHERE, "it is too late for '%s': the model is compiled", what);
}

typedef struct {
    gradc_model *model;
    gradc_option option;
    const char *value;
} OptionRequest;

static void set_option(Context *cx, void *state) {
    const OptionRequest *setting = state;
    const char *value = copy_argument(cx, setting->value, "the option's value");
    if (setting->option <= GRADC_OPTION_FLOAT || setting->option == GRADC_OPTION_EXPORT)
        refuse_if_compiled(cx, setting->model, value);
    const char *expected = apply_option(cx, &setting->model->settings, setting->option, value);
    if (expected) fail_at(cx, NOWHERE, "this option takes %s, not '%s'", expected, value);
}

gradc_status gradc_set_option(gradc_model *model, gradc_option option, const char *value) {
    return run_protected(&model->report, &model->settings_cx, set_option,
                         &(OptionRequest){model, option, value});
}

typedef struct {
    gradc_model *model;
    Leaf leaf;
} ShapeRequest;

static void give_shape(Context *cx, void *state) {
    const ShapeRequest *job = state;
    const char *name = copy_argument(cx, job->leaf.path, "the tensor's name");
    refuse_if_compiled(cx, job->model, name);
    Type type = job->leaf.type;
    bool is_shape = type.rank == 0 || (type.rank > 0 && type.dims);
    for (int axis = 0; is_shape && axis < type.rank; axis++) is_shape = type.dims[axis] >= 0;
    if (!is_shape) fail_at(cx, NOWHERE, "the shape of '%s' is NULL or negative", name);
    if (type.rank) type.dims = duplicate(cx, type.dims, (size_t)type.rank, sizeof *type.dims);
    PUSH(cx, job->model->given_shapes, (Leaf){name, .type = type});
}

gradc_status gradc_give_shape(gradc_model *model, const char *tensor, int rank,
                              const int64_t *shape) {
    return run_protected(&model->report, &model->settings_cx, give_shape,
                         &(ShapeRequest){model, {tensor, .type = {.rank = rank, .dims = shape}}});
}

typedef struct {
    gradc_model *model;
    const char *path;
    bool has_text;
    const char *text;
    ElabOptions options; /* with the sizes that were inferred */
    const Program *program;
    Descriptions exports;
    const gradc_outline *outline;
} CompileRequest;

static const Source *requested_source(Context *cx, const CompileRequest *job) {
    const char *path = copy_argument(cx, job->path, "the model's name");
    if (!job->has_text) return read_source(cx, NOWHERE, path);
    const char *text = copy_argument(cx, job->text, "the model's text");
    return source_of_text(cx, path, text, strlen(text));
}

static void read_outline(Context *cx, void *state) {
    CompileRequest *job = state;
    job->outline = describe_model(cx, requested_source(cx, job), &job->model->settings.model);
}

gradc_status gradc_read_outline(gradc_model *model, const char *name, const char *text,
                                const gradc_outline **outline) {
    context_release(&model->outline_cx);
    CompileRequest job = {.model = model, .path = name, .has_text = text != NULL, .text = text};
    gradc_status status = run_protected(&model->report, &model->outline_cx, read_outline, &job);
    *outline = status == GRADC_OK ? job.outline : NULL;
    return status;
}

static void compile(Context *cx, void *state) {
    CompileRequest *job = state;
    if (job->model->program) fail_at(cx, NOWHERE, "this model is already compiled");
    const Source *source = requested_source(cx, job);
    job->options = job->model->settings.model;
    /* The list outlives a failure, so it must move before it grows. */
    job->options.defines.capacity = job->options.defines.count;
    if (job->model->given_shapes.count)
        infer_sizes(cx, source, &job->options, job->model->given_shapes);
    job->program = load_source(cx, source, &job->options);
    FOR_EACH(export, job->program->exports) PUSH(cx, job->exports, describe_export(cx, export));
}

static gradc_status run_compilation(CompileRequest job) {
    gradc_model *model = job.model;
    gradc_status status = run_protected(&model->report, &model->program_cx, compile, &job);
    if (status == GRADC_OK) {
        model->settings.model = job.options;
        model->program = job.program;
        model->exports = job.exports;
    } else if (!model->program) {
        context_release(&model->program_cx);
    }
    return status;
}

gradc_status gradc_compile_file(gradc_model *model, const char *path) {
    return run_compilation((CompileRequest){.model = model, .path = path});
}

gradc_status gradc_compile_string(gradc_model *model, const char *name, const char *text) {
    return run_compilation(
        (CompileRequest){.model = model, .path = name, .has_text = true, .text = text});
}

const gradc_export *gradc_get_export(const gradc_model *model, size_t index) {
    return index < (size_t)model->exports.count ? model->exports.items[index] : NULL;
}

static const Program *compiled_program(Context *cx, const gradc_model *model) {
    if (!model->program) fail_at(cx, NOWHERE, "this model has not been compiled");
    return model->program;
}

typedef struct {
    const gradc_model *model;
    Emitted emitted;
} GenerateRequest;

static void generate(Context *cx, void *state) {
    GenerateRequest *job = state;
    job->emitted =
        generate_with_settings(cx, compiled_program(cx, job->model), &job->model->settings);
}

gradc_status gradc_generate(gradc_model *model, const char **source, const char **header) {
    context_release(&model->generated_cx);
    GenerateRequest job = {.model = model};
    gradc_status status = run_protected(&model->report, &model->generated_cx, generate, &job);
    if (status != GRADC_OK) context_release(&model->generated_cx);
    *source = status == GRADC_OK ? job.emitted.source : NULL;
    *header = status == GRADC_OK ? job.emitted.header : NULL;
    return status;
}

typedef struct {
    Linkage *linkage;
    const char *name;
    gradc_c_function address;
} ExternRequest;

static void define_extern(Context *cx, void *state) {
    const ExternRequest *job = state;
    const char *name = copy_argument(cx, job->name, "the function's name");
    if (!job->address) fail_at(cx, NOWHERE, "the address of '%s' is NULL", name);
    name_put(cx, &job->linkage->defined, name, (const void *)job->address);
}

gradc_status gradc_define_extern(gradc_model *model, const char *name, gradc_c_function address) {
    return run_protected(&model->report, &model->settings_cx, define_extern,
                         &(ExternRequest){&model->linkage, name, address});
}

typedef struct {
    gradc_function *function;
    const char *name;
    gradc_mode mode;
} JitRequest;

static void jit(Context *cx, void *state) {
    const JitRequest *job = state;
    const gradc_model *model = job->function->model;
    const Program *program = compiled_program(cx, model);
    CallOptions options = model->settings.call;
    options.with_gradient = job->mode == GRADC_VALUE_AND_GRADIENT;
    if (!options.with_gradient && job->mode != GRADC_VALUE)
        fail_at(cx, NOWHERE, "there is no mode %d in libgradc " GRADC_VERSION, (int)job->mode);
    job->function->callable =
        compile_callable(cx, program, find_export(cx, program, job->name), &options);
}

gradc_status gradc_jit(gradc_model *model, const char *name, gradc_mode mode,
                       gradc_function **function) {
    *function = calloc(1, sizeof **function);
    if (!*function) return report_out_of_memory(&model->report);
    (*function)->model = model;
    atomic_fetch_add(&model->holders, 1);
    gradc_status status =
        run_protected(&model->report, &(*function)->cx, jit, &(JitRequest){*function, name, mode});
    if (status != GRADC_OK) {
        gradc_function_free(*function);
        *function = NULL;
    }
    return status;
}

void gradc_function_free(gradc_function *function) {
    if (!function) return;
    clear_report(&function->report);
    context_release(&function->cx);
    gradc_model_free(function->model);
    free(function);
}

typedef struct {
    const Callable *callable;
    const char *name;
    int64_t rows;
} LengthRequest;

static void resize(Context *cx, void *state) {
    const LengthRequest *job = state;
    if (!job->name) fail_at(cx, NOWHERE, "the length's name is NULL");
    set_length(cx, job->callable, job->name, job->rows);
}

gradc_status gradc_set_length(gradc_function *function, const char *name, int64_t rows) {
    Context cx = {0};
    gradc_status status = run_protected(&function->report, &cx, resize,
                                        &(LengthRequest){function->callable, name, rows});
    context_release(&cx);
    function->failure = status;
    return status;
}

static const NamedArray *tensor_at(const Callable *callable, size_t index) {
    const NamedArrays lists[] = {callable->arguments, callable->results, callable->cotangents,
                                 callable->gradients};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        if (index < (size_t)lists[i].count) return &lists[i].items[index];
        index -= (size_t)lists[i].count;
    }
    return NULL;
}

void *gradc_data_at(gradc_function *function, size_t index) {
    const NamedArray *tensor = tensor_at(function->callable, index);
    return tensor ? tensor->array.data : NULL;
}

void *gradc_data(gradc_function *function, const char *name) {
    void *data = NULL;
    int matches = 0;
    const NamedArray *tensor;
    for (size_t i = 0; (tensor = tensor_at(function->callable, i)); i++)
        if (strcmp(tensor->name, name) == 0) {
            data = tensor->array.data;
            matches++;
        }
    return matches == 1 ? data : NULL;
}

static void explain_failure(Context *cx, void *state) {
    const gradc_function *function = state;
    fail_call(cx, function->callable, function->failure);
}

gradc_status gradc_call(gradc_function *function) {
    function->failure = try_call(function->callable);
    if (!function->failure) return GRADC_OK;
    Context cx = {0};
    run_protected(&function->report, &cx, explain_failure, function);
    context_release(&cx);
    return failure_kind(function->failure) == STATUS_RANGE_ERROR ? GRADC_RANGE_ERROR
                                                                 : GRADC_ASSERT_FAILED;
}

const gradc_diagnostic *gradc_call_error(const gradc_function *function) {
    return function->failure ? report_item(&function->report, 0) : NULL;
}

typedef struct {
    gradc_code *code;
    const char *name;
    const uint8_t *wanted;
} CodeRequest;

static void jit_code(Context *cx, void *state) {
    const CodeRequest *job = state;
    const gradc_model *model = job->code->model;
    const Program *program = compiled_program(cx, model);
    job->code->shared = compile_shared_code(cx, program, find_export(cx, program, job->name),
                                            model->settings.call, job->wanted);
}

gradc_status gradc_jit_code(gradc_model *model, const char *name, const uint8_t *wanted,
                            gradc_code **code) {
    *code = calloc(1, sizeof **code);
    if (!*code) return report_out_of_memory(&model->report);
    (*code)->model = model;
    atomic_fetch_add(&model->holders, 1);
    gradc_status status =
        run_protected(&model->report, &(*code)->cx, jit_code, &(CodeRequest){*code, name, wanted});
    if (status != GRADC_OK) {
        gradc_code_free(*code);
        *code = NULL;
    }
    return status;
}

void gradc_code_free(gradc_code *code) {
    if (!code) return;
    clear_report(&code->report);
    context_release(&code->cx);
    gradc_model_free(code->model);
    free(code);
}

size_t gradc_workspace_bytes(const gradc_code *code) {
    return code->shared.workspace_bytes;
}

int gradc_forward(const gradc_code *code, void *workspace, void *const *tensors) {
    return run_forward(&code->shared, workspace, tensors);
}

int gradc_backward(const gradc_code *code, void *workspace, void *const *tensors,
                   void *const *derivatives) {
    return run_backward(&code->shared, workspace, tensors, derivatives);
}

typedef struct {
    const MachineCode *machine_code;
    int failure;
} FailureRequest;

static void explain_code_failure(Context *cx, void *state) {
    const FailureRequest *job = state;
    fail_in_code(cx, job->machine_code, job->failure);
}

const gradc_diagnostic *gradc_explain_failure(gradc_code *code, int failure) {
    if (!failure) return NULL;
    Context cx = {0};
    run_protected(&code->report, &cx, explain_code_failure,
                  &(FailureRequest){&code->shared.machine_code, failure});
    context_release(&cx);
    return report_item(&code->report, 0);
}
