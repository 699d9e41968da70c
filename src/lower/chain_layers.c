/* Cuts each run of calls of integer layers into the chains (loops/layer_chain.h) that need least
 * RAM at their peak. A longer chain has more ring buffers, and a shorter one more whole tensors. */
#include "lower/pack_layer.h"
#include "lower/passes.h"
#include "lower/row_schedule.h"

typedef enum { WRITES_APART, OVERWRITES, OVERWRITES_AFTER_COPY, PLACEMENT_COUNT } ResultPlacement;

/* The calls from `first` to `last` of the run. */
typedef struct {
    int first, last;
    ResultPlacement placement;
    int64_t peak_bytes; /* of this chain, and of the best ones before it */
} ChainChoice;

/* Of a buffer, by position in the run. */
typedef struct {
    int maker, last_reader; /* -1 if it is made before the run; its length if read after it */
    int reads_in_run;
} RunUse;

typedef struct {
    Context *cx, *scratch;
    LoopCode *code;
    const Target *target;
    const int *reads; /* by buffer, in all the code */
    Statement **calls;
    int count;
    PackedLayer *packed;
    Buffers buffers;
    Map uses;
    RowSchedule schedule;
} LayerRun;

static const IntegerLayer *layer_of_call(const Statement *statement) {
    return statement && statement->call ? statement->call->callee->layer : NULL;
}

static Buffer *result_of(const LayerRun *run, int position) {
    return run->calls[position]->call->results.items[0];
}

static const char *name_at(const LayerRun *run, int position) {
    return name_or(result_of(run, position), "layer");
}

static RunUse *use_of(LayerRun *run, Buffer *buffer) {
    RunUse *use = map_get(&run->uses, buffer);
    if (use) return use;
    use = duplicate(run->scratch, &(RunUse){.maker = -1}, 1, sizeof *use);
    map_put(run->scratch, &run->uses, buffer, use);
    PUSH(run->scratch, run->buffers, buffer);
    return use;
}

static void find_uses(LayerRun *run) {
    for (int i = 0; i < run->count; i++) {
        FOR_EACH(argument, run->calls[i]->call->arguments) {
            use_of(run, argument)->last_reader = i;
            use_of(run, argument)->reads_in_run++;
        }
        use_of(run, result_of(run, i))->maker = i;
    }
    FOR_EACH(buffer, run->buffers) {
        RunUse *use = use_of(run, buffer);
        if (!use->reads_in_run || use->reads_in_run < run->reads[buffer->id])
            use->last_reader = run->count;
    }
}

static int64_t ram_bytes(const Buffer *buffer) {
    return buffer->storage == IN_WORKSPACE && !buffer->is_handed_on ? buffer_bytes(buffer) : 0;
}

/* The first call's input, if the last one's result could take its place. */
static Buffer *overwritable(LayerRun *run, ChainChoice choice) {
    Buffer *input = run->calls[choice.first]->call->arguments.items[0];
    Buffer *result = result_of(run, choice.last);
    bool fits =
        ram_bytes(input) && ram_bytes(input) == ram_bytes(result) && result->type.dtype == I8;
    return fits && use_of(run, input)->last_reader <= choice.last ? input : NULL;
}

static const IntegerLayer *copying_layer(Context *cx, ImageShape shape) {
    const WindowAxis single = {1, 1, 1, 0};
    return duplicate(cx,
                     &(IntegerLayer){LAYER_COPY, .input = shape, .result = shape, single, single},
                     1, sizeof(IntegerLayer));
}

/* Fills in the run's schedule, and returns whether that can work. */
static bool try_schedule(LayerRun *run, ChainChoice choice) {
    RowSchedule *schedule = &run->schedule;
    const Buffer *old = choice.placement == WRITES_APART ? NULL : overwritable(run, choice);
    if (choice.placement != WRITES_APART && !old) return false;
    bool copies = choice.placement == OVERWRITES_AFTER_COPY;
    schedule->link_count = copies;
    if (copies)
        schedule->links[0] = (ScheduledLink){
            copying_layer(run->scratch, layer_of_call(run->calls[choice.first])->input),
            .sources = {FROM_OVERWRITTEN}};
    for (int i = choice.first; i <= choice.last; i++) {
        ScheduledLink *link = &schedule->links[schedule->link_count++];
        link->layer = layer_of_call(run->calls[i]);
        link->is_whole = use_of(run, result_of(run, i))->last_reader > choice.last;
        FOR_EACH_INDEXED(k, argument, run->calls[i]->call->arguments) {
            int maker = use_of(run, argument)->maker;
            link->sources[k] = maker >= choice.first ? maker - choice.first + copies
                               : argument != old     ? FROM_OUTSIDE
                               : copies              ? 0
                                                     : FROM_OVERWRITTEN;
        }
    }
    int64_t turns = 0;
    for (int i = 0; i < schedule->link_count; i++) turns += layer_turns(schedule->links[i].layer);
    if (schedule->link_count > 1 && turns > MOST_TURNS) return false;
    schedule->overwriter = old ? schedule->link_count - 1 : FROM_OUTSIDE;
    schedule_rows(schedule);
    return !schedule->overwrites_too_soon;
}

