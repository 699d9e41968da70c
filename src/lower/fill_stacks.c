/* A tensor that a trip puts together from parts, such as an inner loop's tape, and then stacks, is
 * put together in the stack itself. */
#include "lower/passes.h"

typedef struct {
    Context *cx, *scratch;
    LoopCode *code;
    bool *must_stay; /* by buffer: something other than a kernel uses it, or writes it whole */
    Kernels *users;  /* by buffer */
} StackFiller;

static void note_uses(StackFiller *filler, const Statement *statement) {
    Effects effects = {0};
    collect_effects(filler->scratch, filler->code, statement, false, &effects);
    FOR_EACH(effect, effects) {
        int id = effect.buffer->id;
        filler->must_stay[id] |=
            !statement->kernel || effect.use == USE_DEFINE || effect.use == USE_UPDATE;
        if (statement->kernel && effect.buffer->type.rank &&
            (!filler->users[id].count || LAST(filler->users[id]) != statement->kernel))
            PUSH(filler->scratch, filler->users[id], statement->kernel);
    }
    FOR_EACH(buffer, statement->passed) filler->must_stay[buffer->id] = true;
}

static bool is_free(const StackFiller *filler, const Buffer *buffer) {
    return buffer->storage == IN_WORKSPACE && !buffer->is_row_major && !buffer->is_handed_on &&
           !filler->must_stay[buffer->id];
}

/* For each axis of the loaded buffer, the kernel's axis that runs through it. False if the kernel
 * does not load each element once. */
static bool find_axes(const Kernel *kernel, const Access *load, int *axes) {
    unsigned used = 0;
    for (int i = 0; i < load->buffer->type.rank; i++) {
        axes[i] = NO_AXIS;
        if (load->buffer->type.dims[i] == 1) continue;
        axes[i] = sole_axis(kernel, &load->indices[i], load->buffer->type.dims[i]);
        if (axes[i] == NO_AXIS || has_axis(used, axes[i])) return false;
        used |= 1U << axes[i];
    }
    return used == (1U << kernel->rank) - 1;
}

static void redirect(Context *cx, Access *access, const Kernel *copy, const int *axes) {
    /* Cloned, so that the new indices have expressions of their own. */
    Access *stacked = clone_kernel(cx, copy)->stores.items[0].access;
    for (int i = 0; i < index_count(stacked); i++) {
        Index place = {stacked->indices[i].offset, .run_time = stacked->indices[i].run_time};
        for (int k = 0; k < index_count(access); k++)
            if (axes[k] != NO_AXIS)
                add_index(cx, &place, &access->indices[k], stacked->indices[i].steps[axes[k]]);
        stacked->indices[i] = place;
    }
    access->buffer = stacked->buffer;
    access->indices = stacked->indices;
}

static void rename_stack(Block *block, const Buffer *part, Buffer *stack) {
    FOR_EACH(statement, *block) {
        if (!statement) continue;
        FOR_EACH_INDEXED(i, own, statement->stacks)
            if (own == part) statement->stacks.items[i] = stack;
        for (int i = 0; i < block_count(statement); i++)
            rename_stack(&statement->blocks[i], part, stack);
    }
}

/* Of the block and those within it. */
static int count_users(const Block *block, const Buffer *buffer) {
    int count = 0;
    FOR_EACH(statement, *block) {
        if (!statement) continue;
        bool uses = false;
        if (statement->kernel)
            FOR_EACH(access, statement->kernel->accesses) uses |= access->buffer == buffer;
        count += uses;
        for (int i = 0; i < block_count(statement); i++)
            count += count_users(&statement->blocks[i], buffer);
    }
    return count;
}

static bool fill_in_place(StackFiller *filler, Statement *loop, const Kernel *copy) {
    if (!copy || copy->term || copy->stores.count != 1 || !copy->rank) return false;
    Store store = copy->stores.items[0];
    if (store.use != USE_FILL || store.value->kind != EXPR_LOAD) return false;
    Buffer *stack = store.access->buffer;
    const Buffer *part = store.value->access->buffer;
    bool is_own_stack = false;
    FOR_EACH(own, loop->stacks) is_own_stack |= own == stack;
    int axes[MAX_RANK];
    if (!is_own_stack || !is_free(filler, stack) || !is_free(filler, part) ||
        !find_axes(copy, store.value->access, axes) ||
        count_users(&loop->blocks[0], part) != filler->users[part->id].count)
        return false;
    FOR_EACH(user, filler->users[part->id]) {
        if (user == copy) continue;
        FOR_EACH(access, user->accesses)
            if (access->buffer == part) redirect(filler->cx, access, copy, axes);
        index_kernel(filler->cx, user);
        bool is_listed = false;
        FOR_EACH(other, filler->users[stack->id]) is_listed |= other == user;
        if (!is_listed) PUSH(filler->scratch, filler->users[stack->id], user);
    }
    rename_stack(&loop->blocks[0], part, stack);
    return true;
}

/* Outer loops come first, so that no stack is moved once parts are in it. */
void fill_stacks_in_place(Context *cx, LoopCode *code) {
    Context *scratch = open_scratch(cx);
    Occurrences statements = all_statements(scratch, code);
    StackFiller filler = {cx, scratch, code, NEW_ARRAY(scratch, bool, code->buffers.count),
                          NEW_ARRAY(scratch, Kernels, code->buffers.count)};
    FOR_EACH(found, statements) note_uses(&filler, found.statement);
    FOR_EACH(found, statements) {
        if (found.statement->kind != STATEMENT_LOOP) continue;
        Block *body = &found.statement->blocks[0];
        FOR_EACH_INDEXED(i, statement, *body)
            if (fill_in_place(&filler, found.statement, statement->kernel)) body->items[i] = NULL;
        close_gaps(body);
    }
    close_scratch(scratch);
}
