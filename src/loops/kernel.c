#include "loops/kernel.h"

#include "graph/element_positions.h"
#include "graph/ops.h"

#include <string.h>

KernelExpr *kernel_expr(Context *cx, KernelExpr draft) {
    return duplicate(cx, &draft, 1, sizeof draft);
}

Access *new_access(Context *cx, Buffer *buffer, Index *indices) {
    Access *access = NEW(cx, Access);
    access->buffer = buffer;
    access->repeats = 1;
    /* Its own copy, since fusion renumbers axes in place. */
    access->indices = NEW_ARRAY(cx, Index, index_count(access));
    for (int i = 0; i < index_count(access); i++)
        add_index(cx, &access->indices[i], &indices[i], 1);
    return access;
}

KernelExpr *new_load(Context *cx, Buffer *buffer, Index *indices) {
    Access *access = new_access(cx, buffer, indices);
    return kernel_expr(cx,
                       (KernelExpr){EXPR_LOAD, buffer->type.dtype, buffer->name, .access = access});
}

int index_count(const Access *access) {
    return access->buffer ? access->buffer->type.rank : 1;
}

int operand_count(const KernelExpr *expr) {
    return expr->kind == EXPR_OPERATION ? op_table[expr->op].arity : 0;
}

void add_index(Context *cx, Index *sum, const Index *part, int64_t scale) {
    if (scale == 0) return;
    sum->offset += scale * part->offset;
    for (int axis = 0; axis < MAX_RANK; axis++) sum->steps[axis] += scale * part->steps[axis];
    FOR_EACH(scaled, part->run_time)
        PUSH(cx, sum->run_time, (ScaledIndex){scaled.value, scale * scaled.scale});
}

Index *add_axes(Context *cx, Kernel *kernel, Type type) {
    Index *indices = NEW_ARRAY(cx, Index, type.rank);
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.dims[axis] == 1) continue;
        kernel->dims[kernel->rank] = type.dims[axis];
        indices[axis].steps[kernel->rank++] = 1;
    }
    return indices;
}

Index *reshaped_indices(Context *cx, Type type, const Index *at, int rank) {
    int64_t strides[MAX_RANK];
    dense_strides(type, strides);
    Index *indices = NEW_ARRAY(cx, Index, rank);
    for (int axis = 0; axis < type.rank; axis++)
        add_index(cx, &indices[rank - 1], &at[axis], strides[axis]);
    return indices;
}

static void index_access(Context *cx, Kernel *kernel, Access *access, bool per_term);

static bool is_indexed(const Kernel *kernel, const KernelExpr *expr) {
    return kernel->exprs.items && expr->number < kernel->exprs.count &&
           kernel->exprs.items[expr->number] == expr;
}

static void index_expr(Context *cx, Kernel *kernel, KernelExpr **place, bool per_term) {
    while ((*place)->kind == EXPR_FORWARDED) *place = (*place)->operands[0];
    KernelExpr *expr = *place;
    if (is_indexed(kernel, expr)) {
        expr->uses++;
        return;
    }
    for (int i = 0; i < operand_count(expr); i++)
        index_expr(cx, kernel, &expr->operands[i], per_term);
    if (expr->access) index_access(cx, kernel, expr->access, per_term);
    expr->number = kernel->exprs.count;
    expr->uses = 1;
    expr->per_term = per_term;
    PUSH(cx, kernel->exprs, expr);
}

static void index_access(Context *cx, Kernel *kernel, Access *access, bool per_term) {
    for (int i = 0; i < index_count(access); i++)
        for (int k = 0; k < access->indices[i].run_time.count; k++)
            index_expr(cx, kernel, &access->indices[i].run_time.items[k].value, per_term);
    PUSH(cx, kernel->accesses, access);
}

static void index_stores(Context *cx, Kernel *kernel, bool per_term) {
    for (int i = 0; i < kernel->stores.count; i++) {
        Store *store = &kernel->stores.items[i];
        if (store->per_term != per_term) continue;
        index_expr(cx, kernel, &store->value, per_term);
        index_access(cx, kernel, store->access, per_term);
    }
}

/* Outside the band of a sum or a maximum, the term itself is known: it is the identity. */
static bool needs_every_term(const Kernel *kernel, Store store) {
    const KernelExpr *value = store.value;
    while (value->kind == EXPR_FORWARDED) value = value->operands[0];
    return store.per_term && (kernel->reduction == OP_CONTRACT || value != kernel->term);
}

