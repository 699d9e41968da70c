/* A stencil's shifts are concatenations, and their gradients are slices that add up, each of which
 * would take a pass over memory. Cut where those begin and end, the whole formula reads plain
 * slices, and takes one pass for each piece. */
#include "opt/passes.h"

enum {
    FEWEST_PASSES_SAVED = 2, /* the pieces cannot be made in place, nor fuse with what follows */
    MOST_CUTS_OF_AN_AXIS = 6,
    MOST_PIECES = 27,
    MOST_NODES = 48,
    MOST_NODES_IN_ALL_PIECES = 600,
};

typedef struct {
    const int *uses;
    bool *is_inner; /* by id: only the formula around it reads it */
} StencilFinder;

typedef struct {
    int64_t first[MAX_RANK], dims[MAX_RANK];
} Piece;

/* How many elements a PUT writes along that axis, if it writes a box. */
static int64_t extent_of(const Node *put, int axis) {
    for (int j = 0; j < view_type(put).rank; j++)
        if (put->map[axis].steps[j]) return view_type(put).dims[j];
    return 1;
}

/* Whether it writes a box of its tensor, with the axes in any order. */
static bool puts_a_box(const Node *node) {
    if ((node->op != OP_PUT && node->op != OP_PUT_ADD) || node->operand_count > 2) return false;
    unsigned placed = 0;
    int64_t elements = 1;
    for (int axis = 0; axis < node->type.rank; axis++) {
        for (int j = 0, moves = 0; j < view_type(node).rank; j++) {
            int64_t step = node->map[axis].steps[j];
            if (step && (step != 1 || moves++ || has_axis(placed, j))) return false;
            placed |= (unsigned)step << j;
        }
        elements *= extent_of(node, axis);
    }
    return elements == element_count(view_type(node));
}

/* A part that is computed where it is used would have to be stored, if several pieces read it. */
static bool has_pieces(const StencilFinder *finder, const Node *node) {
    if (element_count(node->type) < FEWEST_ELEMENTS_OF_A_STENCIL) return false;
    if (node->op != OP_CONCAT && !puts_a_box(node)) return is_elementwise(node->op);
    for (int i = node->op != OP_CONCAT; i < node->operand_count; i++)
        if (is_elementwise(node->operands[i]->op) && finder->uses[node->operands[i]->id] == 1)
            return false;
    return true;
}

/* How many operands, from the first on, have the node's shape and go into it element by element. */
static int aligned_operands(const Node *node) {
    return is_elementwise(node->op) ? node->operand_count : node->op != OP_CONCAT;
}

static void find_inner_nodes(const StencilFinder *finder, const Region *region) {
    FOR_EACH(node, region->nodes) {
        if (!finder->uses[node->id]) continue;
        for (int i = 0; i < region_count(node); i++) find_inner_nodes(finder, node->regions[i]);
        for (int i = 0; has_pieces(finder, node) && i < aligned_operands(node); i++) {
            const Node *operand = node->operands[i];
            finder->is_inner[operand->id] = finder->uses[operand->id] == 1 &&
                                            operand->region == region &&
                                            has_pieces(finder, operand);
        }
    }
}

typedef struct {
    int64_t at[MAX_RANK][MOST_CUTS_OF_AN_AXIS];
    int counts[MAX_RANK];
    int nodes, passes;
} Cuts;

static bool add_cut(Cuts *cuts, Type type, int axis, int64_t at) {
    bool is_new = at > 0 && at < type.dims[axis];
    for (int i = 0; i < cuts->counts[axis]; i++) is_new &= cuts->at[axis][i] != at;
    if (is_new && cuts->counts[axis] == MOST_CUTS_OF_AN_AXIS) return false;
    if (is_new) cuts->at[axis][cuts->counts[axis]++] = at;
    return true;
}

/* False if the formula is too large. */
static bool find_cuts(const StencilFinder *finder, const Node *node, Cuts *cuts) {
    bool fits = ++cuts->nodes <= MOST_NODES;
    if (node->op == OP_CONCAT) {
        int64_t end = 0;
        for (int i = 0; i < node->operand_count; i++)
            fits &= add_cut(cuts, node->type, node->axis,
                            end += node->operands[i]->type.dims[node->axis]);
        cuts->passes++;
    } else if (!is_elementwise(node->op)) {
        for (int axis = 0; axis < node->type.rank; axis++) {
            int64_t first = node->map[axis].offset;
            fits &= add_cut(cuts, node->type, axis, first) &&
                    add_cut(cuts, node->type, axis, first + extent_of(node, axis));
        }
        cuts->passes += 2 * element_count(view_type(node)) > element_count(node->type);
    }
    for (int i = 0; fits && i < aligned_operands(node); i++)
        fits =
            !finder->is_inner[node->operands[i]->id] || find_cuts(finder, node->operands[i], cuts);
    return fits;
}

