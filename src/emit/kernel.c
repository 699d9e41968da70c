/* Each kernel with loops is a function of its own, whose `restrict` pointers tell the C compiler
 * what the memory plan knows. Kernels that differ only in their names share one. */
#include "emit/writer.h"
#include "graph/ops.h"

#include <string.h>

typedef struct {
    Writer writer; /* first, so that `introduce` can find the rest */
    const Kernel *kernel;
    Buffers parameters;
    const char *type;
    Strings declarations;
} Draft;

struct KernelFunction {
    Draft *anonymous;
    const char *names; /* those of its first kernel's buffers */
    bool is_shared;    /* with a kernel whose names are others */
    Span at;           /* of all its kernels, or nowhere */
    const char *name;
};

typedef struct {
    KernelFunction *function;
    Buffers arguments;
} Call;

static bool is_written(const Kernel *kernel, const Buffer *home) {
    FOR_EACH(store, kernel->stores)
        if (home_of(store.access->buffer) == home) return true;
    return false;
}

/* What this kernel finds or puts in the home, which others may share: by the model's name, if any.
 */
static const Buffer *tenant_of(const Kernel *kernel, const Buffer *home) {
    const Buffer *tenant = NULL;
    FOR_EACH(access, kernel->accesses)
        if (access->buffer && home_of(access->buffer) == home &&
            (access->buffer->name || !tenant || !tenant->name))
            tenant = access->buffer;
    return tenant && home->storage != IN_INOUT ? tenant : home;
}

static const char *introduce_parameter(Writer *writer, Buffer *home) {
    Draft *draft = (Draft *)writer;
    const char *name = is_written(draft->kernel, home) ? "out" : "in";
    if (!writer->is_anonymous) name = name_or(tenant_of(draft->kernel, home), name);
    PUSH(writer->cx, draft->parameters, home);
    return claim_name(writer->cx, writer->scope, name);
}

static const char *declaration_of(Draft *draft, Buffer *home) {
    Writer *writer = &draft->writer;
    DType dtype = home->type.dtype;
    const char *name = buffer_text(writer, home);
    const char *type = home->storage == IN_VARIABLE ? variable_type(writer->unit, dtype)
                                                    : runtime_type(writer->unit->runtime, dtype, 1);
    if (home->type.rank == 0) return format(writer->cx, "%s %s", type, name);
    return format(writer->cx, "%s%s *restrict %s", is_written(draft->kernel, home) ? "" : "const ",
                  type, name);
}

static Buffer *scalar_result(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.access->buffer->type.rank == 0) return store.access->buffer;
    return NULL;
}

static Draft *draft_function(Unit *unit, const Kernel *kernel, bool is_anonymous) {
    Context *cx = unit->cx;
    Draft *draft = NEW(cx, Draft);
    Writer *body = &draft->writer;
    *body = (Writer){cx,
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
    if (returned) write_line(body, "return %s;", returned);
    draft->type = returned ? variable_type(unit, scalar_result(kernel)->type.dtype) : "void";
    FOR_EACH(home, draft->parameters) PUSH(cx, draft->declarations, declaration_of(draft, home));
    if (!draft->declarations.count) PUSH(cx, draft->declarations, "void");
    return draft;
}

static bool on_one_line(Span a, Span b) {
    return a.source && a.source == b.source && span_whole_line(a).begin == span_whole_line(b).begin;
}

void declare_kernel(Unit *unit, const Statement *statement) {
    Context *cx = unit->cx;
    Draft *draft = draft_function(unit, statement->kernel, true);
    Text names = {0};
    FOR_EACH(home, draft->parameters) {
        const char *name = tenant_of(draft->kernel, home)->name;
        text_printf(cx, &names, "%s,", name ? name : "");
    }
    const char *key = format(cx, "%s(%s)%s", draft->type, join(cx, draft->declarations, ","),
                             text_string(&draft->writer.text));
    KernelFunction *function = name_get(&unit->kernels_by_text, key);
    if (!function) {
        function = NEW(cx, KernelFunction);
        *function = (KernelFunction){draft, text_string(&names), .at = statement->at};
        name_put(cx, &unit->kernels_by_text, key, function);
        PUSH(cx, unit->kernels, function);
    }
    function->is_shared |= strcmp(function->names, text_string(&names)) != 0;
    if (!on_one_line(function->at, statement->at)) function->at = NOWHERE;
    map_put(cx, &unit->calls, statement,
            duplicate(cx, &(Call){function, draft->parameters}, 1, sizeof(Call)));
}

static const char *verb_of(const Kernel *kernel) {
    if (kernel->term)
        return kernel->reduction == OP_CONTRACT ? "multiply" : op_name(kernel->reduction);
    const Store *store = &LAST(kernel->stores);
    if (kernel->stores.count > 1) return "compute";
    if (store->adds) return "add_to";
    if (store->value->kind == EXPR_CONSTANT) return "fill";
    return store->value->kind == EXPR_LOAD ? "copy" : "compute";
}

static void define_function(Unit *unit, KernelFunction *function) {
    Context *cx = unit->cx;
    const Kernel *kernel = function->anonymous->kernel;
    Draft *draft = function->is_shared ? function->anonymous : draft_function(unit, kernel, false);
    const Buffer *result = tenant_of(kernel, home_of(LAST(kernel->stores).access->buffer));
    const char *subject = function->is_shared ? NULL
                          : kernel->term      ? result->name
                                              : name_or(result, NULL);
    function->name = claim_name(cx, unit->interface->scope,
                                format(cx, "%s_%s%s%s", unit->interface->prefix, verb_of(kernel),
                                       subject ? "_" : "", subject ? subject : ""));
    if (function->at.source)
        text_printf(cx, &unit->functions, "/* %s */\n", source_line_comment(cx, function->at));
    const char *head = format(cx, "static %s %s", draft->type, function->name);
    text_printf(cx, &unit->functions, "%s\n%s}\n\n",
                call_text(cx, 0, head, draft->declarations, " {"),
                text_string(&draft->writer.text));
}

void define_kernels(Unit *unit) {
    FOR_EACH(function, unit->kernels) define_function(unit, function);
}

void write_kernel(Writer *writer, const Statement *statement) {
    const Kernel *kernel = statement->kernel;
    Context *cx = writer->cx;
    if (kernel->rank == 0) {
        write_nest(writer, kernel);
        return;
    }
    const Call *call = map_get(&writer->unit->calls, statement);
    const char *head = call->function->name;
    Strings arguments = {0};
    FOR_EACH(home, call->arguments) PUSH(cx, arguments, buffer_text(writer, home));
    Buffer *result = scalar_result(kernel);
    if (result)
        head = format(cx, "const %s %s = %s", variable_type(writer->unit, result->type.dtype),
                      buffer_text(writer, result), head);
    write_line(writer, "%s", call_text(cx, 4 * writer->depth, head, arguments, ";"));
}
