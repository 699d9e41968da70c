/* A trip of a small recurrent layer is a product and then a chain of activations, during which the
 * processor waits. This puts other work beside that chain, where it runs for nothing. */
#include "base/extremes.h"
#include "graph/ops.h"
#include "lower/passes.h"
#include "lower/split_kernel.h"

enum {
    CHEAPEST_ACTIVATION = 20, /* in additions */
    /* In multiply-adds of vectors: what an activation hides, and a trip so long that the wait no
     * longer matters. */
    MOST_HIDDEN_TERMS = 64,
    MOST_TERMS_IN_A_TRIP = 400,
};

typedef struct {
    Context *cx, *scratch;
    LoopCode *code;
    const Target *target;
    int *use_counts; /* by buffer, as the code was at first */
} Overlapper;

static bool is_activation(const KernelExpr *expr) {
    return expr->kind == EXPR_OPERATION && op_table[expr->op].cost >= CHEAPEST_ACTIVATION;
}

static bool has_activation(const Kernel *kernel) {
    FOR_EACH(expr, kernel->exprs)
        if (is_activation(expr)) return true;
    return false;
}

static double vectors_in(const Overlapper *o, const Kernel *product, unsigned axes) {
    return point_count(product, axes) * dtypes[product->term->dtype].bytes /
           o->target->vector_bytes;
}

/* The store of a product that defines one buffer, or NULL. */
static const Store *sole_result(const Kernel *kernel) {
    if (!kernel || !multiplies_loads(kernel) || kernel->stores.count != 1 || kernel->bands.count)
        return NULL;
    const Store *store = kernel->stores.items;
    const Buffer *buffer = store->access->buffer;
    bool is_plain = store->use == USE_DEFINE && !store->per_term && buffer->type.rank &&
                    buffer->storage == IN_WORKSPACE && !buffer->is_handed_on;
    return is_plain ? store : NULL;
}

/* Whether the statement, or one inside it, writes something that the reader reads. */
static bool changes_input(const Overlapper *o, const Statement *statement,
                          const Statement *reader) {
    Effects reads = {0}, writes = {0};
    collect_effects(o->scratch, o->code, reader, false, &reads);
    collect_effects(o->scratch, o->code, statement, true, &writes);
    FOR_EACH(written, writes)
        FOR_EACH(read, reads)
            if (written.use != USE_READ && read.use == USE_READ && read.buffer == written.buffer)
                return true;
    return false;
}

static bool is_own_row(const Index *index, const Buffer *counter) {
    Index fixed = *index;
    fixed.run_time.count = 0;
    if (index->run_time.count != 1 || !same_index(&fixed, &(Index){0})) return false;
    ScaledIndex row = index->run_time.items[0];
    return row.scale == 1 && row.value->kind == EXPR_LOAD && row.value->access->buffer == counter;
}

static int count_reads_of_own_row(const Statement *loop, const Buffer *rows) {
    int count = 0;
    FOR_EACH(statement, loop->blocks[0])
        if (statement->kernel)
            FOR_EACH(expr, statement->kernel->exprs)
                count += expr->kind == EXPR_LOAD && expr->access->buffer == rows &&
                         is_own_row(expr->access->indices, loop->variable);
    return count;
}

static void keep_one_row(Overlapper *o, const Statement *loop, Buffer *rows) {
    int64_t dims[MAX_RANK] = {1};
    for (int i = 1; i < rows->type.rank; i++) dims[i] = rows->type.dims[i];
    rows->type = tensor_type(o->cx, rows->type.dtype, rows->type.rank, dims);
    FOR_EACH(statement, loop->blocks[0]) {
        if (!statement->kernel) continue;
        FOR_EACH(access, statement->kernel->accesses)
            if (access->buffer == rows) access->indices[0] = (Index){0};
        index_kernel(o->cx, statement->kernel);
    }
}

/* A short product whose rows are only read one in each trip, as a layer's inputs are, is made in
 * those trips. It depends on no earlier trip, so it runs during their activations. */
