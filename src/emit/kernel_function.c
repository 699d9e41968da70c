/* Each kernel with loops is a function of its own, whose `restrict` pointers tell the C compiler
 * what the memory plan knows. Kernels that differ only in their names share one. */
#include "emit/comments.h"
#include "graph/ops.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LINES_QUOTED = 4 };

typedef struct {
    CWriter writer; /* first, so that `introduce` can find the rest */
    const Kernel *kernel;
    Buffers parameters;  /* homes */
    Map parameter_names; /* by home */
    const char *type;
    Strings declarations;
} KernelDraft;

struct KernelFunction {
    KernelDraft *anonymous;
    const char *names;    /* those of its first kernel's buffers */
    bool is_shared;       /* with a kernel whose names are others */
    bool has_one_subject; /* all its kernels give their results one name */
    VECTOR(Span) lines;   /* of its kernels: one more than are quoted, at most */
    int calls_in_open_loops;
    const char *pass;
    const char *name;
};

typedef struct {
    KernelFunction *function;
    Buffers arguments;
} KernelCall;

/* Of the buffers that share the home, the one that this kernel writes, or else reads. */
static Buffer *buffer_in_home(const Kernel *kernel, Buffer *home) {
    FOR_EACH(store, kernel->stores)
        if (home_of(store.access->buffer) == home) return store.access->buffer;
    FOR_EACH(access, kernel->accesses)
        if (access->buffer && home_of(access->buffer) == home) return access->buffer;
    return home;
}

static const char *introduce_parameter(CWriter *writer, Buffer *buffer) {
    KernelDraft *draft = (KernelDraft *)writer;
    Buffer *home = home_of(buffer);
    const char *name = map_get(&draft->parameter_names, home);
    if (name) return name;
    name = writes_home(draft->kernel, home) ? "out" : "in";
    if (!writer->is_anonymous) name = name_or(buffer_in_home(draft->kernel, home), name);
    PUSH(writer->cx, draft->parameters, home);
    name = claim_name(writer->cx, writer->scope, name);
    map_put(writer->cx, &draft->parameter_names, home, name);
    return name;
}

static const char *declaration_of(KernelDraft *draft, Buffer *home) {
    CWriter *writer = &draft->writer;
    DType dtype = home->type.dtype;
    const char *name = buffer_text(writer, home);
    const char *type = home->storage == IN_VARIABLE ? variable_type(writer->unit, dtype)
                                                    : runtime_type(writer->unit->runtime, dtype, 1);
    if (home->type.rank == 0) return format(writer->cx, "%s %s", type, name);
    return format(writer->cx, "%s%s *restrict %s", writes_home(draft->kernel, home) ? "" : "const ",
                  type, name);
}

static Buffer *scalar_result(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.access->buffer->type.rank == 0) return store.access->buffer;
    return NULL;
}

static bool has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++)
        if (at > text && !is_name_character(at[-1]) && !is_name_character(at[length])) return true;
    return false;
}

static KernelDraft *draft_function(Context *cx, TranslationUnit *unit, const Kernel *kernel,
                                   bool is_anonymous) {
    KernelDraft *draft = NEW(cx, KernelDraft);
    CWriter *body = &draft->writer;
    *body = (CWriter){cx,
                      unit,
                      new_scope(cx, unit->interface->scope),
                      .depth = 1,
                      .is_anonymous = is_anonymous,
                      .introduce = introduce_parameter};
    draft->kernel = kernel;
    FOR_EACH(store, kernel->stores)
        if (store.access->buffer->type.rank) buffer_text(body, store.access->buffer);
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD) buffer_text(body, expr->access->buffer);
    const char *returned = write_nest(body, kernel);
    /* A band may leave out all the terms that read one, or be too short for a loop to limit; and
     * only vectors skip zeros. */
    bool may_ignore_some = kernel->bands.count || kernel->nonzeros[0];
    FOR_EACH(home, draft->parameters) {
        const char *name = buffer_text(body, home);
        if (may_ignore_some && !has_word(text_string(&body->text), name))
            write_line(body, "(void)%s;", name);
    }
    if (returned) write_line(body, "return %s;", returned);
    draft->type = returned ? variable_type(unit, scalar_result(kernel)->type.dtype) : "void";
    FOR_EACH(home, draft->parameters) PUSH(cx, draft->declarations, declaration_of(draft, home));
    if (!draft->declarations.count) PUSH(cx, draft->declarations, "void");
    return draft;
}

/* The name of what it makes: of its reduction's result, if it has one. */
static const char *subject_of(const Kernel *kernel) {
    const Buffer *result = LAST(kernel->stores).access->buffer;
    FOR_EACH(store, kernel->stores)
        if (kernel->term && !store.per_term) result = store.access->buffer;
    return kernel->term && !result->name && result->variable ? result->variable
                                                             : name_or(result, "");
}

