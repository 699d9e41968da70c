/* Calls: matching arguments to parameters, and inlining. */
#include "elab/builtins.h"
#include "elab/closures.h"
#include "elab/declared_types.h"
#include "elab/derivative_rules.h"
#include "elab/externs.h"
#include "elab/lengths.h"
#include "elab/numpy_pitfalls.h"
#include "elab/operators.h"
#include "elab/rows.h"

#include <string.h>

enum { STEPS_PER_CALL = 4 };

typedef struct {
    const Expr *expr; /* NULL if the argument comes as a value */
    Value value;
    bool is_given;
} Argument;

/* One for each named parameter, then those for `...`. */
typedef VECTOR(Argument) Arguments;

static bool takes_rest(const Decl *decl) {
    return decl->parameters.count && LAST(decl->parameters)->is_rest;
}

static int named_count(const Decl *decl) {
    return decl->parameters.count - takes_rest(decl);
}

static const char *signature_note(Elab *e, const Decl *decl) {
    const char *parameters = strpbrk(signature_text(e->cx, decl), " ({");
    return format(e->cx, "\nnote: it is %s%s", decl->name, parameters);
}

static const char *spread_list_help(const Decl *decl) {
    const char *last = decl->parameters.count ? LAST(decl->parameters)->name : "";
    bool takes_list = strcmp(last, "shape") == 0 || strcmp(last, "axes") == 0;
    return takes_list ? "\nhelp: several sizes or axes go in one list, as [3, 2]" : "";
}

static Arguments new_arguments(Elab *e, const Decl *decl, int given) {
    int named = named_count(decl);
    if (given > named && !takes_rest(decl))
        FAIL(e, "'%s' takes %d argument%s, but is given %d%s%s", decl->name, named,
             named == 1 ? "" : "s", given, signature_note(e, decl), spread_list_help(decl));
    int count = given > named ? given : named;
    return (Arguments){NEW_ARRAY(e->cx, Argument, count), count, count};
}

static void check_complete(Elab *e, const Decl *decl, Arguments arguments) {
    for (int i = 0; i < named_count(decl); i++)
        if (!arguments.items[i].is_given && !decl->parameters.items[i]->fallback &&
            !is_implied_length(e, decl, decl->parameters.items[i]))
            FAIL(e, "'%s' needs its argument '%s'%s", decl->name, decl->parameters.items[i]->name,
                 signature_note(e, decl));
}

static int keyword_position(Elab *e, const Decl *decl, const Expr *keyword) {
    for (int i = 0; i < named_count(decl); i++)
        if (strcmp(decl->parameters.items[i]->name, keyword->text) == 0) return i;
    Strings names = {0};
    FOR_EACH(parameter, decl->parameters) PUSH(e->cx, names, parameter->name);
    set_location(e, keyword->at);
    const char *help = foreign_keyword_help(e->cx, decl, keyword->text);
    FAIL(e, "'%s' has no argument '%s'%s%s", decl->name, keyword->text,
         help ? help : suggestion(e->cx, keyword->text, names), signature_note(e, decl));
}

/* Whether the call has just enough arguments, by position, for all but the run-time lengths. */
static bool leaves_out_lengths(Elab *e, const Decl *decl, const Expr *call) {
    int others = 0;
    FOR_EACH(parameter, decl->parameters) others += !is_implied_length(e, decl, parameter);
    return others < decl->parameters.count && call->parts.count - 1 == others &&
           LAST(call->parts)->kind != EXPR_KEYWORD;
}

static Arguments match_arguments(Elab *e, const Decl *decl, const Expr *call) {
    Expr *const *given = call->parts.items + 1;
    int count = call->parts.count - 1;
    int positional = 0;
    while (positional < count && given[positional]->kind != EXPR_KEYWORD) positional++;
    Arguments arguments = new_arguments(e, decl, positional);
    bool skips = leaves_out_lengths(e, decl, call);
    for (int i = 0, place = 0; i < positional; i++, place++) {
        while (skips && is_implied_length(e, decl, decl->parameters.items[place])) place++;
        arguments.items[place] = (Argument){given[i], .is_given = true};
    }
    for (int i = positional; i < count; i++) {
        set_location(e, given[i]->at);
        if (given[i]->kind != EXPR_KEYWORD)
            FAIL(e, "an argument by position cannot follow one by name");
        Argument *argument = &arguments.items[keyword_position(e, decl, given[i])];
        if (argument->is_given) FAIL(e, "the argument '%s' is given twice", given[i]->text);
        *argument = (Argument){given[i]->parts.items[0], .is_given = true};
    }
    set_location(e, call->at);
    check_complete(e, decl, arguments);
    return arguments;
}