static int64_t ring_bytes(const ScheduledLink *link) {
    return link->is_whole ? 0 : link->ring_rows * row_bytes(link->layer->result);
}

static int64_t work_bytes(const LayerRun *run, ChainChoice choice) {
    int64_t most = 0;
    for (int i = choice.first; i <= choice.last; i++)
        if (run->packed[i].work_bytes > most) most = run->packed[i].work_bytes;
    return most;
}

static int64_t scheduled_bytes(LayerRun *run, ChainChoice choice) {
    int64_t bytes = work_bytes(run, choice);
    for (int i = 0; i < run->schedule.link_count; i++) bytes += ring_bytes(&run->schedule.links[i]);
    FOR_EACH(buffer, run->buffers) {
        const RunUse *use = use_of(run, buffer);
        bool is_alive = use->maker <= choice.last && use->last_reader >= choice.first;
        if (is_alive && (use->maker < choice.first || use->last_reader > choice.last))
            bytes += ram_bytes(buffer);
    }
    return bytes - (choice.placement == WRITES_APART ? 0 : ram_bytes(result_of(run, choice.last)));
}

/* For each call, the best chain that ends with it. Of equals, the plainest. */
static const ChainChoice *choose_chains(LayerRun *run) {
    ChainChoice *best = NEW_ARRAY(run->scratch, ChainChoice, run->count);
    for (int last = 0; last < run->count; last++) {
        best[last].peak_bytes = INT64_MAX;
        for (int first = last; first >= 0 && last - first + 2 <= MOST_LINKS; first--) {
            for (ResultPlacement placement = 0; placement < PLACEMENT_COUNT; placement++) {
                ChainChoice choice = {first, last, placement,
                                      first ? best[first - 1].peak_bytes : 0};
                if (!try_schedule(run, choice)) continue;
                int64_t bytes = scheduled_bytes(run, choice);
                if (bytes > choice.peak_bytes) choice.peak_bytes = bytes;
                if (choice.peak_bytes < best[last].peak_bytes) best[last] = choice;
            }
        }
    }
    return best;
}

static Buffer *order_table(const LayerRun *run) {
    const RowSchedule *schedule = &run->schedule;
    if (schedule->link_count == 1) return NULL;
    Scalar *turns = NEW_ARRAY(run->cx, Scalar, schedule->turn_count);
    for (int i = 0; i < schedule->turn_count; i++) turns[i].whole = schedule->order[i];
    return new_table(run->cx, run->code, U8, (LayerTable){turns, schedule->turn_count}, "turns");
}

/* Returns the bytes of scratch that the links need. */
static int64_t add_links(LayerRun *run, ChainChoice choice, LayerChain *chain) {
    int copies = choice.placement == OVERWRITES_AFTER_COPY;
    int64_t end = work_bytes(run, choice);
    for (int i = 0; i < run->schedule.link_count; i++) {
        const ScheduledLink *scheduled = &run->schedule.links[i];
        int position = choice.first + (i < copies ? 0 : i - copies);
        const Statement *call = run->calls[position];
        ChainLink link = {scheduled->layer, name_at(run, position), call->at,
                          .packed = run->packed[position]};
        if (i < copies)
            link =
                (ChainLink){copying_layer(run->cx, scheduled->layer->input), "copy", .at = NOWHERE};
        for (int k = 0; k < layer_input_count(link.layer); k++)
            link.inputs[k] = scheduled->sources[k] >= 0
                                 ? chain->links.items[scheduled->sources[k]].result
                                 : (RowStore){.buffer = call->call->arguments.items[k]};
        link.result = scheduled->is_whole ? (RowStore){.buffer = result_of(run, position)}
                                          : (RowStore){NULL, end, scheduled->ring_rows};
        end += ring_bytes(scheduled);
        PUSH(run->cx, chain->links, link);
    }
    return end;
}

