/* Only lowering knows how much memory a checkpointing strategy needs. So each strategy is compiled
 * in full, from those that recompute least. */
#include "driver/max_ram.h"

#include "base/text.h"
#include "diff/checkpoint_loops.h"

#include <inttypes.h>

enum { MOST_SEGMENTS = 256, MOST_BLOCK_LEVELS = 4, BUFFERS_SHOWN = 5 };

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
static void attempt(RamSearch *search, DiffOptions way) {
    if (fits(search)) return;
    search->options.differentiation = way;
    Context scratch = {0};
    bool succeeded = context_try(&scratch, measure, search);
    context_release(&scratch);
    if (!succeeded || search->bytes >= search->least_bytes) return;
    search->best = way;
    search->least_bytes = search->bytes;
}

/* Memory falls and then rises with the number of segments, but not smoothly. */
static void attempt_segments(RamSearch *search, DiffOptions way) {
    for (way.segments = 2; way.segments <= MOST_SEGMENTS; way.segments *= 2) {
        attempt(search, way);
        if (way.segments >= 8 && way.segments >= 4 * search->best.segments) return;
    }
}

static void attempt_blocks(RamSearch *search, DiffOptions way, int levels) {
    way.block_levels = levels;
    for (int i = 0; i < COUNT_OF(tapes_per_state); i++) {
        way.tape_per_state = tapes_per_state[i];
        attempt(search, way);
    }
}

/* A loop with run-time trips is the faster the more it may keep, so it is offered most of all. */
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
    bool loops = holds_op(search->loaded->graph->root, OP_LOOP);
    bool has_dynamic_loop = holds_long_dynamic_loop(search->loaded->graph->root);
    if (has_dynamic_loop) attempt_loop_budgets(search);
    attempt(search, fast);
    attempt(search, frugal);
    if (loops) attempt_blocks(search, fast, 1);
    attempt_segments(search, search->best);
    for (int levels = 1; loops && levels <= MOST_BLOCK_LEVELS; levels++) {
        int segments = search->best.segments;
        if (levels > 1) attempt_blocks(search, (DiffOptions){.segments = segments}, levels);
        attempt(search, (DiffOptions){true, levels, .tape_per_state = 1, .segments = segments});
        if (search->best.block_levels < levels - 1) break;
    }
    if (has_dynamic_loop) attempt_fewer_snapshots(search);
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
    search_for_fit(&search);
    search.options.differentiation = search.best;
    LoweredExport lowered = compile_as_given(cx, &search);
    if (!fits(&search)) fail_to_fit(cx, &search, larger_plan(lowered));
    return lowered;
}
