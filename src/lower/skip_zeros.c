#include "lower/skip_zeros.h"

#include "base/extremes.h"
#include "base/text.h"
#include "lower/loop_order.h"
#include "lower/split_kernel.h"
#include "lower/vectorise.h"

#include <string.h>

enum {
    TERMS_IN_A_BLOCK = NONZERO_WORDS * TERMS_IN_A_WORD,
    /* Of a panel, in cache lines. A row's sums wait for each other if it has fewer than the last.
     */
    WIDEST_PANEL = 8,
    NARROWEST_PANEL = 6,
    LINES_THAT_HIDE_LATENCY = 4,
    /* With less, the copies cost more than the skipping saves. */
    FEWEST_ROWS = 48,
    FEWEST_COLUMN_BYTES = 512,
    FEWEST_TERMS = 96,
    MOST_BLOCKS = 512, /* each adds once more to a total */
    FEWEST_GATHERED_TERMS = 12,
};

typedef struct {
    Context *cx;
    LoopCode *code;
    const Target *target;
    Span at;
    int rectified;            /* which factor */
    int rows, columns, terms; /* axes: the rectified factor does not move along the second */
    Buffer *bits;             /* 1, 2, 4, ... */
    Buffer *spoilers;         /* for each term: 0, or NaN if the other factor is not finite there */
} ZeroSkipper;

/* Equal blocks of the terms, of some rows of the rectified factor. */
typedef struct {
    int64_t start, count, depth;
    Buffer *scalars;                 /* by block, row and term */
    Buffer *nonzeros[NONZERO_WORDS]; /* by block and row */
} TermBlocks;

static const Access *factor_of(const Kernel *kernel, int which) {
    return kernel->term->operands[which]->access;
}

static Buffer *new_scratch(const ZeroSkipper *s, const Buffer *source, const char *role,
                           Type type) {
    const char *name = format(s->cx, "%s_%s", name_or(source, "operand"), role);
    return new_buffer(s->cx, s->code, IN_WORKSPACE, type, name, s->at);
}

static KernelExpr *operation(Context *cx, Op op, DType dtype, KernelExpr *a, KernelExpr *b,
                             KernelExpr *c) {
    return kernel_expr(cx, (KernelExpr){EXPR_OPERATION, dtype, .op = op, .operands = {a, b, c}});
}

static KernelExpr *zero(Context *cx, DType dtype) {
    return kernel_expr(cx, (KernelExpr){EXPR_CONSTANT, dtype, .name = NULL});
}

/* A load of one factor of the product for another kernel, at these places on two of its axes. */
static KernelExpr *load_factor(const ZeroSkipper *s, const Kernel *product, int which, Index across,
                               Index term) {
    const Access *old = factor_of(clone_kernel(s->cx, product), which);
    int own_axis = which == s->rectified ? s->rows : s->columns;
    Index *indices = NEW_ARRAY(s->cx, Index, index_count(old));
    for (int i = 0; i < index_count(old); i++) {
        indices[i] = (Index){old->indices[i].offset, .run_time = old->indices[i].run_time};
        add_index(s->cx, &indices[i], &across, old->indices[i].steps[own_axis]);
        add_index(s->cx, &indices[i], &term, old->indices[i].steps[s->terms]);
    }
    return new_load(s->cx, old->buffer, indices);
}

static void define(const ZeroSkipper *s, Block *out, Kernel *kernel, Buffer *buffer, Index *at,
                   KernelExpr *value) {
    Store store = {new_access(s->cx, buffer, at), value, .use = USE_DEFINE};
    PUSH(s->cx, kernel->stores, store);
    PUSH(s->cx, *out, kernel_statement(s->cx, kernel, s->at));
}

/* Gives the kernel a last axis, to sum over. */
static Index add_summed_axis(Kernel *kernel, int64_t length) {
    Index index = {0};
    index.steps[kernel->rank] = 1;
    kernel->combined = 1U << kernel->rank;
    kernel->reduction = OP_SUM;
    kernel->dims[kernel->rank++] = length;
    return index;
}

static KernelExpr *total_of(Context *cx, Kernel *kernel, KernelExpr *term) {
    kernel->term = term;
    return kernel_expr(cx, (KernelExpr){EXPR_TOTAL, term->dtype, .name = NULL});
}

/* 0 times infinity is NaN, so no term is skipped whose other factor has one or a NaN. */
static void find_spoilers(ZeroSkipper *s, Block *out, const Kernel *product) {
    DType dtype = product->term->dtype;
    Type type = tensor_type(s->cx, dtype, 1, &product->dims[s->terms]);
    s->spoilers = new_scratch(s, factor_of(product, !s->rectified)->buffer, "not_finite", type);
    Kernel *kernel = NEW(s->cx, Kernel);
    Index *term = add_axes(s->cx, kernel, type);
    Index column = add_summed_axis(kernel, product->dims[s->columns]);
    KernelExpr *element = load_factor(s, product, !s->rectified, column, *term);
    KernelExpr *spoiler = operation(s->cx, OP_SUB, dtype, element, element, NULL);
    define(s, out, kernel, s->spoilers, term, total_of(s->cx, kernel, spoiler));
}