static bool sink_product(Overlapper *o, Statement **place, Statement *const *loop_place) {
    const Kernel *product = (*place)->kernel;
    const Store *store = sole_result(product);
    Statement *loop = *loop_place;
    if (!store || has_activation(product)) return false;
    Buffer *rows = store->access->buffer;
    int axis = sole_axis(product, store->access->indices, rows->type.dims[0]);
    int reads = count_reads_of_own_row(loop, rows);
    if (axis == NO_AXIS || !reads || reads + 1 != o->use_counts[rows->id] ||
        loop->trips != rows->type.dims[0] ||
        vectors_in(o, product, ~(1U << axis)) > MOST_HIDDEN_TERMS)
        return false;
    for (int i = 1; i < rows->type.rank; i++)
        if (store->access->indices[i].steps[axis]) return false;
    for (Statement *const *later = place + 1; later <= loop_place; later++)
        if (*later && ((*later)->kind == STATEMENT_FENCE || changes_input(o, *later, *place)))
            return false;

    Block body = {0};
    Kernel *row = slice_kernel(o->cx, product, axis, 0, 1, loop->variable);
    PUSH(o->cx, body, kernel_statement(o->cx, row, (*place)->at));
    FOR_EACH(statement, loop->blocks[0]) PUSH(o->cx, body, statement);
    loop->blocks[0] = body;
    keep_one_row(o, loop, rows);
    *place = NULL;
    return true;
}

/* By number: the most activations on a way from each expression to a store, itself included. */
static int *count_activations_ahead(Context *cx, const Kernel *kernel, int *most) {
    int *ahead = NEW_ARRAY(cx, int, kernel->exprs.count);
    for (int number = kernel->exprs.count - 1; number >= 0; number--) {
        const KernelExpr *expr = kernel->exprs.items[number];
        ahead[number] += is_activation(expr);
        *most = (int)larger(*most, ahead[number]);
        for (int i = 0; i < operand_count(expr); i++) {
            int *operand = &ahead[expr->operands[i]->number];
            *operand = (int)larger(*operand, ahead[number]);
        }
    }
    return ahead;
}

/* A copy of the kernel that only stores its first activations, if others wait for those; or NULL.
 * `gates` gets the originals. */
static Kernel *first_activations(Overlapper *o, const Kernel *kernel, KernelExprs *gates) {
    int most = 0;
    const int *ahead = count_activations_ahead(o->scratch, kernel, &most);
    if (most < 2) return NULL;
    Kernel *early = clone_kernel(o->cx, kernel);
    early->stores.count = 0;
    FOR_EACH(expr, kernel->exprs) {
        if (!is_activation(expr) || ahead[expr->number] < most) continue;
        Type type = tensor_type(o->cx, expr->dtype, 1, kernel->dims);
        Buffer *gate = new_buffer(o->cx, o->code, IN_WORKSPACE, type,
                                  expr->name ? expr->name : "gate", NOWHERE);
        Store store = {new_access(o->cx, gate, &(Index){.steps = {1}}),
                       early->exprs.items[expr->number], .use = USE_DEFINE};
        PUSH(o->cx, early->stores, store);
        PUSH(o->scratch, *gates, expr);
    }
    index_kernel(o->cx, early);
    return early;
}

typedef struct {
    int64_t first, end;
} ColumnRange;

/* Of a tensor of one row, that a kernel of one axis reads. It is empty if they are not known. */
static ColumnRange columns_read(const Kernel *kernel, const Buffer *vector) {
    ColumnRange range = {INT64_MAX, 0};
    FOR_EACH(access, kernel->accesses) {
        if (access->buffer != vector) continue;
        const Index *column = &access->indices[vector->type.rank - 1];
        if (column->run_time.count || column->steps[0] != 1) return (ColumnRange){0};
        range.first = smaller(range.first, column->offset);
        range.end = larger(range.end, column->offset + kernel->dims[0]);
    }
    return range;
}

static bool reads(const Kernel *kernel, const Buffer *buffer) {
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD && expr->access->buffer == buffer) return true;
    return false;
}

static void add_columns(Overlapper *o, Block *out, const Statement *whole, int axis,
                        ColumnRange range) {
    if (range.first == range.end) return;
    Kernel *part =
        slice_kernel(o->cx, whole->kernel, axis, range.first, range.end - range.first, NULL);
    store_in_parts(part);
    PUSH(o->cx, *out, kernel_statement(o->cx, part, whole->at));
}

