/* Chooses each kernel's schedule: its vector axis, packed operands, loop order and register
 * tile. */
#include "base/text.h"
#include "lower/cache_blocking.h"
#include "lower/loop_order.h"
#include "lower/passes.h"
#include "lower/register_tiles.h"
#include "lower/skip_zeros.h"
#include "lower/vectorise.h"

enum { LEAST_PRODUCTS_FOR_THE_HOST = 256, LEAST_WORK_FOR_VARIANTS = 256 };

typedef struct {
    Access *source;
    Buffer *packed;
    bool zips_rows;
} PackedCopy;

typedef VECTOR(PackedCopy) PackedCopies;

typedef struct KernelScheduler KernelScheduler;

struct KernelScheduler {
    Context *cx;
    LoopCode *code;
    const Target *target;
    KernelScheduler *outer; /* of the block around this one */
    double runs;            /* of this block, in one call */
    Block scheduled;
    PackedCopies copies; /* that end `scheduled`, so that their sources are unchanged */
};

static void schedule_statement(KernelScheduler *s, Statement *statement);
static void schedule_block(KernelScheduler *outer, Block *block, double trips);

/* A product of a vector and a narrow matrix is bound by its loads, and many of those are scalars.
 */
static bool gains_from_pairing(const Kernel *kernel, const KernelExpr *load, const Target *target) {
    enum { BLOCK_BYTES = 16, MOST_VECTORS = 4, FEWEST_TERMS = 16, LEAST_REPEATS = 8 };
    const Schedule *schedule = &kernel->schedule;
    if ((target->isa != ISA_AVX2 && target->isa != ISA_AVX512) || !multiplies_loads(kernel) ||
        !is_float(load->dtype) || load != swept_operand(kernel, schedule->vector_axis) ||
        kernel->bands.count || keeps_order(kernel) || load->access->repeats < LEAST_REPEATS)
        return false;
    if (stores_its_terms(kernel)) return false;
    const KernelExpr *scalars = kernel->term->operands[kernel->term->operands[0] == load];
    int terms = longest_axis(kernel, kernel->combined & load->varies);
    int64_t width = kernel->dims[schedule->vector_axis], element = dtypes[load->dtype].bytes;
    return terms != NO_AXIS && load->uses == 1 && scalars->uses == 1 && !scalars->access->gathers &&
           scalars->access->flat.steps[terms] == 1 &&
           point_count(kernel, ~(1U << terms)) == (double)width && kernel->dims[terms] % 2 == 0 &&
           kernel->dims[terms] >= FEWEST_TERMS && width * element % BLOCK_BYTES == 0 &&
           schedule->lanes * element > BLOCK_BYTES &&
           width <= (int64_t)MOST_VECTORS * schedule->lanes;
}

static bool same_copy(PackedCopy a, PackedCopy b) {
    return a.source->buffer == b.source->buffer && same_elements(a.source, b.source) &&
           same_type(a.packed->type, b.packed->type) &&
           a.packed->row_padding == b.packed->row_padding && a.zips_rows == b.zips_rows;
}

/* Returns the buffer that holds the copy: an earlier one, if another kernel has just asked for the
 * same. */
static Buffer *schedule_copy(KernelScheduler *s, PackedCopy wanted, Span at) {
    FOR_EACH(made, s->copies)
        if (same_copy(made, wanted)) return made.packed;
    Kernel *copy = NEW(s->cx, Kernel);
    Store store = {new_access(s->cx, wanted.packed, add_axes(s->cx, copy, wanted.packed->type)),
                   .use = USE_DEFINE};
    store.value = kernel_expr(
        s->cx, (KernelExpr){EXPR_LOAD, wanted.packed->type.dtype, .access = wanted.source});
    PUSH(s->cx, copy->stores, store);
    index_kernel(s->cx, copy);
    copy = clone_kernel(s->cx, copy); /* since it shares its run-time indices with the kernel */
    copy->zips_rows = wanted.zips_rows;
    /* Its rows are the terms, and its vectors must lie as the product's do. */
    if (copy->zips_rows) copy->block_axis = copy->rank;
    PackedCopies copies = s->copies;
    schedule_statement(s, kernel_statement(s->cx, copy, at));
    PUSH(s->cx, copies, wanted);
    s->copies = copies;
    return wanted.packed;
}

/* Has the load read a copy that is laid out as the loops visit it, with the vector axis last.
 * The copy is made outside the loops that would only make it again. */
