/* Runs a batch a part at a time. A sum over the batch, such as a loss or a weight's gradient,
 * becomes the carry of a loop, whose body computes one part of all that the sum needs. What needs
 * such a sum, as batch normalisation does, goes in a later loop, which computes its part afresh. */
#include "opt/batch_axes.h"
#include "opt/opt.h"
#include "opt/passes.h"

enum {
    BACKWARD_ROUND = 1 << 24, /* no loop may serve both `_forward` and `_backward` */
    MOST_CANDIDATES = 16,
};

typedef struct {
    Context *cx;
    const Graph *graph;
    const bool *live;
    Map exits;
    int64_t parts;
    const BatchRole *roles;
    /* By id. A round is a run of whole nodes, and then a loop. */
    int *rounds;
    bool *is_gathered; /* it is made in parts, and is also needed whole */
    Copier whole;
    Map parts_made; /* in the loop in hand */
} BatchSplitter;

static bool is_made_in_parts(const BatchSplitter *s, const Node *node) {
    return s->roles[node->id].axis != NOT_SPLIT && !s->roles[node->id].is_at_hand;
}

static bool is_in_loop(const BatchSplitter *s, const Node *node) {
    return is_made_in_parts(s, node) || s->roles[node->id].sums;
}

static bool takes_part(const BatchSplitter *s, const Node *user, int i) {
    const Node *operand = user->operands[i];
    if (!is_made_in_parts(s, operand)) return false;
    if (user->op == OP_BARRIER && i) return true; /* which only orders */
    return is_in_loop(s, user) && s->roles[user->id].operand_axes[i] == s->roles[operand->id].axis;
}

/* The first round in which all that it takes from the root region is there. */
static int earliest_round(const BatchSplitter *s, const Node *user) {
    int round = 0;
    for (int i = 0; i < user->operand_count; i++) {
        const Node *node = user->operands[i];
        bool waits = is_in_loop(s, node) && !takes_part(s, user, i);
        s->is_gathered[node->id] |= waits;
        if (s->rounds[node->id] + waits > round) round = s->rounds[node->id] + waits;
    }
    return round;
}

static int latest_round(const BatchSplitter *s, Nodes nodes, int round) {
    FOR_EACH(node, nodes) {
        if (!s->live[node->id]) continue;
        int own = earliest_round(s, node);
        if (own > round) round = own;
        for (int i = 0; i < region_count(node); i++)
            round = latest_round(s, node->regions[i]->nodes,
                                 latest_round(s, node->regions[i]->carries, round));
    }
    return round;
}

/* Checks keep their order, and so do the loops, branches and calls that they may guard. */
static void assign_rounds(const BatchSplitter *s, int argument_count) {
    for (int i = argument_count; i < s->graph->inputs.count; i++)
        s->rounds[s->graph->inputs.items[i]->id] = BACKWARD_ROUND;
    int last_effect = 0;
    FOR_EACH(node, s->graph->root->nodes) {
        if (!s->live[node->id]) continue;
        bool has_effects = is_check(node->op) || is_owner(node->op) || node->op == OP_CALL;
        int round = latest_round(s, (Nodes){&node, 1, 1}, has_effects ? last_effect : 0);
        s->rounds[node->id] = round = latest_round(s, exits_of(&s->exits, node), round);
        if (has_effects && round < BACKWARD_ROUND) last_effect = round;
    }
    FOR_EACH(output, s->graph->outputs) s->is_gathered[output->id] = true;
}

static View part_view(const BatchSplitter *s, Type whole, int axis) {
    Builder *b = s->whole.b;
    View view = whole_view(whole);
    view.dims[axis] /= s->parts;
    view.axes[axis].index =
        build_with_number(b, OP_MUL, b->region->counter, (double)view.dims[axis]);
    return view;
}

static Node *operand_part(BatchSplitter *s, const Node *user, int i) {
    if (takes_part(s, user, i)) return map_get(&s->parts_made, user->operands[i]);
    Node *whole = copy_of(&s->whole, user->operands[i]);
    int axis = s->roles[user->id].operand_axes[i];
    if (axis == NOT_SPLIT) return whole;
    View view = part_view(s, whole->type, axis);
    return build_take(s->whole.b, whole, &view);
}

/* `total` is NULL, or what the earlier parts of a sum came to. */
static Node *build_in_part(BatchSplitter *s, const Node *node, Node *total) {
    Builder *b = s->whole.b;
    b->at = node->at;
    Node **operands = NEW_ARRAY(s->cx, Node *, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) operands[i] = operand_part(s, node, i);
    Node like = *node, values;
    int axis = s->roles[node->id].axis;
    if (axis != NOT_SPLIT) {
        int64_t *dims = duplicate(b->cx, node->type.dims, (size_t)node->type.rank, sizeof *dims);
        dims[axis] /= s->parts;
        like.type.dims = dims;
    }
    if (node->op == OP_PUT || node->op == OP_PUT_ADD) { /* whose values give the view its shape */
        values = *operands[1];
        like.operands =
            duplicate(s->cx, node->operands, (size_t)node->operand_count, sizeof(Node *));
        like.operands[1] = &values;
        if (total) operands[0] = total;
        return build_like(b, &like, operands);
    }
    Node *part = build_like(b, &like, operands);
    return total ? build_binary(b, OP_ADD, total, part) : part;
}

