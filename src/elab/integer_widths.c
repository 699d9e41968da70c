#include "elab/integer_widths.h"

enum {
    /* Trips times nodes; a longer loop's growth is extrapolated. */
    MOST_FOLLOWED_VISITS = 1 << 21,
    MOST_EXTRAPOLATIONS = 5,
    MOST_VISITS = 1 << 24,
};

typedef VECTOR(const char *) Places;

DType guess_width(Elab *e, const Node *literal) {
    const char *place = format(e->cx, "%p %" PRIu32 " %s", (const void *)e->b.at.source,
                               e->b.at.begin, literal->name ? literal->name : "");
    if (name_get(&e->widened, place)) return I64;
    Places *places = map_get(&e->narrowed, literal);
    if (!places) map_put(e->cx, &e->narrowed, literal, places = NEW(e->cx, Places));
    PUSH(e->cx, *places, place);
    return I32;
}

typedef struct {
    Elab *e;
    LoopRanges loops;
    IntRange *next;  /* by id: each carry's value after the trip in hand */
    bool is_probing; /* the carries' ranges are only on trial */
    int64_t followed_trips, visits;
    bool holds;
} Audit;

static void check_region(Audit *a, const Region *region);

static void check_node(Audit *a, const Node *node) {
    const Places *places = a->is_probing ? NULL : map_get(&a->e->narrowed, node);
    if (!places || fits_in(range_given(&a->loops, node), I32)) return;
    FOR_EACH(place, *places) name_put(a->e->cx, &a->e->widened, place, place);
    a->holds = false;
}

static bool may_be_literal(const Node *carry) {
    return carry->type.dtype == I64;
}

static void check_trip(Audit *a, const Region *body, IntRange counter) {
    a->loops.during[body->counter->id] = counter;
    FOR_EACH(carry, body->carries) check_node(a, carry);
    check_region(a, body);
    FOR_EACH(carry, body->carries)
        a->next[carry->id] =
            may_be_literal(carry) ? range_given(&a->loops, carry->operands[1]) : ANY_INTEGER;
}

/* Until it ends, `after` spans all that a carry has held. */
static void follow_trips(Audit *a, const Region *body) {
    IntRange *during = a->loops.during;
    IntRange *after = a->loops.after;
    a->followed_trips *= body->loop.trips;
    for (int64_t trip = 0; trip < body->loop.trips; trip++) {
        check_trip(a, body, (IntRange){trip, trip});
        FOR_EACH(carry, body->carries) {
            after[carry->id] = range_union(after[carry->id], during[carry->id]);
            during[carry->id] = a->next[carry->id];
        }
    }
    a->followed_trips /= body->loop.trips;
    FOR_EACH(carry, body->carries) {
        during[carry->id] = after[carry->id];
        after[carry->id] = a->next[carry->id];
    }
}

/* How far `next` lies below and above `range`. */
static IntRange growth_of(IntRange range, IntRange next) {
    IntRange below = combine_ranges(OP_SUB, (IntRange){next.least, next.least},
                                    (IntRange){range.least, range.least});
    IntRange above = combine_ranges(OP_SUB, (IntRange){next.greatest, next.greatest},
                                    (IntRange){range.greatest, range.greatest});
    return range_union((IntRange){below.least, above.greatest}, (IntRange){0, 0});
}

/* Supposes that no trip adds more than the most that one has been seen to, and tries that out at
 * the far end. What keeps growing faster has no bound. `after` holds the starts meanwhile. */
static void extrapolate_trips(Audit *a, const Region *body) {
    IntRange *during = a->loops.during;
    IntRange *after = a->loops.after;
    IntRange counter = {0, body->loop.trips - 1};
    IntRange *growths = NEW_ARRAY(a->e->cx, IntRange, body->carries.count);
    bool was_probing = a->is_probing;
    a->is_probing = true;
    for (int round = 0, grows = true; grows; round++) {
        check_trip(a, body, counter);
        grows = false;
        FOR_EACH_INDEXED(carry_index, carry, body->carries) {
            IntRange growth = growth_of(during[carry->id], a->next[carry->id]);
            IntRange *most = &growths[carry_index];
            if (is_unbounded(during[carry->id]) || lies_within(growth, most->least, most->greatest))
                continue;
            grows = true;
            *most = round < MOST_EXTRAPOLATIONS ? range_union(*most, growth) : ANY_INTEGER;
            during[carry->id] =
                combine_ranges(OP_ADD, after[carry->id], combine_ranges(OP_MUL, *most, counter));
        }
    }
    a->is_probing = was_probing;
    FOR_EACH(carry, body->carries) {
        during[carry->id] = range_union(after[carry->id], a->next[carry->id]);
        after[carry->id] = a->next[carry->id];
    }
    if (!was_probing) check_trip(a, body, counter);
}

static int64_t size_of_region(const Region *region) {
    int64_t size = region->nodes.count + region->carries.count + 1;
    FOR_EACH(node, region->nodes)
        for (int i = 0; i < region_count(node); i++) size += size_of_region(node->regions[i]);
    return size;
}

static void check_loop(Audit *a, const Region *body) {
    bool carries_literal = false;
    FOR_EACH(carry, body->carries) {
        bool is_tracked = may_be_literal(carry) && a->visits < MOST_VISITS;
        a->loops.during[carry->id] = a->loops.after[carry->id] =
            is_tracked ? range_given(&a->loops, carry->operands[0]) : ANY_INTEGER;
        carries_literal |= is_tracked;
    }
    IntRange counter = {0, body->loop.trips - 1};
    if (!carries_literal)
        check_trip(a, body, counter);
    else if (body->loop.trips <= MOST_FOLLOWED_VISITS / a->followed_trips / size_of_region(body))
        follow_trips(a, body);
    else
        extrapolate_trips(a, body);
    a->loops.during[body->counter->id] = counter;
    FOR_EACH(carry, body->carries)
        if (body->loop.is_dynamic)
            a->loops.after[carry->id] =
                range_union(a->loops.after[carry->id], a->loops.during[carry->id]);
}

static void check_region(Audit *a, const Region *region) {
    a->visits += region->nodes.count + 1;
    FOR_EACH(node, region->nodes) {
        if (node->op == OP_LOOP) {
            check_loop(a, node->regions[0]);
        } else if (node->op == OP_BRANCH) {
            IntRange truth = range_given(&a->loops, node->operands[0]);
            if (truth.greatest) check_region(a, node->regions[0]);
            if (!truth.least) check_region(a, node->regions[1]);
        } else if (node->op == OP_CHECKPOINT) {
            check_region(a, node->regions[0]);
        } else {
            check_node(a, node);
        }
    }
}

bool widths_hold(Elab *e) {
    if (!e->narrowed.count) return true;
    int count = e->b.graph->node_count;
    Audit a = {e,
               {NEW_ARRAY(e->cx, IntRange, count), NEW_ARRAY(e->cx, IntRange, count)},
               NEW_ARRAY(e->cx, IntRange, count),
               .followed_trips = 1,
               .holds = true};
    check_region(&a, e->b.graph->root);
    return a.holds;
}
