/* Shares heavy work among threads. A loop whose trips are independent, or a kernel cut into such a
 * loop, is divided into fixed runs of trips. Each thread has its own scratch buffers, and each run
 * its own partial sums. Those are added up in order, so the result does not depend on which threads
 * really run. */
#include "base/extremes.h"
#include "base/text.h"
#include "graph/ops.h"
#include "lower/passes.h"
#include "lower/split_kernel.h"
#include "lower/vectorise.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAST_SHARED_WORK = 400000,     /* in additions: many times the cost of waking the threads */
    WORK_FOR_EACH_PARTIAL_SUM = 32, /* or adding those up would undo the gain */
    MOST_RUNS_OF_A_THREAD = 4,      /* so that a fast core can take some of a slow one's */
    WORK_FOR_EACH_COST_OF_BALANCE = 64,
};

typedef struct {
    Context *cx;
    LoopCode *code;
    const Target *target;
    Map use_counts; /* by home, in all the code as it was at first */
} ThreadPlanner;

/* Returns their work, or NaN if something in the statement cannot run in a thread. */
static double list_kernels(Context *cx, const Statement *statement, Kernels *kernels) {
    if (statement->kind == STATEMENT_CHECK || statement->kind == STATEMENT_CALL) return NAN;
    if (statement->kernel) PUSH(cx, *kernels, statement->kernel);
    double work = statement->kernel ? kernel_work(statement->kernel) : 0;
    for (int i = 0; i < block_count(statement); i++)
        FOR_EACH(inner, statement->blocks[i]) work += list_kernels(cx, inner, kernels);
    return statement->kind == STATEMENT_LOOP ? work * likely_trips(statement) : work;
}

typedef struct {
    int all, definitions, additions;
} UseCount;

static UseCount *use_count(Context *cx, Map *counts, Buffer *buffer) {
    UseCount *count = map_get(counts, home_of(buffer));
    if (!count) map_put(cx, counts, home_of(buffer), count = NEW(cx, UseCount));
    return count;
}

static void count_uses(ThreadPlanner *p, const Statement *statement, Map *counts) {
    Effects effects = {0};
    collect_effects(p->cx, p->code, statement, true, &effects);
    FOR_EACH(effect, effects) {
        UseCount *count = use_count(p->cx, counts, effect.buffer);
        count->all++;
        count->definitions += effect.use == USE_DEFINE;
    }
}

/* A core prefetches many strides past the end of its copy, and would take lines that the next core
 * is writing. */
static int64_t gap_after_copy(int64_t bytes, const Target *target) {
    enum { WIDEST_GAP = 32 * 1024, LENGTHS_IN_A_GAP = 8 };
    return target->spends_memory ? smaller(WIDEST_GAP, LENGTHS_IN_A_GAP * bytes) : 0;
}

/* Moves the home into one that holds a copy for each thread or run, and returns the step between
 * those. */
static int64_t replicate(const ThreadPlanner *p, Buffer *home, int copies) {
    int64_t line = CACHE_LINE / dtypes[home->type.dtype].bytes;
    int64_t bytes = buffer_bytes(home) + gap_after_copy(buffer_bytes(home), p->target);
    int64_t step = (bytes + CACHE_LINE - 1) / CACHE_LINE * line;
    Type type = tensor_type(p->cx, home->type.dtype, 2, (int64_t[]){copies, step});
    Buffer *pool = new_buffer(p->cx, p->code, IN_WORKSPACE, type, home->name, home->at);
    pool->is_row_major = home->is_row_major;
    pool->innermost = home->innermost;
    home->moved_to = pool;
    return step;
}

/* A copy is reached by going past the end of the axis with stride 1. */
static void use_own_copy(Context *cx, Access *access, CopyNumber *number, int64_t step) {
    number->is_read = true;
    Index *old = access->indices;
    access->indices = NEW_ARRAY(cx, Index, index_count(access));
    for (int i = 0; i < index_count(access); i++) add_index(cx, &access->indices[i], &old[i], 1);
    Index *unit = &access->indices[innermost_axis(access->buffer)];
    PUSH(cx, unit->run_time, (ScaledIndex){new_load(cx, number->variable, NULL), step});
}

