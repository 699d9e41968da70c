/* Turns the nodes that are not stored into expressions and index arithmetic. */
#include "lower/rectified.h"
#include "lower/translator.h"

enum { DEEPEST_ABSORBED = 4 };

/* Of the positions that a view visits along that axis, before its index operand is added. */
static IndexRange visited_range(const Node *view, int axis) {
    const AxisMap *map = &view->map[axis];
    IndexRange range = {map->offset, map->offset};
    for (int j = 0; j < view_type(view).rank; j++)
        *(map->steps[j] < 0 ? &range.first : &range.last) +=
            map->steps[j] * (view_type(view).dims[j] - 1);
    return range;
}

/* NULL unless the node pads something with zeros. */
static const IndexRange *unpadded_ranges(Context *cx, const Node *node) {
    if (node->op != OP_PUT || node->operand_count > 2 || !is_uniformly(node->operands[0], 0))
        return NULL;
    IndexRange *ranges = NEW_ARRAY(cx, IndexRange, node->type.rank);
    for (int axis = 0; axis < node->type.rank; axis++) ranges[axis] = visited_range(node, axis);
    return ranges;
}

Buffer *buffer_for(Translator *t, const Node *node, Storage storage) {
    Buffer *buffer = new_buffer(t->cx, t->code, storage, node->type, node->name, node->at);
    buffer->label = t->facts[node->id].name;
    buffer->variable = t->facts[node->id].variable;
    buffer->is_rectified = is_rectified(node);
    buffer->unpadded = unpadded_ranges(t->cx, node);
    return buffer;
}

Buffer *buffer_of(Translator *t, const Node *node) {
    Buffer **buffer = &t->buffers[node->id];
    if (!*buffer && node->op == OP_CONSTANT && !node->constant.is_uniform) {
        *buffer = buffer_for(t, node, IN_CONSTANT);
        (*buffer)->elements = node->constant.elements;
    }
    if (!*buffer && t->facts[node->id].is_remade) rematerialise(t, node);
    return *buffer;
}

static bool is_affine_in_counters(const Node *node, int depth) {
    if (node->op == OP_COUNTER || node->op == OP_CONSTANT) return true;
    bool is_linear = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_NEG ||
                     (node->op == OP_MUL && node->operands[1]->op == OP_CONSTANT);
    for (int i = 0; is_linear && i < node->operand_count; i++)
        is_linear = depth > 0 && is_affine_in_counters(node->operands[i], depth - 1);
    return is_linear;
}

/* Arithmetic on counters joins the address, where the C compiler can step it. */
static void add_index_operand(Translator *t, Index *sum, const Node *node, Index *at,
                              int64_t scale) {
    Node *const *operands = node->operands;
    if (node->type.rank || node->op == OP_COUNTER ||
        !is_affine_in_counters(node, DEEPEST_ABSORBED)) {
        PUSH(t->cx, sum->run_time, (ScaledIndex){element_of(t, node, at), scale});
    } else if (node->op == OP_CONSTANT) {
        sum->offset += scale * constant_element(node, 0).whole;
    } else if (node->op == OP_MUL) {
        add_index_operand(t, sum, operands[0], at, scale * constant_element(operands[1], 0).whole);
    } else {
        add_index_operand(t, sum, operands[0], at, node->op == OP_NEG ? -scale : scale);
        if (node->op != OP_NEG)
            add_index_operand(t, sum, operands[1], at, node->op == OP_SUB ? -scale : scale);
    }
}

/* In an arm, an index may be in range only by the condition, which backward may compute anew. */
static bool may_stray(const Translator *t, const Node *view, const Node *index) {
    if (!t->is_backward || is_affine_in_counters(index, DEEPEST_ABSORBED)) return false;
    for (const Region *region = view->region; region; region = region->parent)
        if (region->kind == REGION_ARM) return true;
    return t->facts[index->id].is_unchecked;
}