static Buffer *new_bit_table(const ZeroSkipper *s) {
    Scalar *bits = NEW_ARRAY(s->cx, Scalar, TERMS_IN_A_WORD);
    for (int i = 0; i < TERMS_IN_A_WORD; i++)
        bits[i] = convert_scalar((Scalar){.whole = INT64_C(1) << i}, I64, I32);
    Type type = tensor_type(s->cx, I32, 1, (int64_t[]){TERMS_IN_A_WORD});
    Buffer *table = new_buffer(s->cx, s->code, IN_CONSTANT, type, "bits", s->at);
    table->elements = bits;
    return table;
}

/* That bit, unless the scalar is 0. */
static KernelExpr *flag_of(const ZeroSkipper *s, KernelExpr *scalar, Index *bit) {
    Context *cx = s->cx;
    KernelExpr *counts = operation(cx, OP_NOT_EQUAL, BOOL, scalar, zero(cx, scalar->dtype), NULL);
    return operation(cx, OP_WHERE, I32, counts, new_load(cx, s->bits, bit), zero(cx, I32));
}

/* Among all the product's terms. */
static Index term_in_block(const ZeroSkipper *s, const TermBlocks *blocks, Index block,
                           Index term) {
    term.offset += blocks->start;
    add_index(s->cx, &term, &block, blocks->depth);
    return term;
}

static void find_nonzeros(const ZeroSkipper *s, Block *out, TermBlocks *blocks, int word,
                          const Buffer *source) {
    Context *cx = s->cx;
    Type type = tensor_type(cx, I32, 2, blocks->scalars->type.dims);
    blocks->nonzeros[word] = new_scratch(s, source, "nonzeros", type);
    Kernel *kernel = NEW(cx, Kernel);
    Index *at = add_axes(cx, kernel, type);
    int64_t first = (int64_t)word * TERMS_IN_A_WORD;
    Index bit = add_summed_axis(kernel, smaller(TERMS_IN_A_WORD, blocks->depth - first));
    Index term = bit;
    term.offset = first;
    Index among_all = term_in_block(s, blocks, at[0], term);
    KernelExpr *spoilt = operation(cx, OP_ADD, source->type.dtype,
                                   new_load(cx, blocks->scalars, (Index[]){at[0], at[1], term}),
                                   new_load(cx, s->spoilers, &among_all), NULL);
    define(s, out, kernel, blocks->nonzeros[word], at,
           total_of(cx, kernel, flag_of(s, spoilt, &bit)));
}

static TermBlocks pack_scalars(const ZeroSkipper *s, Block *out, const Kernel *product,
                               TermBlocks blocks) {
    if (!blocks.count || !blocks.depth) return (TermBlocks){0};
    const Buffer *source = factor_of(product, s->rectified)->buffer;
    int64_t dims[] = {blocks.count, product->dims[s->rows], blocks.depth};
    Type type = tensor_type(s->cx, source->type.dtype, 3, dims);
    blocks.scalars = new_scratch(s, source, "packed", type);
    Kernel *copy = NEW(s->cx, Kernel);
    Index *at = add_axes(s->cx, copy, type);
    define(s, out, copy, blocks.scalars, at,
           load_factor(s, product, s->rectified, at[1], term_in_block(s, &blocks, at[0], at[2])));
    for (int word = 0; (int64_t)word * TERMS_IN_A_WORD < blocks.depth; word++)
        find_nonzeros(s, out, &blocks, word, source);
    return blocks;
}

static void add_term_blocks(const ZeroSkipper *s, Block *out, const Kernel *adding,
                            const TermBlocks *blocks) {
    Context *cx = s->cx;
    if (!blocks->scalars) return;
    KernelParts parts =
        split_in_parts(cx, s->code, out, adding, s->terms, blocks->start, blocks->depth, s->at);
    Kernel *kernel = parts.kernel;
    Index at[3] = {0};
    if (parts.counter)
        PUSH(cx, at[0].run_time, (ScaledIndex){new_load(cx, parts.counter, NULL), 1});
    at[1].steps[s->rows] = 1;
    at[2].steps[s->terms] = 1;
    kernel->term->operands[s->rectified] = new_load(cx, blocks->scalars, at);
    for (int word = 0; word < NONZERO_WORDS && blocks->nonzeros[word]; word++)
        kernel->nonzeros[word] = new_load(cx, blocks->nonzeros[word], at);
    kernel->block_axis = s->columns + 1;
    kernel->packs_block = true;
    PUSH(cx, *parts.block, kernel_statement(cx, kernel, s->at));
}

