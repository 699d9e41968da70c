/* The C for an export's function: its loops, branches and checks, and the calls of its kernels. */
#include "emit/comments.h"
#include "emit/header.h"

#include <inttypes.h>
#include <string.h>

/* A leaf of a parameter. */
typedef struct {
    const char *text;
    const char *parameter;
} PassedLeaf;

typedef VECTOR(PassedLeaf) PassedLeaves;

/* A local name for a buffer's memory. */
typedef struct {
    const char *text;
    const Buffer *tenant;
} Pointer;

typedef struct {
    CWriter writer; /* first, so that `introduce` can find the rest */
    const CFunction *function;
    const Plan *plan; /* NULL for a callee */
    bool is_backward;
    const char *aligned[DTYPE_COUNT];
    Buffer *status; /* if this function leaves its status in the tape */
    PassedLeaves inputs, outputs;
    NameMap used; /* parameters */
    Text pointers;
    Map last_pointers; /* from a home to its latest Pointer */
    Map kept_names;    /* in backward: of the buffers that forward named, by buffer */
    Span commented;
    Map wrapped_quotes; /* source lines too long to repeat each time that the code returns to them
                         */
} FunctionWriter;

static bool same_text(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

/* Whether one name serves for both without misleading. */
static bool are_one_value(const Buffer *earlier, const Buffer *later) {
    return !name_or(later, NULL) || same_text(name_or(earlier, NULL), name_or(later, NULL)) ||
           (!later->name && same_text(earlier->variable, later->variable));
}

/* Buffers that take turns in one home each get a pointer of their own name. */
static const char *point_at(FunctionWriter *own, Buffer *buffer, const char *address) {
    CWriter *writer = &own->writer;
    Context *cx = writer->cx;
    const Pointer *last = map_get(&own->last_pointers, home_of(buffer));
    bool is_shared = last && are_one_value(last->tenant, buffer);
    const char *name = is_shared ? last->text : map_get(&own->kept_names, buffer);
    if (!name) name = claim_name(cx, writer->scope, name_or(buffer, "buffer"));
    map_put(cx, &writer->unit->pointer_names, buffer, name);
    if (is_shared) return name;
    text_printf(cx, &own->pointers, "    %s *const %s = %s; /* %s */\n",
                runtime_type(writer->unit->runtime, buffer->type.dtype, 1), name,
                last ? last->text : address, type_text(cx, buffer->type));
    map_put(cx, &own->last_pointers, home_of(buffer),
            duplicate(cx, &(Pointer){name, buffer}, 1, sizeof(Pointer)));
    return name;
}

const char *scratch_array(Context *cx, DType dtype) {
    return format(cx, "scratch_%s", workspace_field(dtype));
}

/* The workspace's array of that type, from its first cache line on if the plan asks for that. */
static const char *array_text(FunctionWriter *own, DType dtype) {
    CWriter *writer = &own->writer;
    Context *cx = writer->cx;
    const char *memory = own->function->memory_name;
    if (!memory) return scratch_array(cx, dtype);
    name_put(cx, &own->used, memory, memory);
    const char *array = format(cx, "%s->%s", memory, workspace_field(dtype));
    if (!own->plan || !own->plan->is_realigned[dtype]) return array;
    if (own->aligned[dtype]) return own->aligned[dtype];
    const char *type = runtime_type(writer->unit->runtime, dtype, 1);
    const char *name = own->aligned[dtype] = claim_name(cx, writer->scope, "aligned");
    const char *kept =
        format(cx, "%s[%" PRId64 "]", array, own->plan->workspace_elements[dtype] - 1);
    int element = dtypes[dtype].bytes;
    const char *shift =
        own->is_backward ? format(cx, "((int)%s & %d)", kept, CACHE_LINE / element - 1)
                         : format(cx, "(0 - (uintptr_t)%s) %% %d / %d", array, CACHE_LINE, element);
    text_printf(cx, &own->pointers, "    %s *const %s = %s + %s;\n", type, name, array, shift);
    if (!own->is_backward && own->plan->code->function_count > 1)
        text_printf(cx, &own->pointers, "    %s = (%s)(%s - %s); /* in case the tape is moved */\n",
                    kept, type, name, array);
    return name;
}

static const char *workspace_text(FunctionWriter *own, Buffer *buffer) {
    Context *cx = own->writer.cx;
    const Buffer *home = home_of(buffer);
    const char *element = format(cx, "%s[%" PRId64 "]", array_text(own, home->array), home->offset);
    const char *cast = home->array == home->type.dtype
                           ? ""
                           : format(cx, "(%s *)", dtypes[home->type.dtype].c_name);
    return home->type.rank ? point_at(own, buffer, format(cx, "%s&%s", cast, element)) : element;
}

/* One that no kernel has declared by setting it is declared at the top of the function. */
static const char *vector_variable(FunctionWriter *own, Buffer *home) {
    CWriter *writer = &own->writer;
    const char *name = claim_local(writer, name_or(home, NULL), "v");
    text_printf(writer->cx, &own->pointers, "    %s %s = {0};\n",
                runtime_type(writer->unit->runtime, lane_type(writer->unit, home), home->lanes),
                name);
    return name;
}

static const char *introduce(CWriter *writer, Buffer *buffer) {
    FunctionWriter *own = (FunctionWriter *)writer;
    Buffer *home = home_of(buffer);
    if (home->lanes) return buffer == home ? vector_variable(own, home) : buffer_text(writer, home);
    if (home->storage == IN_WORKSPACE) return workspace_text(own, buffer);
    if (home->storage == IN_CONSTANT) return constant_array(writer->unit, home);
    if (home->storage == IN_VARIABLE) return claim_local(writer, name_or(home, NULL), "v");
    PassedLeaf passed =
        (home->storage == IN_OUTPUT ? own->outputs : own->inputs).items[home->position];
    name_put(writer->cx, &own->used, passed.parameter, passed.parameter);
    bool borrows =
        buffer != home && home->type.rank && !buffer->is_handed_on && !are_one_value(home, buffer);
    return borrows ? point_at(own, buffer, passed.text) : passed.text;
}

static void comment_on(FunctionWriter *own, Span at) {
    if (!at.source || on_one_line(at, own->commented)) return;
    CWriter *writer = &own->writer;
    Text *text = &writer->text;
    if (text->length && text->chars[text->length - 2] != '{')
        text_append(writer->cx, text, "\n", 1);
    own->commented = at;
    const char *line = at.source->text + span_whole_line(at).begin;
    if (map_get(&own->wrapped_quotes, line))
        write_line(writer, "/* %s, continued */", place_comment(writer->cx, at));
    else if (quote_source(writer->unit, text, INDENT * writer->depth, at))
        map_put(writer->cx, &own->wrapped_quotes, line, line);
}

/* What stands before the status. */
static const char *return_text(FunctionWriter *own) {
    if (!own->status) return "return ";
    return format(own->writer.cx, "return %s = ", buffer_text(&own->writer, own->status));
}

static void write_check(FunctionWriter *own, const Statement *check) {
    CWriter *writer = &own->writer;
    const char *returning = return_text(own);
    int column = INDENT * (writer->depth + 1) + (int)strlen(returning);
    write_line(writer, "if (!%s)", buffer_text(writer, check->variable));
    write_line(writer, "    %s%s;", returning, failure_text(writer->unit, check, column));
}

static void write_block(FunctionWriter *own, const Block *block);

static const char *loop_head(CWriter *writer, const Statement *loop) {
    Context *cx = writer->cx;
    const char *condition = loop->condition ? buffer_text(writer, loop->condition) : NULL;
    if (loop->trips == UNBOUNDED_TRIPS && loop->is_dynamic && !loop->count && !loop->reads_counter)
        return condition ? format(cx, "while (%s)", condition) : "for (;;)";
    const char *i = buffer_text(writer, loop->variable);
    const char *count = loop->count ? buffer_text(writer, loop->count) : NULL;
    if (loop->reversed)
        return format(cx, "for (int32_t %s = %s; %s >= 0; %s--)", i,
                      count ? format(cx, "%s - 1", count) : format(cx, "%" PRId64, loop->trips - 1),
                      i, i);
    return format(cx, "for (int32_t %s = 0; %s%s < %s; %s++)", i,
                  condition ? format(cx, "%s && ", condition) : "", i,
                  count ? count : format(cx, "%" PRId64, loop->trips), i);
}

static void open_shared_loop(CWriter *writer, const Statement *loop) {
    const Team *team = loop->team;
    text_printf(writer->cx, &writer->text,
                "#ifdef _OPENMP\n"
                "#pragma omp parallel for num_threads(%d) schedule(%s, %" PRId64 ")\n"
                "#endif\n",
                team->threads, team->runs > team->threads ? "dynamic" : "static", team->trips_each);
    open_block(writer, loop_head(writer, loop));
    if (team->run.is_read && team->run.variable != loop->variable) {
        const char *run = buffer_text(writer, team->run.variable);
        write_line(writer, "const int32_t %s = %s / %" PRId64 ";", run,
                   buffer_text(writer, loop->variable), team->trips_each);
    }
    if (team->thread.is_read)
        write_line(writer, "const int32_t %s = %s();", buffer_text(writer, team->thread.variable),
                   runtime_function(writer->unit->runtime, "thread_number", I32, 1));
}

static void write_loop(FunctionWriter *own, const Statement *loop) {
    CWriter *writer = &own->writer;
    if (loop->team)
        open_shared_loop(writer, loop);
    else
        open_block(writer, loop_head(writer, loop));
    write_block(own, &loop->blocks[0]);
    close_block(writer);
}

static void write_branch(FunctionWriter *own, const Statement *branch) {
    CWriter *writer = &own->writer;
    FOR_EACH(merged, branch->passed)
        if (merged->storage == IN_VARIABLE && !merged->lanes)
            write_line(writer, "%s %s;", variable_type(writer->unit, merged->type.dtype),
                       buffer_text(writer, merged));
    open_block(writer, format(writer->cx, "if (%s)", buffer_text(writer, branch->variable)));
    write_block(own, &branch->blocks[0]);
    if (branch->blocks[1].count) {
        open_else(writer);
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
        case STATEMENT_CALL: write_call(&own->writer, statement->call); break;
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
                PUSH(cx, own->outputs, (PassedLeaf){0});
    FOR_EACH(parameter, own->function->parameters) {
        bool is_input = parameter.passes == PASSES_ARGUMENT || parameter.passes == PASSES_COTANGENT;
        PassedLeaves *leaves = is_input ? &own->inputs : &own->outputs;
        FOR_EACH(leaf, parameter.leaves) PUSH(cx, *leaves, (PassedLeaf){leaf, parameter.name});
    }
}

static void mention_unused(FunctionWriter *own, const char *name) {
    if (!name_get(&own->used, name))
        text_printf(own->writer.cx, &own->pointers, "    (void)%s;\n", name);
}

static const char *body_text(FunctionWriter *own) {
    FOR_EACH(parameter, own->function->parameters) mention_unused(own, parameter.name);
    return CONCATENATE(own->writer.cx, text_string(&own->pointers),
                       own->pointers.length ? "\n" : "", text_string(&own->writer.text));
}

const char *callee_body(TranslationUnit *unit, const CFunction *function, const LoopCode *code) {
    FunctionWriter own = {{unit->cx, unit, function->scope, .depth = 1, .introduce = introduce},
                          .function = function};
    number_leaves(&own, function);
    write_block(&own, &code->functions[0]);
    return body_text(&own);
}

static void write_forward_check(FunctionWriter *own) {
    if (!own->plan->code->status) return;
    const char *status = buffer_text(&own->writer, own->plan->code->status);
    write_line(&own->writer, "if (%s) return %s; /* forward failed */", status, status);
}

const char *forward_check_text(TranslationUnit *unit, const CFunction *function, const Plan *plan) {
    FunctionWriter own = {{unit->cx, unit, function->scope, .depth = 1, .introduce = introduce},
                          function,
                          plan,
                          .is_backward = true};
    write_forward_check(&own);
    return CONCATENATE(unit->cx, text_string(&own.pointers), text_string(&own.writer.text));
}

/* What passes through the tape has one name at both ends. */
static void keep_names_of_forward(FunctionWriter *own) {
    CWriter *writer = &own->writer;
    const LoopCode *code = own->plan->code;
    Context *scratch = open_scratch(writer->cx);
    Effects effects = {0};
    FOR_EACH(statement, code->functions[1])
        collect_effects(scratch, code, statement, true, &effects);
    FOR_EACH(effect, effects) {
        const char *name = map_get(&writer->unit->pointer_names, effect.buffer);
        if (name && !map_get(&own->kept_names, effect.buffer))
            map_put(writer->cx, &own->kept_names, effect.buffer,
                    claim_name(writer->cx, writer->scope, name));
    }
    close_scratch(scratch);
}

void write_function(TranslationUnit *unit, const CFunction *function, const CFunction *forward,
                    const Plan *plan) {
    Context *cx = unit->cx;
    const LoopCode *code = plan->code;
    bool is_backward = function != forward;
    FunctionWriter own = {{cx, unit, function->scope, .depth = 1, .introduce = introduce},
                          function,
                          plan,
                          is_backward,
                          .status = is_backward ? NULL : code->status};
    number_leaves(&own, forward);
    /* Forward keeps the shift even of an array that only backward uses. */
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (plan->is_realigned[dtype] && !is_backward) array_text(&own, dtype);
    if (is_backward) {
        keep_names_of_forward(&own);
        write_forward_check(&own);
    }
    write_block(&own, &code->functions[is_backward]);
    write_line(&own.writer, "%s%s;", return_text(&own), unit->interface->status_names[STATUS_OK]);

    mention_unused(&own, function->memory_name);
    const char *body = body_text(&own);
    text_printf(cx, &unit->functions, "%s {\n", prototype_text(cx, function));
    text_append(cx, &unit->functions, body, strlen(body));
    text_printf(cx, &unit->functions, "}\n\n");
}
