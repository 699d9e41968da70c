/* Merges each long run of short vector kernels, which batching made of scalar code, into one
 * kernel, whatever its size. This is for targets on which vectors pass between kernels only through
 * memory, so that values stay in registers. */
#include "lower/passes.h"
#include "lower/vectorise.h"

enum {
    FEWEST_KERNELS = 8,
    MOST_LANES = 16,
    MOST_INPUTS = 100, /* each is a parameter in C */
};

/* What a run does with a buffer. */
typedef struct {
    int run;
    bool is_written;
    KernelExpr *value; /* of each lane, if it defines the buffer */
} LaneUse;

typedef struct {
    Context *cx;
    LaneUse *uses; /* by buffer */
    int run, inputs;
    Block kernels; /* of the run */
    Block done;
} LaneMerger;

static bool is_by_lane(const Kernel *kernel, const Access *access) {
    const Index *index = access->indices;
    return access->buffer->type.rank == 1 && access->buffer->type.dims[0] == kernel->dims[0] &&
           index->steps[0] == 1 && !index->offset && !index->run_time.count;
}

static LaneUse use_in_run(const LaneMerger *merger, const Buffer *buffer) {
    LaneUse use = merger->uses[buffer->id];
    return use.run == merger->run ? use : (LaneUse){0};
}

static bool runs_along_lanes(const Kernel *kernel) {
    if (!kernel || kernel->rank != 1 || kernel->term || kernel->dims[0] > MOST_LANES) return false;
    FOR_EACH(store, kernel->stores)
        if (store.use == USE_UPDATE) return false;
    return has_vector_form(kernel);
}

/* Whether the kernel may join the run; or else, if `goes_first`, run ahead of it. */
static bool is_free_of_run(const LaneMerger *merger, const Kernel *kernel, bool goes_first) {
    FOR_EACH(expr, kernel->exprs) {
        if (expr->kind != EXPR_LOAD) continue;
        LaneUse use = use_in_run(merger, expr->access->buffer);
        if (use.is_written && (goes_first || !use.value || !is_by_lane(kernel, expr->access)))
            return false;
    }
    FOR_EACH(store, kernel->stores) {
        LaneUse use = use_in_run(merger, store.access->buffer);
        if (use.run && !(use.is_written && store.use == USE_FILL)) return false;
    }
    return true;
}

static void merge_run(LaneMerger *merger) {
    Kernel *merged = merger->kernels.items[0]->kernel;
    FOR_EACH(statement, merger->kernels) {
        Kernel *kernel = statement->kernel;
        FOR_EACH(expr, kernel->exprs) {
            KernelExpr *value =
                expr->kind == EXPR_LOAD ? use_in_run(merger, expr->access->buffer).value : NULL;
            if (value) *expr = (KernelExpr){EXPR_FORWARDED, .operands = {value}};
        }
        if (kernel == merged) continue;
        FOR_EACH(store, kernel->stores) PUSH(merger->cx, merged->stores, store);
    }
    index_kernel(merger->cx, merged);
    merger->kernels.count = 1;
}

static void end_run(LaneMerger *merger) {
    if (merger->kernels.count >= FEWEST_KERNELS) merge_run(merger);
    FOR_EACH(statement, merger->kernels) PUSH(merger->cx, merger->done, statement);
    merger->kernels.count = merger->inputs = 0;
    merger->run++;
}

static LaneUse *note_use(LaneMerger *merger, const Buffer *buffer) {
    LaneUse *use = &merger->uses[buffer->id];
    if (use->run != merger->run) *use = (LaneUse){.run = merger->run};
    return use;
}

static void join_run(LaneMerger *merger, Statement *statement) {
    const Kernel *kernel = statement->kernel;
    if (merger->kernels.count &&
        (merger->kernels.items[0]->kernel->dims[0] != kernel->dims[0] ||
         merger->inputs > MOST_INPUTS || !is_free_of_run(merger, kernel, false)))
        end_run(merger);
    FOR_EACH(expr, kernel->exprs) {
        if (expr->kind != EXPR_LOAD) continue;
        merger->inputs += !use_in_run(merger, expr->access->buffer).run;
        note_use(merger, expr->access->buffer);
    }
    FOR_EACH(store, kernel->stores) {
        LaneUse *use = note_use(merger, store.access->buffer);
        use->is_written = true;
        if (store.use == USE_DEFINE && is_by_lane(kernel, store.access)) use->value = store.value;
    }
    PUSH(merger->cx, merger->kernels, statement);
}

static void merge_block(LaneMerger *merger, Block *block) {
    merger->done = (Block){0};
    FOR_EACH(statement, *block) {
        const Kernel *kernel = statement->kernel;
        if (runs_along_lanes(kernel)) {
            join_run(merger, statement);
            continue;
        }
        if (!kernel || !is_free_of_run(merger, kernel, true)) end_run(merger);
        PUSH(merger->cx, merger->done, statement);
    }
    end_run(merger);
    *block = merger->done;
}

void merge_lane_kernels(Context *cx, LoopCode *code, const Target *target) {
    if (!target->vector_bytes || has_vector_variables(target)) return;
    Context *scratch = open_scratch(cx);
    LaneMerger merger = {cx, NEW_ARRAY(scratch, LaneUse, code->buffers.count), .run = 1};
    Blocks blocks = all_blocks(scratch, code);
    FOR_EACH(block, blocks) merge_block(&merger, block);
    close_scratch(scratch);
    remove_dead_stores(cx, code);
}
