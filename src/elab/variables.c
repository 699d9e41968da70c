/* Variables and the lookup of names. */
#include "elab/closures.h"
#include "elab/compile_time.h"
#include "elab/foreign_names.h"
#include "elab/type_promotion.h"

#include <string.h>

NameUse *use_named(const Elab *e, const char *name) {
    return name_get(&e->scope.frame->usage->by_name, name);
}

Variable *variable_named(const Elab *e, const char *name) {
    const NameUse *use = use_named(e, name);
    return use ? &e->scope.frame->variables[use->position] : NULL;
}

bool is_varied(const Elab *e, const char *name) {
    const NameUse *use = use_named(e, name);
    return use && use->is_varied;
}

static bool can_be_named(const Elab *e, const Node *node) {
    return node->op != OP_CONSTANT && (!node->name || map_get(&e->suggested, node));
}

/* Names the value's nodes and, if it is `varied`, gives each float an identity. */
static Value name_and_bind(Elab *e, const char *path, Value value, bool varied) {
    if (is_tree(value)) {
        count_steps(e, value.count);
        Value *items = NEW_ARRAY(e->cx, Value, value.count);
        for (int i = 0; i < value.count; i++) {
            const char *inner = value.kind == VALUE_STRUCT
                                    ? format(e->cx, "%s.%s", path, field_name(value, i))
                                    : path;
            items[i] = name_and_bind(e, inner, value.items[i], varied);
        }
        return with_items(&e->b, value, items);
    }
    if (value.kind == VALUE_FUNCTION && varied) return bind_captures(e, path, value);
    if (value.kind != VALUE_TENSOR) return value;
    if (varied && is_float_tensor(value))
        return strong_value(build_bind(&e->b, make_strong(e, value).node, path));
    if (can_be_named(e, value.node)) {
        if (value.node->name) map_put(e->cx, &e->suggested, value.node, NULL);
        value.node->name = path;
    }
    return value;
}

Value new_binding(Elab *e, const char *name, Value value) {
    return name_and_bind(e, name, value, true);
}

void suggest_name(Elab *e, const char *name, Value value, int first_id) {
    if (value.kind != VALUE_TENSOR || value.node->id < first_id || !can_be_named(e, value.node))
        return;
    value.node->name = name;
    map_put(e->cx, &e->suggested, value.node, name);
}

void name_nodes(Elab *e, const char *name, Value value) {
    if (!e->scope.frame->is_library) name_and_bind(e, name, value, false);
}

void store_variable(Elab *e, const char *name, Value value) {
    Variable *variable = variable_named(e, name);
    if (variable->value.kind != VALUE_UNBOUND && is_varied(e, name)) {
        if (!variable->earlier) variable->earlier = NEW(e->cx, Values);
        PUSH(e->cx, *variable->earlier, variable->value);
    }
    variable->value = value;
}

/* A variable that no derivative names needs no BIND, which would keep its uses from being folded,
 * shared and hoisted. */
void bind_variable(Elab *e, const char *name, Value value) {
    if (strcmp(name, "_") == 0) return;
    if (is_varied(e, name))
        value = new_binding(e, name, value);
    else
        name_nodes(e, name, value);
    store_variable(e, name, value);
}

void restore_shadowed_variables(Elab *e, const ShadowedVariable *last) {
    for (; e->scope.hidden != last; e->scope.hidden = e->scope.hidden->outer)
        *e->scope.hidden->place = e->scope.hidden->variable;
}

Value *save_variables(Elab *e, const NameUsage *usage) {
    count_steps(e, usage->uses.count / 4);
    Value *saved = NEW_ARRAY(e->cx, Value, usage->uses.count);
    FOR_EACH(use, usage->uses)
        if (use->is_bound) saved[use->position] = variable_named(e, use->name)->value;
    return saved;
}

void restore_variables(Elab *e, const NameUsage *usage, const Value *saved) {
    FOR_EACH(use, usage->uses)
        if (use->is_bound) variable_named(e, use->name)->value = saved[use->position];
}

static bool is_variable_of_caller(const Elab *e, const char *name) {
    for (const CallFrame *frame = e->scope.frame->caller; frame; frame = frame->caller) {
        const NameUse *use = frame->is_library ? NULL : name_get(&frame->usage->by_name, name);
        if (use && frame->variables[use->position].value.kind != VALUE_UNBOUND) return true;
    }
    return false;
}

static _Noreturn void fail_unknown_name(Elab *e, const char *name) {
    const CallFrame *frame = e->scope.frame;
    if (is_variable_of_caller(e, name) && !follows_slashes(e->b.at))
        FAIL(
            e,
            "unknown name '%s'\nhelp: a function sees only its arguments, the consts, and what was "
            "bound above it in a function that holds it: pass it as an argument",
            name);
    bool is_missing = is_missing_function(name);
    const char *advice = foreign_name_advice(name);
    if (advice && !is_missing && !follows_slashes(e->b.at))
        FAIL(e, "unknown name '%s'\nhelp: %s", name, advice);
    Strings names = {0};
    FOR_EACH(use, frame->usage->uses)
        if (frame->variables[use->position].value.kind != VALUE_UNBOUND)
            PUSH(e->cx, names, use->name);
    if (is_missing && !follows_slashes(e->b.at)) {
        /* It may still be a slip for a name of the model's own. */
        FOR_EACH(symbol, e->module->model.in_order) PUSH(e->cx, names, symbol->decl->name);
        FAIL(e, "unknown name '%s': the library does not have this function%s%s%s", name,
             advice ? "\nhelp: " : "", advice ? advice : "", suggestion(e->cx, name, names));
    }
    Strings declared = visible_names(e->module);
    FOR_EACH(other, declared) PUSH(e->cx, names, other);
    FAIL(e, "unknown name '%s'%s%s", name, suggestion(e->cx, name, names),
         follows_slashes(e->b.at) ? "\nhelp: " SLASHES_ADVICE : "");
}

Value symbol_value(Elab *e, Symbol *symbol) {
    if (symbol->decl->kind == DECL_CONST) return const_value(e, symbol);
    return function_value(e->cx, (Function){FUNCTION_DECLARED, .symbol = symbol});
}

Value read_name(Elab *e, const Expr *name) {
    const Variable *variable = variable_named(e, name->text);
    if (variable && variable->value.kind != VALUE_UNBOUND) return variable->value;
    set_location(e, name->at);
    const UnboundReason *unbound_reason = variable ? variable->value.unbound_reason : NULL;
    Symbol *symbol = find_symbol(e->module, name->text, e->scope.frame->is_library);
    if (symbol && !(unbound_reason && unbound_reason->condition)) return symbol_value(e, symbol);
    if (!unbound_reason) fail_unknown_name(e, name->text);
    if (unbound_reason->condition)
        request_unrolling(e, unbound_reason->condition, INT64_MAX,
                          "a variable's type depends on it");
    FAIL(e, "'%s' has no value here: %s", name->text, unbound_reason->reason);
}
