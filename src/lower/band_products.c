/* Finds the products that may leave out a triangle of their terms: where a factor is 0 by
 * structure, as after `tril`, or where a mask discards the result, as in causal attention. The
 * softmax between two such products leaves out the same triangle, and so does any long sum. */
#include "graph/element_positions.h"
#include "lower/passes.h"

#include <math.h>

static const double GREATEST_SHARE_OF_A_BAND = 0.75;

typedef struct {
    Band nonzero;  /* outside it the node is 0, or 0 times something */
    Band zero;     /* outside it a bool is true */
    Band unmasked; /* outside it a score is -inf */
    Band needed;   /* outside it no user cares what the node holds */
    bool is_known, has_users;
} NodeBands;

typedef struct {
    Context *cx;
    NodeFacts *facts;
    NodeBands *bands; /* by id */
    Nodes nodes;      /* the live ones, each after its operands */
} BandFinder;

static const NodeBands *bands_of(const BandFinder *finder, const Node *node) {
    NodeBands *bands = &finder->bands[node->id];
    if (node->op == OP_CONSTANT && !bands->is_known) {
        bands->is_known = true;
        bands->nonzero = band_of_table(node, false);
        if (node->type.dtype == BOOL) bands->zero = band_of_table(node, true);
        if (is_uniformly(node, -INFINITY)) bands->unmasked = EMPTY_BAND;
    }
    return bands;
}

/* As softmax makes the shift that it subtracts: where(abs(x) < inf, x, 0). */
static bool is_finite(const Node *node) {
    while (node->op == OP_TAKE) node = node->operands[0];
    if (node->op != OP_WHERE || !is_uniformly(node->operands[2], 0)) return false;
    const Node *test = node->operands[0];
    return test->op == OP_LESS && test->operands[0]->op == OP_ABS &&
           test->operands[0]->operands[0] == node->operands[1];
}

static Band band_of_choice(const NodeBands *condition, Band if_true, Band if_false) {
    return band_union(band_intersection(condition->nonzero, if_true),
                      band_intersection(condition->zero, if_false));
}

static void find_zeros(const BandFinder *finder, const Node *node) {
    if (node->type.rank < 2 || (!is_elementwise(node->op) && node->op != OP_TAKE)) return;
    NodeBands *own = &finder->bands[node->id];
    const NodeBands *x = bands_of(finder, node->operands[0]);
    const NodeBands *y = bands_of(finder, node->operands[node->operand_count > 1]);
    const NodeBands *z = bands_of(finder, node->operands[node->operand_count - 1]);
    switch (node->op) {
    case OP_TAKE:
        own->nonzero = band_in_view(node, x->nonzero);
        own->zero = band_in_view(node, x->zero);
        own->unmasked = band_in_view(node, x->unmasked);
        break;
    case OP_EXP: own->nonzero = x->unmasked; break;
    case OP_NEG:
    case OP_CONVERT: own->nonzero = x->nonzero; break;
    case OP_NOT:
        own->nonzero = x->zero;
        own->zero = x->nonzero;
        break;
    case OP_ADD:
    case OP_SUB:
    case OP_OR:
        own->nonzero = band_union(x->nonzero, y->nonzero);
        if (node->op == OP_OR) own->zero = band_intersection(x->zero, y->zero);
        if (node->op == OP_SUB && is_finite(node->operands[1])) own->unmasked = x->unmasked;
        break;
    case OP_MUL:
    case OP_MUL_OR_ZERO:
    case OP_MUL_MASKED:
    case OP_MUL_BOTH_MASKED:
    case OP_AND:
        own->nonzero = band_intersection(x->nonzero, y->nonzero);
        if (node->op == OP_AND) own->zero = band_union(x->zero, y->zero);
        break;
    case OP_WHERE:
        own->nonzero = band_of_choice(x, y->nonzero, z->nonzero);
        own->unmasked = band_of_choice(x, y->unmasked, z->unmasked);
        break;
    default:
        if (!has_trait(node->op, TRAIT_COMPARES)) break;
        own->nonzero = band_of_comparison(node, false);
        own->zero = band_of_comparison(node, true);
    }
}

static void need(const BandFinder *finder, const Node *node, Band band) {
    NodeBands *bands = &finder->bands[node->id];
    bands->needed = bands->has_users ? band_union(bands->needed, band) : band;
    bands->has_users = true;
}

/* What is not needed may hold part of a sum. Only linear ops may see that, since `log` could make
 * it infinite, and a product with 0 would then not hide it. */