void index_kernel(Context *cx, Kernel *kernel) {
    kernel->exprs.count = 0;
    kernel->accesses.count = 0;
    if (kernel->term) index_expr(cx, kernel, &kernel->term, true);
    FOR_EACH(store, kernel->stores)
        if (!kernel->term || needs_every_term(kernel, store)) kernel->bands.count = 0;
    FOR_EACH(band, kernel->bands) index_access(cx, kernel, band.diagonal, true);
    for (int i = 0; i < NONZERO_WORDS && kernel->nonzeros[i]; i++)
        index_expr(cx, kernel, &kernel->nonzeros[i], false);
    index_stores(cx, kernel, true);
    index_stores(cx, kernel, false);
}

static Access *clone_access(Context *cx, const Access *access, KernelExpr *const *clones) {
    Access *clone = new_access(cx, access->buffer, access->indices);
    for (int i = 0; i < index_count(clone); i++)
        for (int k = 0; k < clone->indices[i].run_time.count; k++) {
            ScaledIndex *scaled = &clone->indices[i].run_time.items[k];
            scaled->value = clones[scaled->value->number];
        }
    return clone;
}

Kernel *clone_kernel(Context *cx, const Kernel *kernel) {
    KernelExpr **clones = NEW_ARRAY(cx, KernelExpr *, kernel->exprs.count);
    FOR_EACH(expr, kernel->exprs) {
        KernelExpr *clone = clones[expr->number] = kernel_expr(cx, *expr);
        for (int i = 0; i < operand_count(expr); i++)
            clone->operands[i] = clones[expr->operands[i]->number];
        if (expr->access) clone->access = clone_access(cx, expr->access, clones);
    }
    Kernel *clone = NEW(cx, Kernel);
    *clone = (Kernel){kernel->rank, .combined = kernel->combined, .reduction = kernel->reduction};
    memcpy(clone->dims, kernel->dims, sizeof clone->dims);
    if (kernel->term) clone->term = clones[kernel->term->number];
    for (int i = 0; i < NONZERO_WORDS && kernel->nonzeros[i]; i++)
        clone->nonzeros[i] = clones[kernel->nonzeros[i]->number];
    FOR_EACH(band, kernel->bands) {
        band.diagonal = clone_access(cx, band.diagonal, clones);
        PUSH(cx, clone->bands, band);
    }
    FOR_EACH(store, kernel->stores) {
        store.access = clone_access(cx, store.access, clones);
        store.value = clones[store.value->number];
        PUSH(cx, clone->stores, store);
    }
    index_kernel(cx, clone);
    return clone;
}

static void flatten_access(Context *cx, const Kernel *kernel, Access *access) {
    int64_t strides[MAX_RANK] = {1};
    if (access->buffer) buffer_strides(access->buffer, strides);
    Index *flat = &access->flat;
    flat->offset = 0;
    flat->run_time.count = 0;
    memset(flat->steps, 0, sizeof flat->steps);
    for (int i = 0; i < index_count(access); i++)
        add_index(cx, flat, &access->indices[i], strides[i]);
    access->gathers = 0;
    FOR_EACH(scaled, flat->run_time) access->gathers |= scaled.value->varies;
    access->varies = access->gathers;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (flat->steps[axis]) access->varies |= 1U << axis;
}

void flatten_accesses(Context *cx, Kernel *kernel) {
    FOR_EACH(expr, kernel->exprs) {
        if (expr->access) flatten_access(cx, kernel, expr->access);
        expr->varies = expr->access ? expr->access->varies : 0;
        if (expr->kind == EXPR_TOTAL) expr->varies = ((1U << kernel->rank) - 1) & ~kernel->combined;
        for (int i = 0; i < operand_count(expr); i++) expr->varies |= expr->operands[i]->varies;
    }
    FOR_EACH(store, kernel->stores) flatten_access(cx, kernel, store.access);
    FOR_EACH(band, kernel->bands) flatten_access(cx, kernel, band.diagonal);
}

int sole_axis(const Kernel *kernel, const Index *index, int64_t size) {
    int found = NO_AXIS;
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (!index->steps[axis]) continue;
        if (found != NO_AXIS || index->steps[axis] != 1 || kernel->dims[axis] != size)
            return NO_AXIS;
        found = axis;
    }
    return index->offset || index->run_time.count ? NO_AXIS : found;
}

bool same_index(const Index *a, const Index *b) {
    return !a->run_time.count && !b->run_time.count && a->offset == b->offset &&
           memcmp(a->steps, b->steps, sizeof a->steps) == 0;
}

bool same_elements(const Access *a, const Access *b) {
    if (!same_shape(a->buffer->type, b->buffer->type)) return false;
    for (int i = 0; i < index_count(a); i++)
        if (!same_index(&a->indices[i], &b->indices[i])) return false;
    return true;
}

