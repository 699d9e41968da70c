/* Every term loads a vector of its own, so all depends on the layouts. They are fixed here, by
 * making each tensor a view of one vector. */
#include "opt/gathered_product.h"

#include "base/extremes.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    NO_AXIS = -1,
    FEWEST_TERMS_OF_A_TILE = 16,
    MOST_TERMS_OF_A_TILE = 64, /* whose zeros one mask can list */
    TERMS_THAT_HIDE_A_TILES_STORES = 40,
};

/* In the time that a dense product takes for one vector of terms. */
static const double GATHERED_VECTOR = 1.5;
static const double PACKED_ELEMENT = 1.5;

typedef struct {
    GatheredProduct p;
    View counting;                   /* the space, over the product's axes */
    View packing;                    /* the dense tensor, in the order of its packed copy */
    int64_t offset, steps[MAX_RANK]; /* in that copy */
} Gatherer;

static bool is_own(const GatheredProduct *p, int axis) {
    return axis >= p->windows.place.rank;
}

static double count_along(const GatheredProduct *p, unsigned axes) {
    return size_along(p->rank, p->dims, axes);
}

/* Leaves the axis that long, and adds one that counts such blocks, which are `step` apart. */
static void split_axis(Gatherer *g, int axis, int64_t length, int64_t step) {
    int blocks = g->p.rank++;
    g->p.dims[blocks] = g->p.dims[axis] / length;
    g->p.dims[axis] = length;
    g->steps[blocks] = step;
    for (int i = 0; i < MAX_RANK; i++) {
        g->p.placing.axes[i].steps[blocks] = g->p.placing.axes[i].steps[axis] * length;
        g->counting.axes[i].steps[blocks] = g->counting.axes[i].steps[axis] * length;
    }
}

/* The own axis that alone visits all of that axis of the dense tensor, or NO_AXIS. */
static int visiting_axis(const GatheredProduct *p, int dense_axis) {
    const int64_t *steps = p->reading.axes[dense_axis].steps;
    int found = NO_AXIS;
    for (int j = 0; j < p->rank; j++) {
        if (!steps[j]) continue;
        if (found != NO_AXIS || steps[j] != 1 || !is_own(p, j) ||
            p->dims[j] != p->dense->type.dims[dense_axis])
            return NO_AXIS;
        found = j;
    }
    return found;
}

/* Of the dense tensor: the longest that is visited so, or else the last. */
static int channel_axis(const GatheredProduct *p) {
    Type type = p->dense->type;
    int best = NO_AXIS;
    for (int axis = 0; axis < type.rank; axis++)
        if (visiting_axis(p, axis) != NO_AXIS &&
            (best == NO_AXIS || type.dims[axis] > type.dims[best]))
            best = axis;
    return best == NO_AXIS ? type.rank - 1 : best;
}

/* The channels go last, so that they and a kernel's last axis make one run of elements. If they are
 * several whole vectors, each of those has a block of its own, which the nearest cache may hold. */
static void plan_packing(Gatherer *g, int64_t lanes) {
    const GatheredProduct *p = &g->p;
    Type type = p->dense->type;
    int last = channel_axis(p), channels = visiting_axis(p, last);
    bool has_blocks =
        channels != NO_AXIS && type.dims[last] > lanes && type.dims[last] % lanes == 0;
    g->packing = (View){.rank = type.rank + 1};
    int64_t stride = 1;
    for (int place = type.rank - 1; place >= 0; place--) {
        int axis = place == type.rank - 1 ? last : place + (place >= last);
        g->offset += stride * p->reading.axes[axis].offset;
        for (int j = 0; j < p->rank; j++) g->steps[j] += stride * p->reading.axes[axis].steps[j];
        g->packing.axes[axis].steps[place + 1] = 1;
        g->packing.dims[place + 1] = axis == last && has_blocks ? lanes : type.dims[axis];
        stride *= g->packing.dims[place + 1];
    }
    g->packing.dims[0] = element_count(type) / stride;
    g->packing.axes[last].steps[0] = lanes;
    if (has_blocks) split_axis(g, channels, lanes, stride);
}