/* The columns of a product whose gates lead to more activations are made first, and those gates
 * run during the other columns. Adds what replaces the product, or else returns false. */
static bool stagger_product(Overlapper *o, Block body, int place, Block *out) {
    const Statement *whole = body.items[place];
    const Store *store = sole_result(whole->kernel);
    if (!store) return false;
    const Buffer *sums = store->access->buffer;
    int64_t width = element_count(sums->type);
    int axis = sole_axis(whole->kernel, &store->access->indices[sums->type.rank - 1], width);
    int last = place + 1;
    while (last < body.count && body.items[last]->kernel &&
           !(has_activation(body.items[last]->kernel) && reads(body.items[last]->kernel, sums)))
        last++;
    Kernel *reader = last < body.count ? body.items[last]->kernel : NULL;
    if (axis == NO_AXIS || !reader || reader->rank != 1 || reader->term) return false;

    KernelExprs gates = {0};
    Kernel *early = first_activations(o, reader, &gates);
    ColumnRange range = early ? columns_read(early, sums) : (ColumnRange){0};
    int lanes = o->target->vector_bytes / dtypes[sums->type.dtype].bytes;
    if (range.first >= range.end || 2 * (range.end - range.first) > width || range.first % lanes ||
        range.end % lanes)
        return false;
    Statement *opening = kernel_statement(o->cx, early, body.items[last]->at);
    for (int between = place + 1; between < last; between++)
        if (changes_input(o, body.items[between], opening)) return false;

    add_columns(o, out, whole, axis, range);
    PUSH(o->cx, *out, opening);
    add_columns(o, out, whole, axis, (ColumnRange){0, range.first});
    add_columns(o, out, whole, axis, (ColumnRange){range.end, width});
    FOR_EACH_INDEXED(i, gate, gates) {
        const Access *stored = early->stores.items[i].access;
        *gate = *new_load(o->cx, stored->buffer, stored->indices);
    }
    index_kernel(o->cx, reader);
    return true;
}

static bool waits_for_gates(const Overlapper *o, const Statement *statement) {
    if (statement->kind != STATEMENT_LOOP || !statement->passed.count) return false;
    double terms = 0;
    bool has_gate = false;
    FOR_EACH(inner, statement->blocks[0]) {
        if (inner->kernel && multiplies_loads(inner->kernel))
            terms += vectors_in(o, inner->kernel, ~0U);
        has_gate |= inner->kernel && inner->kernel->rank && has_activation(inner->kernel);
    }
    return has_gate && terms > 0 && terms <= MOST_TERMS_IN_A_TRIP;
}

static void overlap_block(Overlapper *o, Block *block) {
    FOR_EACH_INDEXED(i, statement, *block) {
        for (int k = 0; k < block_count(statement); k++) overlap_block(o, &statement->blocks[k]);
        if (!waits_for_gates(o, statement)) continue;
        /* First, while the counts of uses still hold. */
        for (int earlier = i - 1; earlier >= 0; earlier--)
            if (block->items[earlier] && sink_product(o, &block->items[earlier], &block->items[i]))
                break;
        Block body = statement->blocks[0], staggered = {0};
        FOR_EACH_INDEXED(place, inner, body)
            if (!stagger_product(o, body, place, &staggered)) PUSH(o->cx, staggered, inner);
        statement->blocks[0] = staggered;
    }
    close_gaps(block);
}

void overlap_gates(Context *cx, LoopCode *code, const Target *target) {
    if (!target->spends_memory || !target->vector_bytes) return;
    Context *scratch = open_scratch(cx);
    Overlapper o = {cx, scratch, code, target, NEW_ARRAY(scratch, int, code->buffers.count)};
    Effects effects = {0};
    for (int i = 0; i < code->function_count; i++)
        FOR_EACH(statement, code->functions[i])
            collect_effects(scratch, code, statement, true, &effects);
    FOR_EACH(effect, effects) o.use_counts[effect.buffer->id]++;
    for (int i = 0; i < code->function_count; i++) overlap_block(&o, &code->functions[i]);
    close_scratch(scratch);
}
