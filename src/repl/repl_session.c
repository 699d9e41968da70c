#include "repl/repl_session.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "emit/names.h"
#include "graph/instrument.h"
#include "io/file.h"
#include "syntax/parse.h"

#include <string.h>

ReplSession with_piece(Context *cx, ReplSession session, const Source *piece) {
    session.pieces.capacity = session.pieces.count;
    PUSH(cx, session.pieces, piece);
    return session;
}

ReplSession with_text(Context *cx, ReplSession session, const char *text) {
    return with_piece(cx, session, new_source(cx, "<repl>", text, strlen(text)));
}

Stmts parse_again(Context *cx, const Source *piece) {
    Diagnostic *before = cx->last_diagnostic;
    Stmts statements = parse(cx, piece, PARSE_PIECE)->statements;
    keep_diagnostics_to(cx, before);
    return statements;
}

static ReplSession without_last(ReplSession session) {
    session.pieces.count--;
    return session;
}

SessionResult elaborate_last(Context *cx, ReplSession session, SessionQuery question) {
    return elaborate_session(cx, session.pieces, session.model, question);
}

SessionNames defined_names(Context *cx, ReplSession session) {
    return session_names(cx, session.pieces, session.model);
}

static void name_leaves(Context *cx, NamedArrays arrays, Ports ports) {
    Leaves leaves = leaves_of_ports(cx, ports);
    FOR_EACH_INDEXED(leaf_index, leaf, leaves) arrays.items[leaf_index].name = leaf.path;
}

/* The C has names of its own, since a session's need not be ASCII. */
static Callable *compile_program(Context *cx, ReplSession session, const Program *program) {
    const Export *export = program->exports.items[0];
    Callable *callable =
        compile_callable(cx, &(Program){.path = program->path, .linkage = program->linkage},
                         export_of_graph(cx, export, export->graph), &session.call);
    name_leaves(cx, callable->arguments, export->arguments);
    name_leaves(cx, callable->results, export->results);
    return callable;
}

static Evaluation evaluate_answer(Context *cx, ReplSession session, SessionResult answer) {
    Evaluation evaluation = {.answer = answer};
    if (!answer.has_checks && (!answer.type || answer.text)) return evaluation;
    Callable *callable = compile_program(cx, session, answer.program);
    call(cx, callable);
    evaluation.values = callable->results;
    return evaluation;
}

Evaluation evaluate_last(Context *cx, ReplSession session) {
    return evaluate_answer(cx, session, elaborate_last(cx, session, (SessionQuery){0}));
}

typedef struct {
    ReplSession session;
    SessionResult answer;
} ElaborationJob;

static void elaborate_slice(Context *cx, void *state) {
    ElaborationJob *job = state;
    job->answer = elaborate_last(cx, job->session, (SessionQuery){0});
}

Evaluation evaluate_entry(Context *cx, ReplSession session, const PieceIndex *earlier) {
    Diagnostic *before = cx->last_diagnostic;
    ElaborationJob job = {.session = session};
    job.session.pieces = pieces_needed(cx, earlier, LAST(session.pieces));
    if (context_try(cx, elaborate_slice, &job)) return evaluate_answer(cx, session, job.answer);
    /* The help for an unknown name may suggest any variable of the session. */
    if (cx->out_of_memory || job.session.pieces.count == session.pieces.count) context_unwind(cx);
    keep_diagnostics_to(cx, before);
    return evaluate_last(cx, session);
}

/* NULL unless a piece before the last exports a function whose name is the last piece's text. */
static Program *named_export(Context *cx, ReplSession session) {
    ElabOptions options = *session.model;
    options.only_export = LAST(session.pieces)->text;
    for (int i = session.pieces.count - 2; i >= 0; i--) {
        const Source *piece = session.pieces.items[i];
        if (!has_extension(piece->path, ".gd")) continue;
        Strings names = export_names(cx, piece, session.model);
        FOR_EACH(name, names)
            if (strcmp(name, options.only_export) == 0) return load_source(cx, piece, &options);
    }
    return NULL;
}

static SessionResult tensor_answer(Context *cx, ReplSession session, SessionQuery question) {
    SessionResult answer = elaborate_last(cx, session, question);
    const Source *piece = LAST(session.pieces);
    if (!answer.type || answer.text)
        fail_at(cx, (Span){piece, 0, piece->length},
                "expected an expression that gives numbers, such as f(x) or grad(y, x)");
    return answer;
}

static Program *expression_as_function(Context *cx, ReplSession session) {
    Program *program =
        tensor_answer(cx, session, (SessionQuery){.literals_are_inputs = true}).program;
    const Export *export = program->exports.items[0];
    const bool *is_live = find_live_nodes(cx, export->graph);
    SessionQuery used = {0};
    FOR_EACH_INDEXED(input_index, input, export->graph->inputs)
        if (is_live[input->id]) PUSH(cx, used.inputs, export->arguments.items[input_index].name);
    return used.inputs.count == export->arguments.count ? program
                                                        : elaborate_last(cx, session, used).program;
}

