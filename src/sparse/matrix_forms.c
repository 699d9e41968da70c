/* The list of entries of each symbolic node, from those of its operands. */
#include "base/limits.h"
#include "base/text.h"
#include "sparse/matrix_algebra.h"

static const SparseEntries FULL;

static SparseKeys keys_of(Sparsifier *s, SparseEntries sorted) {
    SparseKeys keys = new_keys(s, sorted.count);
    keys.count = 0;
    for (int i = 0; i < sorted.count; i++)
        if (!i || sorted.items[i].key != sorted.items[i - 1].key)
            keys.items[keys.count++] = sorted.items[i].key;
    return keys;
}

static SparseKeys first_keys(Sparsifier *s, int64_t count, int64_t step) {
    SparseKeys keys = new_keys(s, count);
    for (int i = 0; i < keys.count; i++) keys.items[i] = i * step;
    return keys;
}

static SparseEntries *kept(Sparsifier *s, SparseEntries entries) {
    sort_entries(s, entries);
    return duplicate(s->cx, &entries, 1, sizeof entries);
}

/* Computes the node at those of the keys where it is not known to be zero. */
static SparseEntries *computed_at(MatrixAlgebra *algebra, Node *node, SparseKeys keys) {
    Sparsifier *s = algebra->s;
    const Scalar *cells = cells_at(algebra, node, keys);
    int count = 0;
    for (int i = 0; i < keys.count; i++)
        if (!is_zero_cell(cells[i], node->type.dtype)) keys.items[count++] = keys.items[i];
    keys.count = count;
    Node *values = values_at(algebra, node, keys);
    int source = is_uniformly(values, 1) ? SOURCE_OF_ONES : add_source(s, values, NULL);
    SparseEntries entries = new_entries(s, count);
    for (int i = 0; i < count; i++)
        add_entry(&entries, keys.items[i],
                  (SparseEntry){0, source, source == SOURCE_OF_ONES ? 0 : i});
    return kept(s, entries);
}

SparseEntries entries_of(MatrixAlgebra *algebra, Node *node) {
    Sparsifier *s = algebra->s;
    const SparseEntries *form = sparse_form(algebra, node);
    if (form) return *form;
    if (element_count(node->type) > LIMIT_SPARSE_ENTRIES)
        fail_at(
            s->cx, node->at.source ? node->at : s->result->at,
            "'%s' needs all of this %s, which is past the limit of %d entries in a sparse result\n"
            "note: a Jacobian stays sparse through sums, scaling, masks, slices, transposes, "
            "concat, block and matrix products",
            s->result->name, type_text(s->cx, node->type), LIMIT_SPARSE_ENTRIES);
    form = computed_at(algebra, node, first_keys(s, element_count(node->type), 1));
    map_put(s->cx, &algebra->forms, node, form);
    return *form;
}

static bool is_known_mask(MatrixAlgebra *algebra, Node *node, SparseKeys keys,
                          const Scalar **cells) {
    *cells = cells_at(algebra, node, keys);
    for (int i = 0; i < keys.count; i++)
        if (!is_known_cell((*cells)[i])) return false;
    return true;
}

/* A choice that is known at compile time only drops entries. */
static SparseEntries *choose_entries(MatrixAlgebra *algebra, const Node *where,
                                     const SparseEntries *const *forms) {
    Sparsifier *s = algebra->s;
    if (where->operands[0]->is_runtime) return NULL;
    SparseEntries chosen = new_entries(s, (int64_t)forms[1]->count + forms[2]->count);
    bool is_known = true;
    for (int arm = 1; arm <= 2 && is_known; arm++) {
        SparseKeys keys = new_keys(s, forms[arm]->count);
        for (int i = 0; i < keys.count; i++) keys.items[i] = forms[arm]->items[i].key;
        const Scalar *mask;
        is_known = is_known_mask(algebra, where->operands[0], keys, &mask);
        for (int i = 0; i < keys.count; i++)
            if (mask[i].whole == (arm == 1))
                add_entry(&chosen, keys.items[i], forms[arm]->items[i]);
    }
    return is_known ? kept(s, chosen) : NULL;
}

/* The axes along which a formula may vary. */
static unsigned varying_axes(const Node *node, int depth) {
    if (!is_elementwise(node->op) || !depth) return ~repeated_axes(node);
    unsigned axes = 0;
    for (int i = 0; i < node->operand_count; i++)
        axes |= varying_axes(node->operands[i], depth - 1);
    return axes;
}

/* Whether an integer matrix is a function of the row plus one of the column. */
static bool is_separable(const Node *node, int depth) {
    if ((varying_axes(node, depth) & 3) != 3) return true;
    return depth && (node->op == OP_ADD || node->op == OP_SUB) &&
           is_separable(node->operands[0], depth - 1) && is_separable(node->operands[1], depth - 1);
}