KernelExpr *index_with_number(Context *cx, Op op, KernelExpr *index, int64_t number) {
    KernelExpr *other = kernel_expr(cx, (KernelExpr){EXPR_CONSTANT, I32, .constant.whole = number});
    return kernel_expr(
        cx, (KernelExpr){EXPR_OPERATION, I32, index->name, .op = op, .operands = {index, other}});
}

/* The nearest index that keeps the whole view within the axis. */
static KernelExpr *clamped_index(Translator *t, const Node *view, int axis, Index *at) {
    IndexRange range = visited_range(view, axis);
    int64_t most = view->operands[0]->type.dims[axis] - 1 - range.last;
    KernelExpr *index = element_of(t, view->operands[view->map[axis].index_operand], at);
    return index_with_number(t->cx, OP_MINIMUM,
                             index_with_number(t->cx, OP_MAXIMUM, index, -range.first), most);
}

Index *viewed_indices(Translator *t, const Node *node, Index *at) {
    int rank = node->operands[0]->type.rank;
    Index *indices = NEW_ARRAY(t->cx, Index, rank);
    for (int axis = 0; axis < rank; axis++) {
        const AxisMap *map = &node->map[axis];
        indices[axis].offset = map->offset;
        for (int j = 0; j < view_type(node).rank; j++)
            add_index(t->cx, &indices[axis], &at[j], map->steps[j]);
        if (!map->index_operand) continue;
        const Node *index = node->operands[map->index_operand];
        if (may_stray(t, node, index))
            PUSH(t->cx, indices[axis].run_time, (ScaledIndex){clamped_index(t, node, axis, at), 1});
        else
            add_index_operand(t, &indices[axis], index, at, 1);
    }
    return indices;
}

static KernelExpr *reshaped_element(Translator *t, const Node *node, const Index *at) {
    Buffer *source = as_row_major(t, buffer_of(t, node->operands[0]));
    return new_load(t->cx, source, reshaped_indices(t->cx, node->type, at, source->type.rank));
}

static KernelExpr *position_as(Context *cx, DType dtype, Index *at) {
    KernelExpr *position =
        kernel_expr(cx, (KernelExpr){EXPR_POSITION, I32, .access = new_access(cx, NULL, at)});
    if (dtype == I32) return position;
    return kernel_expr(
        cx, (KernelExpr){EXPR_OPERATION, dtype, .op = OP_CONVERT, .operands = {position}});
}

KernelExpr *compute_element(Translator *t, const Node *node, Index *at) {
    DType dtype = node->type.dtype;
    switch (node->op) {
    case OP_CONSTANT:
        return kernel_expr(
            t->cx, (KernelExpr){EXPR_CONSTANT, dtype, .constant = constant_element(node, 0)});
    case OP_IOTA: return position_as(t->cx, dtype, at);
    case OP_TAKE: return element_of(t, node->operands[0], viewed_indices(t, node, at));
    case OP_BARRIER: return element_of(t, node->operands[0], at);
    case OP_RESHAPE: return reshaped_element(t, node, at);
    default: break;
    }
    REQUIRE(t->cx, is_elementwise(node->op));
    KernelExpr draft = {EXPR_OPERATION, dtype, t->facts[node->id].name, .op = node->op};
    for (int i = 0; i < node->operand_count; i++)
        draft.operands[i] = element_of(t, node->operands[i], at);
    return kernel_expr(t->cx, draft);
}

KernelExpr *element_of(Translator *t, const Node *node, Index *at) {
    Memo *memo = &t->memos[node->id];
    if (memo->kernel == t->kernel && (memo->at == at || node->type.rank == 0)) return memo->expr;
    Buffer *buffer = buffer_of(t, node);
    KernelExpr *expr = buffer ? new_load(t->cx, buffer, at) : compute_element(t, node, at);
    *memo = (Memo){t->kernel, at, expr};
    return expr;
}
