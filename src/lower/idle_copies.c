/* A copy that was to rearrange a tensor may move nothing, once the layouts are chosen. Its readers
 * then read the original. */
#include "lower/passes.h"

/* Places are counted in the order of the text. */
typedef struct {
    int writes, last_write;
    bool is_read_whole; /* by a statement that is no kernel */
    Buffer *original;
} BufferHistory;

static void note_effects(Context *cx, const LoopCode *code, const Statement *statement, int place,
                         BufferHistory *histories) {
    Effects effects = {0};
    collect_effects(cx, code, statement, false, &effects);
    FOR_EACH(effect, effects) {
        BufferHistory *history = &histories[home_of(effect.buffer)->id];
        history->is_read_whole |= !statement->kernel;
        if (effect.use == USE_READ) continue;
        history->writes++;
        history->last_write = place;
    }
}

/* The buffer whose every element it puts at the same offset in one vector; or NULL. */
static Buffer *copied_as_it_lies(const Kernel *kernel) {
    if (!kernel || kernel->term || kernel->stores.count != 1) return NULL;
    Store store = kernel->stores.items[0];
    if (store.use != USE_DEFINE || store.value->kind != EXPR_LOAD) return NULL;
    Buffer *from = store.value->access->buffer, *to = store.access->buffer;
    bool is_same = to->type.rank == 1 && from->type.rank &&
                   buffer_bytes(from) == buffer_bytes(to) && !from->row_padding &&
                   same_index(&store.access->flat, &store.value->access->flat);
    return is_same && home_of(from)->storage == IN_WORKSPACE && home_of(to)->storage == IN_WORKSPACE
               ? from
               : NULL;
}

/* The whole offset stands as the innermost index. */
static void read_originals(Context *cx, Kernel *kernel, const BufferHistory *histories) {
    FOR_EACH(access, kernel->accesses) {
        Buffer *original = access->buffer ? histories[home_of(access->buffer)->id].original : NULL;
        if (!original) continue;
        Index *indices = NEW_ARRAY(cx, Index, original->type.rank);
        indices[innermost_axis(original)] = access->indices[0];
        access->buffer = original;
        access->indices = indices;
    }
}

void drop_idle_copies(Context *cx, LoopCode *code) {
    Context *scratch = open_scratch(cx);
    BufferHistory *histories = NEW_ARRAY(scratch, BufferHistory, code->buffers.count);
    Occurrences statements = all_statements(scratch, code);
    Map outer_places = {0};
    FOR_EACH_INDEXED(place, found, statements) {
        note_effects(scratch, code, found.statement, place, histories);
        map_put(scratch, &outer_places, found.statement, &statements.items[place]);
    }
    for (Block *block = code->functions; block < code->functions + code->function_count; block++) {
        FOR_EACH_INDEXED(i, statement, *block) {
            Buffer *from = copied_as_it_lies(statement->kernel);
            if (!from) continue;
            const Occurrence *found = map_get(&outer_places, statement);
            const BufferHistory *source = &histories[home_of(from)->id];
            BufferHistory *copy =
                &histories[home_of(LAST(statement->kernel->stores).access->buffer)->id];
            if (copy->writes > 1 || copy->is_read_whole || source->original ||
                source->last_write > found - statements.items)
                continue;
            copy->original = from;
            block->items[i] = NULL;
        }
        close_gaps(block);
    }
    FOR_EACH(found, statements)
        if (found.statement->kernel) read_originals(cx, found.statement->kernel, histories);
    close_scratch(scratch);
}
