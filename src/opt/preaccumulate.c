/* The reverse pass of a small simulation is one long chain of operations, each waiting for the
 * last. But it is linear in its cotangents, with coefficients that come from the tape. So each
 * strip of trips can run in three steps, of which only the second is serial:
 *   1. the matrix of each trip, all at once;
 *   2. a product with each matrix in turn;
 *   3. the gradients that each trip adds to, all at once, from the cotangents that it began with.
 * This makes three loops of them, and batching then puts the first and the last in vector lanes. */
#include "opt/linear_recurrence.h"

#include "base/text.h"

/* Of a loop's time. Regrouping shortens the chain too, and strips must beat that. */
static const double SHARE_WORTH_REGROUPING = 1;
static const double SHARE_WORTH_STRIPS = 0.8;

/* What an old node equals: the sum of `plain` and `scaled` times the state, and a constant term.
 * Folded into the rest, the 1 of `1 + dt * slope` would round the same way on every trip. */
typedef struct {
    double plain[MOST_STATES];
    Node *scaled[MOST_STATES + 1];
} AffineForm;

typedef struct {
    Copier *copier;
    const LinearRecurrence *recurrence;
    Map forms;
    Nodes stacks; /* the loop's exits of that op */
} Preaccumulator;

/* The values that pass from strip to strip, in one list: the state, the totals, then the stacks. */
static Nodes old_carries(const Preaccumulator *p) {
    Nodes carries = {0};
    FOR_EACH(carry, p->recurrence->state) PUSH(p->copier->b->cx, carries, carry);
    FOR_EACH(carry, p->recurrence->totals) PUSH(p->copier->b->cx, carries, carry);
    return carries;
}

static AffineForm form_of(Preaccumulator *p, Node *old) {
    const AffineForm *known = map_get(&p->forms, old);
    if (known) return *known;
    AffineForm form = {0};
    Nodes state = p->recurrence->state;
    for (int i = 0; i < state.count; i++) {
        form.plain[i] = state.items[i] == old;
        form.scaled[i] = build_full(p->copier->b, old->type, 0);
    }
    form.scaled[state.count] = depends_on_state(p->recurrence, old)
                                   ? build_full(p->copier->b, old->type, 0)
                                   : copy_of(p->copier, old);
    return form;
}

static AffineForm scaled_form(Preaccumulator *p, AffineForm form, Op op, Node *factor) {
    Builder *b = p->copier->b;
    int states = p->recurrence->state.count;
    for (int i = 0; i <= states; i++) {
        if (i < states) {
            form.scaled[i] = build_with_number(b, OP_ADD, form.scaled[i], form.plain[i]);
            form.plain[i] = 0;
        }
        if (!is_uniformly(form.scaled[i], 0))
            form.scaled[i] = build_binary(b, op, form.scaled[i], factor);
    }
    return form;
}

static AffineForm form_from_operands(Preaccumulator *p, const Node *old) {
    Builder *b = p->copier->b;
    Node *const *operands = old->operands;
    if (old->op == OP_MUL || old->op == OP_DIV) {
        int linear = !depends_on_state(p->recurrence, operands[0]);
        return scaled_form(p, form_of(p, operands[linear]), old->op,
                           copy_of(p->copier, operands[!linear]));
    }
    AffineForm sum = form_of(p, old->op == OP_NEG ? build_full(b, old->type, 0) : operands[0]);
    AffineForm added = form_of(p, operands[old->operand_count - 1]);
    Op op = old->op == OP_ADD ? OP_ADD : OP_SUB;
    int states = p->recurrence->state.count;
    for (int i = 0; i <= states; i++) {
        if (i < states) sum.plain[i] += op == OP_ADD ? added.plain[i] : -added.plain[i];
        sum.scaled[i] = build_binary(b, op, sum.scaled[i], added.scaled[i]);
    }
    return sum;
}

/* Opens a loop whose trips stand for the old ones from `first` on. */
static Region *begin_trips(Preaccumulator *p, LoopSpec spec, Node *first) {
    Builder *b = p->copier->b;
    Region *body = begin_loop(b, spec);
    set_copy(p->copier, p->recurrence->body->counter,
             build_binary(b, OP_ADD, body->counter, first));
    return body;
}

static Node *end_trips(Preaccumulator *p) {
    p->copier->b->at = p->recurrence->body->owner->at;
    return end_loop(p->copier->b);
}