/* The first column or row of the difference between the sides of `==`, as keys to be matched. */
static bool list_differences(MatrixAlgebra *algebra, const Node *equal, int axis,
                             SparseEntries *list) {
    const int64_t *dims = equal->type.dims;
    SparseKeys keys = first_keys(algebra->s, dims[axis], axis ? 1 : dims[1]);
    const Scalar *x, *y;
    if (!is_known_mask(algebra, equal->operands[0], keys, &x) ||
        !is_known_mask(algebra, equal->operands[1], keys, &y))
        return false;
    *list = new_entries(algebra->s, keys.count);
    for (int i = 0; i < keys.count; i++) {
        uint32_t gap = (uint32_t)x[i].whole - (uint32_t)y[i].whole;
        uint32_t corner = (uint32_t)x[0].whole - (uint32_t)y[0].whole;
        add_entry(list, axis ? (uint32_t)(corner - gap) : gap, (SparseEntry){.position = i});
    }
    sort_entries(algebra->s, *list);
    return true;
}

/* Such as the mask of `eye`, `diag` or `one_hot`. */
static SparseEntries *equal_form(MatrixAlgebra *algebra, Node *equal) {
    enum { DEEPEST_SUM = 4 };
    SparseEntries rows, columns, pairs = {0};
    if (equal->type.rank != 2 || is_float(equal->operands[0]->type.dtype) ||
        !is_separable(equal->operands[0], DEEPEST_SUM) ||
        !is_separable(equal->operands[1], DEEPEST_SUM) ||
        !list_differences(algebra, equal, 0, &rows) ||
        !list_differences(algebra, equal, 1, &columns))
        return NULL;
    for (int64_t fills = 0, count = 0; fills < 2; fills++) {
        if (count > LIMIT_SPARSE_ENTRIES) return NULL;
        if (fills) pairs = new_entries(algebra->s, count);
        for (const SparseEntry *row = rows.items; row < rows.items + rows.count; row++) {
            int first = first_entry_from(columns, row->key),
                end = first_entry_from(columns, row->key + 1);
            count += end - first;
            for (int k = first; fills && k < end; k++)
                add_entry(&pairs, row->position * equal->type.dims[1] + columns.items[k].position,
                          (SparseEntry){0});
        }
    }
    return computed_at(algebra, equal, keys_of(algebra->s, *kept(algebra->s, pairs)));
}

/* Whether the node is zero where the operands in the bit set `zeros` are. */
static bool vanishes_with(MatrixAlgebra *algebra, const Node *node, unsigned zeros) {
    Scalar operands[3] = {0};
    for (int k = 0; k < node->operand_count; k++) {
        const Node *operand = node->operands[k];
        bool is_uniform = operand->op == OP_CONSTANT && operand->constant.is_uniform;
        if (!has_axis(zeros, k))
            operands[k] = is_uniform ? constant_element(operand, 0) : unknown_cell(EMPTY_SET);
    }
    return is_zero_cell(elementwise_cell(rules_of(algebra->s->dependence), node, operands),
                        node->type.dtype);
}

static const SparseEntries *elementwise_form(MatrixAlgebra *algebra, Node *node) {
    Sparsifier *s = algebra->s;
    if (node->op == OP_EQUAL) return equal_form(algebra, node);
    const SparseEntries *forms[3] = {0};
    for (int k = 0; k < node->operand_count; k++)
        forms[k] = sparse_form(algebra, node->operands[k]);
    if (node->op == OP_ADD && forms[0] && forms[1])
        return kept(s, join_entries(s, (SparseEntries[]){*forms[0], *forms[1]}, 2));
    const SparseEntries *chosen =
        node->op == OP_WHERE && forms[1] && forms[2] ? choose_entries(algebra, node, forms) : NULL;
    if (chosen) return chosen;

    /* The operands with the fewest entries that bound those of the result. */
    SparseEntries best[3];
    int64_t least = INT64_MAX;
    for (unsigned zeros = 1; zeros < 1U << node->operand_count; zeros++) {
        int64_t count = 0;
        for (int k = 0; k < node->operand_count && count < INT64_MAX; k++)
            if (has_axis(zeros, k)) count = forms[k] ? count + forms[k]->count : INT64_MAX;
        if (count >= least || !vanishes_with(algebra, node, zeros)) continue;
        least = count;
        for (int k = 0; k < 3; k++) best[k] = has_axis(zeros, k) && forms[k] ? *forms[k] : FULL;
    }
    if (least == INT64_MAX) return NULL;
    return computed_at(algebra, node, keys_of(s, *kept(s, join_entries(s, best, 3))));
}

/* The one axis of the view along which a TAKE moves on that axis of its operand; -1 for none, and
 * the view's rank for several. */
