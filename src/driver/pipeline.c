#include "driver/pipeline.h"

#include "base/limits.h"
#include "base/text.h"
#include "driver/max_ram.h"
#include "driver/warn_wide_types.h"
#include "graph/callee.h"
#include "lower/lower.h"
#include "opt/opt.h"
#include "sparse/sparse.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void sparsify_job(Context *cx, void *export) {
    sparsify(cx, export);
}

Program *load_source(Context *cx, const Source *source, const ElabOptions *options) {
    Program *program = elaborate(cx, source, options);
    FOR_EACH(export, program->exports) run_within_memory(cx, export->at, sparsify_job, export);
    return program;
}

Program *load_model(Context *cx, const char *path, const ElabOptions *options) {
    return load_source(cx, read_source(cx, NOWHERE, path), options);
}

const Source *source_of_text(Context *cx, const char *path, const char *text, size_t length) {
    if (length > LIMIT_SOURCE_BYTES)
        fail_at(cx, NOWHERE, "%s is over the limit of %zu MiB for a source", path,
                LIMIT_SOURCE_BYTES >> 20);
    return new_source(cx, path, text, length);
}

Program *load_model_text(Context *cx, const char *path, const char *text, size_t length,
                         const ElabOptions *options) {
    return load_source(cx, source_of_text(cx, path, text, length), options);
}

int choose_export(Context *cx, const char *path, Strings names, const char *name) {
    if (!names.count)
        fail_at(cx, NOWHERE, "%s has no export\nhelp: write `export` before a function", path);
    if (!name && names.count == 1) return 0;
    if (!name)
        fail_at(cx, NOWHERE, "%s has several exports\nhelp: name one of %s", path,
                join(cx, names, ", "));
    FOR_EACH_INDEXED(candidate_index, candidate, names)
        if (strcmp(candidate, name) == 0) return candidate_index;
    const char *nearest = nearest_name(name, names);
    fail_at(cx, NOWHERE, "%s has no export named '%s'\nhelp: %s", path, name,
            nearest ? format(cx, "did you mean '%s'?", nearest)
                    : format(cx, "it has %s", join(cx, names, ", ")));
}

const Export *find_export(Context *cx, const Program *program, const char *name) {
    Strings names = {0};
    FOR_EACH(export, program->exports) PUSH(cx, names, export->name);
    return program->exports.items[choose_export(cx, program->path, names, name)];
}

static const char *debugging_switch(const char *variable) {
    const char *value = secure_getenv(variable);
    return value && *value ? value : NULL;
}

static void dump_graph(Context *cx, const char *path, const char *title, const Graph *graph) {
    const char *text = graph_text(cx, graph);
    FILE *file = fopen(path, "ae");
    if (!file) fail_at(cx, NOWHERE, "GRADC_DUMP: cannot write %s: %s", path, strerror(errno));
    fprintf(file, "== %s\n%s\n", title, text);
    fclose(file);
}

static void examine_graph(Context *cx, const char *title, const Graph *graph) {
    const char *path = debugging_switch("GRADC_DUMP");
    if (path) dump_graph(cx, path, title, graph);
    if (debugging_switch("GRADC_VERIFY")) verify_graph(cx, graph);
}

static void examine(Context *cx, const Export *export, const char *stage) {
    examine_graph(cx, format(cx, "%s, after %s", export->name, stage), export->graph);
    if (export->gradient)
        examine_graph(cx, format(cx, "gradient of %s, after %s", export->name, stage),
                      export->gradient);
}

Export *differentiate_export(Context *cx, const Export *loaded, DiffOptions options) {
    Export *export = duplicate(cx, loaded, 1, sizeof *loaded);
    examine(cx, export, "elaboration");
    differentiate(cx, export, &options);
    examine(cx, export, "differentiation");
    return export;
}

static Graph *optimise_body(Context *cx, const Graph *body, const void *target) {
    return optimise(cx, body, target);
}

/* Uses up `graph`. */
static Graph *optimise_with_callees(Context *cx, Graph *graph, const Target *target) {
    graph = supersede(graph, optimise(cx, graph, target));
    return supersede(graph, transform_callees(cx, graph, optimise_body, target));
}

Export *transform_export(Context *cx, const Export *loaded, const CompileOptions *options) {
    const Target *target = options->target;
    DiffOptions differentiation = options->differentiation;
    differentiation.keeps_calls = target->saves_code;
    differentiation.saves_memory |= target->saves_memory;
    differentiation.keeps_plain_forms = !target->spends_memory;
    Export source = *loaded;
    source.accumulates = options->accumulates && has_mark(loaded, MARK_PARAM);
    Export *export = differentiate_export(cx, &source, differentiation);

    if (differentiation.batch_parts) {
        export->graph = split_batch(cx, export->graph, export, differentiation.batch_parts);
        if (export->gradient)
            export->gradient =
                split_batch(cx, export->gradient, export, differentiation.batch_parts);
        examine(cx, export, "splitting the batch");
    }
    export->graph = expand_linear_algebra(cx, export->graph, options->target);
    if (export->gradient)
        export->gradient = expand_linear_algebra(cx, export->gradient, options->target);
    examine(cx, export, "expanding linear algebra");
    if (options->skips_optimisation) return export;

    export->graph = optimise_with_callees(cx, export->graph, target);
    if (export->gradient) export->gradient = optimise_with_callees(cx, export->gradient, target);
    examine(cx, export, "optimisation");
    return export;
}