/* A row for each element of the state. An entry that differs from trip to trip is a stack. */
static AffineForm *find_matrices(Preaccumulator *p, Node *first) {
    Builder *b = p->copier->b;
    const LinearRecurrence *recurrence = p->recurrence;
    Region *body = begin_trips(p, (LoopSpec){.trips = recurrence->width}, first);
    FOR_EACH(old, recurrence->step) {
        b->at = old->at;
        if (depends_on_state(recurrence, old)) {
            AffineForm form = form_from_operands(p, old);
            map_put(b->cx, &p->forms, old, duplicate(b->cx, &form, 1, sizeof form));
        } else {
            set_copy(p->copier, old, copy_node(p->copier, old));
        }
    }
    int states = recurrence->state.count;
    AffineForm *rows = NEW_ARRAY(b->cx, AffineForm, states);
    FOR_EACH_INDEXED(row, carry, recurrence->state) rows[row] = form_of(p, carry->operands[1]);
    Node *loop = end_trips(p);
    FOR_EACH_INDEXED(row, carry, recurrence->state) {
        for (Node **entry = rows[row].scaled; entry <= rows[row].scaled + states; entry++) {
            if ((*entry)->region != body) continue;
            *entry = build_stack(b, loop, *entry);
            if (carry->name)
                (*entry)->name = format(b->cx, "%s_%s", carry->name,
                                        entry < rows[row].scaled + states ? "slopes" : "offsets");
        }
    }
    return rows;
}

static Node *on_this_trip(Builder *b, Node *entry) {
    return entry->type.rank ? build_item(b, entry, b->region->counter) : entry;
}

/* In two halves, which do not wait for each other. */
static Node *multiply_row(Builder *b, const AffineForm *row, Nodes state) {
    Node *halves[2] = {on_this_trip(b, row->scaled[state.count]),
                       build_full(b, state.items[0]->type, 0)};
    int terms = 0;
    FOR_EACH_INDEXED(i, value, state) {
        halves[1] =
            build_binary(b, OP_ADD, halves[1], build_with_number(b, OP_MUL, value, row->plain[i]));
    }
    FOR_EACH_INDEXED(i, value, state) {
        if (is_uniformly(row->scaled[i], 0)) continue;
        Node **half = &halves[terms++ % 2];
        *half = build_binary(b, OP_ADD, *half,
                             build_binary(b, OP_MUL, value, on_this_trip(b, row->scaled[i])));
    }
    return build_binary(b, OP_ADD, halves[0], halves[1]);
}

/* Moves the state in `values` on by a strip, and returns the stacks of what each trip began with.
 */
static Nodes apply_matrices(Preaccumulator *p, const AffineForm *rows, Nodes values) {
    Builder *b = p->copier->b;
    LoopSpec spec = {p->recurrence->width, .reversed = true};
    Region *body = begin_loop(b, spec);
    body->counter->name = "lane";
    FOR_EACH_INDEXED(i, old, p->recurrence->state)
        build_carry(b, body, ITEM(b->cx, values, i))->name = old->name;
    FOR_EACH_INDEXED(i, carry, body->carries)
        set_next(b, carry, multiply_row(b, &rows[i], body->carries));
    Node *loop = end_trips(p);
    Nodes states = {0};
    FOR_EACH_INDEXED(i, carry, body->carries) {
        ITEM(b->cx, values, i) = build_final(b, carry);
        PUSH(b->cx, states, build_stack(b, loop, carry));
    }
    return states;
}

/* Runs the old body for the trips from `first` on, and moves `values` on. With `states`, it reads
 * each trip's state from there. */
static void run_trips(Preaccumulator *p, LoopSpec spec, Node *first, Nodes states, Nodes values) {
    Copier *copier = p->copier;
    Builder *b = copier->b;
    Region *body = begin_trips(p, spec, first);
    Nodes carries = old_carries(p);
    FOR_EACH_INDEXED(i, old, carries) {
        set_copy(copier, old,
                 i < states.count ? build_item(b, states.items[i], body->counter)
                                  : build_carry(b, body, ITEM(b->cx, values, i)));
    }
    copy_region(copier, p->recurrence->body);
    for (int i = states.count; i < carries.count; i++)
        set_next(b, copy_of(copier, carries.items[i]),
                 copy_of(copier, carries.items[i]->operands[1]));
    Node *loop = end_trips(p);
    FOR_EACH_INDEXED(i, carry, body->carries)
        ITEM(b->cx, values, states.count + i) = build_final(b, carry);
    FOR_EACH_INDEXED(i, stack, p->stacks) {
        Node *rows = build_stack(b, loop, copy_of(copier, stack->operands[1]));
        View place = whole_view(rows->type);
        place.axes[0].index = first;
        Node **whole = &ITEM(b->cx, values, carries.count + i);
        *whole = build_put(b, OP_PUT, *whole, rows, &place);
    }
}