Program *last_as_function(Context *cx, ReplSession session) {
    Program *program = named_export(cx, session);
    return program ? program : expression_as_function(cx, session);
}

Emitted last_as_c(Context *cx, ReplSession session) {
    Program *program = last_as_function(cx, session);
    Ports arguments = program->exports.items[0]->arguments;
    FOR_EACH_INDEXED(port_index, port, arguments)
        arguments.items[port_index].name = identifier_from(cx, port.name);
    name_results_for_c(cx, program->exports.items[0]->results);
    CompileOptions options = {.target = find_target("portable")};
    return generate_c(cx, program, &options, "repl", "repl.h");
}

/* To the values that the variables of the same names have in `session`. */
static void set_arguments(Context *cx, const Callable *callable, ReplSession session) {
    Strings names = {0};
    FOR_EACH(argument, callable->arguments) PUSH(cx, names, argument.name);
    if (names.count == 0) return;
    NamedArrays values = evaluate_last(cx, with_text(cx, session, join(cx, names, ", "))).values;
    REQUIRE(cx, values.items && values.count == names.count);
    FOR_EACH_INDEXED(argument_index, argument, callable->arguments) {
        Type type = argument.array.type;
        Array value =
            convert_array(cx, values.items[argument_index].array, type.dtype, argument.name);
        memcpy(argument.array.data, value.data, array_bytes(type));
    }
}

Callable *compile_last(Context *cx, ReplSession session) {
    Callable *callable = compile_program(cx, session, expression_as_function(cx, session));
    set_arguments(cx, callable, without_last(session));
    return callable;
}

ReplSession with_variable(Context *cx, ReplSession session, const char *name) {
    SessionNames names = defined_names(cx, session);
    FOR_EACH(defined, names)
        if (strcmp(defined.name, name) == 0) return session;
    return with_text(cx, session, format(cx, "%s = 0.0", name));
}

static bool is_one_scalar(Ports ports) {
    const Layout *layout = ports.count == 1 ? ports.items[0].layout : NULL;
    return layout && !layout->struct_name && layout->tensor.rank == 0;
}

/* The row-major position of `variable` followed by `subscripts`. */
static int64_t element_position(Context *cx, ReplSession session, const char *variable,
                                const char *subscripts) {
    const char *element = format(cx, "%s%s", variable, subscripts);
    NamedArrays values = evaluate_last(cx, with_text(cx, session, element)).values;
    if (values.count != 1 || values.items[0].array.type.rank)
        fail_at(cx, NOWHERE,
                "cannot plot along '%s': it is not one element\nhelp: give an index for each axis",
                element);
    const char *position =
        format(cx, "i64(reshape(arange(size(%s)), shape(%s))%s)", variable, variable, subscripts);
    values = evaluate_last(cx, with_text(cx, session, position)).values;
    REQUIRE(cx, values.items && values.count == 1);
    return read_element(values.items[0].array.data, I64, 0).whole;
}

Curve compile_curve(Context *cx, ReplSession session, const char *axis) {
    const Source *curve = LAST(session.pieces);
    const char *subscripts = strchrnul(axis, '[');
    const char *variable = copy_string(cx, axis, (size_t)(subscripts - axis));
    ReplSession before = without_last(session);
    if (!*subscripts) before = with_variable(cx, before, variable);
    SessionQuery question = {0};
    PUSH(cx, question.inputs, variable);

    SessionResult answer = tensor_answer(cx, with_piece(cx, before, curve), question);
    const Export *export = answer.program->exports.items[0];
    const Layout *input = export->arguments.items[0].layout;
    if (!has_float_leaf(input))
        fail_at(cx, NOWHERE, "cannot plot along '%s': it is not a float scalar such as 2.0", axis);
    if (!*subscripts && input->tensor.rank)
        fail_at(cx, NOWHERE,
                "cannot plot along '%s': it is not a float scalar such as 2.0\n"
                "help: plot along one element, such as %s[0%s]",
                axis, axis, input->tensor.rank > 1 ? ", ..." : "");
    if (!is_one_scalar(export->results))
        fail_at(cx, (Span){curve, 0, curve->length}, "cannot plot %s: it is not a scalar",
                answer.type);
    int64_t element = *subscripts ? element_position(cx, before, variable, subscripts) : 0;
    const char *both = format(cx, "f64(%s), f64(grad(f64(%s), %s)%s)", curve->text, curve->text,
                              variable, subscripts);
    Callable *callable = compile_program(
        cx, session, elaborate_last(cx, with_text(cx, before, both), question).program);
    if (*subscripts) set_arguments(cx, callable, before);
    return (Curve){callable, element};
}
