#include "diff/checkpoint_segments.h"

#include "graph/element_positions.h"

#include <math.h>

enum {
    SHARE_WORTH_FORGETTING = 64, /* of the largest value */
    LONGEST_CHEAP_STAGE = 8,     /* in the bytes that it makes, over those that leave it */
    /* Each time that a node is computed again, it is more code. */
    MOST_NODES_AGAIN = 20000,
    FEWEST_SWEEPS = 3,
};

/* A node of the chain, and the place after it. */
typedef struct {
    Node *node;
    int last_use;
    bool is_forgettable, is_taped;
    double bytes;
    double crossing; /* bytes made up to here and used later */
} CutPoint;

typedef struct {
    Context *cx;
    CutPoint *points;
    int count;
    Map point_of;
} CutChain;

typedef VECTOR(int) CutPlaces;

/* A binding must stay itself, for the sake of an enclosing derivative. A single decision is never
 * made twice, since it might come out otherwise. */
static bool can_forget(const Node *node) {
    return !is_owner(node->op) && node->op != OP_CALL && node->op != OP_BIND &&
           node->op != OP_INPUT && node->op != OP_BARRIER &&
           (node->type.rank || is_float(node->type.dtype));
}

static bool is_view(const Node *node) {
    return node->op == OP_TAKE || node->op == OP_RESHAPE || node->op == OP_WITH_GRADIENT ||
           node->op == OP_STOP_GRADIENT;
}

static double bytes_made(const Node *node) {
    if (!can_forget(node) || is_view(node)) return 0;
    return (double)element_count(node->type) * dtypes[node->type.dtype].bytes;
}

static Nodes with_operands(Context *cx, const TapeFrame *frame, Nodes active) {
    Nodes found = {0};
    Map is_found = {0};
    FOR_EACH(node, active) {
        PUSH(cx, found, node);
        map_put(cx, &is_found, node, node);
    }
    FOR_EACH(user, found)
        for (int i = 0; i < user->operand_count; i++) {
            Node *node = user->operands[i];
            bool is_near = frame->source ? node->region == frame->source && node->op != OP_CARRY
                                         : node->id > active.items[0]->id;
            if (!is_near || is_exit(node->op) || map_get(&is_found, node)) continue;
            PUSH(cx, found, node);
            map_put(cx, &is_found, node, node);
        }
    sort_oldest_first(found);
    return found;
}

/* The active nodes, and those between them that have no derivative, such as masks. */
static CutChain find_chain(const TapeFrame *frame, const Activity *activity, Nodes active) {
    Context *cx = frame->d->cx;
    Nodes nodes = with_operands(cx, frame, active);
    CutChain chain = {cx, .points = NEW_ARRAY(cx, CutPoint, nodes.count)};
    int next_active = 0;
    FOR_EACH(node, nodes) {
        bool belongs = next_active < active.count && node == active.items[next_active];
        next_active += belongs;
        for (int i = 0; i < node->operand_count; i++)
            belongs |= is_active(activity, node->operands[i]) ||
                       map_get(&chain.point_of, node->operands[i]);
        if (!belongs) continue;
        chain.points[chain.count] = (CutPoint){node, .last_use = chain.count};
        map_put(cx, &chain.point_of, node, &chain.points[chain.count++]);
    }
    return chain;
}

static void choose_forgettable(const CutChain *chain) {
    double largest = 0;
    for (int i = 0; i < chain->count; i++)
        largest = fmax(largest, bytes_made(chain->points[i].node));
    for (CutPoint *point = chain->points; point < chain->points + chain->count; point++) {
        const Node *node = point->node;
        const CutPoint *viewed =
            is_view(node) ? map_get(&chain->point_of, node->operands[0]) : NULL;
        point->is_forgettable = viewed ? viewed->is_forgettable && can_forget(node)
                                       : bytes_made(node) * SHARE_WORTH_FORGETTING > largest;
        point->bytes = point->is_forgettable ? bytes_made(node) : 0;
    }
}

static void note_uses(const CutChain *chain, const Node *user, int place) {
    for (int i = 0; i < user->operand_count; i++) {
        CutPoint *used = map_get(&chain->point_of, user->operands[i]);
        if (used && used->last_use < place) used->last_use = place;
    }
    for (int i = 0; i < region_count(user); i++) {
        FOR_EACH(carry, user->regions[i]->carries) note_uses(chain, carry, place);
        FOR_EACH(node, user->regions[i]->nodes) note_uses(chain, node, place);
    }
}

static bool is_product(const Node *node) {
    return node->op == OP_CONTRACT || node->op == OP_MUL || node->op == OP_DIV;
}

/* A guess at what the rules read: the factors of a product, and the result of a function. */
static bool is_own_slope(const Node *node) {
    return node->op == OP_WITH_GRADIENT ||
           (is_elementwise(node->op) && !is_cheap_to_recompute(node)) || node->op == OP_MAXIMUM ||
           node->op == OP_MINIMUM;
}

