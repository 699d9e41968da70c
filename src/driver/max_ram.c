/* Only lowering knows how much memory a checkpointing strategy needs. So each strategy is compiled
 * in full, from those that recompute least. */
#include "driver/max_ram.h"

#include "base/text.h"
#include "diff/checkpoint_loops.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_BLOCK_LEVELS = 4,
    STEPS_IN_AN_OCTAVE = 4,
    SPARE_MEMORY_ATTEMPTS = 4,
    BUFFERS_SHOWN = 5
};

static const double tapes_per_state[] = {8, 2, 32};

typedef struct {
    const Export *loaded;
    CompileOptions options;
    int64_t bytes; /* of the attempt in `options` */
    DiffOptions best;
    int64_t least_bytes;
} RamSearch;

static LoweredExport compile_as_given(Context *cx, const RamSearch *search) {
    return lower_export(cx, transform_export(cx, search->loaded, &search->options),
                        search->options.target);
}

static const Plan *larger_plan(LoweredExport lowered) {
    bool is_plain =
        !lowered.gradient || lowered.plain->workspace_bytes > lowered.gradient->workspace_bytes;
    return is_plain ? lowered.plain : lowered.gradient;
}

static void measure(Context *cx, void *state) {
    RamSearch *search = state;
    search->bytes = larger_plan(compile_as_given(cx, search))->workspace_bytes;
}

static bool fits(const RamSearch *search) {
    return search->least_bytes <= search->options.max_ram;
}

/* In a context of its own, so that attempts do not add up, and one past a limit is just too big. */
static int64_t bytes_needed(RamSearch *search, DiffOptions way) {
    search->options.differentiation = way;
    Context scratch = {0};
    bool succeeded = context_try(&scratch, measure, search);
    context_release(&scratch);
    return succeeded ? search->bytes : INT64_MAX;
}

/* Returns the bytes that it needs. */
static int64_t attempt(RamSearch *search, DiffOptions way) {
    if (fits(search)) return search->least_bytes;
    int64_t bytes = bytes_needed(search, way);
    if (bytes < search->least_bytes) {
        search->best = way;
        search->least_bytes = bytes;
    }
    return bytes;
}

/* Larger parts are faster, so it goes only as far towards single items as it must. */
static void attempt_batch_parts(RamSearch *search, DiffOptions way) {
    if (fits(search)) return;
    way.batch_parts = INT32_MAX;
    int64_t least = bytes_needed(search, way);
    for (way.batch_parts = 2; search->least_bytes > least && !fits(search); way.batch_parts *= 2)
        attempt(search, way);
}

/* More checkpoints are less work. The best way fits, but may not with `too_many` bytes of them. */
static void use_spare_memory(RamSearch *search, int64_t too_many) {
    DiffOptions way = search->best;
    for (int i = 0; i < SPARE_MEMORY_ATTEMPTS; i++) {
        way.checkpoint_bytes = (search->best.checkpoint_bytes + too_many) / 2;
        if (bytes_needed(search, way) <= search->options.max_ram)
            search->best = way;
        else
            too_many = way.checkpoint_bytes;
    }
}

/* Differentiation only guesses at what its checkpoints will take, so its budget starts high, where
 * least is computed again, and falls. The steps are the same whatever is wanted, so that the least
 * that one search reports is found by the next. */
static void attempt_checkpoints(RamSearch *search, DiffOptions way) {
    if (fits(search)) return;
    way.checkpoint_bytes = 1;
    double least = (double)bytes_needed(search, way);
    if (least == (double)INT64_MAX || least > 2 * (double)search->least_bytes) return;
    double highest = 1.5 * fmax((double)search->options.max_ram, least);
    double parts = fmax(1, (double)way.batch_parts); /* it cuts before the batch is split */
    int64_t too_many = (int64_t)fmin(2 * highest * parts, 1e18);
    for (int step = (int)(log2(highest) * STEPS_IN_AN_OCTAVE); too_many > 1 && !fits(search);
         step--) {
        double budget = exp2((double)step / STEPS_IN_AN_OCTAVE);
        way.checkpoint_bytes = budget < least / 3 ? 1 : (int64_t)fmin(ceil(budget * parts), 1e18);
        attempt(search, way);
        if (fits(search)) use_spare_memory(search, too_many);
        too_many = way.checkpoint_bytes;
    }
}

static void attempt_checkpoints_in_loops(RamSearch *search) {
    DiffOptions way = search->best;
    bool has_cut_bodies = way.saves_memory || search->options.target->saves_memory;
    way.saves_memory = way.repeats_frozen_layers = true;
    if (!has_cut_bodies) attempt_checkpoints(search, way);
    way.unrolls_layers = true;
    attempt_checkpoints(search, way);
}

static void attempt_blocks(RamSearch *search, DiffOptions way, int levels) {
    way.block_levels = levels;
    for (int i = 0; i < COUNT_OF(tapes_per_state); i++) {
        way.tape_per_state = tapes_per_state[i];
        attempt(search, way);
    }
}

/* A loop with run-time trips is the faster the more it may keep, so it is offered most of all.
 */
static void attempt_loop_budgets(RamSearch *search) {
    enum { FEWEST_BYTES = 64 };
    for (int64_t bytes = search->options.max_ram; bytes >= FEWEST_BYTES; bytes = bytes * 2 / 3)
        attempt(search, (DiffOptions){.loop_bytes = bytes});
}

