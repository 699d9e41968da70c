/* Producer-consumer fusion, where each point of the consumer needs just one point of the producer.
 * The kernel that has no reduction (the guest) takes the loops of the other (the host). So a bias
 * or a weight update runs on a product's register tile, and an exponential inside the loop that
 * sums it. */
#include "lower/passes.h"
#include "lower/vectorise.h"

enum {
    MOST_EXPRESSIONS = 160,
    /* Whatever runs on a product's tile is written out for each of its accumulators. */
    DEAREST_ON_A_TILE = 16,
    DEAREST_ON_A_SINGLE_ISSUE_CORE = 48,
};

/* The last statements of the block so far, counted from 1, to write and to touch a buffer. */
typedef struct {
    const Block *block;
    int written, touched;
} LastAccess;

typedef struct {
    Context *cx;
    LoopCode *code;
    const Target *target;
    LastAccess *histories; /* by buffer */
    Block *block;
    int fence;
    Effects effects;
} Fuser;

static LastAccess *history_of(const Fuser *fuser, const Buffer *buffer) {
    LastAccess *history = &fuser->histories[buffer->id];
    if (history->block != fuser->block) *history = (LastAccess){.block = fuser->block};
    return history;
}

static Effects effects_of(Fuser *fuser, const Statement *statement) {
    fuser->effects.count = 0;
    collect_effects(fuser->cx, fuser->code, statement, true, &fuser->effects);
    return fuser->effects;
}

static void record(Fuser *fuser, const Statement *statement, int place) {
    Effects effects = effects_of(fuser, statement);
    FOR_EACH(effect, effects) {
        LastAccess *history = history_of(fuser, effect.buffer);
        /* A copy may become an update in place, so nothing that reads its source may sink past. */
        bool writes = effect.use != USE_READ || (statement->kind == STATEMENT_COPY &&
                                                 statement->to->replaces == effect.buffer);
        if (writes && history->written < place) history->written = place;
        if (history->touched < place) history->touched = place;
    }
}

/* Whether nothing after `place`, up to the reader, conflicts with the statement. */
static bool is_free_since(Fuser *fuser, const Statement *statement, int place) {
    Effects effects = effects_of(fuser, statement);
    FOR_EACH(effect, effects) {
        const LastAccess *history = history_of(fuser, effect.buffer);
        if ((effect.use == USE_READ ? history->written : history->touched) > place) return false;
    }
    return true;
}

/* How the axes of the guest, which has no reduction, map to those of the host. */
typedef struct {
    Kernel *host, *guest;
    bool host_writes;
    const Index *places[MAX_RANK]; /* for each of the guest's axes, in terms of the host's */
    bool per_term;
} AxisMatch;

/* A store that defines a buffer meets each element once, whatever its indices. A load must be seen
 * to do so. */
static bool match_axes(AxisMatch *fit, const Access *in_host, const Access *in_guest) {
    Type type = in_host->buffer->type;
    unsigned host_axes = 0;
    unsigned guest_axes = 0;
    for (int i = 0; i < type.rank; i++) {
        if (type.dims[i] == 1) continue;
        const Index *place = &in_host->indices[i];
        int host_axis = sole_axis(fit->host, place, type.dims[i]);
        int guest_axis = sole_axis(fit->guest, &in_guest->indices[i], type.dims[i]);
        if (guest_axis == NO_AXIS || has_axis(guest_axes, guest_axis) || place->run_time.count ||
            (!fit->host_writes && (host_axis == NO_AXIS || has_axis(host_axes, host_axis))))
            return false;
        for (int axis = 0; axis < fit->host->rank; axis++)
            host_axes |= (unsigned)(place->steps[axis] != 0) << axis;
        guest_axes |= 1U << guest_axis;
        fit->places[guest_axis] = place;
    }
    unsigned all = (1U << fit->host->rank) - 1;
    fit->per_term = host_axes & fit->host->combined;
    return guest_axes == (1U << fit->guest->rank) - 1 &&
           host_axes == (fit->per_term ? all : all & ~fit->host->combined);
}

static bool fits_alike(const AxisMatch *fit, const Access *in_host, const Access *in_guest) {
    AxisMatch other = *fit;
    if (!match_axes(&other, in_host, in_guest)) return false;
    for (int axis = 0; axis < fit->guest->rank; axis++)
        if (!same_index(other.places[axis], fit->places[axis])) return false;
    return true;
}

static const Store *store_to(const Kernel *kernel, const Buffer *buffer) {
    for (int i = 0; i < kernel->stores.count; i++)
        if (kernel->stores.items[i].access->buffer == buffer) return &kernel->stores.items[i];
    return NULL;
}

/* Every buffer that the two share must be one whose value passes from writer to reader. */
static bool can_forward_all(const AxisMatch *fit, const Kernel *writer, const Kernel *reader) {
    FOR_EACH(access, writer->accesses)
        if (access->buffer && store_to(reader, access->buffer) &&
            store_to(reader, access->buffer)->use != USE_FILL)
            return false;
    FOR_EACH(expr, reader->exprs) {
        const Store *store =
            expr->kind == EXPR_LOAD ? store_to(writer, expr->access->buffer) : NULL;
        if (!store) continue;
        bool hosts = fit->host_writes;
        if (store->use != USE_DEFINE || (!hosts && expr->per_term != fit->per_term) ||
            !fits_alike(fit, hosts ? store->access : expr->access,
                        hosts ? expr->access : store->access))
            return false;
    }
    return true;
}

