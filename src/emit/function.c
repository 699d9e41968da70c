/* A public function: its loops, branches and checks, and the calls of its kernels. */
#include "emit/header.h"
#include "emit/writer.h"

#include <inttypes.h>

/* A leaf of a parameter. */
typedef struct {
    const char *text;
    const char *parameter;
} Passed;

typedef VECTOR(Passed) PassedLeaves;

typedef struct {
    Writer writer; /* first, so that `introduce` can find the rest */
    const CFunction *function;
    Buffer *status; /* if this function leaves its status in the tape */
    PassedLeaves inputs, outputs;
    NameMap used; /* parameters */
    Text pointers;
    Span commented;
} FunctionWriter;

static const char *workspace_text(FunctionWriter *own, const Buffer *home) {
    Writer *writer = &own->writer;
    Context *cx = writer->cx;
    const char *memory = own->function->memory_name;
    name_put(cx, &own->used, memory, memory);
    const char *element =
        format(cx, "%s->%s[%" PRId64 "]", memory, workspace_field(home->type.dtype), home->offset);
    if (home->type.rank == 0) return element;
    const char *name = claim_name(cx, writer->scope, name_or(home, "buffer"));
    text_printf(cx, &own->pointers, "    %s *const %s = &%s; /* %s */\n",
                runtime_type(writer->unit->runtime, home->type.dtype, 1), name, element,
                type_text(cx, home->type));
    return name;
}

static const char *introduce(Writer *writer, Buffer *home) {
    FunctionWriter *own = (FunctionWriter *)writer;
    if (home->storage == IN_WORKSPACE) return workspace_text(own, home);
    if (home->storage == IN_CONSTANT) return constant_array(writer->unit, home);
    if (home->storage == IN_VARIABLE) return claim_local(writer, home->name, "v");
    Passed passed = (home->storage == IN_OUTPUT ? own->outputs : own->inputs).items[home->position];
    name_put(writer->cx, &own->used, passed.parameter, passed.parameter);
    return passed.text;
}

static void comment_on(FunctionWriter *own, Span at) {
    if (!at.source) return;
    Span line = span_whole_line(at);
    if (line.source == own->commented.source && line.begin == own->commented.begin) return;
    own->commented = line;
    write_line(&own->writer, "/* %s */", source_line_comment(own->writer.cx, at));
}

static void write_return(FunctionWriter *own, const char *condition, const char *status) {
    Writer *writer = &own->writer;
    if (own->status)
        status = format(writer->cx, "%s = %s", buffer_text(writer, own->status), status);
    write_line(writer, "%sreturn %s;", condition, status);
}

static void write_check(FunctionWriter *own, const Statement *check) {
    Writer *writer = &own->writer;
    Unit *unit = writer->unit;
    const char *status = unit->interface->status_names[check->check->status];
    if (unit->options->for_jit)
        status = format(unit->cx, "%s + 4 * %d", status, unit->failures.count);
    PUSH(unit->cx, unit->failures, (Failure){check->check->message, check->at});
    write_return(own, format(unit->cx, "if (!%s) ", buffer_text(writer, check->variable)), status);
}

static void write_block(FunctionWriter *own, const Block *block);

static void write_loop(FunctionWriter *own, const Statement *loop) {
    Writer *writer = &own->writer;
    if (!loop->variable->name) loop->variable->name = "trip";
    const char *i = buffer_text(writer, loop->variable);
    open_block(writer, loop->reversed
                           ? format(writer->cx, "for (int32_t %s = %" PRId64 "; %s >= 0; %s--)", i,
                                    loop->trips - 1, i, i)
                           : format(writer->cx, "for (int32_t %s = 0; %s < %" PRId64 "; %s++)", i,
                                    i, loop->trips, i));
    write_block(own, &loop->blocks[0]);
    close_block(writer);
}

static void write_branch(FunctionWriter *own, const Statement *branch) {
    Writer *writer = &own->writer;
    FOR_EACH(merged, branch->passed)
        if (merged->storage == IN_VARIABLE)
            write_line(writer, "%s %s;", variable_type(writer->unit, merged->type.dtype),
                       buffer_text(writer, merged));
    open_block(writer, format(writer->cx, "if (%s)", buffer_text(writer, branch->variable)));
    write_block(own, &branch->blocks[0]);
    if (branch->blocks[1].count) {
        writer->depth--;
        open_block(writer, "} else");
        write_block(own, &branch->blocks[1]);
    }
    close_block(writer);
}

static void write_block(FunctionWriter *own, const Block *block) {
    FOR_EACH(statement, *block) {
        if (statement->kind == STATEMENT_COPY || statement->kind == STATEMENT_FENCE) continue;
        comment_on(own, statement->at);
        switch (statement->kind) {
        case STATEMENT_CHECK: write_check(own, statement); break;
        case STATEMENT_LOOP: write_loop(own, statement); break;
        case STATEMENT_BRANCH: write_branch(own, statement); break;
        default: write_kernel(&own->writer, statement); break;
        }
    }
}

/* As the graph numbers its inputs and outputs. */
static void number_leaves(FunctionWriter *own, const CFunction *forward) {
    Context *cx = own->writer.cx;
    if (forward != own->function)
        FOR_EACH(parameter, forward->parameters)
            for (int i = 0; parameter.passes == PASSES_RESULT && i < parameter.leaves.count; i++)
                PUSH(cx, own->outputs, (Passed){0});
    FOR_EACH(parameter, own->function->parameters) {
        bool is_input = parameter.passes == PASSES_ARGUMENT || parameter.passes == PASSES_COTANGENT;
        PassedLeaves *leaves = is_input ? &own->inputs : &own->outputs;
        FOR_EACH(leaf, parameter.leaves) PUSH(cx, *leaves, (Passed){leaf, parameter.name});
    }
}

static void mention_unused(FunctionWriter *own, const char *name) {
    if (!name_get(&own->used, name))
        text_printf(own->writer.cx, &own->pointers, "    (void)%s;\n", name);
}

void write_function(Unit *unit, const CFunction *function, const CFunction *forward,
                    const Code *code) {
    Context *cx = unit->cx;
    bool is_backward = function != forward;
    FunctionWriter own = {{cx, unit, function->scope, .depth = 1, .introduce = introduce},
                          function,
                          .status = is_backward ? NULL : code->status};
    number_leaves(&own, forward);
    if (is_backward && code->status) {
        const char *status = buffer_text(&own.writer, code->status);
        write_line(&own.writer, "if (%s) return %s; /* forward failed */", status, status);
    }
    write_block(&own, &code->functions[is_backward]);
    write_return(&own, "", unit->interface->status_names[STATUS_OK]);

    mention_unused(&own, function->memory_name);
    FOR_EACH(parameter, function->parameters) mention_unused(&own, parameter.name);
    text_printf(cx, &unit->functions, "%s {\n%s%s%s}\n\n", prototype_text(cx, function),
                text_string(&own.pointers), own.pointers.length ? "\n" : "",
                text_string(&own.writer.text));
}
