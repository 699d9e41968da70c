#include "elab/session.h"

#include "elab/declared_types.h"
#include "elab/exports.h"
#include "elab/externs.h"
#include "elab/type_promotion.h"
#include "syntax/parse.h"

/* The last statement to bind a variable, and the input that takes its place from there on. */
typedef struct {
    const Stmt *last_binder;
    bool is_literal;
    Value input;
} BindingHistory;

typedef struct {
    VECTOR(const AstFile *) files;
    NameUsage usage;
    BindingHistory *histories; /* for each use */
    Ports inputs;
    Value shown; /* unbound if the last piece ends in no expression */
    SessionResult answer;
} Session;

bool is_incomplete(Context *cx, const Source *piece) {
    return ends_too_soon(cx, piece);
}

static void evaluate_declaration(Elab *e, void *state) {
    Symbol *symbol = state;
    set_location(e, symbol->decl->at);
    if (symbol->decl->kind == DECL_CONST) const_value(e, symbol);
    if (symbol->decl->kind == DECL_STRUCT) layout_of_struct(e, symbol);
    if (symbol->decl->kind == DECL_FUNCTION) usage_of_function(e, symbol->decl);
    if (symbol->decl->is_extern) check_extern(e, symbol->decl);
}

/* A const or a struct keeps what it had when it was entered, whatever is redefined later. */
static void declare_piece(Elab *e, const AstFile *file) {
    const Symbols *symbols = &e->module->model.in_order;
    int first = symbols->count;
    declare_file(e->module, file);
    for (int i = first; i < symbols->count; i++) {
        Variable *hiding = variable_named(e, symbols->items[i]->decl->name);
        if (hiding) *hiding = (Variable){0};
    }
    for (int i = first; i < symbols->count; i++)
        try_without_sizes(e, evaluate_declaration, symbols->items[i]);
}

static bool reads_no_variable(Elab *e, const Stmt *stmt) {
    if (stmt->kind != STMT_ASSIGN || stmt->update != OPERATOR_NONE) return false;
    FOR_EACH(use, usage_of_statement(e, stmt)->uses)
        if (use->is_read && variable_named(e, use->name)->value.kind != VALUE_UNBOUND) return false;
    return true;
}

static BindingHistory *history_of(const Session *session, const char *name) {
    const NameUse *use = name_get(&session->usage.by_name, name);
    return &session->histories[use->position];
}

static void run_entry(Elab *e, Session *session, const Stmt *stmt) {
    bool is_literal = reads_no_variable(e, stmt);
    set_location(e, stmt->at);
    run_statement(e, stmt);
    FOR_EACH(use, usage_of_statement(e, stmt)->uses) {
        BindingHistory *history = history_of(session, use->name);
        if (use->is_bound && !session->inputs.count)
            *history = (BindingHistory){.last_binder = stmt, .is_literal = is_literal};
        else if (history->last_binder == stmt && history->input.kind != VALUE_UNBOUND)
            variable_named(e, use->name)->value = history->input;
    }
}

static void run_pieces(Elab *e, void *state) {
    Session *session = state;
    e->module->model = (Namespace){0};
    e->layouts = (Map){0};
    enter_frame(e, NEW(e->cx, CallFrame), NULL, &session->usage, false);
    FOR_EACH(port, session->inputs)
        history_of(session, port.name)->input = build_inputs(e, port.layout, port.name);
    Diagnostic *before = e->cx->last_diagnostic;
    FOR_EACH(file, session->files) {
        discard_error(e, before);
        declare_piece(e, file);
        FOR_EACH(stmt, file->statements) {
            session->shown = (Value){0};
            if (stmt->kind != STMT_SHOW)
                run_entry(e, session, stmt);
            else if (file == LAST(session->files))
                session->shown = evaluate_expression(e, stmt->value);
        }
    }
}

static Elab *open_session(Context *cx, Pieces pieces, const ElabOptions *options,
                          Session *session) {
    FOR_EACH(piece, pieces) {
        PUSH(cx, session->files, parse(cx, piece, PARSE_PIECE));
        note_block(cx, &session->usage, LAST(session->files)->statements);
    }
    session->histories = NEW_ARRAY(cx, BindingHistory, session->usage.uses.count);
    Module *module = new_module(cx, options);
    module->allows_redefinition = true;
    return new_elaborator(module, F64);
}

static bool is_check_node(const Node *node) {
    return is_check(node->op);
}

static bool has_declared_types(Context *cx, Value value, const Layout *layout) {
    if (!layout->struct_name)
        return value.kind == VALUE_TENSOR && same_type(value.node->type, layout->tensor);
    if (value.kind != VALUE_STRUCT || value.symbol->decl->name != layout->struct_name) return false;
    for (int i = 0; i < value.count; i++)
        if (!has_declared_types(cx, value.items[i], field_layout(cx, layout, i))) return false;
    return true;
}

static bool has_left_its_types(Context *cx, Value value, const Layout *declared) {
    return !has_declared_types(cx, value, declared);
}

