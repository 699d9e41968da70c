#include "diff/second_moments.h"

#include "graph/masks.h"

enum { NO_AXIS = -1, LEAST_POINTS_FOR_EACH_COORDINATE = 8, FEWEST_POINTS = 64 };

/* A cotangent that is `scale * weights * projection`. */
typedef struct {
    Node *product; /* the chain rule's */
    Node *weights, *projection;
    double scale;
    int points;           /* which of the projection's operands they are; the other is the matrix */
    unsigned point_axes;  /* of the projection, that the matrix lacks */
    unsigned column_axes; /* that the points lack */
    int moment_uses, summed_uses;
} Cotangent;

typedef struct {
    Context *cx;
    const int *uses;
    Map cotangents; /* by node */
    Masks masks;
    bool has_moments;
} MomentSearch;

/* A set of the labels of a contraction. */
static unsigned labels_of(const Node *product, int operand) {
    unsigned labels = 0;
    for (int axis = 0; axis < product->operands[operand]->type.rank; axis++)
        labels |= 1U << product->labels->of[operand][axis];
    return labels;
}

/* Of the points: the one that the projection sums. */
static int coordinate_axis(const Cotangent *cotangent) {
    const Node *projection = cotangent->projection;
    int found = NO_AXIS;
    for (int axis = 0; axis < projection->operands[cotangent->points]->type.rank; axis++) {
        if (projection->labels->of[cotangent->points][axis] < projection->type.rank) continue;
        if (found != NO_AXIS) return NO_AXIS;
        found = axis;
    }
    return found;
}

/* Whether the moments cost no more than the product that they replace. */
static bool takes_points_from(Cotangent *cotangent, int operand) {
    const Node *projection = cotangent->projection;
    unsigned all = (1U << projection->type.rank) - 1;
    cotangent->points = operand;
    cotangent->point_axes = all & ~labels_of(projection, !operand);
    cotangent->column_axes =
        all & ~labels_of(projection, operand) & repeated_axes(cotangent->weights);
    int axis = coordinate_axis(cotangent);
    if (axis == NO_AXIS) return false;
    double coordinates = (double)projection->operands[operand]->type.dims[axis];
    Type type = projection->type;
    double points = size_along(type.rank, type.dims, cotangent->point_axes);
    double columns = size_along(type.rank, type.dims, cotangent->column_axes);
    return coordinates <= columns && points > columns && points >= FEWEST_POINTS &&
           points >= LEAST_POINTS_FOR_EACH_COORDINATE * coordinates;
}

/* The slope of `y^2` is `y * 2`, and `y * y` gives two equal terms. */
static bool find_cotangent(const MomentSearch *search, Node *node, Cotangent *found) {
    *found = (Cotangent){node, .scale = 1};
    if (node->op == OP_ADD && node->operands[0] == node->operands[1] &&
        search->uses[node->operands[0]->id] == 2)
        *found = (Cotangent){node->operands[0], .scale = 2};
    if (node->type.dtype != F64 || found->product->op != OP_MUL_MASKED) return false;
    found->weights = found->product->operands[0];
    Node *slope = found->product->operands[1];
    if (slope->op == OP_MUL && is_uniformly(slope->operands[1], 2)) {
        found->scale *= 2;
        slope = slope->operands[0];
    }
    found->projection = slope;
    return slope->op == OP_CONTRACT && (takes_points_from(found, 0) || takes_points_from(found, 1));
}

/* Whether it is the matrix's cotangent: the points times that operand, summed over the points. */
static bool multiplies_by_points(const Node *product, int operand, const Cotangent *cotangent) {
    const Node *projection = cotangent->projection;
    const Node *points = projection->operands[cotangent->points];
    if (product->operands[!operand] != points) return false;
    const uint8_t *labels = product->labels->of[operand];
    for (int axis = 0; axis < points->type.rank; axis++) {
        int along = projection->labels->of[cotangent->points][axis];
        int label = product->labels->of[!operand][axis];
        if (along < projection->type.rank ? label != labels[along]
                                          : has_axis(labels_of(product, operand), label))
            return false;
    }
    for (int axis = 0; axis < projection->type.rank; axis++)
        if (has_axis(cotangent->point_axes, axis) != (labels[axis] >= product->type.rank))
            return false;
    return true;
}

/* As for the centre that the points are measured from. Such a sum moves inside the products later,
 * and so it needs no projection either. */
static void note_sum_over_points(MomentSearch *search, const Node *x, unsigned axes) {
    if (search->uses[x->id] != 1) return;
    if (x->op == OP_NEG) note_sum_over_points(search, x->operands[0], axes);
    int places[MAX_RANK];
    if (find_rearrangement(x, places))
        note_sum_over_points(search, x->operands[0], axes_under(x, places, axes));
    for (int operand = 0; operand < 2 && x->op == OP_CONTRACT; operand++) {
        Cotangent *cotangent = map_get(&search->cotangents, x->operands[operand]);
        if (!cotangent) continue;
        unsigned point_labels = 0;
        for (int axis = 0; axis < x->operands[operand]->type.rank; axis++)
            if (has_axis(cotangent->point_axes, axis))
                point_labels |= 1U << x->labels->of[operand][axis];
        cotangent->summed_uses += !(point_labels & (~axes | labels_of(x, !operand)));
    }
}