static Value argument_value(Elab *e, Value callee, const Parameter *parameter, Argument given) {
    Symbol *function = callee.function->symbol;
    const Decl *decl = function->decl;
    Value value = given.value;
    if (!given.is_given && !parameter->fallback) return value; /* a length that is implied */
    if (!given.is_given && underlying_function(callee.function)->kind == FUNCTION_CLOSURE)
        value = captured_default(callee, parameter);
    else if (!given.is_given)
        value = evaluate_without_variables(e, function, parameter->fallback, function->is_library);
    else if (given.expr && function->is_library && strcmp(parameter->name, "parts") == 0)
        value = evaluate_parts(e, given.expr);
    else if (given.expr && function->is_library && strcmp(parameter->name, "rows_of_parts") == 0)
        value = evaluate_rows_of_parts(e, given.expr);
    else if (given.expr)
        value = evaluate_expression(e, given.expr);
    if (!parameter->type || applies_elementwise(decl)) return value;
    const char *what =
        format(e->cx, "the %s '%s' of '%s'", decl->kind == DECL_STRUCT ? "field" : "argument",
               parameter->name, decl->name);
    return conform(e, value, layout_of_type(e, parameter->type, function->is_library), what);
}

/* One for each parameter, with a tuple for `...`. */
static Value *argument_values(Elab *e, Value callee, Arguments arguments) {
    Span at = e->b.at;
    const Decl *decl = callee.function->symbol->decl;
    int named = named_count(decl);
    Value *values = NEW_ARRAY(e->cx, Value, arguments.count + takes_rest(decl));
    find_lengths(e, decl);
    for (int i = 0; i < arguments.count; i++) {
        const Parameter *parameter = decl->parameters.items[i < named ? i : named];
        values[i + (i >= named)] = argument_value(e, callee, parameter, arguments.items[i]);
        e->b.at = at;
    }
    match_lengths(e, decl, values);
    if (takes_rest(decl))
        values[named] = tree_value(&e->b, NULL, values + named + 1, arguments.count - named);
    return values;
}

const NameUsage *usage_of_function(Elab *e, const Decl *function) {
    NameUsage *usage = map_get(&e->usages, function);
    if (usage) return usage;
    usage = NEW(e->cx, NameUsage);
    FOR_EACH(parameter, function->parameters) note_name(e->cx, usage, parameter->name);
    note_block(e->cx, usage, function->body);
    map_put(e->cx, &e->usages, function, usage);
    return usage;
}

static void check_callable(Elab *e, const Decl *decl) {
    FOR_EACH(parameter, decl->parameters)
        if (parameter->is_inout)
            FAIL(e, "'%s' has an 'inout' argument, so only C can call it", decl->name);
}

static Value inline_function(Elab *e, Value callee, const Value *values) {
    Symbol *function = callee.function->symbol;
    const Decl *decl = function->decl;
    check_callable(e, decl);
    EvalScope scope = e->scope;
    CallSite site = {e->cx->calls, decl->name, e->b.at};
    if (!scope.frame->is_library) e->cx->calls = &site;
    count_steps(e, STEPS_PER_CALL);
    enter_nesting(e);

    CallFrame frame;
    enter_frame(e, &frame, function, usage_of_function(e, decl), function->is_library);
    frame.called_at = site.at;
    if (callee.function->kind == FUNCTION_CLOSURE) restore_captures(e, callee);
    for (int i = 0; i < decl->parameters.count; i++)
        bind_variable(e, decl->parameters.items[i]->name, values[i]);
    int first_id = e->b.graph->node_count;
    Value result = run_body(e);
    if (function->is_library && !scope.frame->is_library)
        suggest_name(e, decl->name, result, first_id);

    e->scope = scope;
    e->cx->calls = site.caller;
    e->b.at = site.at;
    return result;
}

