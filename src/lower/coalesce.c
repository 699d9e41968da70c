/* Buffer coalescing. Two buffers whose lifetimes do not overlap share memory, which removes copies
 * and lets kernels update in place. */
#include "loops/layer_chain.h"
#include "lower/lifetimes.h"
#include "lower/passes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Context *cx;
    Lifetimes lifetimes;
} Coalescer;

/* NULL unless it is a chain of layers that may overwrite its input. */
static const LayerChain *chain_in_place(const Statement *statement) {
    const LayerChain *chain = statement && statement->call ? statement->call->chain : NULL;
    return chain && chain->overwritten ? chain : NULL;
}

/* Whether the statement, which ends the life of `old` and begins that of `fresh`, reads each
 * element only at the point where it overwrites it. */
static bool can_run_in_place(const Statement *statement, const Buffer *old, const Buffer *fresh) {
    if (!statement) return false;
    if (statement->kind == STATEMENT_COPY) return true;
    const LayerChain *chain = chain_in_place(statement);
    if (chain) return home_of(chain->overwritten) == old && home_of(chain->overwriter) == fresh;
    if (statement->kind != STATEMENT_KERNEL || statement->kernel->schedule.calls_host) return false;
    const Store *written = NULL;
    const Kernel *kernel = statement->kernel;
    for (const Store *store = kernel->stores.items; store <= &LAST(kernel->stores); store++) {
        const Buffer *home = home_of(store->access->buffer);
        if (home == old || (home == fresh && (written || store->use != USE_DEFINE))) return false;
        if (home == fresh) written = store;
    }
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD && home_of(expr->access->buffer) == old &&
            !(written && same_elements(expr->access, written->access)))
            return false;
    return true;
}

static bool interfere(const Coalescer *coalescer, const Buffer *a, const Buffer *b) {
    Lifetime few = coalescer->lifetimes.of[a->id];
    Lifetime many = coalescer->lifetimes.of[b->id];
    if (few.count > many.count) return interfere(coalescer, b, a);
    Statement *const *statements = coalescer->lifetimes.statements.items;
    FOR_EACH(p, few) {
        for (int i = first_ending_from(many, p.first); i < many.count; i++) {
            Interval q = many.items[i];
            if (q.first > p.last) break;
            bool hands_over = p.last == q.first && p.first < q.first
                                  ? can_run_in_place(statements[p.last], a, b)
                                  : q.last == p.first && q.first < p.first &&
                                        can_run_in_place(statements[q.last], b, a);
            if (!hands_over) return true;
        }
    }
    return false;
}

static bool is_writable(const Buffer *buffer) {
    return buffer->storage == IN_WORKSPACE || buffer->storage == IN_OUTPUT ||
           buffer->storage == IN_INOUT;
}

static bool coalesce(Coalescer *coalescer, Buffer *a, Buffer *b) {
    Buffer *home = home_of(a);
    Buffer *guest = home_of(b);
    if (home == guest) return true;
    if (home->storage == IN_WORKSPACE && guest->storage != IN_WORKSPACE)
        return coalesce(coalescer, b, a);
    if (!is_writable(home) || guest->storage != IN_WORKSPACE || interfere(coalescer, home, guest))
        return false;
    if (home->strides && (guest->is_row_major || !same_shape(home->type, guest->type)))
        return false;
    guest->moved_to = home;
    home->is_row_major |= guest->is_row_major;
    if (!home->name && home->storage == IN_WORKSPACE) home->name = guest->name; /* for the costs */
    Lifetime *kept = &coalescer->lifetimes.of[home->id];
    Lifetime added = coalescer->lifetimes.of[guest->id];
    if (added.count > kept->count) {
        Lifetime fewer = *kept;
        *kept = added;
        added = fewer;
    }
    merge_lifetime(coalescer->cx, kept, added);
    return true;
}

static void copy_by_kernel(Context *cx, Statement *copy) {
    Kernel *kernel = NEW(cx, Kernel);
    Type type = copy->to->type;
    Index *to = add_axes(cx, kernel, type);
    Index *from = to;
    if (!same_shape(type, copy->from->type))
        from = reshaped_indices(cx, type, to, copy->from->type.rank);
    Store store = {new_access(cx, copy->to, to), new_load(cx, copy->from, from), USE_DEFINE,
                   .adds = false};
    PUSH(cx, kernel->stores, store);
    *copy = *kernel_statement(cx, kernel, copy->at);
}

typedef struct {
    Statement *copy;
    double bytes_moved;
    int number;
} CopyCandidate;

static int dearest_first(const void *a, const void *b) {
    const CopyCandidate *p = a;
    const CopyCandidate *q = b;
    if (p->bytes_moved != q->bytes_moved) return p->bytes_moved > q->bytes_moved ? -1 : 1;
    return p->number - q->number;
}

void coalesce_copies(Context *cx, LoopCode *code) {
    Context *scratch = open_scratch(cx);
    Coalescer coalescer = {scratch, find_lifetimes(scratch, code)};
    Occurrences statements = all_statements(scratch, code);
    CopyCandidate *copies = NEW_ARRAY(scratch, CopyCandidate, statements.count);
    int count = 0;
    FOR_EACH(found, statements) {
        if (found.statement->kind != STATEMENT_COPY) continue;
        double bytes = found.runs * (double)buffer_bytes(found.statement->to);
        copies[count] = (CopyCandidate){found.statement, bytes, count};
        count++;
    }
    qsort(copies, (size_t)count, sizeof *copies, dearest_first);
    for (int i = 0; i < count; i++) coalesce(&coalescer, copies[i].copy->from, copies[i].copy->to);
    for (int i = 0; i < count; i++)
        if (home_of(copies[i].copy->from) != home_of(copies[i].copy->to))
            copy_by_kernel(cx, copies[i].copy);
    close_scratch(scratch);
}

/* The kernels' addresses are settled by now, so a buffer that moves must keep its strides. */
static bool same_layout(Buffer *a, Buffer *b) {
    if (!same_type(a->type, b->type) || innermost_axis(a) != innermost_axis(b) ||
        a->row_padding != b->row_padding)
        return false;
    int64_t a_strides[MAX_RANK] = {0}, b_strides[MAX_RANK] = {0};
    buffer_strides(a, a_strides);
    buffer_strides(b, b_strides);
    return memcmp(a_strides, b_strides, sizeof a_strides) == 0;
}

void overwrite_dead_buffers(Context *cx, LoopCode *code) {
    Context *scratch = open_scratch(cx);
    Coalescer coalescer = {scratch, find_lifetimes(scratch, code)};
    FOR_EACH(statement, coalescer.lifetimes.statements) {
        const LayerChain *chain = chain_in_place(statement);
        if (chain) coalesce(&coalescer, chain->overwritten, chain->overwriter);
        if (!statement || statement->kind != STATEMENT_KERNEL) continue;
        FOR_EACH(store, statement->kernel->stores) {
            Buffer *fresh = store.access->buffer;
            if (store.use != USE_DEFINE || fresh->type.rank == 0) continue;
            FOR_EACH(expr, statement->kernel->exprs)
                if (expr->kind == EXPR_LOAD && same_layout(expr->access->buffer, fresh) &&
                    coalesce(&coalescer, expr->access->buffer, fresh))
                    break;
        }
    }
    close_scratch(scratch);
}