/* Of the elements that the own axes visit one after another. */
static int64_t run_length(const Gatherer *g) {
    int64_t run = 1;
    for (int j = 0; j < g->p.rank; j++) {
        if (!is_own(&g->p, j) || g->steps[j] != run || g->p.dims[j] == 1) continue;
        run *= g->p.dims[j];
        j = 0;
    }
    return run;
}

static bool is_worthwhile(const Gatherer *g, double dense_terms, const Target *target) {
    const GatheredProduct *p = &g->p;
    double lanes = (double)target->vector_bytes / dtypes[p->result.dtype].bytes;
    double run = (double)run_length(g), terms = count_along(p, ~p->windows.within);
    if (terms > INT32_MAX) return false;
    if (p->windows.visited_rows >= 0) terms /= (double)p->dims[p->windows.visited_rows];
    double time = terms / run * ceil(run / lanes) * GATHERED_VECTOR +
                  (double)element_count(p->dense->type) * PACKED_ELEMENT;
    return time < dense_terms / lanes;
}

/* A tile sums only terms that fit the nearest cache, and the tiles add to the result in turn. */
static void block_terms(Gatherer *g) {
    GatheredProduct *p = &g->p;
    while (p->summed &&
           count_along(p, p->summed & (p->summed - 1)) >= TERMS_THAT_HIDE_A_TILES_STORES)
        p->summed &= p->summed - 1;
    if (!p->summed) return;
    int axis = __builtin_ctz(p->summed);
    double others = count_along(p, p->summed & (p->summed - 1));
    int64_t length = p->dims[axis],
            step_bytes = llabs(g->steps[axis]) * dtypes[p->result.dtype].bytes;
    while (length % 2 == 0 &&
           (length * step_bytes > NEAR_BLOCK_BYTES ||
            others * (double)length > MOST_TERMS_OF_A_TILE) &&
           others * (double)length >= 2 * FEWEST_TERMS_OF_A_TILE)
        length /= 2;
    if (length < p->dims[axis]) split_axis(g, axis, length, g->steps[axis] * length);
}

static Node *as_one_vector(Builder *b, Node *tensor, const char *name) {
    Node *vector = build_reshape(b, tensor, 1, (int64_t[]){element_count(tensor->type)});
    if (!vector->name) vector->name = name;
    return vector;
}

/* Spreads a tensor over the space along the product's axes, from a copy that has the outputs last.
 */
static Node *for_each_term(Builder *b, const Gatherer *g, Node *tensor, const char *name) {
    int outputs = g->p.outputs, rank = tensor->type.rank;
    if (outputs != NO_AXIS) {
        int order[MAX_RANK], back[MAX_RANK];
        for (int place = 0; place < rank; place++) {
            order[place] = place == rank - 1 ? outputs : place + (place >= outputs);
            back[order[place]] = place;
        }
        Node *moved = build_transpose(b, tensor, order);
        Node *copy = as_one_vector(b, moved, name);
        View view;
        find_splitting_view(copy->type, moved->type, &view);
        tensor = build_transpose(b, build_take(b, copy, &view), back);
    }
    View counting = g->counting;
    for (int axis = 0; axis < rank; axis++)
        if (tensor->type.dims[axis] == 1) counting.axes[axis].steps[axis] = 0;
    return build_take(b, tensor, &counting);
}