static bool is_worthwhile(const Fuser *fuser, const AxisMatch *fit) {
    const Kernel *host = fit->host;
    const Kernel *guest = fit->guest;
    if (host->exprs.count + guest->exprs.count > MOST_EXPRESSIONS) return false;
    FOR_EACH(store, guest->stores)
        if (store.may_repeat && !store.adds) return false; /* its order of writing matters */
    FOR_EACH(store, host->stores)
        if (store.may_repeat && !store.adds) return false;
    if (fuser->target->vector_bytes && has_vector_form(host) != has_vector_form(guest))
        return false;
    /* Factors that take more work hide what else a term needs. */
    if (!is_product_within(host, 1) || host->reduction != OP_CONTRACT) return true;
    if (fuser->target->calls_host) return false;
    int dearest =
        fuser->target->is_single_issue ? DEAREST_ON_A_SINGLE_ISSUE_CORE : DEAREST_ON_A_TILE;
    return !fit->per_term && operation_cost(host, false) + operation_cost(guest, false) <= dearest;
}

static void move_to_host_axes(Context *cx, const AxisMatch *fit) {
    FOR_EACH(access, fit->guest->accesses) {
        for (int i = 0; i < index_count(access); i++) {
            Index *index = &access->indices[i];
            Index moved = {.offset = index->offset, .run_time = index->run_time};
            for (int axis = 0; axis < fit->guest->rank; axis++)
                add_index(cx, &moved, fit->places[axis], index->steps[axis]);
            *index = moved;
        }
    }
}

static void join(Context *cx, const AxisMatch *fit, const Kernel *writer, const Kernel *reader) {
    move_to_host_axes(cx, fit);
    FOR_EACH(expr, reader->exprs) {
        const Store *store =
            expr->kind == EXPR_LOAD ? store_to(writer, expr->access->buffer) : NULL;
        if (store) *expr = (KernelExpr){EXPR_FORWARDED, .operands = {store->value}};
    }
    FOR_EACH(store, fit->guest->stores) {
        store.per_term = fit->per_term;
        PUSH(cx, fit->host->stores, store);
    }
    index_kernel(cx, fit->host);
}

/* Whether it reads more of the workspace than it writes, as a bias's gradient does. */
static bool frees_memory(const Kernel *kernel) {
    int64_t growth = 0;
    FOR_EACH(store, kernel->stores) growth += buffer_bytes(store.access->buffer);
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD && expr->access->buffer->storage == IN_WORKSPACE)
            growth -= buffer_bytes(expr->access->buffer);
    return growth < 0;
}

/* Returns the place of the joined kernel, or 0 if the one at `place` stays apart. */
static int fuse_through(Fuser *fuser, int place, const Access *load) {
    Statement **statements = fuser->block->items - 1;
    int source = history_of(fuser, load->buffer)->written;
    if (!source || source >= place || !statements[source] ||
        statements[source]->kind != STATEMENT_KERNEL)
        return 0;
    Kernel *writer = statements[source]->kernel;
    Kernel *reader = statements[place]->kernel;
    const Store *store = store_to(writer, load->buffer);
    if (!store || writer->rank == 0 || (writer->term && reader->term)) return 0;

    AxisMatch fit = {reader->term ? reader : writer, reader->term ? writer : reader,
                     .host_writes = !reader->term};
    if (!match_axes(&fit, reader->term ? load : store->access,
                    reader->term ? store->access : load) ||
        !can_forward_all(&fit, writer, reader) || !is_worthwhile(fuser, &fit))
        return 0;
    /* What comes after a fence counts on the memory of what came before. */
    if (fuser->fence > source && frees_memory(writer)) return 0;
    bool sinks = is_free_since(fuser, statements[source], source);
    if (!sinks && (fuser->fence > source || !is_free_since(fuser, statements[place], source)))
        return 0;

    join(fuser->cx, &fit, writer, reader);
    Statement *joined = statements[fit.host == reader ? place : source];
    statements[source] = statements[place] = NULL;
    statements[sinks ? place : source] = joined;
    return sinks ? place : source;
}

static int fuse_once(Fuser *fuser, int place) {
    const Statement *statement = fuser->block->items[place - 1];
    if (statement->kind != STATEMENT_KERNEL || statement->kernel->rank == 0) return 0;
    /* The latest writer first, since joining an earlier one delays it. */
    for (int before = place;;) {
        const Access *latest = NULL;
        int written = 0;
        FOR_EACH(expr, statement->kernel->exprs) {
            int source =
                expr->kind == EXPR_LOAD ? history_of(fuser, expr->access->buffer)->written : 0;
            if (source <= written || source >= before) continue;
            latest = expr->access;
            written = source;
        }
        int joined = latest ? fuse_through(fuser, place, latest) : 0;
        if (joined || !latest) return joined;
        before = written;
    }
}

static void fuse_block(Fuser *fuser, Block *block) {
    fuser->block = block;
    fuser->fence = 0;
    for (int place = 1; place <= block->count; place++) {
        if (block->items[place - 1]->kind == STATEMENT_FENCE) fuser->fence = place;
        int joined = place;
        while (joined == place) joined = fuse_once(fuser, place);
        int rests = joined ? joined : place;
        record(fuser, block->items[rests - 1], rests);
    }
    close_gaps(block);
}

void fuse_kernels(Context *cx, LoopCode *code, const Target *target) {
    Fuser fuser = {cx, code, target, NEW_ARRAY(cx, LastAccess, code->buffers.count), .fence = 0};
    Blocks blocks = all_blocks(cx, code);
    FOR_EACH(block, blocks) fuse_block(&fuser, block);
}