/* How far the index moves over these axes. */
static int64_t reach_of(const Kernel *kernel, const Index *index, unsigned axes) {
    int64_t reach = 0;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (has_axis(axes, axis)) reach += llabs(index->steps[axis]) * (kernel->dims[axis] - 1);
    return reach;
}

/* Whether one of the indices is the counter alone, plus less than the step between trips. */
static bool keeps_to_its_trip(const Kernel *kernel, const Access *access, const Buffer *counter) {
    for (int i = 0; i < index_count(access); i++) {
        const Index *index = &access->indices[i];
        if (index->run_time.count != 1) continue;
        ScaledIndex part = index->run_time.items[0];
        if (part.value->kind == EXPR_LOAD && part.value->access->buffer == counter &&
            !index->offset && reach_of(kernel, index, ~0U) < part.scale)
            return true;
    }
    return false;
}

/* A store that adds to what other trips add to as well. */
typedef struct {
    Kernel *kernel;
    Store *store;
} SharedSum;

typedef VECTOR(SharedSum) SharedSums;

/* Each home that the loop writes must be scratch, or be written apart by each trip, or be a sum. */
static bool sort_writes(ThreadPlanner *p, const Statement *loop, Kernels kernels, Team *team,
                        SharedSums *sums) {
    Map counts = {0};
    count_uses(p, loop, &counts);
    FOR_EACH(kernel, kernels) {
        for (Store *store = kernel->stores.items; store <= &LAST(kernel->stores); store++) {
            Buffer *home = home_of(store->access->buffer);
            UseCount *count = use_count(p->cx, &counts, home);
            bool is_local = count->all == use_count(p->cx, &p->use_counts, home)->all;
            count->additions += store->adds;
            if (home->storage == IN_VARIABLE) continue;
            if (home->storage == IN_WORKSPACE && home->type.rank &&
                (count->definitions || is_local))
                continue;
            if (count->definitions) return false;
            if (store->adds && !keeps_to_its_trip(kernel, store->access, loop->variable))
                PUSH(p->cx, *sums, (SharedSum){kernel, store});
            else
                PUSH(p->cx, team->shared, home);
        }
    }
    FOR_EACH(sum, *sums) {
        const UseCount *count = use_count(p->cx, &counts, sum.store->access->buffer);
        if (count->additions != count->all || sum.store->access->buffer->type.rank == MAX_RANK)
            return false;
    }
    return true;
}

/* Over each element of each run's copy. The runs are the last axis. */
static Access *every_copy(Context *cx, Kernel *kernel, Buffer *partial, int runs, int64_t step) {
    Index *indices = add_axes(cx, kernel, partial->type);
    indices[innermost_axis(partial)].steps[kernel->rank] = step;
    kernel->dims[kernel->rank++] = runs;
    return new_access(cx, partial, indices);
}