static Band needed_of_operand(const BandFinder *finder, const Node *user, int operand) {
    Band needed = finder->bands[user->id].needed;
    if (!is_float(user->operands[operand]->type.dtype)) return WHOLE_BAND;
    const NodeBands *first = bands_of(finder, user->operands[0]);
    switch (user->op) {
    case OP_TAKE: return band_under_view(user, needed);
    case OP_NEG:
    case OP_ADD:
    case OP_SUB: return needed;
    case OP_DIV: return operand ? WHOLE_BAND : needed;
    case OP_MUL:
    case OP_MUL_MASKED:
        return band_intersection(needed, bands_of(finder, user->operands[!operand])->nonzero);
    case OP_WHERE: return band_intersection(needed, operand == 1 ? first->nonzero : first->zero);
    default: return WHOLE_BAND;
    }
}

static void list_nodes(BandFinder *finder, const Region *region) {
    FOR_EACH(carry, region->carries)
        for (int i = 0; i < carry->operand_count; i++) need(finder, carry->operands[i], WHOLE_BAND);
    FOR_EACH(node, region->nodes) {
        if (!finder->facts[node->id].is_live) continue;
        for (int i = 0; i < region_count(node); i++) list_nodes(finder, node->regions[i]);
        PUSH(finder->cx, finder->nodes, node);
    }
}

/* On the axes of the product's iteration space. A substitution masks the rows still to be found. */
static Band band_of_factor(const BandFinder *finder, const Node *product, int operand) {
    const Node *factor = product->operands[operand];
    const uint8_t *labels = product->labels->of[operand];
    if (factor->type.rank == 1 && factor->op == OP_WHERE && is_uniformly(factor->operands[2], 0)) {
        Band band = band_of_trip(factor->operands[0]);
        if (band.counter) band.column_axis = labels[0];
        return band;
    }
    Band band = bands_of(finder, factor)->nonzero;
    return band_on_axes(band, labels[band.row_axis], labels[band.column_axis]);
}

static Band if_worthwhile(Band band, Type space) {
    double share = band_share(band, space);
    return share > 0 && share <= GREATEST_SHARE_OF_A_BAND && space.dims[band.column_axis] > 1 &&
                   (band.counter || space.dims[band.row_axis] > 1)
               ? band
               : WHOLE_BAND;
}

static const ProductBands *bands_of_product(const BandFinder *finder, const Node *product) {
    Type space = iteration_space(finder->cx, product);
    Band first = if_worthwhile(band_of_factor(finder, product, 0), space);
    Band second = if_worthwhile(band_of_factor(finder, product, 1), space);
    ProductBands bands = {band_share(first, space) <= band_share(second, space) ? first : second,
                          if_worthwhile(finder->bands[product->id].needed, space)};
    if (is_whole(bands.factors) && is_whole(bands.results)) return NULL;
    return duplicate(finder->cx, &bands, 1, sizeof bands);
}

/* Of a sum or a maximum. In a softmax under a mask, the exponentials are 0 where the scores are
 * -inf. */
static const ProductBands *bands_of_terms(const BandFinder *finder, const Node *reduction) {
    enum { FEWEST_TERMS = 24 };
    const Node *terms = reduction->operands[0];
    if (element_count(terms->type) < FEWEST_TERMS * element_count(reduction->type)) return NULL;
    const NodeBands *own = bands_of(finder, terms);
    Band band = if_worthwhile(reduction->op == OP_SUM ? own->nonzero : own->unmasked, terms->type);
    ProductBands bands = {band, WHOLE_BAND};
    return is_whole(band) ? NULL : duplicate(finder->cx, &bands, 1, sizeof bands);
}

void find_banded_products(Context *cx, const Graph *graph, const Target *target, NodeFacts *facts) {
    if (target->calls_host ||
        !(holds_op(graph->root, OP_CONTRACT) || holds_op(graph->root, OP_SUM)))
        return;
    BandFinder finder = {cx, facts, NEW_ARRAY(cx, NodeBands, graph->node_count), {0}};
    list_nodes(&finder, graph->root);
    FOR_EACH(node, finder.nodes) find_zeros(&finder, node);
    FOR_EACH(output, graph->outputs) need(&finder, output, WHOLE_BAND);
    while (finder.nodes.count) {
        const Node *node = POP(finder.nodes);
        for (int i = 0; i < node->operand_count; i++)
            need(&finder, node->operands[i], needed_of_operand(&finder, node, i));
        if (node->op == OP_CONTRACT) facts[node->id].bands = bands_of_product(&finder, node);
        if (node->op == OP_SUM || node->op == OP_MAX)
            facts[node->id].bands = bands_of_terms(&finder, node);
    }
}