/* A struct whose fields have left their declared types, as in a Jacobian, is spelt out. */
static const char *shown_type(Elab *e, Value value) {
    if (value.kind == VALUE_TENSOR) value = make_strong(e, value);
    if (!is_tree(value) ||
        (value.symbol && has_declared_types(e->cx, value, layout_of_value(e, value))))
        return describe(e->cx, value);
    Strings items = {0};
    for (int i = 0; i < value.count; i++) {
        const char *type = shown_type(e, value.items[i]);
        PUSH(e->cx, items,
             value.symbol ? format(e->cx, "%s: %s", field_name(value, i), type) : type);
    }
    const char *list = join(e->cx, items, ", ");
    return format(e->cx, value.symbol ? "{%s}" : value.count == 1 ? "(%s,)" : "(%s)", list);
}

static void answer_last_piece(Elab *e, void *state) {
    Session *session = state;
    run_pieces(e, session);
    Export *export = NEW(e->cx, Export);
    *export = (Export){"result", .at = e->b.at, .arguments = session->inputs, .graph = e->b.graph};
    SessionResult *answer = &session->answer;
    *answer = (SessionResult){.program = NEW(e->cx, Program),
                              .has_checks = holds_node(e->b.graph->root, is_check_node)};
    PUSH(e->cx, answer->program->exports, export);
    Value shown = session->shown;
    if (shown.kind == VALUE_UNBOUND) return;
    answer->type = shown_type(e, shown);
    if (shown.kind == VALUE_TENSOR || (is_tree(shown) && shown.count))
        add_unnamed_results(e, export, shown, has_left_its_types);
    else
        answer->text =
            shown.kind == VALUE_STRING ? format(e->cx, "\"%s\"", shown.text) : answer->type;
}

static void add_input(Elab *e, Session *session, const char *name) {
    FOR_EACH(port, session->inputs)
        if (history_of(session, port.name) == history_of(session, name)) return;
    Value value = variable_named(e, name)->value;
    Layout *layout = NEW(e->cx, Layout);
    layout->tensor = make_strong(e, tensor_of(e, value)).node->type;
    PUSH(e->cx, session->inputs,
         (Port){name, layout, MARK_NONE, history_of(session, name)->last_binder->at});
}

/* After a first run, which finds the variables' types and where they were last bound. */
static void choose_inputs(Elab *e, Session *session, SessionQuery question) {
    FOR_EACH(name, question.inputs) {
        const Variable *variable = variable_named(e, name);
        if (!variable || variable->value.kind == VALUE_UNBOUND)
            fail_at(e->cx, NOWHERE, "there is no variable '%s'", name);
        add_input(e, session, name);
    }
    FOR_EACH(use, session->usage.uses)
        if (question.literals_are_inputs && history_of(session, use->name)->is_literal &&
            is_float_tensor(variable_named(e, use->name)->value))
            add_input(e, session, use->name);
}

SessionResult elaborate_session(Context *cx, Pieces pieces, const ElabOptions *options,
                                SessionQuery question) {
    Session session = {0};
    Elab *e = open_session(cx, pieces, options, &session);
    if (question.inputs.count || question.literals_are_inputs) {
        build_graph(e, run_pieces, &session);
        choose_inputs(e, &session, question);
    }
    build_graph(e, answer_last_piece, &session);
    Program *program = session.answer.program;
    program->path = pieces.count ? LAST(pieces)->path : "";
    list_structs(e, program, program->exports.items[0]);
    list_files(e, program);
    if (pieces.count)
        FOR_EACH(stmt, LAST(session.files)->statements)
            session.answer.defines |= stmt->kind != STMT_SHOW;
    return session.answer;
}

typedef struct {
    Symbol *symbol;
    const char *description;
} ConstType;

static void describe_const(Elab *e, void *state) {
    ConstType *type = state;
    type->description = describe(e->cx, const_value(e, type->symbol));
}

static SessionName declared_name(Elab *e, Symbol *symbol) {
    const Decl *decl = symbol->decl;
    SessionName name = {decl->name, decl->kind == DECL_STRUCT ? "struct" : "fn",
                        signature_text(e->cx, decl), comment_above(e->cx, decl->head)};
    if (decl->kind != DECL_CONST) return name;
    ConstType type = {symbol, "no value"};
    try_without_sizes(e, describe_const, &type);
    name.kind = "const";
    name.description = type.description;
    return name;
}

SessionNames session_names(Context *cx, Pieces pieces, const ElabOptions *options) {
    Session session = {0};
    Elab *e = open_session(cx, pieces, options, &session);
    build_graph(e, run_pieces, &session);
    SessionNames names = {0};
    FOR_EACH(symbol, e->module->model.in_order) {
        const Variable *hiding = variable_named(e, symbol->decl->name);
        bool is_hidden = hiding && hiding->value.kind != VALUE_UNBOUND;
        if (!is_hidden && find_symbol(e->module, symbol->decl->name, false) == symbol)
            PUSH(cx, names, declared_name(e, symbol));
    }
    FOR_EACH(use, session.usage.uses) {
        Value value = variable_named(e, use->name)->value;
        if (value.kind != VALUE_UNBOUND)
            PUSH(cx, names, (SessionName){use->name, "variable", shown_type(e, value), NULL});
    }
    return names;
}
