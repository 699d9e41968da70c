/* The kernels of sums, extremes and products. */
#include "graph/element_positions.h"
#include "lower/translator.h"

static void add_band(Translator *t, Band band, Type space, Index *point) {
    if (is_whole(band)) return;
    Index diagonal = {0};
    add_index(t->cx, &diagonal, &point[band.column_axis], 1);
    if (band.counter)
        PUSH(t->cx, diagonal.run_time, (ScaledIndex){element_of(t, band.counter, point), -1});
    else
        add_index(t->cx, &diagonal, &point[band.row_axis], -1);
    int64_t rows = band.counter ? band.counter->region->loop.trips : space.dims[band.row_axis];
    PUSH(t->cx, t->kernel->bands,
         (KernelBand){new_access(t->cx, NULL, &diagonal), band.lowest, band.highest,
                      .is_open_below = band.lowest <= 1 - rows,
                      .is_open_above = band.highest >= space.dims[band.column_axis] - 1,
                      .share = band_share(band, space)});
}

/* As in pooling. Without a loop of its own, it can fuse with another kernel over the same windows.
 */
static bool ranks_small_windows(const Translator *t, const Node *node) {
    enum { MOST_ELEMENTS_IN_A_WINDOW = 9, FEWEST_WINDOWS = 64 };
    int64_t windows = element_count(node->type);
    return (node->op == OP_MAX || node->op == OP_MIN) && !t->target->saves_code &&
           windows >= FEWEST_WINDOWS && __builtin_popcount(node->axes) > 1 &&
           element_count(node->operands[0]->type) <= MOST_ELEMENTS_IN_A_WINDOW * windows;
}

static void translate_windows(Translator *t, const Node *node, Buffer *result) {
    Type space = node->operands[0]->type;
    Index *kept = begin_kernel(t, node->type);
    KernelExpr *extreme = NULL;
    for (int64_t tap = 0; tap < element_count(space) / element_count(node->type); tap++) {
        Index *at = NEW_ARRAY(t->cx, Index, space.rank);
        int64_t rest = tap;
        for (int axis = space.rank - 1, next = node->type.rank; axis >= 0; axis--) {
            bool is_within = has_axis(node->axes, axis);
            at[axis] = is_within ? (Index){.offset = rest % space.dims[axis]} : kept[--next];
            if (is_within) rest /= space.dims[axis];
        }
        KernelExpr *element = element_of(t, node->operands[0], at);
        KernelExpr both = {EXPR_OPERATION, node->type.dtype, .op = combining_op(node->op),
                           .operands = {extreme, element}};
        extreme = extreme ? kernel_expr(t->cx, both) : element;
    }
    add_store(t, result, kept, extreme, USE_DEFINE);
    end_kernel(t, node->at);
}

static void translate_as_loop(Translator *t, const Node *node, Buffer *result) {
    Type space = iteration_space(t->cx, node);
    Index *point = begin_kernel(t, space);
    Kernel *kernel = t->kernel;
    unsigned combined = node->op == OP_CONTRACT ? ~0U << node->type.rank : node->axes;
    Index *kept = NEW_ARRAY(t->cx, Index, node->type.rank);
    for (int axis = 0, own = 0, next = 0; axis < space.rank; axis++) {
        if (!has_axis(combined, axis)) kept[next++] = point[axis];
        if (space.dims[axis] > 1) kernel->combined |= (unsigned)has_axis(combined, axis) << own++;
    }
    KernelExpr *value = NULL;
    if (node->op == OP_CONTRACT) {
        value = kernel_expr(t->cx, (KernelExpr){EXPR_OPERATION, node->type.dtype, .op = OP_MUL});
        for (int k = 0; k < 2; k++) {
            const Node *factor = node->operands[k];
            Index *at = NEW_ARRAY(t->cx, Index, factor->type.rank);
            for (int axis = 0; axis < factor->type.rank; axis++)
                at[axis] = point[node->labels->of[k][axis]];
            value->operands[k] = element_of(t, factor, at);
        }
    } else {
        value = element_of(t, node->operands[0], point);
    }
    if (kernel->combined) {
        kernel->reduction = node->op;
        kernel->term = value;
        const ProductBands *bands = t->facts[node->id].bands;
        if (bands) add_band(t, bands->factors, space, point);
        if (bands) add_band(t, bands->results, space, point);
        value = kernel_expr(t->cx, (KernelExpr){EXPR_TOTAL, node->type.dtype, .name = NULL});
    }
    add_store(t, result, kept, value, USE_DEFINE);
    end_kernel(t, node->at);
}

/* The one short product that the node is a few elementwise steps from; or NULL. */
static const Node *sole_product(const Translator *t, const Node *node, int steps) {
    if (t->facts[node->id].is_stored) return t->facts[node->id].is_short_product ? node : NULL;
    if (!steps || !is_elementwise(node->op) || op_table[node->op].cost > 1) return NULL;
    const Node *found = NULL;
    for (int i = 0; i < node->operand_count; i++) {
        const Node *operand = node->operands[i];
        if (operand->op == OP_CONSTANT && operand->constant.is_uniform) continue;
        const Node *product = sole_product(t, operand, steps - 1);
        if (!product || (found && found != product)) return NULL;
        found = product;
    }
    return found;
}

/* Such as the squared length of each of many short projections. As an update of its totals, the sum
 * can fuse with the product and run on its tile. */
static bool sums_a_short_product(const Translator *t, const Node *node) {
    enum { MOST_TERMS = 16, MOST_STEPS = 2 };
    const Node *terms = node->op == OP_SUM ? node->operands[0] : NULL;
    if (!terms || element_count(terms->type) > MOST_TERMS * element_count(node->type)) return false;
    const Node *product = sole_product(t, terms, MOST_STEPS);
    return product && product->region == node->region &&
           t->facts[product->id].function == t->facts[node->id].function;
}

static void translate_sum_as_update(Translator *t, const Node *node, Buffer *result) {
    Index *all = begin_kernel(t, node->type);
    add_store(t, result, all,
              kernel_expr(t->cx, (KernelExpr){EXPR_CONSTANT, node->type.dtype, .name = NULL}),
              USE_DEFINE);
    end_kernel(t, node->at);
    const Node *terms = node->operands[0];
    Index *point = begin_kernel(t, terms->type);
    Index kept[MAX_RANK];
    for (int axis = 0, next = 0; axis < terms->type.rank; axis++)
        if (!has_axis(node->axes, axis)) kept[next++] = point[axis];
    Store *store = add_store(t, result, kept, element_of(t, terms, point), USE_UPDATE);
    store->adds = store->may_repeat = true;
    end_kernel(t, node->at);
}

void translate_reduction(Translator *t, const Node *node, Buffer *result) {
    if (ranks_small_windows(t, node))
        translate_windows(t, node, result);
    else if (sums_a_short_product(t, node))
        translate_sum_as_update(t, node, result);
    else
        translate_as_loop(t, node, result);
}