static int moving_axis(const Node *take, int axis) {
    const AxisMap *map = &take->map[axis];
    const Node *index = map->index_operand ? take->operands[map->index_operand] : NULL;
    unsigned indexed = index && index->type.rank ? ~repeated_axes(index) : 0;
    int found = -1;
    for (int j = 0; j < take->type.rank; j++)
        if (take->type.dims[j] > 1 && (map->steps[j] || has_axis(indexed, j)))
            found = found < 0 ? j : take->type.rank;
    return found;
}

/* Keeps the entries that the view reaches on that axis, and adds to their new keys. */
static void follow_axis(MatrixAlgebra *algebra, const Node *take, int axis, SparseEntries *entries,
                        int64_t **new_keys_so_far) {
    Sparsifier *s = algebra->s;
    int64_t strides[MAX_RANK], view_strides[MAX_RANK], length = take->operands[0]->type.dims[axis];
    dense_strides(take->operands[0]->type, strides);
    dense_strides(take->type, view_strides);
    int j = moving_axis(take, axis);
    int64_t step = j < 0 ? 0 : view_strides[j];
    SparseKeys reached =
        viewed_keys(algebra, take, first_keys(s, j < 0 ? 1 : take->type.dims[j], step));
    SparseEntries readers = new_entries(s, reached.count), moved = {0};
    for (int i = 0; i < reached.count; i++)
        add_entry(&readers, reached.items[i] / strides[axis] % length,
                  (SparseEntry){.position = i});
    sort_entries(s, readers);
    const int *starts = row_starts(s->cx, readers, length, 1);
    int64_t *keys = NULL;
    for (int64_t fills = 0, count = 0; fills < 2; fills++) {
        if (fills) moved = new_entries(s, count);
        if (fills) keys = new_keys(s, count).items;
        for (int i = 0; i < entries->count; i++) {
            const int *at = starts + entries->items[i].key / strides[axis] % length;
            count += at[1] - at[0];
            for (int k = at[0]; fills && k < at[1]; k++) {
                keys[moved.count] = (*new_keys_so_far)[i] + readers.items[k].position * step;
                moved.items[moved.count++] = entries->items[i];
            }
        }
    }
    *entries = moved;
    *new_keys_so_far = keys;
}

/* For a view that slices, gathers and permutes each axis by itself. */
static const SparseEntries *take_form(MatrixAlgebra *algebra, Node *take) {
    unsigned used = 0;
    for (int axis = 0; axis < take->operands[0]->type.rank; axis++) {
        int j = moving_axis(take, axis);
        if (j == take->type.rank || (j >= 0 && has_axis(used, j))) return NULL;
        if (j >= 0) used |= 1U << j;
    }
    for (int j = 0; j < take->type.rank; j++)
        if (take->type.dims[j] > 1 && !has_axis(used, j)) return NULL;
    const SparseEntries *form = sparse_form(algebra, take->operands[0]);
    if (!form || !take->operands[0]->type.rank) return form;
    SparseEntries entries = *form;
    int64_t *keys = new_keys(algebra->s, entries.count).items;
    for (int axis = 0; axis < take->operands[0]->type.rank; axis++)
        follow_axis(algebra, take, axis, &entries, &keys);
    for (int i = 0; i < entries.count; i++) entries.items[i].key = keys[i];
    return kept(algebra->s, entries);
}

static const SparseEntries *concat_form(MatrixAlgebra *algebra, const Node *concat) {
    Sparsifier *s = algebra->s;
    int64_t strides[MAX_RANK], start = 0;
    dense_strides(concat->type, strides);
    int64_t slab = strides[concat->axis] * concat->type.dims[concat->axis];
    SparseEntries *parts = NEW_ARRAY(s->cx, SparseEntries, concat->operand_count);
    for (int k = 0; k < concat->operand_count; k++) {
        SparseEntries part = entries_of(algebra, concat->operands[k]);
        int64_t own = strides[concat->axis] * concat->operands[k]->type.dims[concat->axis];
        parts[k] = new_entries(s, part.count);
        for (const SparseEntry *entry = part.items; entry < part.items + part.count; entry++)
            add_entry(&parts[k], entry->key / own * slab + start + entry->key % own, *entry);
        start += own;
    }
    return kept(s, join_entries(s, parts, concat->operand_count));
}

/* Whether a PUT writes a block, whose axes are those of the tensor. */
static bool is_box(const Node *put) {
    for (int axis = 0; axis < put->type.rank; axis++)
        for (int j = 0; j < view_type(put).rank; j++)
            if (put->map[axis].steps[j] != (axis == j && view_type(put).dims[j] > 1)) return false;
    return put->operand_count == 2 && view_type(put).rank == put->type.rank;
}

