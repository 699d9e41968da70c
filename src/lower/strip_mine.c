/* Strip mining. Runs a chain of kernels in one loop over strips, so that the values passed between
 * them stay in the cache, and the buffers that only they use shrink to one strip. */
#include "base/extremes.h"
#include "lower/passes.h"
#include "lower/split_kernel.h"
#include "lower/strip_chains.h"
#include "lower/vectorise.h"

#include <math.h>

enum {
    MOST_LINKS = 48,
    /* Each strip adds once more to an f32 total. */
    MOST_STRIPS_OF_A_SUM = 256,
    /* The least strips that keep a register tile busy. */
    LEAST_ROWS = 24,
    LEAST_TERMS = 64,
    LEAST_VECTORS = 8,
    LEAST_TERMS_TO_SAVE_MEMORY = 8,
    SMALLEST_SHARE_THAT_MATTERS = 32, /* of the first kernel's work */
    BYTES_LOST_TO_A_JUMP = 512,       /* while the prefetcher finds the next run */
};

/* A shorter chain wins if it gains this share of what a longer one does. */
static const double NEARLY = 0.9;

typedef struct {
    Context *cx;
    LoopCode *code;
    const Target *target;
    Chain chain;
    VECTOR(int) uses; /* by home, in all the code */
    Effects effects;
} StripMiner;

typedef struct {
    int axis, links;
    int64_t strip;
    double gain; /* in bytes */
} StripChoice;

/* The least strip length that suits every kernel in the loop, and what it must be a multiple of. */
typedef struct {
    int64_t least, multiple;
} StripConstraint;

static void count_buffer_uses(StripMiner *s, const Statement *statement, int change) {
    s->effects.count = 0;
    collect_effects(s->cx, s->code, statement, true, &s->effects);
    while (s->uses.count < s->code->buffers.count) PUSH(s->cx, s->uses, 0);
    FOR_EACH(effect, s->effects) s->uses.items[home_of(effect.buffer)->id] += change;
}

static bool can_shrink(const StripMiner *s, const StripUse *strip_use) {
    return strip_use->home->storage == IN_WORKSPACE && strip_use->axis != NO_AXIS &&
           strip_use->is_defined_first && strip_use->accesses == s->uses.items[strip_use->home->id];
}

static void refine_grain(const StripMiner *s, StripLink link, StripConstraint *grain) {
    const Kernel *kernel = link.statement->kernel;
    bool sums = has_axis(kernel->combined, link.axis);
    if (sums && kernel->term->dtype == F32)
        grain->least = larger(grain->least, s->chain.length / MOST_STRIPS_OF_A_SUM);
    double seed_points = point_count(s->chain.links.items[0].statement->kernel, ~0U);
    if (point_count(kernel, ~0U) * SMALLEST_SHARE_THAT_MATTERS < seed_points) return;
    bool saves_memory = s->target->saves_memory;
    if (sums)
        grain->least =
            larger(grain->least, saves_memory ? LEAST_TERMS_TO_SAVE_MEMORY : LEAST_TERMS);
    if (!saves_memory && multiplies_loads(kernel) && !is_batch_axis(kernel, link.axis))
        grain->least = larger(grain->least, LEAST_ROWS);
    VectorChoice vectors = choose_vectors(kernel, s->target);
    if (vectors.axis != link.axis) return;
    grain->least = larger(grain->least, (int64_t)LEAST_VECTORS * vectors.lanes);
    grain->multiple = larger(grain->multiple, vectors.lanes);
}

/* One that divides the length if there is any near, since a remainder doubles the code. */
static int64_t strip_near(int64_t length, StripConstraint grain, double wanted) {
    enum { MOST_TRIES = 4096 };
    int64_t least = (grain.least + grain.multiple - 1) / grain.multiple * grain.multiple;
    int64_t most = (int64_t)fmin(wanted, (double)length / 2) / grain.multiple * grain.multiple;
    if (most < least) most = least;
    int64_t strip = most;
    for (int i = 0; i < MOST_TRIES && strip >= least && 3 * strip > most; i++) {
        if (length % strip == 0) return strip;
        strip -= grain.multiple;
    }
    return most;
}

/* A result counts for nothing if it might overwrite an operand. */
static double workspace_of(const Kernel *kernel) {
    double bytes = 0;
    FOR_EACH_INDEXED(access_index, access, kernel->accesses) {
        if (!access->buffer || home_of(access->buffer)->storage != IN_WORKSPACE) continue;
        bool is_result = false;
        FOR_EACH(store, kernel->stores) is_result |= store.access == access;
        bool is_counted = false;
        for (int i = 0; i < access_index; i++) {
            Buffer *earlier = kernel->accesses.items[i]->buffer;
            is_counted |= earlier == access->buffer ||
                          (is_result && earlier && earlier->storage == IN_WORKSPACE &&
                           same_type(earlier->type, access->buffer->type));
        }
        if (!is_counted) bytes += (double)buffer_bytes(access->buffer);
    }
    return bytes;
}