static void measure_cut_points(const CutChain *chain) {
    CutPoint *points = chain->points;
    for (int i = chain->count - 1; i >= 0; i--) {
        const Node *node = points[i].node;
        points[i].is_taped |= is_own_slope(node);
        note_uses(chain, node, i);
        for (int k = 0; k < node->operand_count; k++) {
            CutPoint *used = map_get(&chain->point_of, node->operands[k]);
            if (!used) continue;
            used->is_taped |= is_product(node);
            if (k || !is_view(node)) continue;
            used->is_taped |= points[i].is_taped;
            if (used->last_use < points[i].last_use) used->last_use = points[i].last_use;
        }
    }
    for (int i = 0; i < chain->count; i++) {
        points[points[i].last_use].crossing -= points[i].bytes;
        points[i].crossing += points[i].bytes + (i ? points[i - 1].crossing : 0);
    }
}

static bool is_heavy(const Node *node) {
    return is_reduction(node->op) || is_owner(node->op) || node->op == OP_CALL;
}

/* The narrowest place between each heavy node and the next, and then the end. */
static CutPlaces narrow_places(const CutChain *chain) {
    const CutPoint *points = chain->points;
    CutPlaces places = {0};
    int narrowest = 0;
    double made = 0;
    for (int i = 0; i < chain->count - 1; i++) {
        made += points[i].bytes;
        if (points[i].crossing <= points[narrowest].crossing) narrowest = i;
        if (!made || (!is_heavy(points[i + 1].node) &&
                      made <= LONGEST_CHEAP_STAGE * points[narrowest].crossing))
            continue;
        PUSH(chain->cx, places, narrowest);
        narrowest = i + 1;
        made = 0;
    }
    return places;
}

/* The last place of each stage. */
static CutPlaces choose_stage_ends(const CutChain *chain) {
    CutPlaces places = narrow_places(chain), ends = {0};
    int group = places.count / MOST_STAGES + 1;
    for (int first = 0; first + group <= places.count; first += group) {
        int best = places.items[first];
        for (int i = first; i < first + group; i++)
            if (chain->points[places.items[i]].crossing <= chain->points[best].crossing)
                best = places.items[i];
        PUSH(chain->cx, ends, best);
    }
    PUSH(chain->cx, ends, chain->count - 1);
    return ends;
}

static ChainStage *measure_stages(const CutChain *chain, CutPlaces ends) {
    ChainStage *stages = NEW_ARRAY(chain->cx, ChainStage, ends.count);
    for (int i = 0, stage = 0; i < chain->count; stage += i++ == ends.items[stage]) {
        CutPoint point = chain->points[i];
        const Node *node = point.node;
        stages[stage].crossing = point.crossing;
        stages[stage].tape += point.is_taped ? point.bytes : 0;
        stages[stage].work +=
            1 + (is_reduction(node->op) ? (double)element_count(iteration_space(chain->cx, node))
                                        : point.bytes / sizeof(float));
    }
    return stages;
}

static void forget_originals(TapeFrame *frame, const CutChain *chain, CutPlaces ends,
                             CheckpointSchedule schedule) {
    Context *cx = chain->cx;
    for (int i = 0, stage = 0; i < chain->count; stage += i++ == ends.items[stage]) {
        Node *node = chain->points[i].node;
        if (!chain->points[i].is_forgettable) continue;
        CutSet *crossed = NEW(cx, CutSet);
        for (int cut = stage; ends.items[cut] < chain->points[i].last_use; cut++)
            *crossed |= (CutSet)1 << cut;
        PUSH(cx, frame->forgettable, node);
        map_put(cx, &frame->cuts_crossed, node, crossed);
        if (stage >= schedule.first_taped || *crossed & schedule.held)
            map_put(cx, &frame->values, node, node);
    }
}

Segments cut_segments(TapeFrame *frame, const Activity *activity, Nodes nodes) {
    const DiffState *d = frame->d;
    CutChain chain = find_chain(frame, activity, nodes);
    choose_forgettable(&chain);
    measure_cut_points(&chain);
    CutPlaces ends = choose_stage_ends(&chain);
    CheckpointSchedule schedule =
        schedule_checkpoints(d->cx, measure_stages(&chain, ends), ends.count,
                             frame->source   ? ORIGINALS_ARE_GONE
                             : d->keeps_tape ? ORIGINALS_LAST
                                             : ORIGINALS_ARE_FREED,
                             (double)d->options->checkpoint_bytes,
                             fmax(FEWEST_SWEEPS, (double)MOST_NODES_AGAIN / chain.count));
    forget_originals(frame, &chain, ends, schedule);

    Segments segments = {0};
    int end = nodes.count;
    FOR_EACH(scheduled, schedule.segments) {
        const Node *first =
            chain.points[scheduled.first ? ends.items[scheduled.first - 1] + 1 : 0].node;
        int start = end;
        while (start && nodes.items[start - 1]->id >= first->id) start--;
        PUSH(d->cx, segments,
             (Segment){nodes_at(nodes.items + start, end - start), scheduled.held});
        end = start;
    }
    return segments;
}

void end_segment(TapeFrame *frame, Segment segment) {
    FOR_EACH(node, frame->forgettable) {
        const CutSet *crossed = map_get(&frame->cuts_crossed, node);
        if (!(*crossed & segment.held)) map_put(frame->d->cx, &frame->values, node, NULL);
    }
    frame->is_fresh = (Map){0};
}