static void add_panels(const ZeroSkipper *s, KernelParts panels, const TermBlocks blocks[2]) {
    Context *cx = s->cx;
    if (!panels.kernel) return;
    Accumulation steps = accumulate_apart(cx, s->code, panels.kernel, s->columns, s->at);
    pad_to_vectors(LAST(steps.clear->stores).access->buffer, s->target);
    PUSH(cx, *panels.block, kernel_statement(cx, steps.clear, s->at));
    for (int i = 0; i < 2; i++) add_term_blocks(s, panels.block, steps.adding, &blocks[i]);
    PUSH(cx, *panels.block, kernel_statement(cx, steps.finish, s->at));
}

/* The width that wastes least on a narrow last panel. Sixteen registers of half a line each cannot
 * hold a row of the widest, beside its scalar. */
static int64_t panel_width(int64_t columns, int element_bytes, const Target *target) {
    int64_t widest = WIDEST_PANEL - (target->vector_bytes == CACHE_LINE / 2);
    int64_t line = CACHE_LINE / element_bytes;
    int64_t lines = (columns + line - 1) / line;
    int64_t best = 0, least = INT64_MAX;
    for (int64_t width = widest; width >= NARROWEST_PANEL; width--) {
        int64_t last = lines % width;
        /* Each panel also loads the scalars once more. */
        int64_t cost =
            lines / width * (width + 1) + (last ? larger(last, LINES_THAT_HIDE_LATENCY) + 1 : 0);
        if (cost >= least) continue;
        least = cost;
        best = width;
    }
    return best * line;
}

static void add_rows(const ZeroSkipper *s, KernelParts rows) {
    const Kernel *kernel = rows.kernel;
    if (!kernel) return;
    int64_t rest = kernel->dims[s->terms] % TERMS_IN_A_BLOCK, whole = kernel->dims[s->terms] - rest;
    TermBlocks blocks[2] = {{.count = whole / TERMS_IN_A_BLOCK, .depth = TERMS_IN_A_BLOCK},
                            {.start = whole, .count = 1, .depth = rest}};
    for (int i = 0; i < 2; i++) blocks[i] = pack_scalars(s, rows.block, kernel, blocks[i]);
    int64_t columns = kernel->dims[s->columns];
    int64_t width = panel_width(columns, dtypes[kernel->term->dtype].bytes, s->target);
    for (int64_t done = 0; done < columns; width = columns - done) {
        KernelParts panels =
            split_in_parts(s->cx, s->code, rows.block, kernel, s->columns, done, width, s->at);
        add_panels(s, panels, blocks);
        done = panels.end;
    }
}

/* The totals of a panel fill half the cache. Whole vectors of rows can be transposed. */
static int64_t rows_in_a_block(int64_t rows, const Target *target) {
    enum { MULTIPLE = 16 };
    int64_t most = target->cache_bytes / 2 / (WIDEST_PANEL * CACHE_LINE);
    int64_t blocks = (rows + most - 1) / most;
    for (int64_t count = blocks; count <= blocks + blocks / 2; count++)
        if (rows % (count * MULTIPLE) == 0) return rows / count;
    int64_t even_share = (rows + blocks - 1) / blocks;
    return smaller(rows, (even_share + MULTIPLE - 1) / MULTIPLE * MULTIPLE);
}

/* Sets the axes, if the kernel is one large matrix product with a rectified factor there. */
static bool find_axes(ZeroSkipper *s, const Kernel *kernel, int rectified) {
    const Access *scalars = factor_of(kernel, rectified), *vectors = factor_of(kernel, !rectified);
    s->rectified = rectified;
    s->rows = longest_axis(kernel, scalars->varies & ~vectors->varies & ~kernel->combined);
    s->columns = longest_axis(kernel, vectors->varies & ~scalars->varies & ~kernel->combined);
    s->terms = longest_axis(kernel, scalars->varies & vectors->varies & kernel->combined);
    if (!scalars->buffer->is_rectified || scalars->gathers || vectors->gathers ||
        s->rows == NO_AXIS || s->columns == NO_AXIS || s->terms == NO_AXIS)
        return false;
    const int64_t *dims = kernel->dims;
    return point_count(kernel, ~(1U << s->rows | 1U << s->columns | 1U << s->terms)) == 1 &&
           dims[s->rows] >= FEWEST_ROWS && dims[s->terms] >= FEWEST_TERMS &&
           dims[s->terms] / TERMS_IN_A_BLOCK <= MOST_BLOCKS &&
           dims[s->columns] * dtypes[kernel->term->dtype].bytes >= FEWEST_COLUMN_BYTES;
}

