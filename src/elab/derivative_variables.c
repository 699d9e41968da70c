#include "elab/derivative_variables.h"

#include "elab/compile_time.h"

#include <string.h>

Nodes float_nodes(Elab *e, Value value) {
    Nodes nodes = {0};
    Values leaves = leaves_of(e->cx, value);
    FOR_EACH(leaf, leaves)
        if (is_float_tensor(leaf) && element_count(leaf.node->type)) PUSH(e->cx, nodes, leaf.node);
    return nodes;
}

/* What the path `x` names in `value`, its variable's value; unbound if nothing. */
static Value project(Elab *e, const Expr *x, Value value) {
    if (x->kind == EXPR_NAME) return value;
    Value whole = project(e, x->parts.items[0], value);
    int position = -1;
    if (x->kind == EXPR_FIELD) position = find_field(whole, x->text);
    if (x->kind == EXPR_INDEX && whole.kind == VALUE_TUPLE) {
        int64_t index = demand_integer(e, evaluate_expression(e, x->parts.items[1]), "an index");
        if (index >= -whole.count && index < whole.count)
            position = (int)(index < 0 ? index + whole.count : index);
    }
    return position >= 0 ? whole.items[position] : (Value){0};
}

static bool is_path(const Expr *x) {
    for (; x->kind != EXPR_NAME; x = x->parts.items[0]) {
        bool is_item =
            x->kind == EXPR_INDEX && x->parts.count == 2 && x->parts.items[1]->kind < EXPR_SLICE;
        if (x->kind != EXPR_FIELD && !is_item) return false;
    }
    return true;
}

Value path_value(Elab *e, const Expr *x) {
    return is_path(x) ? project(e, x, variable_named(e, root_variable(x)->text)->value)
                      : (Value){0};
}

/* The nodes that a search looks for. */
typedef struct {
    Map marks;  /* a node to itself, or to the only view of it that counts; a loop's body, if the
                   search is to stay within one trip of it */
    int oldest; /* of the ids */
} Targets;

#define NO_TARGETS ((Targets){.oldest = INT32_MAX})

static void add_target(Elab *e, Targets *targets, const Node *node, const Node *view) {
    map_put(e->cx, &targets->marks, node, view);
    if (node->id < targets->oldest) targets->oldest = node->id;
}

/* The positions on an axis of its operand that a TAKE may read. */
static IntRange span_of_view(const Node *take, int axis) {
    AxisMap map = take->map[axis];
    if (map.index_operand) return ANY_INTEGER;
    IntRange range = {map.offset, map.offset};
    for (int j = 0; j < take->type.rank; j++)
        *(map.steps[j] < 0 ? &range.least : &range.greatest) +=
            map.steps[j] * (take->type.dims[j] - 1);
    return range;
}

static bool read_apart(const Node *a, const Node *b) {
    if (a->op != OP_TAKE || b->op != OP_TAKE || a->operands[0] != b->operands[0]) return false;
    for (int axis = 0; axis < a->operands[0]->type.rank; axis++) {
        IntRange spans[] = {span_of_view(a, axis), span_of_view(b, axis)};
        if (spans[0].greatest < spans[1].least || spans[1].greatest < spans[0].least) return true;
    }
    return false;
}

static void push_sources(Elab *e, const Node *node, const Targets *targets, Nodes *pending) {
    if (node->op == OP_STOP_GRADIENT) return;
    if (node->op == OP_FINAL) {
        PUSH(e->cx, *pending, node->operands[1]->operands[1]);
        return;
    }
    bool stays_in_trip = node->op == OP_CARRY && map_get(&targets->marks, node->region);
    for (int i = 0; i < (stays_in_trip ? 1 : node->operand_count); i++) {
        Node *source = node->operands[i];
        const Node *view = map_get(&targets->marks, source);
        if (view && view != source && read_apart(view, node)) continue;
        if (is_float(source->type.dtype) || node->op == OP_PART || node->op == OP_RESULT)
            PUSH(e->cx, *pending, source);
    }
}

static bool reaches(Elab *e, Nodes roots, const Targets *targets) {
    Map seen = {0};
    Nodes pending = {0};
    FOR_EACH(root, roots) PUSH(e->cx, pending, root);
    while (pending.count) {
        Node *node = POP(pending);
        if (map_get(&targets->marks, node)) return true;
        if (node->id < targets->oldest || map_get(&seen, node)) continue;
        map_put(e->cx, &seen, node, node);
        push_sources(e, node, targets, &pending);
    }
    return false;
}

