/* Masked zeros: those elements of a tangent or a cotangent that stand for something not selected,
 * not read or not seeded. They must stay 0 even against a slope that is NaN or infinite, so the
 * chain rule multiplies with MUL_MASKED. That costs more than MUL, and most derivatives hold no
 * such zero, or none once they are scalars and their constant zeros have folded away. */
#ifndef GRADC_GRAPH_MASKS_H
#define GRADC_GRAPH_MASKS_H

#include "graph/copy.h"

typedef struct {
    bool only_selections; /* overlooks the zeros of seeds, slices and unit vectors */
    Map answers;
} Masks;

void find_masks(Context *cx, const Graph *graph, Masks *masks);

/* The cheapest op for a masked product that keeps the zeros that were found; and its copy so. */
Op cheapest_product(const Masks *masks, const Node *product);
Node *copy_cheapest_product(Copier *copier, const Masks *masks, const Node *product);

/* Turns each masked product into the cheapest one that keeps its masked zeros. */
Graph *drop_needless_masks(Context *cx, const Graph *graph);

/* For a graph that is still being built. */
bool may_hold_masked_zeros(Context *cx, Node *node, Masks *masks);

#endif
