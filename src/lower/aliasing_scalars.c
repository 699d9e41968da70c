#include "lower/aliasing_scalars.h"

#include "lower/packed_operands.h"
#include "lower/split_kernel.h"
#include "lower/vectorise.h"

enum { STRIP_BYTES = 1024, FEWEST_TERMS = 16, FEWEST_USES = 16 };

/* Which factor gives the scalars, and the two axes that they vary along. */
typedef struct {
    int factor;
    int terms, rows;
} Scalars;

static bool find_aliasing_scalars(const Kernel *kernel, const Target *target, Scalars *found) {
    int vector_axis = choose_vectors(kernel, target).axis;
    const KernelExpr *swept = vector_axis == NO_AXIS ? NULL : swept_operand(kernel, vector_axis);
    if (!swept) return false;
    found->factor = kernel->term->operands[0] == swept;
    const KernelExpr *load = kernel->term->operands[found->factor];
    found->terms = longest_axis(kernel, load->varies & kernel->combined);
    found->rows = longest_axis(kernel, load->varies & ~kernel->combined);
    if (found->terms == NO_AXIS || found->rows == NO_AXIS || load->access->gathers ||
        load->varies != (1U << found->terms | 1U << found->rows))
        return false;
    const int64_t *steps = load->access->flat.steps;
    int64_t terms = kernel->dims[found->terms];
    return steps[found->rows] == 1 &&
           steps[found->terms] * dtypes[load->dtype].bytes % PAGE_BYTES == 0 &&
           terms >= FEWEST_TERMS && terms * STRIP_BYTES / 2 <= target->cache_bytes &&
           point_count(kernel, ~load->varies) >= FEWEST_USES;
}

static void add_strip(Context *cx, LoopCode *code, KernelParts strip, Scalars scalars, Span at,
                      const Target *target) {
    Statement *product = kernel_statement(cx, strip.kernel, at);
    flatten_accesses(cx, strip.kernel);
    PackedCopy copy =
        lay_out_copy(cx, code, product, &strip.kernel->term->operands[scalars.factor]->access,
                     (int[]){scalars.terms, scalars.rows}, 2, target);
    index_kernel(cx, strip.kernel);
    PUSH(cx, *strip.block, kernel_statement(cx, copying_kernel(cx, copy), at));
    PUSH(cx, *strip.block, product);
}

Block copy_aliasing_scalars(Context *cx, LoopCode *code, const Statement *statement,
                            const Target *target) {
    Kernel *kernel = statement->kernel;
    Block out = {0};
    Scalars scalars;
    /* A tile of whole lines does enough with each scalar to hide the wait for it. */
    if (!target->spends_memory || target->vector_bytes >= CACHE_LINE || !multiplies_loads(kernel) ||
        kernel->block_axis || !can_run_in_blocks(kernel) ||
        !find_aliasing_scalars(kernel, target, &scalars))
        return out;
    store_in_parts(kernel);
    int64_t rows = kernel->dims[scalars.rows];
    for (int64_t done = 0, length = STRIP_BYTES / dtypes[kernel->term->dtype].bytes; done < rows;
         length = rows - done) {
        KernelParts strips =
            split_in_parts(cx, code, &out, kernel, scalars.rows, done, length, statement->at);
        if (strips.kernel) add_strip(cx, code, strips, scalars, statement->at, target);
        done = strips.end;
    }
    return out;
}