Value apply_function(Elab *e, Value function, const Value *values) {
    if (function.function->kind == FUNCTION_PARTIAL) return apply_partial(e, function, values);
    Symbol *symbol = function.function->symbol;
    const Decl *decl = symbol->decl;
    if (symbol->is_library && decl->parameters.count && values[0].kind == VALUE_ROWS &&
        is_among(decl->name, "sum mean"))
        return reduce_rows(e, strcmp(decl->name, "mean") == 0, values);
    if (decl->kind == DECL_STRUCT) return tree_value(&e->b, symbol, values, decl->parameters.count);
    if (decl->is_builtin) return call_builtin(e, symbol, values);
    if (decl->is_extern) return apply_extern(e, function, values);
    return apply_with_rules(e, inline_function, function, values);
}

/* `call` is NULL if the arguments come as values. */
static Value call_with(Elab *e, Value function, Arguments arguments, const Expr *call) {
    Symbol *symbol = function.function->symbol;
    if (special_form(e, symbol))
        FAIL(e, "'%s' can only be called by its own name, not passed on", symbol->decl->name);
    const Value *values = argument_values(e, function, arguments);
    if (call && symbol->is_library && !e->scope.frame->is_library)
        check_call_habits(e, symbol->decl, call, values);
    return apply_function(e, function, values);
}

Value call_function(Elab *e, Value function, const Value *values, int count) {
    const Decl *decl = function.function->symbol->decl;
    Arguments arguments = new_arguments(e, decl, count);
    for (int i = 0; i < count; i++)
        arguments.items[i] = (Argument){.value = values[i], .is_given = true};
    check_complete(e, decl, arguments);
    return call_with(e, function, arguments, NULL);
}

/* A variable that holds no function does not hide one: `shape = shape(x)` may be followed by
 * `shape(y)`. */
static Value find_callee(Elab *e, const Expr *callee) {
    if (callee->kind == EXPR_NAME) {
        const Variable *variable = variable_named(e, callee->text);
        Symbol *symbol = find_symbol(e->module, callee->text, e->scope.frame->is_library);
        bool is_hidden = variable && variable->value.kind == VALUE_FUNCTION;
        if (symbol && symbol->decl->kind != DECL_CONST && !is_hidden)
            return symbol_value(e, symbol);
    }
    Value value = evaluate_expression(e, callee);
    if (value.kind != VALUE_FUNCTION)
        FAIL(e, "this is %s, which cannot be called%s", describe(e->cx, value),
             value.kind == VALUE_TENSOR ? "\nhelp: index with x[i], and multiply with '*'" : "");
    return value;
}

/* Whether the arguments can only be those of `grad(f, position = 0)`. */
static bool asks_for_partial(const Expr *call) {
    FOR_EACH(argument, call->parts)
        if (argument->kind == EXPR_KEYWORD && is_among(argument->text, "f position argnums"))
            return true;
    return call->parts.count == 2;
}

static Value evaluate_partial(Elab *e, DerivativeForm form, const Expr *call) {
    Symbol signature = *find_symbol(e->module, "_partial", true);
    Decl decl = *signature.decl;
    decl.name = form_names[form];
    signature.decl = &decl;
    Value callee = symbol_value(e, &signature);
    const Value *values = argument_values(e, callee, match_arguments(e, &decl, call));
    return partial_of(e, form, values[0], values[1]);
}

Value evaluate_call(Elab *e, const Expr *call) {
    const Expr *callee = call->parts.items[0];
    Value value = find_callee(e, callee);
    Function function = *value.function;
    const Decl *decl = function.symbol->decl;
    set_location(e, call->at);
    SpecialForm *form = special_form(e, function.symbol);
    if (!form || function.kind != FUNCTION_DECLARED || callee->kind != EXPR_NAME ||
        strcmp(callee->text, decl->name) != 0)
        return call_with(e, value, match_arguments(e, decl, call), call);
    if (form_named(decl->name) != FORM_COUNT && asks_for_partial(call))
        return evaluate_partial(e, form_named(decl->name), call);
    Arguments arguments = match_arguments(e, decl, call);
    Exprs exprs = {0};
    FOR_EACH(argument, arguments) PUSH(e->cx, exprs, (Expr *)argument.expr);
    return form(e, exprs);
}