LoweredExport lower_export(Context *cx, const Export *transformed, const Target *target) {
    LoweredExport lowered = {.export = transformed, .plain = lower_plain(cx, transformed, target)};
    if (transformed->gradient) lowered.gradient = lower_gradient(cx, transformed, target);
    return lowered;
}

typedef struct {
    const CompileOptions *options;
    LoweredExport lowered; /* at first, just the export as it was loaded */
} CompileJob;

static void compile(Context *cx, void *state) {
    CompileJob *job = state;
    const CompileOptions *options = job->options;
    const Export *loaded = job->lowered.export;
    job->lowered = options->max_ram
                       ? fit_export(cx, loaded, options)
                       : lower_export(cx, transform_export(cx, loaded, options), options->target);
}

LoweredExport compile_export(Context *cx, const Export *loaded, const CompileOptions *options) {
    Target target = *options->target;
    target.threads = options->threads;
    CompileOptions threaded = *options;
    threaded.target = duplicate(cx, &target, 1, sizeof target);
    CompileJob job = {&threaded, {.export = loaded}};
    run_within_memory(cx, loaded->at, compile, &job);
    return job.lowered;
}

typedef struct {
    const Program *program;
    LoweredExports exports;
    const EmitOptions *options;
    Emitted emitted;
} EmitJob;

static void emit(Context *cx, void *state) {
    EmitJob *job = state;
    job->emitted = emit_program(cx, job->program, job->exports, job->options);
}

Emitted emit_lowered(Context *cx, const Program *program, LoweredExports exports,
                     const EmitOptions *options) {
    Program *emitted = duplicate(cx, program, 1, sizeof *program);
    memset(&emitted->exports, 0, sizeof emitted->exports);
    FOR_EACH(lowered, exports) PUSH(cx, emitted->exports, (Export *)lowered.export);
    EmitJob job = {emitted, exports, .options = options};
    run_within_memory(cx, exports.count ? LAST(exports).export->at : NOWHERE, emit, &job);
    return job.emitted;
}

/* Not -I, whose paths differ from one machine to the next. */
static Strings banner_flags(Context *cx, const Program *program, const CompileOptions *options) {
    Strings flags = {0};
    if (options->max_ram) PUSH(cx, flags, format(cx, "--max-ram %" PRId64, options->max_ram));
    if (options->style == CALLS_CASADI) PUSH(cx, flags, "--interface casadi");
    if (options->accumulates) PUSH(cx, flags, "--accumulate");
    if (options->threads > 1) PUSH(cx, flags, format(cx, "--threads %d", options->threads));
    const ElabOptions *model = options->loaded_with;
    if (!model) return flags;
    if (is_float(model->float_type))
        PUSH(cx, flags, format(cx, "--float %s", dtypes[model->float_type].name));
    NameMap last = {0};
    FOR_EACH(define, model->defines) name_put(cx, &last, define.name, define.value);
    FOR_EACH(define, model->defines) {
        if (name_get(&last, define.name) != define.value) continue;
        define.value += strspn(define.value, " ");
        FOR_EACH(constant, program->consts)
            if (constant.dtype >= I32 && !is_float(constant.dtype) &&
                strcmp(constant.name, define.name) == 0)
                define.value = format(cx, "%" PRId64, constant.value.whole);
        const char *quote = strpbrk(define.value, " \"()[]*<>") ? "'" : "";
        PUSH(cx, flags, format(cx, "-D %s=%s%s%s", define.name, quote, define.value, quote));
    }
    return flags;
}

Emitted generate_c(Context *cx, const Program *loaded, const CompileOptions *options,
                   const char *prefix, const char *header_name) {
    LoweredExports exports = {0};
    FOR_EACH(export, loaded->exports) PUSH(cx, exports, compile_export(cx, export, options));
    if (options->target->has_slow_64_bits)
        FOR_EACH(lowered, exports) warn_of_wide_types(cx, lowered.export);
    EmitOptions emitting = {.target = options->target,
                            .style = options->style,
                            .prefix = prefix,
                            .header_name = header_name,
                            .flags = banner_flags(cx, loaded, options)};
    return emit_lowered(cx, loaded, exports, &emitting);
}