typedef enum { POSSIBLE_BINDINGS, LATEST_BINDINGS } Breadth;

/* The nodes, and the bindings that their carries and merges stand for. The latest leave out what a
 * branch hands on unchanged, since its other values may then be unchanged too. */
static Targets bindings_of(Elab *e, Nodes nodes, Breadth breadth) {
    Targets targets = NO_TARGETS;
    Nodes pending = {0};
    FOR_EACH(node, nodes) PUSH(e->cx, pending, node);
    while (pending.count) {
        Node *node = POP(pending);
        if (map_get(&targets.marks, node)) continue;
        add_target(e, &targets, node, node);
        if (node->op == OP_CARRY) PUSH(e->cx, pending, node->operands[0]);
        if (node->op == OP_FINAL) PUSH(e->cx, pending, node->operands[1]->operands[1]);
        if (breadth == LATEST_BINDINGS && (node->op == OP_CARRY || node->op == OP_FINAL))
            map_put(e->cx, &targets.marks,
                    node->op == OP_CARRY ? node->region : node->operands[1]->region, node);
        for (int i = 1; node->op == OP_MERGE && i <= 2; i++)
            if (breadth == POSSIBLE_BINDINGS || node->operands[i]->region->parent == node->region)
                PUSH(e->cx, pending, node->operands[i]);
    }
    return targets;
}

bool is_computed_from(Elab *e, Value y, Value x) {
    Targets targets = bindings_of(e, float_nodes(e, x), POSSIBLE_BINDINGS);
    return reaches(e, float_nodes(e, y), &targets);
}

/* What a later trip will carry is not known yet, so any open carry may lead to an `x` that was not
 * bound in this trip. */
static bool may_depend(Elab *e, Value y, Value x) {
    Nodes xs = float_nodes(e, x);
    Targets targets = bindings_of(e, xs, POSSIBLE_BINDINGS);
    for (const Region *region = e->b.region; region; region = region->parent) {
        bool is_older = false;
        FOR_EACH(node, xs)
            is_older |= node->op != OP_BIND || !region_contains(region, node->region);
        FOR_EACH(carry, region->carries)
            if (is_older) add_target(e, &targets, carry, carry);
    }
    FOR_EACH(node, xs)
        if (node->op != OP_BIND && node->op != OP_INPUT) targets.oldest = 0;
    return reaches(e, float_nodes(e, y), &targets);
}

static bool reaches_earlier_binding(Elab *e, Value y, WrittenOperand x) {
    const Values *earlier = variable_named(e, root_variable(x.expr)->text)->earlier;
    if (!earlier) return false;
    Targets targets = NO_TARGETS;
    count_steps(e, earlier->count);
    FOR_EACH(value, *earlier) {
        Nodes nodes = float_nodes(e, project(e, x.expr, value));
        FOR_EACH(node, nodes) add_target(e, &targets, node, node);
    }
    Nodes current = float_nodes(e, x.value);
    FOR_EACH(node, current) map_put(e->cx, &targets.marks, node, NULL);
    return reaches(e, float_nodes(e, y), &targets);
}

static bool only_moves_elements(Op op) {
    return op == OP_BIND || op == OP_TAKE || op == OP_RESHAPE || op == OP_CONVERT ||
           op == OP_CONCAT;
}

/* Whether `y` depends on what `x` was copied, cut or joined from. */
static bool reaches_original(Elab *e, Value y, Value x, bool *has_constant_original) {
    Targets targets = NO_TARGETS;
    Nodes copies = float_nodes(e, x);
    FOR_EACH(copy, copies) {
        for (int i = 0; only_moves_elements(copy->op) && i < copy->operand_count; i++) {
            Node *original = copy->operands[i];
            if (!is_float(original->type.dtype) || map_get(&targets.marks, original)) continue;
            *has_constant_original |= original->op == OP_CONSTANT;
            if (original->op == OP_CONSTANT) continue;
            add_target(e, &targets, original, copy);
            if (copy->op != OP_TAKE || original->op == OP_BIND) PUSH(e->cx, copies, original);
        }
    }
    return reaches(e, float_nodes(e, y), &targets);
}

static void push_names(Elab *e, const Expr *expr, Map *seen, Uses *names) {
    NameUse *use = expr->kind == EXPR_NAME ? use_named(e, expr->text) : NULL;
    if (use && !map_get(seen, use)) {
        map_put(e->cx, seen, use, use);
        PUSH(e->cx, *names, use);
    }
    FOR_EACH(part, expr->parts) push_names(e, part, seen, names);
}

