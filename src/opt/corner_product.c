/* With few input channels, a window's patch is too short for a vector. The lanes then hold output
 * channels, and each selects its own corner of a 2 x 2 square of the dense tensor. */
#include "graph/element_positions.h"
#include "opt/gathered_product.h"

bool has_square_windows(const GatheredProduct *p) {
    unsigned within = p->windows.within;
    if (p->result.dtype != F32 || __builtin_popcount(within) != 2 ||
        size_along(p->rank, p->dims, within) != 4)
        return false;
    int across = 31 - __builtin_clz(within);
    int64_t strides[MAX_RANK], step = 0;
    dense_strides(p->dense->type, strides);
    for (int axis = 0; axis < p->dense->type.rank; axis++)
        step += strides[axis] * p->reading.axes[axis].steps[across];
    return step == 1;
}

/* For each term, the element of the dense tensor at that position in its window. */
static Node *corner(Builder *b, const GatheredProduct *p, int position) {
    View view = p->reading;
    for (int j = 0; j < p->rank; j++) {
        view.dims[j] = has_axis(p->windows.within, j) ? 1 : p->dims[j];
        if (!has_axis(p->windows.within, j)) continue;
        int64_t index = position / p->windows.position_steps[j] % 2;
        for (int axis = 0; axis < p->dense->type.rank; axis++)
            view.axes[axis].offset += index * view.axes[axis].steps[j];
    }
    return build_take(b, p->dense, &view);
}

static Node *for_each_term(Builder *b, const GatheredProduct *p, Node *of_windows) {
    View view = whole_view(of_windows->type);
    for (; view.rank < p->rank; view.rank++) view.dims[view.rank] = p->dims[view.rank];
    return build_take(b, of_windows, &view);
}

Node *build_corner_product(Copier *copier, const GatheredProduct *p, const uint8_t *kept) {
    Builder *b = copier->b;
    Node *choices = window_choices(copier, &p->windows);
    Node *is_lower = build_binary(b, OP_LESS, build_full(b, choices->type, 1), choices);
    Node *last_bit_first = build_with_number(b, OP_MUL, choices, INT32_MIN);
    Node *is_right = build_with_number(b, OP_LESS, last_bit_first, 0);
    is_right = for_each_term(b, p, is_right);
    Node *rows[2];
    for (int row = 0; row < 2; row++)
        rows[row] = build_where(b, is_right, corner(b, p, 2 * row + 1), corner(b, p, 2 * row));
    Node *chosen = build_where(b, for_each_term(b, p, is_lower), rows[1], rows[0]);
    uint8_t labels[MAX_RANK];
    for (int j = 0; j < p->rank; j++) labels[j] = (uint8_t)j;
    return build_contract(b, window_values(copier, &p->windows), labels, chosen, labels,
                          p->result.rank, kept);
}