/* The workspace that strips would save, compared with the kernel of the chain that needs most. */
static double bytes_saved(const StripMiner *s, double share) {
    double before = 0;
    FOR_EACH(link, s->chain.links)
        if (link.role == IN_THE_LOOP) before = fmax(before, workspace_of(link.statement->kernel));
    double after = 0;
    FOR_EACH(strip_use, s->chain.strip_uses) {
        /* A sum over the strips may need totals beside its result. */
        bool has_totals = strip_use->writes[IN_THE_LOOP] && strip_use->axis == NO_AXIS;
        if (strip_use->home->storage == IN_WORKSPACE || has_totals)
            after += (double)buffer_bytes(strip_use->home) * (can_shrink(s, strip_use) ? share : 1);
    }
    return before - after >= fmax(s->target->large_bytes, before / 4) ? before - after : 0;
}

static double chain_bytes(const Chain *chain, bool sliced) {
    double bytes = 0;
    FOR_EACH(strip_use, chain->strip_uses)
        if ((strip_use->axis != NO_AXIS) == sliced) bytes += strip_use->bytes;
    return bytes;
}

/* The bytes that strips would no longer move between the cache and memory. */
static double traffic_saved(const StripMiner *s, int64_t strip, double share) {
    double room = s->target->cache_bytes;
    double sliced = chain_bytes(&s->chain, true);
    if (sliced <= 2 * room) return 0;
    /* What every strip reads whole comes from memory each time, unless it is small. */
    double whole = chain_bytes(&s->chain, false);
    double before = 0;
    double after = whole > fmax(room, sliced * share) / 3 ? whole / share : 0;
    FOR_EACH(strip_use, s->chain.strip_uses) {
        if (strip_use->axis == NO_AXIS) continue;
        before += strip_use->bytes * strip_use->kernels;
        if (can_shrink(s, strip_use)) continue;
        int64_t strides[MAX_RANK];
        buffer_strides(strip_use->sliced, strides);
        double run =
            (double)(strip * strides[strip_use->axis] * dtypes[strip_use->home->type.dtype].bytes);
        bool stays_cached = strip_use->bytes < room / 4;
        after += strip_use->bytes * (1 + (stays_cached ? 0 : BYTES_LOST_TO_A_JUMP / run));
    }
    /* A strip that is still too large may be cut again, along another axis. */
    return after > 0.75 * before ? 0 : (before - after) * (sliced * share > room ? 0.75 : 1);
}

static StripChoice evaluate_chain_gain(const StripMiner *s, int axis, StripConstraint grain) {
    double length = (double)s->chain.length;
    bool saves_memory = s->target->saves_memory;
    double fitting = s->target->cache_bytes / 2.0 / chain_bytes(&s->chain, true) * length;
    int64_t strip = strip_near(s->chain.length, grain, saves_memory ? 1 : fitting);
    double share = (double)strip / length;
    double gain = share > 0.5    ? 0
                  : saves_memory ? bytes_saved(s, share)
                                 : traffic_saved(s, strip, share);
    return (StripChoice){axis, s->chain.links.count, strip, gain};
}

static StripChoice best_chain_from(StripMiner *s, const Block *block, int first) {
    StripChoice best = {0};
    const Kernel *seed = block->items[first]->kernel;
    if (!seed || point_count(seed, ~0U) * sizeof(double) < s->target->large_bytes / 4.0)
        return best;
    for (int axis = 0; axis < seed->rank; axis++) {
        if (seed->dims[axis] == 1 || !begin_chain(&s->chain, block->items[first], axis)) continue;
        StripConstraint grain = {1, 1};
        refine_grain(s, s->chain.links.items[0], &grain);
        for (int place = first + 1; place < block->count && place < first + MOST_LINKS; place++) {
            Statement *statement = block->items[place];
            if (statement->kind == STATEMENT_FENCE) break;
            if (extend_chain(&s->chain, statement) != IN_THE_LOOP) continue;
            refine_grain(s, LAST(s->chain.links), &grain);
            StripChoice choice = evaluate_chain_gain(s, axis, grain);
            if (choice.gain * NEARLY > best.gain) best = choice;
        }
    }
    return best;
}