static void note_line(Context *cx, KernelFunction *function, Span at) {
    if (!at.source || function->lines.count > MOST_LINES_QUOTED) return;
    FOR_EACH(line, function->lines)
        if (on_one_line(line, at)) return;
    PUSH(cx, function->lines, at);
}

static TranslationUnit *unit_for(const TranslationUnit *unit, Runtime *runtime,
                                 const Target *target) {
    EmitOptions *options = duplicate(unit->cx, unit->options, 1, sizeof *options);
    options->target = target;
    TranslationUnit *variant = NEW(unit->cx, TranslationUnit);
    *variant = (TranslationUnit){unit->cx, options, unit->interface, .runtime = runtime};
    return variant;
}

/* A kernel's pieces must stay out of the common ones until it is written for good. */
static KernelDraft *draft_variant(Context *scratch, TranslationUnit *unit, const Kernel *planned,
                                  int variant) {
    const Target *target = unit->variants[variant];
    if (!unit->for_drafts[variant])
        unit->for_drafts[variant] = unit_for(unit, new_runtime(unit->cx, target), target);
    Kernel *kernel = duplicate(scratch, planned, 1, sizeof *kernel);
    kernel->schedule = kernel->variants[variant];
    return draft_function(scratch, unit->for_drafts[variant], kernel, true);
}

/* Kernels may share a function only if all their variants agree: plain C does not show whether a
 * vector may run over into a row's padding. */
static const char *sharing_key(Context *scratch, TranslationUnit *unit, const KernelDraft *draft) {
    Text key = {0};
    text_printf(scratch, &key, "%s(%s)%s", draft->type, join(scratch, draft->declarations, ","),
                text_string(&draft->writer.text));
    for (int i = 1; draft->kernel->variants && i < MOST_VARIANTS; i++)
        text_printf(scratch, &key, "#%s",
                    text_string(&draft_variant(scratch, unit, draft->kernel, i)->writer.text));
    return text_string(&key);
}

void declare_kernel(TranslationUnit *unit, Occurrence occurrence, const char *pass) {
    const Statement *statement = occurrence.statement;
    Context *cx = unit->cx;
    Context *scratch = open_scratch(cx); /* kept only for the first kernel of a function */
    KernelDraft *draft = statement->kernel->variants
                             ? draft_variant(scratch, unit, statement->kernel, 0)
                             : draft_function(scratch, unit, statement->kernel, true);
    Text names = {0};
    FOR_EACH(home, draft->parameters) {
        const Buffer *occupant = buffer_in_home(draft->kernel, home);
        text_printf(scratch, &names, "%s,",
                    !occupant->name && occupant->variable ? occupant->variable
                                                          : name_or(occupant, ""));
    }
    const char *key = sharing_key(scratch, unit, draft);
    KernelFunction *function = name_get(&unit->kernels_by_text, key);
    if (!function) {
        function = NEW(cx, KernelFunction);
        *function =
            (KernelFunction){draft, text_string(&names), .has_one_subject = true, .pass = pass};
        name_put(cx, &unit->kernels_by_text, key, function);
        PUSH(cx, unit->kernels, function);
    }
    function->is_shared |= strcmp(function->names, text_string(&names)) != 0;
    function->has_one_subject &=
        strcmp(subject_of(function->anonymous->kernel), subject_of(draft->kernel)) == 0;
    function->calls_in_open_loops += occurrence.open_loop != NULL;
    if (function->pass != pass) function->pass = NULL;
    note_line(cx, function, statement->at);
    KernelCall *call = NEW(cx, KernelCall);
    call->function = function;
    FOR_EACH(home, draft->parameters) PUSH(cx, call->arguments, home);
    map_put(cx, &unit->calls, statement, call);
    if (function->anonymous != draft) close_scratch(scratch);
}

static const char *verb_of(const Kernel *kernel) {
    if (kernel->term)
        return kernel->reduction == OP_CONTRACT ? "multiply" : op_name(kernel->reduction);
    const Store *store = &LAST(kernel->stores);
    if (kernel->stores.count > 1) return "compute";
    if (store->adds) return "add_to";
    if (store->value->kind == EXPR_CONSTANT) return store->value->constant.whole ? "fill" : "clear";
    return store->value->kind == EXPR_LOAD ? "copy" : "compute";
}

/* After its result; or after its sizes, if it serves several. */
static const char *function_name(const TranslationUnit *unit, const KernelFunction *function) {
    Context *cx = unit->cx;
    const Kernel *kernel = function->anonymous->kernel;
    const char *subject = function->has_one_subject ? subject_of(kernel) : "";
    Strings sizes = {0};
    for (int axis = 0; axis < kernel->rank; axis++)
        if (kernel->dims[axis] > 1) PUSH(cx, sizes, format(cx, "%" PRId64, kernel->dims[axis]));
    bool tells_pass = function->pass && strncmp(subject, "d_", 2) != 0;
    return format(cx, "%s_%s_%s%s%s", unit->interface->prefix, verb_of(kernel),
                  *subject ? subject : join(cx, sizes, "x"), tells_pass ? "_" : "",
                  tells_pass ? function->pass : "");
}