/* If either factor would do, it is the one that leaves the result as it is laid out. */
static bool choose_factor(ZeroSkipper *s, const Kernel *kernel) {
    const int64_t *steps = LAST(kernel->stores).access->flat.steps;
    return (find_axes(s, kernel, 0) && steps[s->columns] == 1) || find_axes(s, kernel, 1) ||
           find_axes(s, kernel, 0);
}

/* Returns the product's load of that word, which is found where the scalars lie. */
static KernelExpr *find_word_in_place(const ZeroSkipper *s, Block *out, const Kernel *product,
                                      int word) {
    Context *cx = s->cx;
    int64_t first = (int64_t)word * TERMS_IN_A_WORD;
    Kernel *kernel = slice_kernel(cx, product, s->terms, first,
                                  smaller(TERMS_IN_A_WORD, product->dims[s->terms] - first), NULL);
    const Access *scalars = factor_of(product, s->rectified);
    Index at[MAX_RANK] = {0}, bit = {0};
    int64_t dims[MAX_RANK];
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (!has_axis(scalars->varies, axis)) kernel->dims[axis] = 1;
        dims[axis] = axis == s->terms ? 1 : kernel->dims[axis];
        at[axis].steps[axis] = dims[axis] > 1;
    }
    bit.steps[s->terms] = 1;
    Buffer *words =
        new_scratch(s, scalars->buffer, "nonzeros", tensor_type(cx, I32, kernel->rank, dims));
    KernelExpr *flag = flag_of(s, kernel->term->operands[s->rectified], &bit);
    kernel->reduction = OP_SUM;
    kernel->stores.count = 0;
    define(s, out, kernel, words, at, total_of(cx, kernel, flag));
    return new_load(cx, words, at);
}

/* As for the gradients of a convolution before a max pool. Its tile shares no loads in any case, so
 * nothing need be copied. Its zeros are what was not selected, which no NaN need spoil. */
static Block skip_gathered_terms(ZeroSkipper *s, Kernel *kernel) {
    Block out = {0};
    s->rectified = factor_of(kernel, 0) == gathered_factor(kernel);
    s->terms = longest_axis(kernel, kernel->combined);
    const Access *scalars = factor_of(kernel, s->rectified);
    double terms = point_count(kernel, kernel->combined);
    /* Of the scalars that share an offset, such as those for a window's rows, only one counts. */
    bool has_zeros =
        scalars->buffer->is_rectified || scalars->varies & ~gathered_factor(kernel)->gathers;
    if (!has_zeros || scalars->gathers || terms < FEWEST_GATHERED_TERMS ||
        terms > TERMS_IN_A_BLOCK || terms > (double)kernel->dims[s->terms] ||
        !has_axis(scalars->varies, s->terms))
        return out;
    s->bits = new_bit_table(s);
    KernelExpr *words[NONZERO_WORDS] = {0};
    for (int word = 0; word * TERMS_IN_A_WORD < terms; word++)
        words[word] = find_word_in_place(s, &out, kernel, word);
    memcpy(kernel->nonzeros, words, sizeof words);
    PUSH(s->cx, out, kernel_statement(s->cx, kernel, s->at));
    return out;
}

Block block_to_skip_zeros(Context *cx, LoopCode *code, const Statement *statement,
                          const Target *target) {
    const Kernel *whole = statement->kernel;
    Block out = {0};
    if (!target->spends_memory || !multiplies_loads(whole) || !is_float(whole->term->dtype) ||
        whole->block_axis || whole->bands.count || whole->nonzeros[0] || stores_its_terms(whole) ||
        !(gathered_factor(whole) || factor_of(whole, 0)->buffer->is_rectified ||
          factor_of(whole, 1)->buffer->is_rectified))
        return out;
    Kernel *kernel = clone_kernel(cx, whole);
    kernel->schedule = whole->schedule;
    flatten_accesses(cx, kernel);
    ZeroSkipper s = {cx, code, target, .at = statement->at};
    join_axes(kernel);
    if (gathered_factor(kernel)) return skip_gathered_terms(&s, kernel);
    FOR_EACH(store, whole->stores)
        if (store.may_repeat) return out;
    if (!choose_factor(&s, kernel)) return out;

    s.bits = new_bit_table(&s);
    find_spoilers(&s, &out, kernel);
    store_in_parts(kernel);
    int64_t rows = kernel->dims[s.rows];
    for (int64_t done = 0, length = rows_in_a_block(rows, target); done < rows;
         length = rows - done) {
        KernelParts parts = split_in_parts(cx, code, &out, kernel, s.rows, done, length, s.at);
        add_rows(&s, parts);
        done = parts.end;
    }
    return out;
}
