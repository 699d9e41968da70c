/* Counts the uses of each node, which decide what gets a variable and which variables are updated
 * in place. */
#include "decompile/printer.h"

#include <string.h>

static bool is_square(const Node *node) {
    return node->op == OP_MUL && node->operands[0] == node->operands[1];
}

bool is_cheap(const Printer *p, const Node *node) {
    const PrintFacts *facts = facts_of(p, node);
    if (node->op == OP_CHECKED_INDEX) return facts->is_implied_check;
    if (node->name || facts->wanted_name) return false;
    if (node->op == OP_IOTA) return true;
    /* A subscript with an index may stand for its check, which must not move into an arm. */
    return is_plain_view(node) && (node->operand_count == 1 || !facts->is_used_deeper);
}

/* Where the statement that reads this operand stands. */
static const Region *place_of_use(const Node *user, int operand) {
    switch (user->op) {
    case OP_CARRY: return operand == 0 ? user->region->parent : user->region;
    case OP_STACK: return user->operands[0]->regions[0];
    case OP_MERGE: return user->operands[0]->regions[operand - 1];
    default: return user->region;
    }
}

static void note_use(Printer *p, const Node *user, int operand) {
    const Node *node = user->operands[operand];
    PrintFacts *facts = facts_of(p, node);
    bool is_repeated = is_cheap(p, user) && facts_of(p, user)->uses > 1;
    facts->is_passed_on = operand > 0 && (user->op == OP_CARRY || user->op == OP_MERGE);
    facts->is_renamed = operand == 0 && is_plain_view(user) && !is_cheap(p, user) &&
                        (user->name || facts_of(p, user)->wanted_name);
    facts->uses += is_repeated ? 2 : 1;
    facts->is_used_deeper |= place_of_use(user, operand) != node->region ||
                             (is_cheap(p, user) && facts_of(p, user)->is_used_deeper);
}

/* The positions that a subscript allows for the index on this axis: 0 up to the result. */
static int64_t room_for_index(const View *view, int axis, int64_t size) {
    if (view->axes[axis].offset != 0) return -1;
    for (int j = 0; j < view->rank; j++) {
        if (view->dims[j] == 0 || view->axes[axis].steps[j] < 0) return -1;
        size -= view->axes[axis].steps[j] * (view->dims[j] - 1);
    }
    return size;
}

static bool repeats_every_element(const Node *node) {
    if (!is_plain_view(node) || node->operand_count > 1) return false;
    Type source = node->operands[0]->type;
    for (int axis = 0; axis < source.rank; axis++) {
        bool is_whole = source.dims[axis] == 1;
        for (int j = 0; j < node->type.rank; j++)
            is_whole |= node->map[axis].steps[j] == 1 && node->type.dims[j] == source.dims[axis];
        if (!is_whole) return false;
    }
    return true;
}

static void find_implied_checks(Printer *p, const Node *user) {
    View view = view_of(user);
    Type viewed = user->operands[0]->type;
    for (int axis = 0; axis < viewed.rank; axis++) {
        const Node *index = view.axes[axis].index;
        if (index && repeats_every_element(index)) index = index->operands[0];
        if (index && index->op == OP_CHECKED_INDEX && index->region == user->region &&
            index->check->limit == room_for_index(&view, axis, viewed.dims[axis]))
            facts_of(p, index)->is_implied_check = true;
    }
}

/* Backwards, so that a cheap node's own uses are known before it passes them on. */
static void count_uses(Printer *p, const Region *region) {
    FOR_EACH(carry, region->carries) {
        if (!p->live[carry->id]) continue;
        note_use(p, carry, 0);
        note_use(p, carry, 1);
    }
    for (int i = region->nodes.count - 1; i >= 0; i--) {
        Node *node = region->nodes.items[i];
        if (!p->live[node->id]) continue;
        if (node->op == OP_TAKE || node->op == OP_PUT || node->op == OP_PUT_ADD)
            find_implied_checks(p, node);
        for (int r = 0; r < region_count(node); r++) count_uses(p, node->regions[r]);
        if (node->op == OP_FINAL) continue;
        int first = is_exit(node->op) || is_square(node) ? 1 : 0;
        for (int operand = first; operand < node->operand_count; operand++)
            note_use(p, node, operand);
    }
}

Node *holder_of(const Printer *p, Node *node) {
    Node *first = facts_of(p, node)->first_holder;
    return first ? first : node;
}

/* A PUT or a carry goes on in the variable of its operand 0, if nothing else reads that. */
static void inherit_variable(Printer *p, Node *heir) {
    Node *base = heir->operands[0];
    PrintFacts *facts = facts_of(p, base);
    if (base->op == OP_INPUT || base->op == OP_CONSTANT || base->op == OP_COUNTER) return;
    if (facts->uses != 1 || facts->is_used_deeper || is_cheap(p, base)) return;
    facts->is_overwritten = true;
    facts_of(p, heir)->first_holder = holder_of(p, base);
}

static void link_variables(Printer *p, const Region *region) {
    FOR_EACH(carry, region->carries)
        if (p->live[carry->id]) inherit_variable(p, carry);
    FOR_EACH(node, region->nodes) {
        if (!p->live[node->id]) continue;
        for (int r = 0; r < region_count(node); r++) link_variables(p, node->regions[r]);
        if (node->op == OP_PUT || node->op == OP_PUT_ADD) inherit_variable(p, node);
        if (node->op == OP_FINAL) facts_of(p, node)->first_holder = holder_of(p, node->operands[1]);
        if (is_exit(node->op)) PUSH(p->cx, facts_of(p, node->operands[0])->exits, node);

        PrintFacts *holder = facts_of(p, holder_of(p, node));
        const char *wanted = facts_of(p, node)->wanted_name;
        if (wanted) holder->wanted_name = wanted;
    }
}

Printer new_printer(Context *cx, FileScope *file, const Graph *graph, DType working_type,
                    Strings output_names) {
    Printer p = {.cx = cx, .file = file, .working_type = working_type};
    p.live = find_live_nodes(cx, graph);
    p.facts = NEW_ARRAY(cx, PrintFacts, graph->node_count);
    FOR_EACH_INDEXED(output_index, output, graph->outputs) {
        PrintFacts *facts = facts_of(&p, output);
        facts->uses++;
        facts->is_passed_on = true;
        const char *name = output_names.items[output_index];
        if (!name || facts->wanted_name) continue;
        facts->wanted_name = name;
        name_put(cx, &p.reserved, name, name);
    }
    count_uses(&p, graph->root);
    link_variables(&p, graph->root);
    return p;
}
