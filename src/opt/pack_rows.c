/* Superword-level parallelism. The rows of a small matrix, such as a Jacobian with two or three,
 * are often the same scalar code on different numbers. This runs that code once, with a row in each
 * lane. Every element comes from the same operations as before, so zeros stay exact. */
#include "opt/lane_packs.h"

static Node *gather(Copier *copier, const LanePack *pack, Type type) {
    Builder *b = copier->b;
    Scalar *constants = NEW_ARRAY(b->cx, Scalar, pack->lanes);
    for (int lane = 0; lane < pack->lanes; lane++) {
        const Node *scalar = pack->scalars[lane];
        /* Only a negative zero can be added to anything without changing it. */
        constants[lane] = scalar && scalar->op == OP_CONSTANT ? constant_element(scalar, 0)
                                                              : (Scalar){.real = -0.0};
    }
    Node *vector = build_constant(b, type, constants);
    for (int lane = 0; lane < pack->lanes; lane++) {
        Node *scalar = pack->scalars[lane];
        if (!scalar || scalar->op == OP_CONSTANT) continue;
        Node *is_lane = build_with_number(b, OP_EQUAL, build_iota(b, I32, pack->lanes), lane);
        vector = build_where(b, is_lane, copy_of(copier, scalar), vector);
    }
    return vector;
}

static Node *vector_of(Copier *copier, LanePack *pack, Type type) {
    Builder *b = copier->b;
    if (pack->vector) return pack->vector;
    if (is_broadcast(pack))
        return pack->vector = build_broadcast(b, copy_of(copier, pack->scalars[0]), 1, type.dims);
    if (!pack->leader) return pack->vector = gather(copier, pack, type);
    Node *operands[2] = {0};
    for (int i = 0; i < pack->leader->operand_count; i++)
        operands[i] = vector_of(copier, pack->operands[i], type);
    b->at = pack->leader->at;
    pack->vector = build_elementwise(b, pack->leader->op, operands);
    if (!pack->vector->name) pack->vector->name = pack->leader->name;
    return pack->vector;
}

static Node *matrix_from_lanes(Copier *copier, const PackedMatrix *matrix) {
    Builder *b = copier->b;
    const Node *concat = matrix->concat;
    Node **parts = NEW_ARRAY(b->cx, Node *, concat->operand_count);
    for (int i = 0; i < concat->operand_count; i++) {
        LaneOfPack source = matrix->parts[i];
        parts[i] = copy_of(copier, concat->operands[i]);
        if (!source.pack) continue;
        Type type = tensor_type(b->cx, concat->type.dtype, 1, (int64_t[]){source.pack->lanes});
        Node *element = build_element(b, vector_of(copier, source.pack, type), source.lane);
        parts[i] = build_broadcast(b, element, 1, (int64_t[]){1});
    }
    b->at = concat->at;
    return build_like(b, concat, parts);
}

static Node *rewrite_node(Copier *copier, Node *node) {
    const PackedMatrix *matrix = map_get(copier->state, node);
    return matrix ? matrix_from_lanes(copier, matrix) : copy_node(copier, node);
}

Graph *pack_rows(Context *cx, Graph *graph, const Target *target) {
    if (!has_vector_variables(target) || target->saves_code || !holds_op(graph->root, OP_CONCAT))
        return graph;
    Context *scratch = open_scratch(cx);
    Map matrices = find_packed_matrices(scratch, graph, target);
    if (matrices.count) graph = copy_graph(cx, graph, rewrite_node, &matrices);
    close_scratch(scratch);
    return graph;
}
