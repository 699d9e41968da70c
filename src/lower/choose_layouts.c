/* Chooses each buffer's innermost axis, by local search. A move takes one axis of a costly kernel,
 * and makes it innermost in the buffers of that kernel and of its neighbours. So a convolutional
 * network ends up channels-last, and a sum over many points with the points innermost. */
#include "lower/passes.h"
#include "lower/vectorise.h"

enum { LEAST_CYCLES_TO_IMPROVE = 400, MOST_STEPS = 48, ROUNDS = 2 };

typedef enum { NEAR, FAR, ACROSS_LAYERS } MoveReach;

typedef struct {
    Kernel *kernel;
    double runs, cycles, tried_cycles;
    int reached, costed; /* the last move to do so */
} KernelSite;

typedef VECTOR(KernelSite *) KernelSites;

typedef struct {
    KernelSites users;
    int reached;
} BufferUsers;

typedef struct {
    KernelSite *site;
    int axis;
} LayoutStep;

typedef struct {
    Buffer *home;
    int old_innermost;
} LayoutChange;

typedef struct {
    Context *cx;
    const Target *target;
    BufferUsers *placements; /* by the id of a home */
    int move;
    VECTOR(LayoutStep) steps;
    VECTOR(LayoutChange) changes;
    KernelSites affected;
} LayoutSearch;

static double elements_that_alias(const Kernel *kernel, const Access *access, int vector_axis) {
    Buffer *home = home_of(access->buffer);
    int64_t step = access->flat.steps[vector_axis];
    if (!rows_alias(step * dtypes[home->type.dtype].bytes, kernel->dims[vector_axis])) return 0;
    bool will_be_padded = home->storage == IN_WORKSPACE && step == row_length(home);
    return will_be_padded ? 0 : point_count(kernel, access->varies);
}

/* Lanes that lie in the same few sets of the cache evict each other, which costs a store most. A
 * packing copy takes whole lines from each. */
static double cycles_of_aliasing(const Kernel *kernel, int vector_axis) {
    enum { CYCLES_TO_STORE = 3 };
    double cycles = 0;
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD && !wants_packing(kernel, expr, vector_axis))
            cycles += elements_that_alias(kernel, expr->access, vector_axis);
    FOR_EACH(store, kernel->stores)
        cycles += CYCLES_TO_STORE * elements_that_alias(kernel, store.access, vector_axis);
    return cycles;
}

static double site_cycles(const LayoutSearch *search, const KernelSite *site) {
    flatten_accesses(search->cx, site->kernel);
    VectorChoice vectors = choose_vectors(site->kernel, search->target);
    if (search->target->spends_memory && vectors.axis != NO_AXIS)
        vectors.cycles += cycles_of_aliasing(site->kernel, vectors.axis);
    return site->runs * vectors.cycles;
}

static Buffer *free_home(const Access *access) {
    if (!access->buffer || access->buffer->type.rank < 2) return NULL;
    Buffer *home = home_of(access->buffer);
    return home->is_row_major ? NULL : home;
}

/* The longest kernel axis that steps by 1 along that axis of the buffer. */
static int axis_in(const Kernel *kernel, const Buffer *home, int buffer_axis) {
    int best = NO_AXIS;
    FOR_EACH(access, kernel->accesses) {
        if (free_home(access) != home) continue;
        for (int axis = 0; axis < kernel->rank; axis++)
            if (access->indices[buffer_axis].steps[axis] == 1 &&
                (best == NO_AXIS || kernel->dims[axis] > kernel->dims[best]))
                best = axis;
    }
    return best;
}

static void reach_buffer(LayoutSearch *search, Buffer *home, int innermost) {
    BufferUsers *placement = &search->placements[home->id];
    if (placement->reached == search->move) return;
    placement->reached = search->move;
    if (home->innermost != innermost)
        PUSH(search->cx, search->changes, (LayoutChange){home, home->innermost});
    home->innermost = innermost;
    FOR_EACH(user, placement->users) {
        int axis = user->reached == search->move ? NO_AXIS : axis_in(user->kernel, home, innermost);
        if (axis == NO_AXIS) continue;
        user->reached = search->move;
        PUSH(search->cx, search->steps, (LayoutStep){user, axis});
    }
}