static void sum_apart(ThreadPlanner *p, Statement *loop, SharedSum sum, Block *before,
                      Block *after) {
    Context *cx = p->cx;
    Buffer *total = sum.store->access->buffer;
    DType dtype = total->type.dtype;
    int runs = loop->team->runs;
    const char *name = format(cx, "%s_by_run", name_or(total, "sum"));
    Buffer *partial = new_buffer(cx, p->code, IN_WORKSPACE, total->type, name, total->at);
    partial->innermost = innermost_axis(total);
    int64_t step = replicate(p, partial, runs);
    PUSH(cx, loop->team->shared, partial);
    sum.store->access = new_access(cx, partial, sum.store->access->indices);
    use_own_copy(cx, sum.store->access, &loop->team->run, step);
    index_kernel(cx, sum.kernel);

    Kernel *clear = NEW(cx, Kernel);
    Store zeros = {every_copy(cx, clear, partial, runs, step), .use = USE_DEFINE};
    zeros.value = kernel_expr(cx, (KernelExpr){EXPR_CONSTANT, dtype, .name = NULL});
    PUSH(cx, clear->stores, zeros);
    PUSH(cx, *before, kernel_statement(cx, clear, loop->at));

    Kernel *combine = NEW(cx, Kernel);
    Access *parts = every_copy(cx, combine, partial, runs, step);
    combine->term = kernel_expr(cx, (KernelExpr){EXPR_LOAD, dtype, .access = parts});
    combine->reduction = OP_SUM;
    combine->combined = 1U << (combine->rank - 1);
    Store added = {new_access(cx, total, add_axes(cx, &(Kernel){0}, total->type)),
                   .use = USE_UPDATE, .adds = true};
    added.value = kernel_expr(cx, (KernelExpr){EXPR_TOTAL, dtype, .name = NULL});
    PUSH(cx, combine->stores, added);
    PUSH(cx, *after, kernel_statement(cx, combine, loop->at));
}

/* Whether more runs than threads are worth what they add to the work. */
static bool gains_from_balancing(const ThreadPlanner *p, int runs, double work, double added) {
    return p->target->spends_memory && work / runs >= LEAST_SHARED_WORK &&
           added * WORK_FOR_EACH_COST_OF_BALANCE <= work;
}

static void divide_trips(const ThreadPlanner *p, Team *team, int64_t trips, double work,
                         double sum_elements) {
    int runs = p->target->threads * MOST_RUNS_OF_A_THREAD;
    while (runs > p->target->threads &&
           !gains_from_balancing(p, runs, work, runs * sum_elements * WORK_FOR_EACH_PARTIAL_SUM))
        runs /= 2;
    team->trips_each = (trips + runs - 1) / runs;
    team->runs = (int)((trips + team->trips_each - 1) / team->trips_each);
    team->threads = (int)smaller(team->runs, p->target->threads);
}

static Buffer *new_number(const ThreadPlanner *p, const char *name, Span at) {
    return new_buffer(p->cx, p->code, IN_VARIABLE, scalar_type(I32), name, at);
}

/* Appends the loop, with what its sums need around it; or else nothing, and returns false. */
static bool share_loop(ThreadPlanner *p, Statement *loop, Block *out) {
    Context *cx = p->cx;
    if (loop->passed.count || loop->is_dynamic || loop->reversed || loop->trips < 2) return false;
    Kernels kernels = {0};
    double work = list_kernels(cx, loop, &kernels);
    Team *team = NEW(cx, Team);
    SharedSums sums = {0};
    if (!(work >= LEAST_SHARED_WORK) || !sort_writes(p, loop, kernels, team, &sums)) return false;
    double sum_elements = 0;
    FOR_EACH(sum, sums) sum_elements += (double)element_count(sum.store->access->buffer->type);
    divide_trips(p, team, loop->trips, work, sum_elements);
    if (team->runs * sum_elements * WORK_FOR_EACH_PARTIAL_SUM > work) return false;

    team->run.variable = team->trips_each == 1 ? loop->variable : new_number(p, "run", loop->at);
    if (team->runs > team->threads) team->thread.variable = new_number(p, "thread", loop->at);
    loop->team = team;
    Block after = {0};
    FOR_EACH(sum, sums) sum_apart(p, loop, sum, out, &after);
    PUSH(cx, *out, loop);
    FOR_EACH(statement, after) PUSH(cx, *out, statement);
    return true;
}

/* Whether the axis steps further than all the others can reach. */
static bool outsteps_the_others(const Kernel *kernel, const Index *index, int axis) {
    return !index->run_time.count && index->steps[axis] > reach_of(kernel, index, ~(1U << axis));
}

