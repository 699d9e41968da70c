#include "opt/sparse_windows.h"

#include "graph/element_positions.h"

static bool counts_from_zero(const Node *table) {
    if (table->op != OP_CONSTANT) return table->op == OP_IOTA;
    for (int64_t i = 0; i < element_count(table->type); i++)
        if (constant_element(table, i).whole != i) return false;
    return true;
}

/* Whether each element is its position in its window. */
static bool find_positions(const Node *positions, SparseWindows *found) {
    if (positions->op != OP_TAKE || positions->operand_count > 1 || positions->type.dtype != I32 ||
        !counts_from_zero(positions->operands[0]) || view_steps(positions, found->position_steps))
        return false;
    found->within = 0;
    int64_t count = 1;
    for (int axis = positions->type.rank - 1; axis >= 0; axis--) {
        if (!found->position_steps[axis]) continue;
        if (found->position_steps[axis] != count) return false;
        count *= positions->type.dims[axis];
        found->within |= 1U << axis;
    }
    return found->within;
}

/* As where(position == choice, value, 0). */
static bool find_selection(const Node *node, SparseWindows *found) {
    const Node *test = node->operands[0];
    if (test->op != OP_EQUAL || !is_uniformly(node->operands[2], 0)) return false;
    for (int side = 0; side < 2; side++) {
        *found = (SparseWindows){node->operands[1], test->operands[!side], .visited_rows = -1,
                                 .place = whole_view(node->type)};
        if (find_positions(test->operands[side], found) &&
            !(found->within & ~(repeated_axes(found->values) & repeated_axes(found->choices))))
            return true;
    }
    return false;
}

/* The one operand that is not all zeros, and where that lies in the node. Or NULL. */
static const Node *placed_part(const Node *node, View *view) {
    int places[MAX_RANK];
    if (!node->operand_count) return NULL;
    const Node *part = node->operands[0];
    if (find_rearrangement(node, places)) {
        *view = (View){.rank = part->type.rank};
        for (int axis = 0; axis < view->rank; axis++)
            if (places[axis] >= 0) view->axes[places[axis]].steps[axis] = 1;
        return part;
    }
    switch (node->op) {
    case OP_RESHAPE: return find_splitting_view(node->type, part->type, view) ? part : NULL;
    case OP_PUT_ADD:
        *view = view_of(node);
        return node->operand_count == 2 && is_uniformly(part, 0) ? node->operands[1] : NULL;
    case OP_CONCAT:
        *view = whole_view(part->type);
        return node->operand_count == 2 && is_uniformly(node->operands[1], 0) ? part : NULL;
    default: return NULL;
    }
}

static bool find_within_steps(const Node *tensor, int steps, SparseWindows *found) {
    if (tensor->op == OP_WHERE) return find_selection(tensor, found);
    View view;
    const Node *part = steps ? placed_part(tensor, &view) : NULL;
    if (!part || !find_within_steps(part, steps - 1, found)) return false;
    found->place = composed_view(&view, tensor->type.rank, &found->place);
    return true;
}

int matching_axis(const SparseWindows *windows, Type tensor, int axis) {
    const View *place = &windows->place;
    for (int j = 0; j < place->rank; j++)
        if (!has_axis(windows->within, j) && place->axes[axis].steps[j] == 1 &&
            place->dims[j] == tensor.dims[axis])
            return j;
    return -1;
}

bool find_sparse_windows(const Node *tensor, SparseWindows *found) {
    enum { MOST_STEPS = 5 };
    if (!is_float(tensor->type.dtype) || !find_within_steps(tensor, MOST_STEPS, found))
        return false;
    /* Each axis of the space must move along just one of the tensor. */
    for (int j = 0; j < found->place.rank; j++) {
        int moves = 0;
        for (int axis = 0; axis < tensor->type.rank; axis++)
            moves += found->place.axes[axis].steps[j] != 0;
        if (found->place.dims[j] > 1 && moves != 1) return false;
    }
    return true;
}

void visit_each_row(SparseWindows *windows) {
    windows->visited_rows = __builtin_ctz(windows->within);
    windows->within &= windows->within - 1;
}

static unsigned all_within(const SparseWindows *windows) {
    return windows->within | (windows->visited_rows < 0 ? 0 : 1U << windows->visited_rows);
}

static Node *one_for_each_window(Copier *copier, const SparseWindows *windows, Node *node) {
    View view = whole_view(node->type);
    for (int j = 0; j < view.rank; j++)
        if (has_axis(all_within(windows), j)) view.dims[j] = 1;
    return build_take(copier->b, copy_of(copier, node), &view);
}

Node *window_choices(Copier *copier, const SparseWindows *windows) {
    return one_for_each_window(copier, windows, windows->choices);
}

/* A window with a NaN, or with nothing that a `relu` lets through, has its choice past its end. */
static Node *clamped_choices(Copier *copier, const SparseWindows *windows) {
    double count = size_along(windows->place.rank, windows->place.dims, all_within(windows));
    Node *choices = window_choices(copier, windows);
    return build_with_number(copier->b, OP_MAXIMUM,
                             build_with_number(copier->b, OP_MINIMUM, choices, count - 1), 0);
}

/* For each row of each window. */
static Node *holds_the_choice(Copier *copier, const SparseWindows *windows) {
    Builder *b = copier->b;
    Node *choices = window_choices(copier, windows);
    View view = whole_view(choices->type);
    int rows = windows->visited_rows;
    view.dims[rows] = windows->place.dims[rows];
    double length = (double)windows->position_steps[rows];
    Node *row = build_positions(b, tensor_type(b->cx, I32, view.rank, view.dims), rows);
    Node *first = build_with_number(b, OP_MUL, row, length);
    return build_binary(
        b, OP_AND, build_binary(b, OP_LESS_EQUAL, first, choices),
        build_binary(b, OP_LESS, choices, build_with_number(b, OP_ADD, first, length)));
}

Node *window_values(Copier *copier, const SparseWindows *windows) {
    Builder *b = copier->b;
    Node *values = one_for_each_window(copier, windows, windows->values);
    Node *zeros = build_full(b, values->type, 0);
    Node *is_inside = build_binary(b, OP_EQUAL, clamped_choices(copier, windows),
                                   window_choices(copier, windows));
    values = build_where(b, is_inside, values, zeros);
    return windows->visited_rows < 0
               ? values
               : build_where(b, holds_the_choice(copier, windows), values, zeros);
}

/* Of numbers that are not negative. */
static Node *divided(Builder *b, Node *x, int64_t divisor) {
    if (divisor & (divisor - 1)) return build_with_number(b, OP_FLOOR_DIV, x, (double)divisor);
    return divisor == 1
               ? x
               : build_with_number(b, OP_SHIFT_RIGHT, x, __builtin_ctzll((uint64_t)divisor));
}

/* With q the choice divided by an axis's position step, its index is q less a multiple of the q
 * before. */
Node *chosen_offsets(Copier *copier, const SparseWindows *windows, const int64_t *steps) {
    Builder *b = copier->b;
    Node *choices = clamped_choices(copier, windows);
    Node *offsets = build_full(b, choices->type, 0);
    int64_t passed = 0;
    for (int j = windows->place.rank - 1; j >= 0; j--) {
        if (!has_axis(all_within(windows), j)) continue;
        Node *quotient = divided(b, choices, windows->position_steps[j]);
        offsets = build_binary(b, OP_ADD, offsets,
                               build_with_number(b, OP_MUL, quotient, (double)(steps[j] - passed)));
        passed = steps[j] * windows->place.dims[j];
    }
    return offsets;
}
