#include "diff/checkpoint_segments.h"

#include "diff/diff_state.h"

#include <math.h>

typedef struct {
    int last_use;
    double made;     /* bytes, by this node and those before it */
    double crossing; /* bytes made up to here and used later */
} CutPoint;

/* A binding must stay itself, for the sake of an enclosing derivative. */
static bool can_forget(const Node *node) {
    return !is_owner(node->op) && node->op != OP_CALL && node->op != OP_BIND &&
           node->op != OP_INPUT && node->op != OP_BARRIER;
}

static bool is_view(const Node *node) {
    return node->op == OP_TAKE || node->op == OP_RESHAPE;
}

static double bytes_made(const Node *node) {
    if (!can_forget(node) || is_view(node)) return 0;
    return (double)element_count(node->type) * dtypes[node->type.dtype].bytes;
}

static CutPoint *measure_cut_points(Context *cx, Nodes nodes) {
    CutPoint *places = NEW_ARRAY(cx, CutPoint, nodes.count);
    Map place_of = {0};
    FOR_EACH_INDEXED(node_index, node, nodes) map_put(cx, &place_of, node, &places[node_index]);
    for (int i = nodes.count - 1; i >= 0; i--) {
        const Node *node = nodes.items[i];
        if (places[i].last_use < i) places[i].last_use = i;
        int until = is_view(node) || node->op == OP_BIND ? places[i].last_use : i;
        for (int k = 0; k < node->operand_count; k++) {
            CutPoint *used = map_get(&place_of, node->operands[k]);
            if (used && used->last_use < until) used->last_use = until;
        }
    }
    for (int i = 0; i < nodes.count; i++) {
        double bytes = bytes_made(nodes.items[i]);
        places[places[i].last_use].crossing -= bytes;
        places[i].crossing += bytes + (i ? places[i - 1].crossing : 0);
        places[i].made = bytes + (i ? places[i - 1].made : 0);
    }
    return places;
}

static bool is_better_cut(const CutPoint *place, const CutPoint *best, double goal) {
    if (place->crossing != best->crossing) return place->crossing < best->crossing;
    return fabs(place->made - goal) <= fabs(best->made - goal);
}

/* The last place of a segment that starts at `first` and should end near `goal` bytes. */
static int narrowest_cut_point(const CutPoint *places, int first, int count, double goal,
                               double slack) {
    int best = first;
    for (int i = first; i < count && places[i].made <= goal + slack; i++)
        if (places[best].made < goal - slack || is_better_cut(&places[i], &places[best], goal))
            best = i;
    return best;
}

Segments cut_segments(Context *cx, Nodes nodes, int count) {
    Segments segments = {0};
    const CutPoint *places = measure_cut_points(cx, nodes);
    for (int first = 0; first < nodes.count;) {
        double share = places[nodes.count - 1].made / count;
        int last = segments.count == count - 1
                       ? nodes.count - 1
                       : narrowest_cut_point(places, first, nodes.count,
                                             share * (segments.count + 1), share / 2);
        Segment segment = {.nodes = nodes_at(nodes.items + first, last + 1 - first)};
        FOR_EACH_INDEXED(node_index, node, segment.nodes)
            if (can_forget(node) && places[first + node_index].last_use <= last)
                map_put(cx, &segment.is_forgotten, node, node);
        PUSH(cx, segments, segment);
        first = last + 1;
    }
    return segments;
}
