/* Keeps the code within the rows that the caller passed. An argument or result of run-time length
 * is typed with its capacity, the most rows that it could have, so whatever fills or copies one
 * whole becomes a loop over its real rows. */
#include "lower/passes.h"
#include "lower/split_kernel.h"

/* The kernel's axis that runs over all the rows of a port, whose length it gives; or NO_AXIS. */
static int axis_over_rows(Context *cx, const Kernel *kernel, Buffer **length) {
    int found = NO_AXIS;
    FOR_EACH(access, kernel->accesses) {
        const Buffer *home = access->buffer ? home_of(access->buffer) : NULL;
        if (!home || !home->length) continue;
        const Index *row = &access->indices[0];
        bool is_whole = !row->run_time.count;
        int moving = 0;
        for (int axis = 0; is_whole && axis < kernel->rank; axis++) {
            if (!row->steps[axis]) continue;
            REQUIRE(cx, row->steps[axis] == 1 && kernel->dims[axis] == home->type.dims[0]);
            REQUIRE(cx, !has_axis(kernel->combined, axis));
            REQUIRE(cx, found == NO_AXIS || (found == axis && *length == home->length));
            found = axis;
            *length = home->length;
            moving++;
        }
        REQUIRE(cx, same_shape(access->buffer->type, home->type));
        REQUIRE(cx, !is_whole || (moving == 1 && !row->offset));
    }
    return found;
}

static Statement *loop_over_rows(Context *cx, LoopCode *code, Statement *statement) {
    Buffer *length = NULL;
    int axis = axis_over_rows(cx, statement->kernel, &length);
    if (axis == NO_AXIS) return statement;
    Statement *loop =
        new_loop_of_parts(cx, code, statement->kernel->dims[axis], "row", statement->at);
    loop->is_dynamic = loop->reads_counter = true;
    loop->count = length;
    Kernel *row = slice_kernel(cx, statement->kernel, axis, 0, 1, loop->variable);
    if (point_count(row, ~0U) == 1) row->rank = 0;
    for (int i = 0; i < row->stores.count; i++) row->stores.items[i].use = USE_UPDATE;
    PUSH(cx, loop->blocks[0], kernel_statement(cx, row, statement->at));
    return loop;
}

static void refuse_workspace(Context *cx, const LoopCode *code, const Buffer *buffer, Span at) {
    FOR_EACH(port, code->rows)
        for (int axis = 0; axis < buffer->type.rank; axis++)
            if (buffer->type.dims[axis] == port->type.dims[0])
                fail_at(cx, buffer->at.source ? buffer->at : at,
                        "this needs memory that grows with the run-time length '%s', but the "
                        "workspace is fixed\nhelp: make each result of that length in one loop, "
                        "and read no earlier version of it",
                        port->length->name);
}

void bound_rows(Context *cx, LoopCode *code) {
    if (!code->rows.count) return;
    Occurrences statements = all_statements(cx, code);
    FOR_EACH(found, statements) {
        if (!found.statement->kernel) continue;
        FOR_EACH(access, found.statement->kernel->accesses)
            if (access->buffer && home_of(access->buffer)->storage == IN_WORKSPACE)
                refuse_workspace(cx, code, access->buffer, found.statement->at);
    }
    Blocks blocks = all_blocks(cx, code);
    FOR_EACH(block, blocks)
        FOR_EACH_INDEXED(i, statement, *block)
            if (statement->kernel) block->items[i] = loop_over_rows(cx, code, statement);
}
