/* Chooses each kernel's schedule: its vector axis, packed operands, loop order and register
 * tile. */
#include "lower/aliasing_scalars.h"
#include "lower/cache_blocking.h"
#include "lower/loop_order.h"
#include "lower/packed_operands.h"
#include "lower/padded_windows.h"
#include "lower/passes.h"
#include "lower/register_tiles.h"
#include "lower/skip_zeros.h"
#include "lower/vectorise.h"

enum { LEAST_PRODUCTS_FOR_THE_HOST = 256, LEAST_WORK_FOR_VARIANTS = 256 };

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

/* Returns the buffer that holds the copy: an earlier one, if another kernel has just asked for the
 * same. */
static Buffer *schedule_copy(KernelScheduler *s, PackedCopy wanted, Span at) {
    FOR_EACH(made, s->copies)
        if (same_copy(made, wanted)) return made.packed;
    PackedCopies copies = s->copies;
    schedule_statement(s, kernel_statement(s->cx, copying_kernel(s->cx, wanted), at));
    PUSH(s->cx, copies, wanted);
    s->copies = copies;
    return wanted.packed;
}

/* Each copy is made outside the loops that would only make it again. Returns those that must follow
 * the kernel. */
static Kernels pack_operands(KernelScheduler *s, Statement *statement) {
    Kernel *kernel = statement->kernel;
    KernelExprs loads = loads_to_pack(s->cx, kernel, s->target);
    FOR_EACH(load, loads) {
        KernelScheduler *maker = s;
        for (int i = 0; i < load->access->invariant_loops && maker->outer; i++)
            maker = maker->outer;
        PackedCopy wanted = pack_load(s->cx, s->code, statement, load, s->target);
        load->access->buffer = schedule_copy(maker, wanted, statement->at);
    }
    Kernels unpacking = {0};
    for (int i = 0; i < kernel->stores.count; i++) {
        Kernel *copy = unpack_store(s->cx, s->code, statement, &kernel->stores.items[i], s->target);
        if (copy) PUSH(s->cx, unpacking, copy);
    }
    index_kernel(s->cx, kernel);
    flatten_accesses(s->cx, kernel);
    return unpacking;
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

/* By the first way that suits the kernel, if any does. Its parts are then tried in turn. */
static Block cut_in_blocks(const KernelScheduler *s, const Statement *statement) {
    Block blocks = block_to_skip_zeros(s->cx, s->code, statement, s->target);
    if (!blocks.count) blocks = copy_aliasing_scalars(s->cx, s->code, statement, s->target);
    return blocks.count ? blocks : block_for_cache(s->cx, s->code, statement, s->target);
}

static void schedule_statement(KernelScheduler *s, Statement *statement) {
    Kernel *kernel = statement->kernel;
    if (kernel) {
        flatten_accesses(s->cx, kernel);
        kernel->schedule = (Schedule){.vector_axis = NO_AXIS, .lanes = 1, .total_axis = NO_AXIS};
    }
    Block blocked = kernel ? cut_in_blocks(s, statement) : (Block){0};
    FOR_EACH(part, blocked) schedule_statement(s, part);
    if (blocked.count) return;
    for (int i = 0; i < block_count(statement); i++)
        schedule_block(s, &statement->blocks[i],
                       statement->kind == STATEMENT_LOOP ? likely_trips(statement) : 1);
    Kernels unpacking = {0};
    if (kernel && kernel->rank) {
        VectorChoice vectors = choose_vectors(kernel, s->target);
        kernel->schedule.vector_axis = vectors.axis;
        kernel->schedule.lanes = vectors.lanes;
        order_loops(kernel);
        unpacking = pack_operands(s, statement);
        if (!kernel->zips_rows) join_axes(kernel);
        raise_joined_axes(kernel);
        if (s->target->calls_host)
            hand_to_host(kernel);
        else if (s->target->variants[0])
            schedule_variants(s, kernel);
        else
            tile_loops(kernel, s->target);
        if (s->target->spends_memory) leave_out_padding(s->cx, kernel);
    }
    PUSH(s->cx, s->scheduled, statement);
    s->copies = (PackedCopies){0};
    FOR_EACH(copy, unpacking) schedule_statement(s, kernel_statement(s->cx, copy, statement->at));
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
