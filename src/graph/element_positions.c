#include "graph/element_positions.h"

void dense_strides(Type type, int64_t *strides) {
    int64_t stride = 1;
    for (int axis = type.rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        if (__builtin_mul_overflow(stride, type.dims[axis], &stride)) stride = 0; /* it is empty */
    }
}

int64_t *affine_positions(Context *cx, Type space, int64_t start, const int64_t *steps) {
    int64_t count = element_count(space);
    int64_t *positions = NEW_ARRAY(cx, int64_t, count);
    int64_t at[MAX_RANK] = {0};
    for (int64_t i = 0; i < count; i++) {
        positions[i] = start;
        for (int axis = space.rank - 1; axis >= 0; axis--) {
            start += steps[axis];
            if (++at[axis] < space.dims[axis]) break;
            start -= steps[axis] * at[axis];
            at[axis] = 0;
        }
    }
    return positions;
}

int64_t view_steps(const Node *node, int64_t *steps) {
    Type viewed = node->operands[0]->type;
    int64_t strides[MAX_RANK];
    int64_t start = 0;
    dense_strides(viewed, strides);
    for (int j = 0; j < MAX_RANK; j++) steps[j] = 0;
    for (int axis = 0; axis < viewed.rank; axis++) {
        start += strides[axis] * node->map[axis].offset;
        for (int j = 0; j < view_type(node).rank; j++)
            steps[j] += strides[axis] * node->map[axis].steps[j];
    }
    return start;
}

int64_t *view_positions(Context *cx, const Node *node) {
    int64_t steps[MAX_RANK] = {0};
    int64_t start = view_steps(node, steps);
    return affine_positions(cx, view_type(node), start, steps);
}

Type iteration_space(Context *cx, const Node *node) {
    if (node->op != OP_CONTRACT) return node->operands[0]->type;
    int64_t dims[MAX_RANK];
    int rank = 0;
    for (int k = 0; k < 2; k++) {
        for (int axis = 0; axis < node->operands[k]->type.rank; axis++) {
            int label = node->labels->of[k][axis];
            dims[label] = node->operands[k]->type.dims[axis];
            if (label >= rank) rank = label + 1;
        }
    }
    return tensor_type(cx, node->type.dtype, rank, dims);
}

Terms term_positions(Context *cx, const Node *node) {
    Type space = iteration_space(cx, node);
    unsigned summed = node->op == OP_CONTRACT ? ~0U << node->type.rank : node->axes;
    Terms terms = {0};
    for (int k = 0; k < node->operand_count; k++) {
        int64_t strides[MAX_RANK];
        int64_t by_label[MAX_RANK] = {0};
        dense_strides(node->operands[k]->type, strides);
        for (int axis = 0; axis < node->operands[k]->type.rank; axis++)
            by_label[node->op == OP_CONTRACT ? node->labels->of[k][axis] : axis] = strides[axis];

        int64_t dims[2][MAX_RANK];
        int64_t steps[2][MAX_RANK] = {{0}};
        Type parts[2] = {{.dims = dims[0]}, {.dims = dims[1]}};
        for (int label = 0; label < space.rank; label++) {
            int side = has_axis(summed, label);
            dims[side][parts[side].rank] = space.dims[label];
            steps[side][parts[side].rank++] = by_label[label];
        }
        terms.count = element_count(parts[1]);
        terms.first[k] = affine_positions(cx, parts[0], 0, steps[0]);
        terms.offsets[k] = affine_positions(cx, parts[1], 0, steps[1]);
    }
    return terms;
}

PartPosition *concat_positions(Context *cx, const Node *node) {
    PartPosition *sources = NEW_ARRAY(cx, PartPosition, element_count(node->type));
    int64_t strides[MAX_RANK] = {0};
    dense_strides(node->type, strides);
    int64_t start = 0;
    for (int part = 0; part < node->operand_count; part++) {
        Type type = node->operands[part]->type;
        const int64_t *positions = affine_positions(cx, type, start, strides);
        for (int64_t i = 0, count = element_count(type); i < count; i++)
            sources[positions[i]] = (PartPosition){part, i};
        start += type.dims[node->axis] * strides[node->axis];
    }
    return sources;
}