static void pack(KernelScheduler *s, Statement *statement, KernelExpr *load) {
    Kernel *kernel = statement->kernel;
    bool pairs_terms = gains_from_pairing(kernel, load, s->target);
    int axes[MAX_RANK];
    int rank = 0;
    for (int place = 0; place < kernel->rank; place++) {
        int axis = kernel->schedule.order[place];
        if (has_axis(load->varies, axis) && kernel->dims[axis] > 1 &&
            axis != kernel->schedule.vector_axis)
            axes[rank++] = axis;
    }
    axes[rank++] = kernel->schedule.vector_axis;

    Access *source = new_access(s->cx, load->access->buffer, load->access->indices);
    Index *in_kernel = NEW_ARRAY(s->cx, Index, rank);
    int64_t dims[MAX_RANK];
    for (int i = 0; i < index_count(source); i++)
        for (int axis = 0; axis < MAX_RANK; axis++)
            source->indices[i].steps[axis] =
                axis < rank ? load->access->indices[i].steps[axes[axis]] : 0;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = kernel->dims[axes[axis]];
        in_kernel[axis].steps[axes[axis]] = 1;
    }
    const char *name = format(s->cx, "%s_packed", name_or(source->buffer, "operand"));
    Type type = tensor_type(s->cx, load->dtype, rank, dims);
    Buffer *packed = new_buffer(s->cx, s->code, IN_WORKSPACE, type, name, statement->at);
    if (s->target->spends_memory && run_length(kernel, axes[rank - 1]) == dims[rank - 1])
        pad_to_vectors(packed, s->target);
    for (int i = 0; i < load->access->invariant_loops && s->outer; i++) s = s->outer;
    kernel->pairs_terms |= pairs_terms;
    packed = schedule_copy(s, (PackedCopy){source, packed, pairs_terms}, statement->at);
    load->access = new_access(s->cx, packed, in_kernel);
}

/* Such as a recurrent layer's weights. A product that does little but load them takes twice as long
 * if they straddle cache lines, as the caller's may, and as rows of an odd length must. */
static bool gains_from_aligning(const Kernel *kernel, const KernelExpr *load,
                                const Target *target) {
    enum { LEAST_REPEATS = 32, LEAST_REPEATS_OF_ODD_ROWS = 8, FEWEST_VECTORS = 32 };
    const Schedule *schedule = &kernel->schedule;
    if (!target->spends_memory || !multiplies_loads(kernel) || load->kind != EXPR_LOAD ||
        !load->per_term || load->access->gathers || point_count(kernel, ~load->varies) > 2 ||
        load->access->flat.steps[schedule->vector_axis] != 1 ||
        home_of(load->access->buffer)->storage == IN_WORKSPACE)
        return false;
    double elements = point_count(kernel, load->varies);
    bool has_odd_rows = kernel->dims[schedule->vector_axis] % schedule->lanes;
    return load->access->repeats >= (has_odd_rows ? LEAST_REPEATS_OF_ODD_ROWS : LEAST_REPEATS) &&
           elements >= FEWEST_VECTORS * schedule->lanes &&
           elements <= (double)element_count(load->access->buffer->type) &&
           elements * dtypes[load->dtype].bytes <= target->cache_bytes;
}

static void pack_operands(KernelScheduler *s, Statement *statement) {
    Kernel *kernel = statement->kernel;
    int axis = kernel->schedule.vector_axis;
    KernelExprs loads = {0};
    FOR_EACH(expr, kernel->exprs)
        if (axis != NO_AXIS &&
            (wants_packing(kernel, expr, axis) || gains_from_aligning(kernel, expr, s->target)))
            PUSH(s->cx, loads, expr);
    FOR_EACH(load, loads) pack(s, statement, load);
    index_kernel(s->cx, kernel);
    flatten_accesses(s->cx, kernel);
}

