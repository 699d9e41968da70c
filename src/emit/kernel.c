/* Each kernel with loops is a function of its own, whose `restrict` pointers tell the C compiler
 * what the memory plan knows. Equal kernels share one. */
#include "emit/writer.h"
#include "graph/ops.h"

typedef struct {
    Writer writer; /* first, so that `introduce` can find the rest */
    const Kernel *kernel;
    Buffers parameters;
} KernelWriter;

static bool is_written(const Kernel *kernel, const Buffer *home) {
    FOR_EACH(store, kernel->stores)
        if (home_of(store.access->buffer) == home) return true;
    return false;
}

/* The model's name for what this kernel finds or puts in the home, which others may share. */
static const char *name_in(const Kernel *kernel, const Buffer *home) {
    const char *name = home->storage == IN_INOUT ? home->name : NULL;
    FOR_EACH(access, kernel->accesses)
        if (access->buffer && home_of(access->buffer) == home && access->buffer->name &&
            home->storage != IN_INOUT)
            name = access->buffer->name;
    return name;
}

static const char *introduce_parameter(Writer *writer, Buffer *home) {
    KernelWriter *own = (KernelWriter *)writer;
    const char *name = name_in(own->kernel, home);
    PUSH(writer->cx, own->parameters, home);
    return claim_name(writer->cx, writer->scope,
                      name                            ? name
                      : is_written(own->kernel, home) ? "out"
                                                      : "in");
}

static const char *declaration_of(KernelWriter *own, Buffer *home) {
    Writer *writer = &own->writer;
    DType dtype = home->type.dtype;
    const char *name = buffer_text(writer, home);
    const char *type = home->storage == IN_VARIABLE ? variable_type(writer->unit, dtype)
                                                    : runtime_type(writer->unit->runtime, dtype, 1);
    if (home->type.rank == 0) return format(writer->cx, "%s %s", type, name);
    return format(writer->cx, "%s%s *restrict %s", is_written(own->kernel, home) ? "" : "const ",
                  type, name);
}

static Buffer *scalar_result(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.access->buffer->type.rank == 0) return store.access->buffer;
    return NULL;
}

static const char *function_name(Unit *unit, const Kernel *kernel) {
    const char *kind = !kernel->term                      ? "compute"
                       : kernel->reduction == OP_CONTRACT ? "multiply"
                                                          : op_name(kernel->reduction);
    const char *subject = name_in(kernel, home_of(LAST(kernel->stores).access->buffer));
    const char *wanted = format(unit->cx, "%s_%s%s%s", unit->interface->prefix, kind,
                                subject ? "_" : "", subject ? subject : "");
    return claim_name(unit->cx, unit->interface->scope, wanted);
}

static const char *define_function(KernelWriter *own, Span at) {
    Writer *body = &own->writer;
    Unit *unit = body->unit;
    Context *cx = unit->cx;
    const char *returned = write_nest(body, own->kernel);
    if (returned) write_line(body, "return %s;", returned);
    const char *type =
        returned ? variable_type(unit, scalar_result(own->kernel)->type.dtype) : "void";
    Strings declarations = {0};
    FOR_EACH(home, own->parameters) PUSH(cx, declarations, declaration_of(own, home));
    if (!declarations.count) PUSH(cx, declarations, "void");

    const char *key =
        format(cx, "%s(%s)%s", type, join(cx, declarations, ","), text_string(&body->text));
    const char *name = name_get(&unit->kernel_names, key);
    if (name) return name;
    name_put(cx, &unit->kernel_names, key, name = function_name(unit, own->kernel));
    if (at.source) text_printf(cx, &unit->functions, "/* %s */\n", source_line_comment(cx, at));
    text_printf(cx, &unit->functions, "%s\n%s}\n\n",
                call_text(cx, 0, format(cx, "static %s %s", type, name), declarations, " {"),
                text_string(&body->text));
    return name;
}

void write_kernel(Writer *writer, const Statement *statement) {
    const Kernel *kernel = statement->kernel;
    Context *cx = writer->cx;
    if (kernel->rank == 0) {
        write_nest(writer, kernel);
        return;
    }
    Scope *scope = new_scope(cx, writer->unit->interface->scope);
    KernelWriter own = {
        {cx, writer->unit, scope, .depth = 1, .introduce = introduce_parameter}, kernel, {0}};
    FOR_EACH(store, kernel->stores)
        if (store.access->buffer->type.rank) buffer_text(&own.writer, store.access->buffer);
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD) buffer_text(&own.writer, expr->access->buffer);
    const char *head = define_function(&own, statement->at);

    Strings arguments = {0};
    FOR_EACH(home, own.parameters) PUSH(cx, arguments, buffer_text(writer, home));
    Buffer *result = scalar_result(kernel);
    if (result)
        head = format(cx, "const %s %s = %s", variable_type(writer->unit, result->type.dtype),
                      buffer_text(writer, result), head);
    write_line(writer, "%s", call_text(cx, 4 * writer->depth, head, arguments, ";"));
}
