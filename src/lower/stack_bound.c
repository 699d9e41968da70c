/* A bound on the stack, from a count of what a C compiler might keep there at once. It may move a
 * scalar anywhere in its function, and an address out of every loop, so neither is taken to have a
 * register or to share a slot. tests/firmware/stack.sh holds it against GCC's own figures. */
#include "lower/lifetimes.h"
#include "lower/passes.h"

enum {
    SLOT_BYTES = 4,
    /* Saved registers and outgoing arguments, of the function, a kernel and a maths routine. */
    FRAME_BYTES = 256,
    /* With only eight vector registers, GCC spills a value to several places. */
    SLOTS_FOR_A_VECTOR = 3,
};

static int64_t in_slots(int64_t bytes) {
    return bytes > SLOT_BYTES ? bytes : SLOT_BYTES;
}

/* Its counters, and each value for every element of its register tile. */
static int64_t kernel_bytes(const Kernel *kernel) {
    int64_t bytes = (int64_t)kernel->rank * SLOT_BYTES;
    const Schedule *schedule = &kernel->schedule;
    FOR_EACH(expr, kernel->exprs) {
        int64_t copies = schedule->lanes > 1 ? SLOTS_FOR_A_VECTOR * schedule->lanes : 1;
        for (int axis = 0; axis < kernel->rank; axis++) {
            int64_t along =
                has_axis(schedule->unrolled, axis) ? kernel->dims[axis] : schedule->copies[axis];
            if (has_axis(expr->varies, axis) && along > 1) copies *= along;
        }
        bytes += copies * in_slots(dtypes[expr->dtype].bytes);
    }
    return bytes;
}

static int64_t address_bytes(const Statement *statement) {
    int64_t bytes = statement->kind == STATEMENT_LOOP ? SLOT_BYTES : 0;
    if (statement->kernel)
        FOR_EACH(access, statement->kernel->accesses)
            if (access->buffer && access->buffer->type.rank) bytes += SLOT_BYTES;
    const CallStatement *call = statement->call;
    if (call)
        bytes += (int64_t)sizeof(double) *
                 (call->arguments.count + call->results.count + call->scratch.count);
    if (call && call->chain) bytes += FRAME_BYTES; /* its layers are functions of their own */
    for (int i = 0; i < block_count(statement); i++)
        FOR_EACH(inner, statement->blocks[i]) bytes += address_bytes(inner);
    return bytes;
}

int64_t bound_stack(Context *cx, const LoopCode *code) {
    Context *scratch = open_scratch(cx);
    Lifetimes lifetimes = find_lifetimes(scratch, code);
    int64_t variables = 0, addresses = 0, kernels = 0;
    FOR_EACH(buffer, code->buffers)
        if (buffer->storage == IN_VARIABLE && lifetimes.of[buffer->id].count)
            variables += in_slots(buffer_bytes(buffer));
    FOR_EACH(statement, lifetimes.statements) {
        if (!statement) continue;
        int64_t own = statement->kernel ? kernel_bytes(statement->kernel) : 0;
        if (own > kernels) kernels = own;
    }
    for (int i = 0; i < code->function_count; i++)
        FOR_EACH(statement, code->functions[i]) {
            int64_t own = address_bytes(statement);
            if (own > addresses) addresses = own;
        }
    close_scratch(scratch);
    return FRAME_BYTES + variables + addresses + kernels;
}