/* The last resort: too few snapshots, and time grows faster than n log n. */
static void attempt_fewer_snapshots(RamSearch *search) {
    DiffOptions way = search->best;
    way.loop_bytes = 1;
    for (way.least_snapshots = 24; way.least_snapshots;
         way.least_snapshots = way.least_snapshots * 2 / 3)
        attempt(search, way);
}

static void search_for_fit(RamSearch *search) {
    const DiffOptions fast = {0};
    const DiffOptions frugal = {.saves_memory = true};
    const DiffOptions frugal_in_full = {.saves_memory = true, .repeats_frozen_layers = true};
    bool loops = holds_op(search->loaded->graph->root, OP_LOOP);
    bool has_dynamic_loop = holds_long_dynamic_loop(search->loaded->graph->root);
    if (has_dynamic_loop) attempt_loop_budgets(search);
    attempt(search, fast);
    attempt(search, frugal);
    if (loops) attempt(search, frugal_in_full);
    if (loops) attempt_blocks(search, fast, 1);
    DiffOptions whole_batch = search->best;
    attempt_batch_parts(search, whole_batch);
    if (search->best.batch_parts) attempt_checkpoints(search, search->best);
    attempt_checkpoints(search, whole_batch);
    if (loops) attempt_checkpoints_in_loops(search);
    for (int levels = 1; loops && levels <= MOST_BLOCK_LEVELS; levels++) {
        DiffOptions way = search->best;
        way.saves_memory = false;
        if (levels > 1) attempt_blocks(search, way, levels);
        way.saves_memory = way.repeats_frozen_layers = true;
        way.block_levels = levels;
        way.tape_per_state = 1;
        attempt(search, way);
        if (search->best.block_levels < levels - 1) break;
    }
    if (has_dynamic_loop) attempt_fewer_snapshots(search);
}

/* Plans as for a microcontroller, in strips wherever they save RAM, which also helps inference. */
static void attempt_frugal_target(Context *cx, RamSearch *search) {
    if (fits(search) || search->options.target->saves_memory) return;
    Target *target = duplicate(cx, search->options.target, 1, sizeof *target);
    target->saves_memory = true;
    target->large_bytes = find_target("mcu")->large_bytes;
    RamSearch frugal = *search;
    frugal.options.target = target;
    attempt(&frugal, search->best);
    if (frugal.least_bytes < search->least_bytes) *search = frugal;
}

/* Each thread has scratch of its own, so the last resort is to give them up. */
static void attempt_one_thread(Context *cx, RamSearch *search, const Target *tight) {
    if (fits(search) || tight->threads < 2) return;
    Target *target = duplicate(cx, tight, 1, sizeof *target);
    target->threads = 0;
    RamSearch alone = {search->loaded, search->options, .least_bytes = INT64_MAX};
    alone.options.target = target;
    search_for_fit(&alone);
    attempt_frugal_target(cx, &alone);
    if (alone.least_bytes < search->least_bytes) *search = alone;
    if (fits(search))
        warn_at(cx, search->loaded->at,
                "'%s' runs on one thread, since more would not fit in %" PRId64 " bytes of RAM",
                search->loaded->name, search->options.max_ram);
}

static const char *buffer_note(Context *cx, BufferCost buffer) {
    const char *place = buffer.at.source
                            ? format(cx, " at %s:%d", buffer.at.source->path, span_line(buffer.at))
                            : "";
    return format(cx, "\nnote: %" PRId64 " bytes for %s%s%s%s", buffer.bytes,
                  buffer.name ? buffer.name : "", buffer.name ? ": " : "",
                  type_text(cx, buffer.type), place);
}

static _Noreturn void fail_to_fit(Context *cx, const RamSearch *search, const Plan *plan) {
    Strings notes = {0};
    FOR_EACH_INDEXED(buffer_index, buffer, plan->buffers)
        if (buffer_index < BUFFERS_SHOWN) PUSH(cx, notes, buffer_note(cx, buffer));
    fail_at(cx, search->loaded->at,
            "'%s' does not fit in %" PRId64 " bytes of RAM: the least that was found is %" PRId64
            " bytes%s",
            search->loaded->name, search->options.max_ram, plan->workspace_bytes,
            join(cx, notes, ""));
}

LoweredExport fit_export(Context *cx, const Export *loaded, const CompileOptions *options) {
    RamSearch search = {loaded, *options, .least_bytes = INT64_MAX};
    Target *tight = duplicate(cx, options->target, 1, sizeof *tight);
    tight->spends_memory = false;
    /* Some of what is done for speed also saves memory. */
    if (options->target->spends_memory && !holds_long_dynamic_loop(loaded->graph->root) &&
        bytes_needed(&search, (DiffOptions){0}) <= options->max_ram)
        return compile_as_given(cx, &search);
    search.options.target = tight;
    search_for_fit(&search);
    if (fits(&search) && options->target->spends_memory) {
        tight->spends_memory = true;
        tight->spends_memory = bytes_needed(&search, search.best) <= options->max_ram;
    }
    attempt_frugal_target(cx, &search);
    attempt_one_thread(cx, &search, tight);
    search.options.differentiation = search.best;
    LoweredExport lowered = compile_as_given(cx, &search);
    if (!fits(&search)) fail_to_fit(cx, &search, larger_plan(lowered));
    return lowered;
}