/* Whether each point along the axis has elements of its own in every store. */
static bool writes_apart_along(const Kernel *kernel, int axis) {
    FOR_EACH(store, kernel->stores) {
        bool is_apart = !store.may_repeat && has_axis(store.access->varies, axis);
        for (int i = 0; i < index_count(store.access); i++)
            is_apart |= outsteps_the_others(kernel, &store.access->indices[i], axis);
        if (!is_apart) return false;
    }
    return true;
}

static bool can_split_sum(const Kernel *kernel) {
    FOR_EACH(store, kernel->stores)
        if (store.may_repeat) return false;
    return combining_op(kernel->reduction) == OP_ADD;
}

/* A kernel's axis in equal parts. What is left over comes after them. */
typedef struct {
    int axis, parts;
    int64_t length;
} KernelCut;

static KernelCut cut_along(const Kernel *kernel, int axis, int parts, VectorChoice vectors) {
    int64_t multiple = axis == vectors.axis ? vectors.lanes : 1;
    return (KernelCut){axis, parts, kernel->dims[axis] / parts / multiple * multiple};
}

/* In additions: what every part must read or sum again, and what is left for one to finish. */
static double cost_of_cut(const Kernel *kernel, KernelCut cut) {
    enum { MEMORY_COST = 16, LINES_IN_A_GOOD_RUN = 16 };
    int axis = cut.axis;
    int64_t length = cut.length;
    bool is_summed = has_axis(kernel->combined, axis);
    if (!length || !(is_summed ? can_split_sum(kernel) : writes_apart_along(kernel, axis)))
        return INFINITY;
    double left = (double)(kernel->dims[axis] - length * cut.parts);
    double cost = kernel_work(kernel) * left / (double)kernel->dims[axis];
    if (is_summed) cost += 2 * WORK_FOR_EACH_PARTIAL_SUM * point_count(kernel, ~kernel->combined);
    FOR_EACH(access, kernel->accesses) {
        if (!access->buffer) continue;
        double elements =
            fmin(point_count(kernel, access->varies), (double)element_count(access->buffer->type));
        double run = (double)(llabs(access->flat.steps[axis]) * length *
                              dtypes[access->buffer->type.dtype].bytes);
        cost += MEMORY_COST * elements * fmin(1, LINES_IN_A_GOOD_RUN * CACHE_LINE / (4 * run + 1));
    }
    return cost;
}

static Statement *part_of(Context *cx, const Statement *whole, const Kernel *kernel, int axis,
                          int64_t start, int64_t length, Statement *loop) {
    Kernel *part = slice_kernel(cx, kernel, axis, start, length, loop ? loop->variable : NULL);
    store_in_parts(part);
    if (loop) note_fills(cx, loop, part);
    return kernel_statement(cx, part, whole->at);
}

/* Its length is 0 if there is none. */
static KernelCut choose_cut(const ThreadPlanner *p, const Kernel *kernel, VectorChoice vectors) {
    int threads = p->target->threads;
    for (int parts = threads * MOST_RUNS_OF_A_THREAD;; parts /= 2) {
        KernelCut best = {0};
        double least = INFINITY;
        for (int axis = 0; axis < kernel->rank; axis++) {
            KernelCut cut = cut_along(kernel, axis, parts, vectors);
            double cost = cost_of_cut(kernel, cut);
            if (cost >= least) continue;
            least = cost;
            best = cut;
        }
        if (parts == threads ||
            gains_from_balancing(p, parts, kernel_work(kernel), least * parts / threads))
            return best;
    }
}

