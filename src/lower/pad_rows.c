/* Pads the rows of workspace buffers to whole vectors. No vector then straddles two cache lines,
 * and the last one of a row is stored whole, so that a load need not wait for it. */
#include "lower/passes.h"
#include "lower/vectorise.h"

/* Shorter rows gain more from running as one long row. */
enum { FEWEST_VECTORS_TO_KEEP_APART = 4 };

typedef struct {
    bool runs_along_rows, joins_rows; /* some kernel does */
} RowUses;

static void note_kernel(Context *cx, RowUses *uses, Kernel *kernel, const Target *target) {
    flatten_accesses(cx, kernel);
    VectorChoice vectors = choose_vectors(kernel, target);
    if (vectors.axis == NO_AXIS) return;
    int64_t length = kernel->dims[vectors.axis];
    bool joins = run_length(kernel, vectors.axis) > length &&
                 length < (int64_t)FEWEST_VECTORS_TO_KEEP_APART * vectors.lanes;
    FOR_EACH(access, kernel->accesses) {
        if (!access->buffer || access->flat.steps[vectors.axis] != 1) continue;
        RowUses *own = &uses[home_of(access->buffer)->id];
        own->runs_along_rows = true;
        own->joins_rows |= joins;
    }
}

void pad_rows(Context *cx, LoopCode *code, const Target *target) {
    if (!target->spends_memory) return;
    Context *scratch = open_scratch(cx);
    RowUses *uses = NEW_ARRAY(scratch, RowUses, code->buffers.count);
    Occurrences statements = all_statements(scratch, code);
    FOR_EACH(found, statements)
        if (found.statement->kernel && found.statement->kernel->rank)
            note_kernel(cx, uses, found.statement->kernel, target);
    FOR_EACH(buffer, code->buffers) {
        const Buffer *home = home_of(buffer);
        if (home->storage == IN_WORKSPACE && !home->is_row_major &&
            uses[home->id].runs_along_rows && !uses[home->id].joins_rows)
            pad_to_vectors(buffer, target);
    }
    close_scratch(scratch);
}