static void hand_to_host(Kernel *kernel) {
    if (!multiplies_loads(kernel) || !is_float(kernel->term->dtype) || kernel->stores.count != 1)
        return;
    const Store *store = &kernel->stores.items[0];
    const Access *a = kernel->term->operands[0]->access;
    const Access *b = kernel->term->operands[1]->access;
    if (store->value->kind != EXPR_TOTAL || store->use != USE_DEFINE || a->gathers || b->gathers ||
        store->access->buffer->type.rank == 0)
        return;
    int *axes = kernel->schedule.host_axes;
    axes[0] = longest_axis(kernel, a->varies & ~b->varies & ~kernel->combined);
    axes[1] = longest_axis(kernel, b->varies & ~a->varies & ~kernel->combined);
    axes[2] = longest_axis(kernel, kernel->combined);
    double products = 1;
    for (int i = 0; i < 3; i++) products *= axes[i] == NO_AXIS ? 1 : (double)kernel->dims[axes[i]];
    /* Calls add up one after another, and too many would lose an f32 sum its digits. */
    enum { MOST_CALLS_IN_A_SUM = 4096 };
    double calls =
        axes[2] == NO_AXIS ? 1 : point_count(kernel, kernel->combined & ~(1U << axes[2]));
    kernel->schedule.calls_host = products >= LEAST_PRODUCTS_FOR_THE_HOST &&
                                  (kernel->term->dtype != F32 || calls <= MOST_CALLS_IN_A_SUM);
}

static void tile_loops(Kernel *kernel, const Target *target) {
    if (keeps_order(kernel)) return;
    choose_tile(kernel, target);
    order_tiles_for_cache(kernel, target);
}

/* Keeps the vector axis and the packing, which the variants share. */
static Schedule schedule_for_variant(const Kernel *planned, const Target *variant) {
    Kernel kernel = *planned;
    int axis = kernel.schedule.vector_axis =
        variant->vector_bytes ? kernel.schedule.vector_axis : NO_AXIS;
    kernel.schedule.lanes =
        axis == NO_AXIS ? 1 : lanes_for(&kernel, variant, axis, kernel.dims[axis]);
    tile_loops(&kernel, variant);
    return kernel.schedule;
}

/* A light kernel is only written plain, for the C compiler to do what it can with. */
static void schedule_variants(KernelScheduler *s, Kernel *kernel) {
    bool is_heavy = kernel->schedule.vector_axis != NO_AXIS &&
                    kernel_work(kernel) * s->runs >= LEAST_WORK_FOR_VARIANTS;
    Schedule *variants = NEW_ARRAY(s->cx, Schedule, MOST_VARIANTS);
    for (int i = 0; i < (is_heavy ? MOST_VARIANTS : 1); i++)
        variants[i] = schedule_for_variant(kernel, s->target->variants[i]);
    kernel->schedule = variants[0];
    kernel->variants = is_heavy ? variants : NULL;
}

static void schedule_statement(KernelScheduler *s, Statement *statement) {
    Kernel *kernel = statement->kernel;
    if (kernel) {
        flatten_accesses(s->cx, kernel);
        kernel->schedule = (Schedule){.vector_axis = NO_AXIS, .lanes = 1, .total_axis = NO_AXIS};
    }
    Block blocked = kernel ? block_to_skip_zeros(s->cx, s->code, statement, s->target) : (Block){0};
    if (kernel && !blocked.count) blocked = block_for_cache(s->cx, s->code, statement, s->target);
    FOR_EACH(part, blocked) schedule_statement(s, part);
    if (blocked.count) return;
    for (int i = 0; i < block_count(statement); i++)
        schedule_block(s, &statement->blocks[i],
                       statement->kind == STATEMENT_LOOP ? likely_trips(statement) : 1);
    if (kernel && kernel->rank) {
        VectorChoice vectors = choose_vectors(kernel, s->target);
        kernel->schedule.vector_axis = vectors.axis;
        kernel->schedule.lanes = vectors.lanes;
        order_loops(kernel);
        pack_operands(s, statement);
        if (!kernel->zips_rows) join_axes(kernel);
        raise_joined_axes(kernel);
        if (s->target->calls_host)
            hand_to_host(kernel);
        else if (s->target->variants[0])
            schedule_variants(s, kernel);
        else
            tile_loops(kernel, s->target);
    }
    PUSH(s->cx, s->scheduled, statement);
    s->copies = (PackedCopies){0};
}

static void schedule_block(KernelScheduler *outer, Block *block, double trips) {
    KernelScheduler s = {outer->cx, outer->code, outer->target, outer, .runs = outer->runs * trips};
    FOR_EACH(statement, *block) schedule_statement(&s, statement);
    *block = s.scheduled;
}

void schedule_kernels(Context *cx, LoopCode *code, const Target *target) {
    for (int i = 0; i < code->function_count; i++)
        schedule_block(&(KernelScheduler){cx, code, target, .runs = 1}, &code->functions[i], 1);
}