static bool share_kernel(ThreadPlanner *p, const Statement *statement, Block *out) {
    Context *cx = p->cx;
    Kernel *kernel = statement->kernel;
    if (kernel_work(kernel) < LEAST_SHARED_WORK) return false;
    flatten_accesses(cx, kernel);
    VectorChoice vectors = choose_vectors(kernel, p->target);
    KernelCut cut = choose_cut(p, kernel, vectors);
    if (!cut.length) return false;
    Accumulation steps = {.adding = kernel};
    if (has_axis(kernel->combined, cut.axis))
        steps = split_accumulation(cx, p->code, kernel, vectors.axis, statement->at);
    Statement *loop = new_loop_of_parts(cx, p->code, cut.parts, "part", statement->at);
    PUSH(cx, loop->blocks[0], part_of(cx, statement, steps.adding, cut.axis, 0, cut.length, loop));

    Block made = {0};
    if (steps.clear) PUSH(cx, made, kernel_statement(cx, steps.clear, statement->at));
    if (!share_loop(p, loop, &made)) return false;
    int64_t done = cut.length * cut.parts, left = kernel->dims[cut.axis] - done;
    if (left) PUSH(cx, made, part_of(cx, statement, steps.adding, cut.axis, done, left, NULL));
    if (steps.finish) PUSH(cx, made, kernel_statement(cx, steps.finish, statement->at));
    FOR_EACH(part, made) PUSH(cx, *out, part);
    return true;
}

static void share_block(ThreadPlanner *p, Block *block) {
    Block out = {0};
    FOR_EACH(statement, *block) {
        if (statement->kind == STATEMENT_LOOP && share_loop(p, statement, &out)) continue;
        if (statement->kernel && share_kernel(p, statement, &out)) continue;
        for (int i = 0; i < block_count(statement); i++) share_block(p, &statement->blocks[i]);
        PUSH(p->cx, out, statement);
    }
    *block = out;
}

void share_among_threads(Context *cx, LoopCode *code, const Target *target) {
    if (target->threads < 2) return;
    ThreadPlanner p = {cx, code, target, {0}};
    for (int i = 0; i < code->function_count; i++)
        FOR_EACH(statement, code->functions[i]) count_uses(&p, statement, &p.use_counts);
    for (int i = 0; i < code->function_count; i++) share_block(&p, &code->functions[i]);
}

static void replicate_scratch_of(const ThreadPlanner *p, Statement *loop, Map *is_replicated) {
    Context *cx = p->cx;
    Kernels kernels = {0};
    list_kernels(cx, loop, &kernels);
    Map is_shared = {0};
    Map is_scratch = {0};
    CopyNumber *number = loop->team->thread.variable ? &loop->team->thread : &loop->team->run;
    FOR_EACH(buffer, loop->team->shared) map_put(cx, &is_shared, home_of(buffer), buffer);
    FOR_EACH(kernel, kernels) {
        FOR_EACH(store, kernel->stores) {
            Buffer *home = home_of(store.access->buffer);
            if (home->storage != IN_WORKSPACE || map_get(&is_shared, home)) continue;
            if (!map_get(is_replicated, home)) {
                replicate(p, home, p->target->threads);
                map_put(cx, is_replicated, home_of(home), home);
            }
            if (map_get(&is_scratch, home_of(home))) continue;
            map_put(cx, &is_scratch, home_of(home), home);
            /* It lives through the whole loop, since the threads are not in step. */
            PUSH(cx, loop->stacks, home_of(home));
            PUSH(cx, loop->passed, home_of(home));
        }
    }
    FOR_EACH(kernel, kernels) {
        FOR_EACH(access, kernel->accesses)
            if (access->buffer && map_get(&is_scratch, home_of(access->buffer)))
                use_own_copy(cx, access, number, home_of(access->buffer)->type.dims[1]);
        index_kernel(cx, kernel);
        flatten_accesses(cx, kernel);
    }
}

void replicate_scratch(Context *cx, LoopCode *code, const Target *target) {
    if (target->threads < 2) return;
    ThreadPlanner p = {cx, code, target, {0}};
    Map is_replicated = {0};
    Occurrences statements = all_statements(cx, code);
    FOR_EACH(found, statements)
        if (found.statement->team) replicate_scratch_of(&p, found.statement, &is_replicated);
}