/* Adds up the parts, whose axes are listed, in a result that is laid out as the packed copy is. */
static Node *add_up(Builder *b, const Gatherer *g, Node *parts, const uint8_t *axes) {
    const GatheredProduct *p = &g->p;
    int64_t packed_steps[MAX_RANK] = {0};
    for (int axis = 0; axis < p->result.rank; axis++) {
        packed_steps[axis] = INT64_MAX;
        for (int j = 0; j < p->rank; j++)
            if (is_own(p, j) && p->placing.axes[axis].steps[j])
                packed_steps[axis] = smaller(packed_steps[axis], llabs(g->steps[j]));
    }
    View result = whole_view(p->result), adding = whole_view(parts->type);
    adding.axes[0].steps[0] = 0;
    for (int axis = 0; axis < result.rank; axis++) {
        int64_t stride = 1;
        for (int other = 0; other < result.rank; other++)
            if (packed_steps[other] < packed_steps[axis] ||
                (packed_steps[other] == packed_steps[axis] && other > axis))
                stride *= result.dims[other];
        result.axes[0].steps[axis] = stride;
        adding.axes[0].offset += stride * p->placing.axes[axis].offset;
        for (int j = 0; j < adding.rank; j++)
            adding.axes[0].steps[j] += stride * p->placing.axes[axis].steps[axes[j]];
    }
    Type vector = tensor_type(b->cx, p->result.dtype, 1, (int64_t[]){element_count(p->result)});
    Node *total = build_put(b, OP_PUT_ADD, build_full(b, vector, 0), parts, &adding);
    if (!total->name) total->name = p->name;
    return build_take(b, total, &result);
}

/* Has the summed axes step as one, so that their loops join, and adds what that leaves out to the
 * offsets. They only ever grow, so that the view stays in range without them. */
static Node *join_summed_axes(Builder *b, Gatherer *g, Node *offsets) {
    int64_t joined = 0;
    for (int j = g->p.windows.place.rank - 1; j >= 0; j--) {
        if (!has_axis(g->p.summed, j) || g->p.dims[j] == 1) continue;
        if (joined < 0 || joined > g->steps[j]) break;
        if (joined && joined < g->steps[j]) {
            Node *places = build_positions(b, offsets->type, j);
            Node *in_block = build_with_number(b, OP_MOD, places, (double)g->p.dims[j]);
            offsets = build_binary(
                b, OP_ADD, offsets,
                build_with_number(b, OP_MUL, in_block, (double)(g->steps[j] - joined)));
            g->steps[j] = joined;
        }
        joined = g->steps[j] * g->p.dims[j];
    }
    return offsets;
}

static Node *multiply(Copier *copier, Gatherer *g) {
    Builder *b = copier->b;
    const GatheredProduct *p = &g->p;
    Node *offsets = join_summed_axes(b, g, chosen_offsets(copier, &p->windows, g->steps));
    View gathering = {.rank = g->counting.rank = p->rank, .axes[0].offset = g->offset};
    uint8_t labels[MAX_RANK], kept[MAX_RANK] = {0};
    int rank = 0;
    for (int j = 0; j < p->rank; j++) {
        gathering.dims[j] = g->counting.dims[j] = has_axis(p->windows.within, j) ? 1 : p->dims[j];
        gathering.axes[0].steps[j] = g->steps[j];
        labels[j] = (uint8_t)j;
        if (!has_axis(p->summed, j) && gathering.dims[j] > 1) kept[rank++] = (uint8_t)j;
    }
    const char *name = format(b->cx, "%s_packed", p->dense->name ? p->dense->name : "operand");
    Node *packed = as_one_vector(b, build_take(b, p->dense, &g->packing), name);
    gathering.axes[0].index = for_each_term(b, g, offsets, "chosen_offset");
    Node *values = for_each_term(b, g, window_values(copier, &p->windows), "d_chosen");
    Node *parts =
        build_contract(b, values, labels, build_take(b, packed, &gathering), labels, rank, kept);
    return add_up(b, g, parts, kept);
}

Node *build_gathered_product(Copier *copier, GatheredProduct product, double dense_terms,
                             const Target *target) {
    enum { MOST_SPLITS = 2 };
    if (product.rank + MOST_SPLITS > MAX_RANK || product.dense->type.rank == MAX_RANK ||
        !product.dense->type.rank)
        return NULL;
    Gatherer g = {product, .offset = 0};
    for (int j = 0; j < product.windows.place.rank; j++) g.counting.axes[j].steps[j] = 1;
    g.p.summed &= ~product.windows.within;
    plan_packing(&g, widest_vector_bytes(target) / dtypes[product.result.dtype].bytes);
    if (!is_worthwhile(&g, dense_terms, target)) return NULL;
    block_terms(&g);
    return multiply(copier, &g);
}