bool writes_home(const Kernel *kernel, const Buffer *home) {
    FOR_EACH(store, kernel->stores)
        if (home_of(store.access->buffer) == home) return true;
    return false;
}

double point_count(const Kernel *kernel, unsigned axes) {
    return size_along(kernel->rank, kernel->dims, axes);
}

double term_count(const Kernel *kernel) {
    double count = point_count(kernel, ~0U);
    FOR_EACH(band, kernel->bands) count *= band.share;
    return count;
}

int longest_axis(const Kernel *kernel, unsigned axes) {
    int longest = NO_AXIS;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (has_axis(axes, axis) && kernel->dims[axis] > 1 &&
            (longest == NO_AXIS || kernel->dims[axis] > kernel->dims[longest]))
            longest = axis;
    return longest;
}

bool stores_its_terms(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.per_term) return true;
    return false;
}

int axis_of_nonzeros(const Kernel *kernel) {
    return kernel->nonzeros[0] ? longest_axis(kernel, kernel->nonzeros[0]->varies) : NO_AXIS;
}

int operation_cost(const Kernel *kernel, bool per_term) {
    int cost = 0;
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_OPERATION && expr->per_term == per_term)
            cost += op_table[expr->op].cost;
    return cost;
}

double kernel_work(const Kernel *kernel) {
    return point_count(kernel, ~0U) * (1 + operation_cost(kernel, kernel->term));
}

int transposing_axis(const Kernel *kernel, const KernelExpr *expr) {
    const Schedule *schedule = &kernel->schedule;
    if (expr->kind != EXPR_LOAD || !is_float(expr->dtype) || expr->access->gathers ||
        kernel->term || schedule->vector_axis == NO_AXIS)
        return NO_AXIS;
    const int64_t *steps = expr->access->flat.steps;
    for (int axis = 0; axis < kernel->rank && steps[schedule->vector_axis] > 1; axis++)
        if (steps[axis] == 1 && 2 * kernel->dims[axis] > schedule->lanes) return axis;
    return NO_AXIS;
}

/* Whether cheap binary operations make it from loads. It takes them off `steps`. */
static bool is_made_within(const KernelExpr *expr, int *steps) {
    if (expr->kind == EXPR_LOAD) return true;
    return operand_count(expr) == 2 && op_table[expr->op].cost == 1 && --*steps >= 0 &&
           is_made_within(expr->operands[0], steps) && is_made_within(expr->operands[1], steps);
}

static bool is_choice(const KernelExpr *expr) {
    return expr->kind == EXPR_OPERATION && expr->op == OP_WHERE;
}

static bool selects_a_load(const KernelExpr *expr) {
    return is_choice(expr) && expr->operands[1]->kind == EXPR_LOAD &&
           expr->operands[2]->kind == EXPR_LOAD;
}

bool selects_a_corner(const KernelExpr *expr) {
    return is_choice(expr) && selects_a_load(expr->operands[1]) &&
           selects_a_load(expr->operands[2]);
}

/* A load, or a few operations on loads whose result a tile can share. */
static bool is_factor(const Kernel *kernel, const KernelExpr *expr, int steps) {
    return expr->kind == EXPR_LOAD || (steps == MOST_STEPS_OF_A_FACTOR && selects_a_corner(expr)) ||
           (point_count(kernel, ~expr->varies) > 1 && is_made_within(expr, &steps));
}

bool is_product_within(const Kernel *kernel, int steps) {
    const KernelExpr *term = kernel->term;
    return term && combining_op(kernel->reduction) == OP_ADD && term->kind == EXPR_OPERATION &&
           term->op == OP_MUL && is_factor(kernel, term->operands[0], steps) &&
           is_factor(kernel, term->operands[1], steps);
}

bool is_product(const Kernel *kernel) {
    return is_product_within(kernel, MOST_STEPS_OF_A_FACTOR);
}

bool multiplies_loads(const Kernel *kernel) {
    return is_product_within(kernel, 0);
}

const Access *gathered_factor(const Kernel *kernel) {
    for (int i = 0; i < 2 && multiplies_loads(kernel); i++)
        if (kernel->term->operands[i]->access->gathers & kernel->combined)
            return kernel->term->operands[i]->access;
    return NULL;
}

bool is_batch_axis(const Kernel *kernel, int axis) {
    return is_product(kernel) && !has_axis(kernel->combined, axis) &&
           has_axis(kernel->term->operands[0]->varies & kernel->term->operands[1]->varies, axis);
}