static Node *slice_of(Copier *copier, Node *node, Piece box) {
    View view = whole_view(node->type);
    for (int axis = 0; axis < view.rank; axis++) {
        view.axes[axis].offset = box.first[axis];
        view.dims[axis] = box.dims[axis];
    }
    return build_take(copier->b, copy_of(copier, node), &view);
}

/* No cut of the formula crosses the box. */
static Node *piece_of(Copier *copier, Node *node, Piece box) {
    const StencilFinder *finder = copier->state;
    if (node->op == OP_CONCAT) {
        Node **part = node->operands;
        for (; box.first[node->axis] >= (*part)->type.dims[node->axis]; part++)
            box.first[node->axis] -= (*part)->type.dims[node->axis];
        return slice_of(copier, *part, box);
    }
    Node *operands[3] = {0};
    for (int i = 0; i < aligned_operands(node); i++)
        operands[i] = (finder->is_inner[node->operands[i]->id] ? piece_of : slice_of)(
            copier, node->operands[i], box);
    if (is_elementwise(node->op)) return build_like(copier->b, node, operands);
    View view = {.rank = node->type.rank};
    for (int axis = 0; axis < view.rank; axis++) {
        int64_t first = box.first[axis] - node->map[axis].offset;
        if (first < 0 || first >= extent_of(node, axis)) return operands[0];
        view.dims[axis] = box.dims[axis];
        for (int j = 0; j < view_type(node).rank; j++) {
            if (!node->map[axis].steps[j]) continue;
            view.axes[j].offset = first;
            view.axes[j].steps[axis] = 1;
        }
    }
    Node *values = build_take(copier->b, copy_of(copier, node->operands[1]), &view);
    return node->op == OP_PUT ? values : build_binary(copier->b, OP_ADD, operands[0], values);
}

/* Over the box, which is settled for the axes before this one. */
static Node *join_pieces(Copier *copier, Node *root, const Cuts *cuts, int axis, Piece box) {
    if (axis == root->type.rank) return piece_of(copier, root, box);
    Node *parts[MOST_CUTS_OF_AN_AXIS + 1];
    for (int part = 0; part <= cuts->counts[axis]; part++) {
        int64_t first = box.first[axis] += box.dims[axis], end = root->type.dims[axis];
        for (int i = 0; i < cuts->counts[axis]; i++)
            if (cuts->at[axis][i] > first && cuts->at[axis][i] < end) end = cuts->at[axis][i];
        box.dims[axis] = end - first;
        parts[part] = join_pieces(copier, root, cuts, axis + 1, box);
    }
    return build_concat(copier->b, parts, cuts->counts[axis] + 1, axis);
}

static Node *cut_if_a_stencil(Copier *copier, Node *node) {
    const StencilFinder *finder = copier->state;
    Cuts cuts = {0};
    if (finder->is_inner[node->id] || !has_pieces(finder, node) ||
        !find_cuts(finder, node, &cuts) || cuts.passes < FEWEST_PASSES_SAVED)
        return copy_node(copier, node);
    double pieces = 1;
    for (int axis = 0; axis < node->type.rank; axis++) pieces *= cuts.counts[axis] + 1;
    if (pieces > MOST_PIECES || pieces * cuts.nodes > MOST_NODES_IN_ALL_PIECES)
        return copy_node(copier, node);
    return join_pieces(copier, node, &cuts, 0, (Piece){0});
}

Graph *cut_stencils(Context *cx, Graph *graph, const Target *target) {
    if (!target->spends_memory ||
        !(holds_op(graph->root, OP_CONCAT) || holds_op(graph->root, OP_PUT_ADD)))
        return graph;
    Context *scratch = open_scratch(cx);
    StencilFinder finder = {tally_uses(scratch, graph),
                            NEW_ARRAY(scratch, bool, graph->node_count)};
    find_inner_nodes(&finder, graph->root);
    graph = copy_graph(cx, graph, cut_if_a_stencil, &finder);
    close_scratch(scratch);
    return graph;
}