static void search_region(MomentSearch *search, const Region *region) {
    FOR_EACH(node, region->nodes) {
        if (!search->uses[node->id]) continue;
        for (int i = 0; i < region_count(node); i++) search_region(search, node->regions[i]);
        Cotangent found;
        if (find_cotangent(search, node, &found))
            map_put(search->cx, &search->cotangents, node,
                    duplicate(search->cx, &found, 1, sizeof found));
        if (node->op == OP_SUM) note_sum_over_points(search, node->operands[0], node->axes);
        for (int operand = 0; operand < 2 && node->op == OP_CONTRACT; operand++) {
            Cotangent *cotangent = map_get(&search->cotangents, node->operands[operand]);
            if (!cotangent || !multiplies_by_points(node, operand, cotangent)) continue;
            cotangent->moment_uses++;
            search->has_moments = true;
        }
    }
}

/* NULL unless nothing would need the projection any more. A masked zero must hide a matrix that is
 * not finite, so it stays where it is. */
static const Cotangent *regrouped(const MomentSearch *search, const Node *node) {
    const Cotangent *cotangent = map_get(&search->cotangents, node);
    return cotangent && cotangent->moment_uses &&
                   cotangent->moment_uses + cotangent->summed_uses == search->uses[node->id] &&
                   cheapest_product(&search->masks, cotangent->product) == OP_MUL
               ? cotangent
               : NULL;
}

/* An operand of an einsum, labelled as in the projection. */
typedef struct {
    Node *node;
    uint8_t labels[MAX_RANK];
} Factor;

static Factor factor_of(Copier *copier, const Node *projection, int operand) {
    Factor factor = {.node = copy_of(copier, projection->operands[operand])};
    for (int axis = 0; axis < factor.node->type.rank; axis++)
        factor.labels[axis] = projection->labels->of[operand][axis];
    return factor;
}

/* The result has the projection's axes but the `dropped`, and then `count` axes of coordinates. */
static Factor contract(Builder *b, Factor x, Factor y, const Node *projection, unsigned dropped,
                       int count) {
    Factor result = {0};
    int rank = 0;
    for (int label = 0; label < projection->type.rank + count; label++)
        if (!has_axis(dropped, label)) result.labels[rank++] = (uint8_t)label;
    result.node = build_contract(b, x.node, x.labels, y.node, y.labels, rank, result.labels);
    return result;
}

static Factor weighted_points(Copier *copier, const Cotangent *cotangent) {
    Builder *b = copier->b;
    Node *weights = copy_of(copier, cotangent->weights);
    View view = whole_view(weights->type);
    Factor scaled = {0};
    for (int axis = 0; axis < view.rank; axis++) {
        if (has_axis(repeated_axes(weights), axis)) view.dims[axis] = 1;
        scaled.labels[axis] = (uint8_t)axis;
    }
    scaled.node = build_with_number(b, OP_MUL, build_take(b, weights, &view), cotangent->scale);
    return contract(b, scaled, factor_of(copier, cotangent->projection, cotangent->points),
                    cotangent->projection, cotangent->column_axes, 1);
}

static Node *from_moments(Copier *copier, const Node *product, int operand,
                          const Cotangent *cotangent) {
    Builder *b = copier->b;
    const Node *projection = cotangent->projection;
    uint8_t second_coordinate = (uint8_t)(projection->type.rank + 1);
    Factor points = factor_of(copier, projection, cotangent->points);
    points.labels[coordinate_axis(cotangent)] = second_coordinate;
    Factor moments = contract(b, weighted_points(copier, cotangent), points, projection,
                              cotangent->column_axes | cotangent->point_axes, 2);
    moments.node = build_symmetric(b, moments.node);

    uint8_t labels[MAX_RANK];
    for (int label = 0; label < product->type.rank; label++) labels[label] = second_coordinate;
    for (int axis = 0; axis < projection->type.rank; axis++)
        if (!has_axis(cotangent->point_axes, axis))
            labels[product->labels->of[operand][axis]] = (uint8_t)axis;
    Factor matrix = factor_of(copier, projection, !cotangent->points);
    return build_contract(b, matrix.node, matrix.labels, moments.node, moments.labels,
                          product->type.rank, labels);
}

static Node *regroup(Copier *copier, Node *node) {
    const Cotangent *cotangent = regrouped(copier->state, node);
    if (cotangent) {
        Factor matrix = factor_of(copier, cotangent->projection, !cotangent->points);
        return contract(copier->b, weighted_points(copier, cotangent), matrix,
                        cotangent->projection, 0, 0)
            .node;
    }
    for (int operand = 0; operand < 2 && node->op == OP_CONTRACT; operand++) {
        cotangent = regrouped(copier->state, node->operands[operand]);
        if (cotangent && multiplies_by_points(node, operand, cotangent))
            return from_moments(copier, node, operand, cotangent);
    }
    return copy_node(copier, node);
}

Graph *regroup_as_second_moments(Context *cx, Graph *graph) {
    if (!holds_op(graph->root, OP_CONTRACT)) return graph;
    Context *scratch = open_scratch(cx);
    MomentSearch search = {scratch, tally_uses(scratch, graph), .has_moments = false};
    search_region(&search, graph->root);
    if (search.has_moments) {
        find_masks(scratch, graph, &search.masks);
        graph = copy_graph(cx, graph, regroup, &search);
    }
    close_scratch(scratch);
    return graph;
}
