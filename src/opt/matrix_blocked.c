/* Left-looking algorithms on square tiles. Most of the work is one product of two tiles, in loops
 * that cover just the triangle, so the code does not grow with the matrix. */
#include "opt/matrices.h"

typedef struct {
    Builder *b;
    int64_t block, count; /* rows in a tile, and tiles along a side */
} Tiling;

static Tiling tiling_of(Builder *b, const Node *a, int64_t block) {
    return (Tiling){b, block, a->type.dims[0] / block};
}

/* Tile (row, column) of `x`. With NULL for either, it is whole along that axis. */
static View tile_view(Tiling t, const Node *x, Node *row, Node *column) {
    View view = whole_view(x->type);
    Node *places[] = {row, column};
    for (int axis = 0; axis < 2; axis++) {
        if (!places[axis]) continue;
        view.dims[axis] = t.block;
        view.axes[axis].index = build_with_number(t.b, OP_MUL, places[axis], (double)t.block);
    }
    return view;
}

static Node *tile_of(Tiling t, Node *x, Node *row, Node *column) {
    View view = tile_view(t, x, row, column);
    return build_take(t.b, x, &view);
}

static Node *with_tile(Tiling t, Node *x, Node *row, Node *column, Node *tile) {
    View view = tile_view(t, x, row, column);
    return build_put(t.b, OP_PUT, x, tile, &view);
}

/* Opens a loop over the tiles from `first` up to `end`, which carries `*value`. */
static Node *begin_tiles(Tiling t, Node *first, Node *end, Node **value) {
    Node *count = build_binary(t.b, OP_SUB, end, first);
    Region *body = begin_loop(t.b, (LoopSpec){t.count, .is_dynamic = true, .count = count});
    *value = build_carry(t.b, body, *value);
    return build_binary(t.b, OP_ADD, first, body->counter);
}

static Node *end_carrying_one(Builder *b, Node *next) {
    Node *carry = b->region->carries.items[0];
    set_next(b, carry, next);
    end_loop(b);
    return build_final(b, carry);
}

/* `total` less left[row, j] @ right[j, column], for each j from `first` up to `end`. */
static Node *minus_products(Tiling t, Node *total, Node *left, Node *row, Node *right, Node *column,
                            Node *first, Node *end) {
    Node *j = begin_tiles(t, first, end, &total);
    Node *product = build_matmul(t.b, tile_of(t, left, row, j), tile_of(t, right, j, column));
    return end_carrying_one(t.b, build_binary(t.b, OP_SUB, total, product));
}

/* Solves for the rows of tile k of `x`, given those that come before it. */
static Node *substitute_tile(Tiling t, Node *a, Node *x, Node *k, unsigned triangle) {
    Builder *b = t.b;
    bool is_lower = triangle & LOWER;
    Node *first = is_lower ? build_index(b, 0) : build_with_number(b, OP_ADD, k, 1);
    Node *end = is_lower ? k : build_index(b, t.count);
    Node *rest = minus_products(t, tile_of(t, x, k, NULL), a, k, x, NULL, first, end);
    return with_tile(t, x, k, NULL, substitute_by_rows(b, tile_of(t, a, k, k), rest, triangle));
}

Node *substitute(Builder *b, Node *a, Node *rhs, unsigned triangle, int64_t block) {
    Tiling t = tiling_of(b, a, block);
    if (t.count == 1 || rhs->type.dims[1] < LEAST_COLUMNS_FOR_TILES)
        return substitute_by_rows(b, a, rhs, triangle);
    Region *body = begin_loop(b, (LoopSpec){t.count, .reversed = !(triangle & LOWER)});
    Node *x = build_carry(b, body, rhs);
    return end_carrying_one(b, substitute_tile(t, a, x, body->counter, triangle));
}

static Node *reordered(Builder *b, Node *x, Node *rows) {
    View view = rows_view(b, x->type, rows);
    return build_take(b, x, &view);
}

