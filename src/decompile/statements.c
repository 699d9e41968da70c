/* Regions as statements. */
#include "decompile/printer.h"

#include <inttypes.h>
#include <string.h>

/* A longer formula gets a variable, which also bounds the nesting of brackets. */
enum { LONGEST_INLINED = 44, INDENT = 4 };

void print_line(Printer *p, const char *pattern, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(p->cx, &text, pattern, arguments);
    va_end(arguments);
    for (const char *line = text_string(&text); *line;) {
        int length = (int)strcspn(line, "\n");
        text_printf(p->cx, &p->body, "%*s%.*s\n", p->depth * INDENT, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static const char *set_variable(Printer *p, const Node *node, const char *name) {
    PrintFacts *facts = facts_of(p, node);
    facts->formula = atom(name, node->type);
    facts->is_variable = true;
    return name;
}

static const char *declare(Printer *p, const Node *node, const char *otherwise) {
    const char *wanted = facts_of(p, node)->wanted_name;
    if (wanted)
        name_put(p->cx, &p->reserved, wanted, NULL);
    else
        wanted = node->name ? node->name : otherwise;
    return set_variable(p, node, new_variable(p, wanted));
}

/* A variable that is assigned again must have its type from the start. */
static const char *initial_text(Printer *p, Node *value) {
    Formula formula = exact_formula(p, value);
    bool is_untyped = formula.is_weak && value->type.dtype == I32;
    return (is_untyped ? cast_formula(p, formula, I32) : formula).text;
}

/* The variable for a PUT or a carry, which starts out as its operand 0. */
static const char *continue_variable(Printer *p, Node *node) {
    Node *start = node->operands[0];
    if (holder_of(p, node) != node) return set_variable(p, node, facts_of(p, start)->formula.text);
    const char *value = initial_text(p, start);
    const char *name = declare(p, node, start->op == OP_INPUT ? start->name : NULL);
    print_line(p, "%s = %s", name, value);
    return name;
}

static bool needs_variable(const Printer *p, const Node *node) {
    const PrintFacts *facts = facts_of(p, node);
    bool is_used_once = facts->uses == 1 && !facts->is_used_deeper && !is_check(node->op);
    if (is_used_once && (facts->is_passed_on || (facts->is_renamed && !node->name))) return false;
    if (strlen(facts->formula.text) > LONGEST_INLINED) return true;
    if (is_cheap(p, node)) return false;
    return node->name || !is_used_once;
}

static void print_value(Printer *p, Node *node) {
    PrintFacts *facts = facts_of(p, node);
    facts->formula = node_formula(p, node);
    if (facts->uses == 0 && is_check(node->op)) {
        print_line(p, "_ = %s", facts->formula.text);
    } else if (facts->is_overwritten || facts->wanted_name) {
        const char *value =
            facts->is_overwritten ? initial_text(p, node) : exact_formula(p, node).text;
        print_line(p, "%s = %s", declare(p, node, NULL), value);
    } else if (needs_variable(p, node)) {
        Formula value = typed_formula(p, facts->formula);
        print_line(p, "%s = %s", declare(p, node, NULL), value.text);
        facts->formula.type = value.type;
        facts->formula.is_weak = value.is_weak;
    }
}

static void print_update(Printer *p, Node *put) {
    const char *update = update_text(p, put);
    print_line(p, "%s%s", continue_variable(p, put), update);
}

static void print_assert(Printer *p, const Node *node) {
    Formula condition = loose_formula(p, node->operands[0]);
    Type flag = scalar_type(BOOL);
    if (condition.type.rank > 0) condition = library_call(p, flag, "all", "%s", condition.text);
    if (node->check->status == STATUS_ASSERT_FAILED) {
        const char *witness = node->check->witness
                                  ? format(p->cx, ", %s", exact_formula(p, node->operands[1]).text)
                                  : "";
        print_line(p, "assert %s, %s%s", condition.text,
                   string_literal(p->cx, node->check->message), witness);
        return;
    }
    /* Only an index can fail with a range error. */
    Formula index = library_call(p, scalar_type(I32), "where", "%s, 0, 1", condition.text);
    print_line(p, "_ = %s  # %s", checked_formula(p, index, 1).text, node->check->message);
}

void print_assignments(Printer *p, Strings targets, Node *const *values) {
    const char **texts = NEW_ARRAY(p->cx, const char *, targets.count);
    for (int i = 0; i < targets.count; i++) texts[i] = exact_formula(p, values[i]).text;
    FOR_EACH_INDEXED(target_index, target, targets) {
        if (strcmp(target, texts[target_index]) == 0) continue;
        for (int later = target_index + 1; later < targets.count; later++) {
            if (!mentions(texts[later], target)) continue;
            const char *name = new_variable(p, format(p->cx, "next_%s", targets.items[later]));
            print_line(p, "%s = %s", name, texts[later]);
            texts[later] = name;
        }
        print_line(p, "%s = %s", target, texts[target_index]);
    }
}

static void declare_stack(Printer *p, Node *stack) {
    Formula zeros = zeros_formula(p, stack->type);
    const char *item = stack->operands[1]->name;
    print_line(p, "%s = %s", declare(p, stack, item ? format(p->cx, "%s_trips", item) : NULL),
               zeros.text);
}

/* A `while` keeps its own counter, if anything needs one. Returns that, or NULL. */
static const char *print_while_head(Printer *p, const Region *body) {
    bool is_counted = body->loop.count || body->loop.trips != UNBOUNDED_TRIPS;
    const char *condition = body->condition ? loose_formula(p, body->condition).text : "true";
    bool has_stack = false;
    FOR_EACH(exit, facts_of(p, body->owner)->exits) has_stack |= exit->op == OP_STACK;
    if (!is_counted && !has_stack && !facts_of(p, body->counter)->uses) {
        print_line(p, "while %s {", condition);
        return NULL;
    }
    const char *counter = declare(p, body->counter, "trips");
    print_line(p, "%s = 0", counter);
    if (body->loop.count)
        print_line(p, "while %s < %s and %s {", counter, loose_formula(p, body->loop.count).text,
                   condition);
    else if (is_counted)
        print_line(p, "while %s < %" PRId64 " and %s {", counter, body->loop.trips, condition);
    else
        print_line(p, "while %s {", condition);
    return counter;
}

static const char *print_for_head(Printer *p, const Region *body) {
    const char *counter = declare(p, body->counter, "i");
    Node *count = body->loop.count;
    facts_of(p, body->counter)->formula.is_weak = !count;
    if (count && body->loop.reversed)
        print_line(p, "for %s in range(%s - 1, -1, -1) {", counter, loose_formula(p, count).text);
    else if (count)
        print_line(p, "for %s in range(%s) {", counter, loose_formula(p, count).text);
    else if (body->loop.reversed)
        print_line(p, "for %s in range(%" PRId64 ", -1, -1) {", counter, body->loop.trips - 1);
    else
        print_line(p, "for %s in range(%" PRId64 ") {", counter, body->loop.trips);
    return counter;
}

static void print_loop(Printer *p, const Node *loop) {
    const Region *body = loop->regions[0];
    Nodes exits = facts_of(p, loop)->exits, nexts = {0};
    Strings carried = {0};
    FOR_EACH(carry, body->carries) {
        if (!p->live[carry->id]) continue;
        PUSH(p->cx, carried, continue_variable(p, carry));
        PUSH(p->cx, nexts, carry->operands[1]);
    }
    FOR_EACH(exit, exits) {
        if (exit->op == OP_STACK)
            declare_stack(p, exit);
        else if (exit->op == OP_FINAL)
            set_variable(p, exit, loose_formula(p, exit->operands[1]).text);
    }

    bool is_while = body->condition || (body->loop.trips == UNBOUNDED_TRIPS && !body->loop.count);
    const char *counter = is_while ? print_while_head(p, body) : print_for_head(p, body);
    p->depth++;
    print_region(p, body);
    FOR_EACH(exit, exits)
        if (exit->op == OP_STACK)
            print_line(p, "%s[%s] = %s", loose_formula(p, exit).text, counter,
                       loose_formula(p, exit->operands[1]).text);
    print_assignments(p, carried, nexts.items);
    if (is_while && counter) print_line(p, "%s += 1", counter);
    p->depth--;
    print_line(p, "}");
    FOR_EACH(exit, exits)
        if (exit->op == OP_TRIP_COUNT) set_variable(p, exit, counter);
    if (!is_while) release_variable(p, counter);
}

static void print_arm(Printer *p, const Node *branch, int arm) {
    p->depth++;
    print_region(p, branch->regions[arm]);
    FOR_EACH(merge, facts_of(p, branch)->exits)
        print_line(p, "%s = %s", loose_formula(p, merge).text,
                   initial_text(p, merge->operands[1 + arm]));
    p->depth--;
}

static void print_branch(Printer *p, const Node *branch) {
    Nodes merges = facts_of(p, branch)->exits;
    FOR_EACH(merge, merges) declare(p, merge, NULL);
    print_line(p, "if %s {", loose_formula(p, branch->operands[0]).text);
    print_arm(p, branch, 0);
    if (merges.count > 0 || branch->regions[1]->nodes.count > 0) {
        print_line(p, "} else {");
        print_arm(p, branch, 1);
    }
    print_line(p, "}");
}

void print_region(Printer *p, const Region *region) {
    FOR_EACH(node, region->nodes) {
        if (!p->live[node->id] || (is_exit(node->op) && node->op != OP_RESULT)) continue;
        switch (node->op) {
        case OP_LOOP: print_loop(p, node); break;
        case OP_BRANCH: print_branch(p, node); break;
        case OP_CALL: print_call(p, node); break;
        case OP_ASSERT: print_assert(p, node); break;
        case OP_PUT:
        case OP_PUT_ADD: print_update(p, node); break;
        default: print_value(p, node);
        }
    }
}