static bool *find_needed_parts(const BatchSplitter *s, Context *cx, Nodes results) {
    bool *is_needed = NEW_ARRAY(cx, bool, s->graph->node_count);
    FOR_EACH(node, results) is_needed[node->id] = true;
    for (int place = s->graph->root->nodes.count - 1; place >= 0; place--) {
        const Node *node = s->graph->root->nodes.items[place];
        for (int i = 0; is_needed[node->id] && i < node->operand_count; i++)
            is_needed[node->operands[i]->id] |= takes_part(s, node, i);
    }
    return is_needed;
}

/* `results` are in order. */
static void build_loop_for(BatchSplitter *s, Nodes results) {
    Builder *b = s->whole.b;
    Context *scratch = open_scratch(s->cx);
    const bool *is_needed = find_needed_parts(s, scratch, results);
    Nodes carries = {0};
    FOR_EACH(node, results)
        PUSH(scratch, carries,
             node->op == OP_PUT_ADD && s->roles[node->id].sums
                 ? copy_of(&s->whole, node->operands[0])
                 : build_full(b, node->type, 0));
    Region *body = begin_loop(b, (LoopSpec){s->parts, .keeps_order = true});
    s->parts_made = (Map){0};
    int next = 0;
    FOR_EACH(node, s->graph->root->nodes) {
        if (!is_needed[node->id]) continue;
        b->at = node->at;
        Node *carry = NULL;
        if (next < results.count && node == results.items[next]) {
            carry = carries.items[next] = build_carry(b, body, carries.items[next]);
            carry->name = node->name;
            next++;
        }
        BatchRole role = s->roles[node->id];
        Node *part = build_in_part(s, node, role.sums ? carry : NULL);
        if (!part->name) part->name = node->name;
        map_put(s->cx, &s->parts_made, node, part);
        if (carry && !role.sums) {
            View view = part_view(s, node->type, role.axis);
            part = build_put(b, OP_PUT, carry, part, &view);
        }
        if (carry) set_next(b, carry, part);
    }
    end_loop(b);
    FOR_EACH_INDEXED(i, node, results) set_copy(&s->whole, node, build_final(b, carries.items[i]));
    close_scratch(scratch);
}

static void copy_whole(BatchSplitter *s, Node *node) {
    s->whole.b->at = node->at;
    bool follows_part = false;
    for (int i = 1; node->op == OP_BARRIER && i < node->operand_count; i++)
        follows_part |= takes_part(s, node, i);
    set_copy(&s->whole, node,
             follows_part ? copy_of(&s->whole, node->operands[0]) : copy_node(&s->whole, node));
}

/* Returns the number of the next round, or -1. */
static int copy_round(BatchSplitter *s, int round) {
    Nodes results = {0};
    int next = -1;
    FOR_EACH(node, s->graph->root->nodes) {
        if (!s->live[node->id]) continue;
        int own = s->rounds[node->id];
        if (own > round && (next < 0 || own < next)) next = own;
        if (own != round) continue;
        if (!is_in_loop(s, node))
            copy_whole(s, node);
        else if (s->is_gathered[node->id])
            PUSH(s->cx, results, node);
    }
    if (results.count) build_loop_for(s, results);
    return next;
}

static double bytes_in_parts(const BatchSplitter *s) {
    double bytes = 0;
    FOR_EACH(node, s->graph->root->nodes)
        if (is_made_in_parts(s, node) && node->op != OP_TAKE)
            bytes += (double)element_count(node->type) * dtypes[node->type.dtype].bytes;
    return bytes;
}

/* The batch is the first axis of the plain argument from which most is computed. */
static bool choose_batch(BatchSplitter *s, const Export *export, int64_t least_parts) {
    BatchSplitter best = *s;
    double most_bytes = 0;
    int position = 0, candidates = 0;
    FOR_EACH(port, export->arguments)
        for (int left = leaf_count(port.layout); left; left--) {
            const Node *input = s->graph->inputs.items[position++];
            int64_t items = input->type.rank ? input->type.dims[0] : 0;
            if (port.mark != MARK_NONE || port.layout->length || items < 2 ||
                candidates++ >= MOST_CANDIDATES)
                continue;
            s->parts = least_parts < items ? least_parts : items;
            while (items % s->parts) s->parts++;
            s->roles = follow_batch(s->cx, s->graph, s->live, input, s->parts);
            double bytes = bytes_in_parts(s);
            if (bytes <= most_bytes) continue;
            most_bytes = bytes;
            best = *s;
        }
    *s = best;
    return best.roles;
}

Graph *split_batch(Context *cx, Graph *graph, const Export *export, int64_t least_parts) {
    Context *scratch = open_scratch(cx);
    BatchSplitter s = {scratch, graph, find_live_nodes(scratch, graph),
                       .exits = find_exits(scratch, graph)};
    if (choose_batch(&s, export, least_parts)) {
        s.rounds = NEW_ARRAY(scratch, int, graph->node_count);
        s.is_gathered = NEW_ARRAY(scratch, bool, graph->node_count);
        int argument_count = 0;
        FOR_EACH(port, export->arguments) argument_count += leaf_count(port.layout);
        assign_rounds(&s, argument_count);
        Builder b = new_builder(cx, new_graph(cx));
        s.whole = (Copier){&b, .live = s.live};
        FOR_EACH(input, graph->inputs) {
            b.at = input->at;
            set_copy(&s.whole, input, build_input(&b, input->type, input->name));
        }
        for (int round = 0; round >= 0;) round = copy_round(&s, round);
        FOR_EACH(output, graph->outputs) PUSH(cx, b.graph->outputs, copy_of(&s.whole, output));
        graph = supersede(graph, b.graph);
    }
    close_scratch(scratch);
    return graph;
}