/* What is computed from a constant is folded, and leaves no trace in the graph: only the text tells
 * that `y` comes from a name that was assigned to `x`. */
static bool is_written_from_original(Elab *e, const Expr *y, const Expr *x) {
    const NameUse *copy = use_named(e, root_variable(x)->text);
    Map seen = {0};
    Uses names = {0};
    map_put(e->cx, &seen, copy, copy);
    push_names(e, y, &seen, &names);
    FOR_EACH(use, names)
        FOR_EACH(value, use->assigned)
            if (!is_varied(e, use->name) || !root_variable(value))
                push_names(e, value, &seen, &names);
    FOR_EACH(value, copy->assigned) {
        const NameUse *original =
            root_variable(value) ? use_named(e, root_variable(value)->text) : copy;
        if (original != copy && map_get(&seen, original)) return true;
    }
    return false;
}

/* False unless it warned. */
static bool check_zero(Elab *e, DerivativeForm form, WrittenOperand y, WrittenOperand x) {
    const char *name = span_text(e->cx, x.expr->at);
    bool is_itself = strcmp(span_text(e->cx, y.expr->at), name) == 0;
    if (!is_itself && may_depend(e, y.value, x.value)) return false;
    const char *old = strcmp(name, "old") == 0 ? "older" : "old";
    const char *rest = form >= FORM_JVP ? ", ..." : "";
    set_location(e, x.expr->at);
    if (reaches_earlier_binding(e, y.value, x)) {
        if (is_itself)
            FAIL(e,
                 "'%s' has been bound again, so this is its derivative with respect to itself\n"
                 "help: name the old value, and compute from that name: %s = %s; %s = f(%s); "
                 "%s(%s, %s%s)",
                 name, old, name, name, old, form_names[form], name, old, rest);
        warn_at(e->cx, e->b.at,
                "this derivative is zero: the value depends only on an earlier binding of '%s'\n"
                "help: take it before '%s' is bound again; or name the old value, and compute "
                "from that name: %s = %s; y = f(%s); %s(y, %s%s)",
                name, name, old, name, old, form_names[form], old, rest);
        return true;
    }
    bool has_constant_original = false;
    if (is_itself || !(reaches_original(e, y.value, x.value, &has_constant_original) ||
                       (has_constant_original && is_written_from_original(e, y.expr, x.expr))))
        return false;
    warn_at(e->cx, e->b.at,
            "this derivative is zero: the value is computed from what '%s' was copied or cut "
            "from, not from '%s' itself\n"
            "help: compute it from '%s', as in y = f(%s); or differentiate with respect to the "
            "original",
            name, name, name, name);
    return true;
}

/* An argument that stands beside `x` in a call, and might have been computed from it. */
struct Suspect {
    DerivativeForm form;
    const Expr *call, *x, *other;
    int position; /* of `x`, or -1 if it goes by name */
    Nodes xs, others;
    const Region *region;
    int first_id; /* of the nodes made after it */
};

static void warn_of_total(Elab *e, const Suspect *suspect) {
    Context *cx = e->cx;
    const Expr *callee = suspect->call->parts.items[0];
    const char *x = span_text(cx, suspect->x->at);
    const char *other = suspect->other->text;
    const char *partial = format(cx, "pass stop_gradient(%s)", other);
    if (suspect->form < FORM_JVP && suspect->position >= 0) {
        Strings arguments = {0};
        FOR_EACH(part, suspect->call->parts)
            if (part != callee) PUSH(cx, arguments, span_text(cx, part->at));
        partial = format(cx, "write %s(%s, %d)(%s)", form_names[suspect->form],
                         span_text(cx, callee->at), suspect->position, join(cx, arguments, ", "));
    }
    warn_at(cx, suspect->other->at,
            "'%s' was computed from this '%s', so this is the total derivative, through '%s' too\n"
            "help: for the partial derivative, %s; if the total is meant, name the value first: "
            "y = %s",
            other, x, other, partial, span_text(cx, suspect->call->at));
}