static Statement *part_in_strip(StripMiner *s, StripLink link, int64_t start, int64_t length,
                                Statement *loop) {
    Kernel *part = slice_kernel(s->cx, link.statement->kernel, link.axis, start, length,
                                loop ? loop->variable : NULL);
    store_in_parts(part);
    FOR_EACH(strip_use, s->chain.strip_uses) {
        if (!strip_use->shrinks) continue;
        FOR_EACH(access, part->accesses) {
            if (access->buffer != strip_use->home) continue;
            access->indices[strip_use->axis].offset = 0;
            access->indices[strip_use->axis].run_time.count = 0;
        }
        for (int i = 0; i < part->stores.count; i++)
            if (part->stores.items[i].access->buffer == strip_use->home)
                part->stores.items[i].use = link.statement->kernel->stores.items[i].use;
    }
    if (loop) note_fills(s->cx, loop, part);
    return kernel_statement(s->cx, part, link.statement->at);
}

/* Adds what the link runs before and after the loop, and leaves in it what runs inside. */
static void add_around(StripMiner *s, StripLink *link, Block *before, Block *after) {
    Context *cx = s->cx;
    const Kernel *kernel = link->statement->kernel;
    Span at = link->statement->at;
    if (link->role != IN_THE_LOOP) {
        PUSH(cx, *(link->role == BEFORE_THE_LOOP ? before : after), link->statement);
    } else if (has_axis(kernel->combined, link->axis)) {
        int vector_axis = choose_vectors(kernel, s->target).axis;
        Accumulation steps = split_accumulation(cx, s->code, kernel, vector_axis, at);
        if (steps.clear) PUSH(cx, *before, kernel_statement(cx, steps.clear, at));
        if (steps.finish) PUSH(cx, *after, kernel_statement(cx, steps.finish, at));
        link->statement = kernel_statement(cx, steps.adding, at);
    }
}

static void shrink(StripMiner *s, StripUse *strip_use, int64_t strip) {
    Type type = strip_use->home->type;
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++)
        dims[axis] = axis == strip_use->axis ? strip : type.dims[axis];
    strip_use->home->type = tensor_type(s->cx, type.dtype, type.rank, dims);
}

/* Returns what replaces the statements of the chain. */
static Block cut_chain(StripMiner *s, Statement **statements, StripChoice choice) {
    Context *cx = s->cx;
    Chain *chain = &s->chain;
    begin_chain(chain, statements[0], choice.axis);
    for (int i = 1; i < choice.links; i++) extend_chain(chain, statements[i]);
    FOR_EACH(strip_use, chain->strip_uses) strip_use->shrinks = can_shrink(s, strip_use);
    Block out = {0};
    Block after = {0};
    for (int i = 0; i < choice.links; i++) {
        count_buffer_uses(s, statements[i], -1);
        add_around(s, &chain->links.items[i], &out, &after);
    }
    int64_t rest = chain->length % choice.strip;
    Statement *loop =
        new_loop_of_parts(cx, s->code, chain->length / choice.strip, "strip", NOWHERE);
    PUSH(cx, out, loop);
    Block body = {0};
    FOR_EACH(link, chain->links) {
        if (link.role != IN_THE_LOOP) continue;
        PUSH(cx, body, part_in_strip(s, link, 0, choice.strip, loop));
        if (rest) PUSH(cx, out, part_in_strip(s, link, chain->length - rest, rest, NULL));
    }
    loop->blocks[0] = body;
    FOR_EACH(strip_use, chain->strip_uses)
        if (strip_use->shrinks) shrink(s, strip_use, choice.strip);
    FOR_EACH(statement, after) PUSH(cx, out, statement);
    FOR_EACH(statement, out) count_buffer_uses(s, statement, 1);
    return out;
}

static void strip_block(StripMiner *s, Block *block) {
    StripChoice *choices = NEW_ARRAY(s->cx, StripChoice, block->count);
    for (int place = 0; place < block->count; place++)
        choices[place] = best_chain_from(s, block, place);
    Block out = {0};
    for (int place = 0; place < block->count;) {
        StripChoice choice = choices[place];
        for (int later = place + 1; later < place + choice.links; later++)
            if (choices[later].gain > NEARLY * choice.gain) choice = (StripChoice){0};
        if (choice.strip) {
            Block cut = cut_chain(s, &block->items[place], choice);
            FOR_EACH(statement, cut) PUSH(s->cx, out, statement);
            place += choice.links;
        } else {
            PUSH(s->cx, out, block->items[place++]);
        }
    }
    *block = out;
    FOR_EACH(statement, out)
        for (int i = 0; i < block_count(statement); i++) strip_block(s, &statement->blocks[i]);
}

void strip_mine(Context *cx, LoopCode *code, const Target *target) {
    if (!target->large_bytes) return;
    StripMiner s = {cx, code, target, {cx, code, .number = 0}, .uses = {0}};
    for (int i = 0; i < code->function_count; i++)
        FOR_EACH(statement, code->functions[i]) count_buffer_uses(&s, statement, 1);
    for (int i = 0; i < code->function_count; i++) strip_block(&s, &code->functions[i]);
}