static bool is_in_box(const Node *put, int64_t key) {
    for (int axis = put->type.rank - 1; axis >= 0; key /= put->type.dims[axis--]) {
        int64_t at = key % put->type.dims[axis] - put->map[axis].offset;
        if (at < 0 || at >= view_type(put).dims[axis]) return false;
    }
    return true;
}

/* By the keys that a PUT writes, each element of its view; later ones first. */
static SparseEntries list_writes(MatrixAlgebra *algebra, const Node *put) {
    SparseKeys keys =
        viewed_keys(algebra, put, first_keys(algebra->s, element_count(view_type(put)), 1));
    SparseEntries writes = new_entries(algebra->s, keys.count);
    for (int i = keys.count - 1; i >= 0; i--)
        add_entry(&writes, keys.items[i], (SparseEntry){.position = i});
    return *kept(algebra->s, writes);
}

static int64_t last_write(SparseEntries writes, int64_t key) {
    int at = first_entry_from(writes, key);
    return at < writes.count && writes.items[at].key == key ? writes.items[at].position : -1;
}

static const SparseEntries *put_form(MatrixAlgebra *algebra, const Node *put) {
    Sparsifier *s = algebra->s;
    SparseEntries base = entries_of(algebra, put->operands[0]),
                  values = entries_of(algebra, put->operands[1]);
    bool by_box = put->op == OP_PUT && is_box(put), by_list = put->op == OP_PUT && !by_box;
    SparseEntries writes = by_list ? list_writes(algebra, put) : FULL;
    SparseEntries all = new_entries(s, (int64_t)base.count + values.count);
    for (const SparseEntry *entry = base.items; entry < base.items + base.count; entry++)
        if (by_box ? !is_in_box(put, entry->key) : last_write(writes, entry->key) < 0)
            add_entry(&all, entry->key, *entry);
    SparseKeys keys = new_keys(s, values.count);
    for (int i = 0; i < keys.count; i++) keys.items[i] = values.items[i].key;
    SparseKeys places = viewed_keys(algebra, put, keys);
    for (int i = 0; i < keys.count; i++)
        if (!by_list || last_write(writes, places.items[i]) == keys.items[i])
            add_entry(&all, places.items[i], values.items[i]);
    return kept(s, all);
}

static const SparseEntries *product_form(MatrixAlgebra *algebra, const Node *node) {
    Sparsifier *s = algebra->s;
    SparseEntries sides[2] = {0}, product;
    int64_t inner = 0;
    for (int k = 0; k < 2; k++) {
        const uint8_t *labels = node->labels->of[k];
        const int64_t *dims = node->operands[k]->type.dims;
        bool is_right = labels[0] == 1 || labels[1] == 1, sums_rows = labels[0] == 2;
        inner = dims[!sums_rows];
        sides[is_right] = entries_of(algebra, node->operands[k]);
        if (is_right != sums_rows)
            sides[is_right] = transpose_entries(s, sides[is_right], dims[0], dims[1]);
    }
    multiply_entries(
        s, (SparseProduct){sides[0], sides[1], inner, node->type.dims[1], OP_MUL, node->type.dtype},
        INT64_MAX, &product);
    return kept(s, product);
}

/* A leaf counts as sparse if at least half of it is known to be zero. */
static const SparseEntries *leaf_form(MatrixAlgebra *algebra, Node *node) {
    Sparsifier *s = algebra->s;
    if (is_uniformly(node, 0)) return kept(s, new_entries(s, 0));
    int64_t count = element_count(node->type), zeros = 0;
    if (count > LIMIT_SPARSE_ENTRIES || (node->op == OP_CONSTANT && node->constant.is_uniform))
        return NULL;
    SparseKeys keys = first_keys(s, count, 1);
    const Scalar *cells = cells_at(algebra, node, keys);
    for (int i = 0; i < keys.count; i++) zeros += is_zero_cell(cells[i], node->type.dtype);
    return 2 * zeros >= count ? computed_at(algebra, node, keys) : NULL;
}

static const SparseEntries *find_form(MatrixAlgebra *algebra, Node *node) {
    if (!map_get(&algebra->is_symbolic, node)) return leaf_form(algebra, node);
    switch (node->op) {
    case OP_BIND:
    case OP_RESHAPE: return sparse_form(algebra, node->operands[0]);
    case OP_TAKE: return take_form(algebra, node);
    case OP_CONCAT: return concat_form(algebra, node);
    case OP_PUT:
    case OP_PUT_ADD: return put_form(algebra, node);
    case OP_CONTRACT: return product_form(algebra, node);
    default: return elementwise_form(algebra, node);
    }
}

const SparseEntries *sparse_form(MatrixAlgebra *algebra, Node *node) {
    const SparseEntries *form = map_get(&algebra->forms, node);
    if (!form) form = find_form(algebra, node);
    map_put(algebra->s->cx, &algebra->forms, node, form ? form : &FULL);
    return form == &FULL ? NULL : form;
}