static void run_strips(Preaccumulator *p, LoopSpec spec, Nodes values) {
    Builder *b = p->copier->b;
    int64_t width = p->recurrence->width;
    Region *body = begin_loop(b, spec);
    body->counter->name = "strip";
    Nodes olds = old_carries(p);
    FOR_EACH_INDEXED(i, value, values) {
        values.items[i] = build_carry(b, body, value);
        if (i < olds.count) values.items[i]->name = olds.items[i]->name;
    }
    Node *first = build_with_number(b, OP_MUL, body->counter, (double)width);
    Nodes states = apply_matrices(p, find_matrices(p, first), values);
    run_trips(p, (LoopSpec){.trips = width}, first, states, values);
    FOR_EACH_INDEXED(i, carry, body->carries) set_next(b, carry, ITEM(b->cx, values, i));
    end_trips(p);
    FOR_EACH_INDEXED(i, carry, body->carries) ITEM(b->cx, values, i) = build_final(b, carry);
}

/* The trips that fill no strip are the last ones, so they come first, as they were. */
static void rewrite_loop(Copier *copier, const LinearRecurrence *recurrence, Nodes exits) {
    Builder *b = copier->b;
    Preaccumulator p = {copier, recurrence, .forms = {0}};
    Nodes carries = old_carries(&p);
    Nodes values = {0};
    FOR_EACH(carry, carries) PUSH(b->cx, values, copy_of(copier, carry->operands[0]));
    FOR_EACH(exit, exits) {
        if (exit->op != OP_STACK) continue;
        PUSH(b->cx, p.stacks, exit);
        PUSH(b->cx, values, build_full(b, exit->type, 0));
    }
    LoopSpec whole = recurrence->body->loop;
    int64_t width = recurrence->width;
    LoopSpec strips = {whole.trips / width, .reversed = true, .is_dynamic = whole.is_dynamic};
    LoopSpec rest = {whole.trips % width, .reversed = true, .is_dynamic = whole.is_dynamic};
    Node *in_strips = build_index(b, strips.trips * width);
    if (whole.is_dynamic) {
        Node *count = copy_of(copier, whole.count);
        strips.count = build_with_number(b, OP_FLOOR_DIV, count, (double)width);
        in_strips = build_with_number(b, OP_MUL, strips.count, (double)width);
        rest.trips = width - 1;
        rest.count = build_binary(b, OP_SUB, count, in_strips);
    }
    if (rest.trips) run_trips(&p, rest, in_strips, (Nodes){0}, values);
    run_strips(&p, strips, values);
    FOR_EACH_INDEXED(i, carry, carries) set_copy(copier, carry, ITEM(b->cx, values, i));
    FOR_EACH_INDEXED(i, stack, p.stacks)
        set_copy(copier, stack, ITEM(b->cx, values, carries.count + i));
    FOR_EACH(exit, exits)
        if (exit->op == OP_FINAL) set_copy(copier, exit, copy_of(copier, exit->operands[1]));
}

typedef struct {
    BatchPlanner planner;
    Map recurrences;
} RecurrenceSurvey;

static RecurrenceSurvey survey_graph(Context *cx, const Graph *graph, const Target *target,
                                     double share) {
    BatchPlanner planner = new_batch_planner(cx, graph, target);
    return (RecurrenceSurvey){planner, find_linear_recurrences(cx, &planner, graph, share)};
}

static Node *rewrite_node(Copier *copier, Node *node) {
    const RecurrenceSurvey *survey = copier->state;
    if (is_exit(node->op) && !map_get(&copier->copies, node->operands[0]))
        return copy_of(copier, node); /* made with its loop */
    const LinearRecurrence *recurrence =
        node->op == OP_LOOP ? map_get(&survey->recurrences, node->regions[0]) : NULL;
    if (!recurrence) return copy_node(copier, node);
    rewrite_loop(copier, recurrence, exits_of(&survey->planner.exits, node));
    return NULL;
}

static bool is_adjoint_loop(const Node *node) {
    return node->op == OP_LOOP && node->regions[0]->loop.is_adjoint;
}

Graph *preaccumulate(Context *cx, Graph *graph, const Target *target) {
    if (!target->spends_memory || !holds_node(graph->root, is_adjoint_loop)) return graph;
    Context *scratch = open_scratch(cx);
    RecurrenceSurvey survey = survey_graph(scratch, graph, target, SHARE_WORTH_REGROUPING);
    if (survey.recurrences.count) {
        Graph *regrouped = regroup_recurrences(cx, graph, &survey.recurrences);
        survey = survey_graph(scratch, regrouped, target, SHARE_WORTH_STRIPS);
        graph = supersede(regrouped, copy_graph(cx, regrouped, rewrite_node, &survey));
    }
    close_scratch(scratch);
    return graph;
}