static void reach_along(LayoutSearch *search, const Kernel *kernel, int kernel_axis) {
    FOR_EACH(access, kernel->accesses) {
        Buffer *home = free_home(access);
        for (int axis = 0; home && axis < home->type.rank; axis++)
            if (access->indices[axis].steps[kernel_axis] == 1) reach_buffer(search, home, axis);
    }
}

/* A layer's weights turn one axis of channels into another. Given either, returns the other; or
 * else NO_AXIS. */
static int channels_across(const Kernel *kernel, int axis) {
    if (!kernel->term || !multiplies_loads(kernel)) return NO_AXIS;
    unsigned first = kernel->term->operands[0]->varies, second = kernel->term->operands[1]->varies;
    unsigned weights = point_count(kernel, first) < point_count(kernel, second) ? first : second;
    int in = longest_axis(kernel, weights & kernel->combined);
    int out = longest_axis(kernel, weights & ~kernel->combined);
    return axis == in ? out : axis == out ? in : NO_AXIS;
}

static void spread(LayoutSearch *search, LayoutStep first, MoveReach reach) {
    search->steps.count = search->changes.count = 0;
    first.site->reached = ++search->move;
    PUSH(search->cx, search->steps, first);
    for (int i = 0; i < search->steps.count && i < (reach == NEAR ? 1 : MOST_STEPS); i++) {
        LayoutStep step = search->steps.items[i];
        const Kernel *kernel = step.site->kernel;
        reach_along(search, kernel, step.axis);
        int across = reach == ACROSS_LAYERS ? channels_across(kernel, step.axis) : NO_AXIS;
        if (across != NO_AXIS) reach_along(search, kernel, across);
    }
}

static bool try_move(LayoutSearch *search, LayoutStep first, MoveReach reach) {
    spread(search, first, reach);
    search->affected.count = 0;
    double before = 0;
    double after = 0;
    FOR_EACH(change, search->changes) {
        FOR_EACH(user, search->placements[change.home->id].users) {
            if (user->costed == search->move) continue;
            user->costed = search->move;
            before += user->cycles;
            after += user->tried_cycles = site_cycles(search, user);
            PUSH(search->cx, search->affected, user);
        }
    }
    if (after < 0.99 * before) {
        FOR_EACH(site, search->affected) site->cycles = site->tried_cycles;
        return true;
    }
    FOR_EACH(change, search->changes) change.home->innermost = change.old_innermost;
    return false;
}

static KernelSites find_sites(LayoutSearch *search, const LoopCode *code) {
    KernelSites sites = {0};
    Context *scratch = open_scratch(search->cx);
    Occurrences statements = all_statements(scratch, code);
    FOR_EACH(found, statements) {
        Kernel *kernel = found.statement->kernel;
        if (!kernel || kernel->rank == 0) continue;
        KernelSite *site = NEW(search->cx, KernelSite);
        *site = (KernelSite){.kernel = kernel, .runs = found.runs};
        site->cycles = site_cycles(search, site);
        PUSH(search->cx, sites, site);
        FOR_EACH(access, kernel->accesses)
            if (free_home(access))
                PUSH(search->cx, search->placements[free_home(access)->id].users, site);
    }
    close_scratch(scratch);
    return sites;
}

void choose_layouts(Context *cx, LoopCode *code, const Target *target) {
    if (!target->vector_bytes) return;
    LayoutSearch search = {cx, target, NEW_ARRAY(cx, BufferUsers, code->buffers.count), .move = 0};
    KernelSites sites = find_sites(&search, code);
    bool improved = true;
    for (int round = 0; round < ROUNDS && improved; round++) {
        improved = false;
        FOR_EACH(site, sites) {
            if (site->cycles < LEAST_CYCLES_TO_IMPROVE) continue;
            for (int axis = 0; axis < site->kernel->rank; axis++) {
                if (site->kernel->term)
                    improved |= try_move(&search, (LayoutStep){site, axis}, FAR);
                if (target->spends_memory && channels_across(site->kernel, axis) != NO_AXIS)
                    improved |= try_move(&search, (LayoutStep){site, axis}, ACROSS_LAYERS);
                improved |= try_move(&search, (LayoutStep){site, axis}, NEAR);
            }
        }
    }
}