/* Differentiation makes several copies of a dynamic loop. The C compiler then no longer inlines
 * their kernels by itself, and a small one loads all its constants again on every trip. */
static bool gains_from_inlining(const Target *target, const KernelFunction *function,
                                const KernelDraft *draft) {
    enum { MOST_POINTS = 128, MOST_CHARACTERS = 2000 };
    return target->vector_bytes && !target->saves_code && function->calls_in_open_loops > 1 &&
           point_count(draft->kernel, ~0U) <= MOST_POINTS &&
           draft->writer.text.length <= MOST_CHARACTERS;
}

/* Inlined among many others, a heavy kernel would lose registers to their addresses. */
static bool gains_from_standing_apart(const Target *target, const Kernel *kernel) {
    enum { LEAST_WORK = 1 << 14 };
    return kernel->schedule.vector_axis != NO_AXIS && !target->saves_code &&
           kernel_work(kernel) >= LEAST_WORK;
}

static void write_definition(TranslationUnit *unit, const KernelFunction *function,
                             KernelDraft *draft) {
    Context *cx = unit->cx;
    for (int i = 0; i < function->lines.count; i++) {
        if (i < MOST_LINES_QUOTED)
            quote_source(unit, &unit->functions, 0, function->lines.items[i]);
        else
            text_printf(cx, &unit->functions, "/* Other lines use it too. */\n");
    }
    const Target *target = unit->options->target;
    bool is_inlined = gains_from_inlining(target, function, draft);
    if (!is_inlined && gains_from_standing_apart(target, draft->kernel))
        text_printf(cx, &unit->functions, "__attribute__((noinline))\n");
    const char *head =
        format(cx, "%s %s %s", is_inlined ? "GRADC_INLINE" : "static", draft->type, function->name);
    text_printf(cx, &unit->functions, "%s\n%s}\n\n",
                call_text(cx, 0, head, draft->declarations, " {"),
                text_string(&draft->writer.text));
}

void define_kernels(TranslationUnit *unit) {
    FOR_EACH(function, unit->kernels) {
        const Kernel *kernel = function->anonymous->kernel;
        if (kernel->term) note_tiles(unit->runtime);
        KernelDraft *draft = function->is_shared || kernel->variants
                                 ? function->anonymous
                                 : draft_function(unit->cx, unit, kernel, false);
        function->name =
            claim_name(unit->cx, unit->interface->scope, function_name(unit, function));
        if (!kernel->variants) write_definition(unit, function, draft);
    }
}

const char *kernel_variants_text(TranslationUnit *unit) {
    if (!unit->for_drafts[0]) return "";
    Context *cx = unit->cx;
    Text text = {0};
    for (int i = 0; i < MOST_VARIANTS; i++) {
        const Target *variant = unit->variants[i];
        TranslationUnit *own = unit_for(unit, new_variant_runtime(unit->runtime, variant), variant);
        own->long_quotes = unit->long_quotes;
        FOR_EACH(function, unit->kernels) {
            Kernel kernel = *function->anonymous->kernel;
            if (!kernel.variants) continue;
            kernel.schedule = kernel.variants[i];
            write_definition(own, function, draft_function(cx, own, &kernel, function->is_shared));
        }
        unit->long_quotes = own->long_quotes;
        text_printf(cx, &text, "#%s GRADC_VECTOR_BYTES == %d\n%s%s", i ? "elif" : "if",
                    variant->vector_bytes, pieces_text(own->runtime), text_string(&own->functions));
    }
    return CONCATENATE(cx, text_string(&text), "#endif\n\n");
}

void write_kernel(CWriter *writer, const Statement *statement) {
    const Kernel *kernel = statement->kernel;
    Context *cx = writer->cx;
    if (is_written_in_place(kernel)) {
        write_nest(writer, kernel);
        return;
    }
    const KernelCall *call = map_get(&writer->unit->calls, statement);
    const char *head = call->function->name;
    Strings arguments = {0};
    FOR_EACH(home, call->arguments)
        PUSH(cx, arguments, buffer_text(writer, buffer_in_home(kernel, home)));
    Buffer *result = scalar_result(kernel);
    if (result)
        head = format(cx, "const %s %s = %s", variable_type(writer->unit, result->type.dtype),
                      buffer_text(writer, result), head);
    write_line(writer, "%s", call_text(cx, 4 * writer->depth, head, arguments, ";"));
}