/* Brings the columns of panel k up to date with the k panels that have been factorised. */
static Node *update_panel(Tiling t, Node *lu, Node *panel, Node *k) {
    Builder *b = t.b;
    Node *zero = build_index(b, 0);
    Node *i = begin_tiles(t, zero, k, &panel);
    panel = end_carrying_one(b, substitute_tile(t, lu, panel, i, LOWER | UNIT_DIAGONAL));
    i = begin_tiles(t, k, build_index(b, t.count), &panel);
    Node *rest = minus_products(t, tile_of(t, panel, i, NULL), lu, i, panel, NULL, zero, k);
    return end_carrying_one(b, with_tile(t, panel, i, NULL, rest));
}

/* The panels before `end`, with their rows in the new order. */
static Node *reorder_panels(Tiling t, Node *lu, Node *end, Node *rows) {
    Node *j = begin_tiles(t, build_index(t.b, 0), end, &lu);
    Node *moved = reordered(t.b, tile_of(t, lu, NULL, j), rows);
    return end_carrying_one(t.b, with_tile(t, lu, NULL, j, moved));
}

Factors factorise(Builder *b, Node *a, int64_t block) {
    Tiling t = tiling_of(b, a, block);
    if (t.count == 1) return factorise_by_rows(b, a, build_index(b, 0));
    Node *one = build_full(b, scalar_type(a->type.dtype), 1);
    Region *body = begin_loop(b, (LoopSpec){.trips = t.count});
    Node *k = body->counter;
    Factors so_far = {.lu = build_carry(b, body, build_full(b, a->type, 0))};
    so_far.rows = build_carry(b, body, build_iota(b, I32, a->type.dims[0]));
    so_far.det = build_carry(b, body, one);
    so_far.sign = build_carry(b, body, one);

    Node *columns = reordered(b, tile_of(t, a, NULL, k), so_far.rows);
    Factors panel = factorise_by_rows(b, update_panel(t, so_far.lu, columns, k),
                                      build_with_number(b, OP_MUL, k, (double)block));
    Node *lu = reorder_panels(t, so_far.lu, k, panel.rows);
    set_next(b, so_far.lu, with_tile(t, lu, NULL, k, panel.lu));
    set_next(b, so_far.rows, reordered(b, so_far.rows, panel.rows));
    set_next(b, so_far.det, build_binary(b, OP_MUL, so_far.det, panel.det));
    set_next(b, so_far.sign, build_binary(b, OP_MUL, so_far.sign, panel.sign));
    end_loop(b);
    return (Factors){build_final(b, so_far.lu), build_final(b, so_far.rows),
                     build_final(b, so_far.det), build_final(b, so_far.sign)};
}

/* Works on the transpose of the factor, a row of tiles at a time. */
Node *cholesky(Builder *b, Node *a, int64_t block) {
    Tiling t = tiling_of(b, a, block);
    if (t.count == 1) return cholesky_by_rows(b, a);
    Node *zero = build_index(b, 0);
    a = build_transposed(b, a);
    Region *body = begin_loop(b, (LoopSpec){.trips = t.count});
    Node *k = body->counter;
    Node *upper = build_carry(b, body, build_full(b, a->type, 0));
    Node *rest =
        minus_products(t, tile_of(t, a, k, k), build_transposed(b, upper), k, upper, k, zero, k);
    Node *corner = cholesky_by_rows(b, build_transposed(b, rest));
    upper = with_tile(t, upper, k, k, build_transposed(b, corner));

    Node *i = begin_tiles(t, build_with_number(b, OP_ADD, k, 1), build_index(b, t.count), &upper);
    rest = minus_products(t, tile_of(t, a, k, i), build_transposed(b, upper), k, upper, i, zero, k);
    upper =
        end_carrying_one(b, with_tile(t, upper, k, i, substitute_by_rows(b, corner, rest, LOWER)));
    return build_transposed(b, end_carrying_one(b, upper));
}