static void add_argument(Context *cx, CallStatement *call, Buffer *buffer) {
    if (!buffer) return;
    FOR_EACH(known, call->results)
        if (known == buffer) return;
    PUSH(cx, call->arguments, buffer);
}

/* One statement takes the place of the calls. */
static void make_chain(LayerRun *run, ChainChoice choice) {
    Context *cx = run->cx;
    REQUIRE(cx, try_schedule(run, choice));
    CallStatement *call = NEW(cx, CallStatement);
    LayerChain *chain = NEW(cx, LayerChain);
    call->chain = chain;
    call->callee = run->calls[choice.first]->call->callee;
    int64_t scratch_bytes = add_links(run, choice, chain);
    Span at = run->calls[choice.first]->at;
    if (scratch_bytes) {
        Type type = tensor_type(cx, I8, 1, &scratch_bytes);
        chain->scratch = new_buffer(cx, run->code, IN_WORKSPACE, type, "rows", at);
        PUSH(cx, call->scratch, chain->scratch);
    }
    if (choice.placement != WRITES_APART) {
        chain->overwritten = overwritable(run, choice);
        chain->overwriter = result_of(run, choice.last);
    }
    add_argument(cx, call, chain->order = order_table(run));
    FOR_EACH(link, chain->links) {
        Buffer *read[] = {link.inputs[0].buffer, link.inputs[1].buffer, link.packed.weights,
                          link.packed.numbers, link.packed.padding};
        for (int i = 0; i < COUNT_OF(read); i++) add_argument(cx, call, read[i]);
        if (link.result.buffer) PUSH(cx, call->results, link.result.buffer);
    }
    run->calls[choice.first]->call = call;
    for (int i = choice.first + 1; i <= choice.last; i++) run->calls[i] = NULL;
}

static void chain_run(LayerRun *run) {
    find_uses(run);
    run->packed = NEW_ARRAY(run->scratch, PackedLayer, run->count);
    for (int i = 0; i < run->count; i++)
        run->packed[i] = pack_layer(run->cx, run->code, layer_of_call(run->calls[i]),
                                    name_at(run, i), run->target);
    const ChainChoice *best = choose_chains(run);
    for (int last = run->count - 1; last >= 0; last = best[last].first - 1)
        make_chain(run, best[last]);
}

static const int *count_reads(Context *cx, const LoopCode *code) {
    int *reads = NEW_ARRAY(cx, int, code->buffers.count);
    Effects effects = {0};
    for (int i = 0; i < code->function_count; i++)
        FOR_EACH(statement, code->functions[i])
            collect_effects(cx, code, statement, true, &effects);
    FOR_EACH(effect, effects) reads[effect.buffer->id] += effect.use == USE_READ;
    return reads;
}

/* A layer knows its input's shape, so it can read an argument that was only reshaped for it. */
static void skip_reshaping(Context *cx, const Block *block) {
    Map originals = {0};
    FOR_EACH(statement, *block) {
        const Buffer *from = statement->kind == STATEMENT_COPY ? statement->from : NULL;
        if (from && from->storage == IN_INPUT && !from->strides && !statement->to->is_reassigned)
            map_put(cx, &originals, statement->to, from);
        if (!layer_of_call(statement)) continue;
        FOR_EACH_INDEXED(i, argument, statement->call->arguments)
            if (map_get(&originals, argument))
                statement->call->arguments.items[i] = map_get(&originals, argument);
    }
}

void chain_integer_layers(Context *cx, LoopCode *code, const Target *target) {
    Context *scratch = open_scratch(cx);
    const int *reads = NULL;
    Blocks blocks = all_blocks(scratch, code);
    FOR_EACH(block, blocks) skip_reshaping(scratch, block);
    if (all_calls(scratch, code).count) remove_dead_stores(cx, code);
    FOR_EACH(block, blocks) {
        for (int first = 0, end = 0; first < block->count; first = ++end) {
            while (end < block->count && layer_of_call(block->items[end])) end++;
            if (end == first) continue;
            if (!reads) reads = count_reads(scratch, code);
            LayerRun *run = NEW(scratch, LayerRun);
            *run = (LayerRun){
                cx, scratch, code, target, reads, block->items + first, .count = end - first};
            chain_run(run);
        }
        close_gaps(block);
    }
    close_scratch(scratch);
}