static void check_argument(Elab *e, Suspect suspect, const Expr *argument) {
    if (argument->kind == EXPR_CALL && argument->parts.items[0]->kind == EXPR_NAME &&
        strcmp(argument->parts.items[0]->text, "stop_gradient") == 0)
        return;
    if (argument->kind != EXPR_NAME) {
        FOR_EACH(part, argument->parts) check_argument(e, suspect, part);
        return;
    }
    if (strcmp(argument->text, root_variable(suspect.x)->text) == 0) return;
    suspect.other = argument;
    suspect.others = float_nodes(e, variable_named(e, argument->text)->value);
    if (!suspect.others.count) return;
    Targets targets = bindings_of(e, suspect.xs, LATEST_BINDINGS);
    if (reaches(e, suspect.others, &targets))
        warn_of_total(e, &suspect);
    else if (suspect.region->parent)
        PUSH(e->cx, e->suspects, duplicate(e->cx, &suspect, 1, sizeof suspect));
}

static const Expr *without_keyword(const Expr *argument) {
    return argument->kind == EXPR_KEYWORD ? argument->parts.items[0] : argument;
}

static void check_call(Elab *e, DerivativeForm form, const Expr *call, WrittenOperand x) {
    const char *name = span_text(e->cx, x.expr->at);
    FOR_EACH_INDEXED(argument_index, argument, call->parts) {
        if (!argument_index || strcmp(span_text(e->cx, without_keyword(argument)->at), name) != 0)
            continue;
        Suspect suspect = {form, call, x.expr, .xs = float_nodes(e, x.value),
                           .region = e->b.region};
        suspect.first_id = e->b.graph->node_count;
        suspect.position = argument->kind == EXPR_KEYWORD ? -1 : argument_index - 1;
        FOR_EACH_INDEXED(other_index, other, call->parts)
            if (other_index && other != argument) check_argument(e, suspect, other);
    }
}

/* Within a larger expression, the library's functions are as operators are, and say nothing of what
 * is held fixed. */
static void check_total(Elab *e, DerivativeForm form, const Expr *y, WrittenOperand x,
                        bool is_whole) {
    if (y->kind == EXPR_CALL) {
        const Expr *callee = y->parts.items[0];
        const Symbol *symbol =
            callee->kind == EXPR_NAME ? find_symbol(e->module, callee->text, false) : NULL;
        bool is_library = symbol && symbol->is_library;
        if (is_library && form_named(callee->text) != FORM_COUNT) return;
        if (is_whole || !is_library) check_call(e, form, y, x);
    }
    FOR_EACH(part, y->parts) check_total(e, form, part, x, false);
}

void check_binding(Elab *e, DerivativeForm form, WrittenOperand y, WrittenOperand x) {
    if (e->scope.frame->is_library) return;
    if (x.expr->kind == EXPR_TUPLE) {
        FOR_EACH_INDEXED(part_index, part, x.expr->parts)
            check_binding(e, form, y, (WrittenOperand){part, x.value.items[part_index]});
    } else if (!check_zero(e, form, y, x)) {
        check_total(e, form, y.expr, x, true);
    }
}

/* Whether the trip before computed the other argument from the binding that `x` holds in this. */
static bool is_total_after_a_trip(Elab *e, const Suspect *suspect, const Region *body) {
    Targets held = bindings_of(e, suspect->xs, LATEST_BINDINGS);
    Nodes bindings = {0};
    Nodes others = {0};
    FOR_EACH(x, suspect->xs)
        if (!region_contains(body, x->region)) PUSH(e->cx, bindings, x);
    bool is_carried = false;
    FOR_EACH(carry, body->carries) {
        Targets own = NO_TARGETS;
        add_target(e, &own, carry, carry);
        map_put(e->cx, &own.marks, body, body);
        if (reaches(e, suspect->others, &own)) PUSH(e->cx, others, carry->operands[1]);
        if (!map_get(&held.marks, carry)) continue;
        PUSH(e->cx, bindings, carry->operands[1]);
        is_carried = true;
    }
    Targets targets = bindings_of(e, bindings, LATEST_BINDINGS);
    if (is_carried) map_put(e->cx, &targets.marks, body, body);
    return reaches(e, others, &targets);
}

void check_bindings_across_trips(Elab *e, const Region *body) {
    for (int i = e->suspects.count; i-- > 0;) {
        const Suspect *suspect = e->suspects.items[i];
        if (suspect->first_id <= body->counter->id) break;
        if (!region_contains(body, suspect->region)) continue;
        const Region *region = suspect->region;
        while (region != body && region->owner) region = region->parent;
        bool was_abandoned = region != body;
        if (!was_abandoned && is_total_after_a_trip(e, suspect, body)) warn_of_total(e, suspect);
    }
}
