#include "graph/intern.h"

#include "base/limits.h"

#include <inttypes.h>
#include <string.h>

enum { DEFAULT_FOLD_LIMIT = 256, HASHED_ELEMENTS = 256, FIRST_BUCKET_COUNT = 256 };

Builder new_builder(Context *cx, Graph *graph) {
    return (Builder){
        .cx = cx, .graph = graph, .region = graph->root, .fold_limit = DEFAULT_FOLD_LIMIT};
}

Type checked_type(Builder *b, DType dtype, int rank, const int64_t *dims) {
    if (rank > MAX_RANK)
        fail_at(b->cx, b->at, "this needs a tensor of rank %d, past the limit of %d", rank,
                MAX_RANK);
    Type type = tensor_type(b->cx, dtype, rank, dims);
    bool too_long = false;
    for (int axis = 0; axis < rank; axis++) too_long |= dims[axis] > LIMIT_TENSOR_ELEMENTS;
    if (too_long ||
        element_count(type) > (b->allows_any_size ? INT64_MAX / 2 : LIMIT_TENSOR_ELEMENTS))
        fail_at(b->cx, b->at, "%s is past the limit of %" PRId64 " elements in a tensor",
                type_text(b->cx, type), LIMIT_TENSOR_ELEMENTS);
    return type;
}

static int64_t stored_elements(const Node *constant) {
    return constant->constant.is_uniform ? 1 : element_count(constant->type);
}

static void keep_attributes(const Builder *b, Node *node) {
    Context *cx = b->graph->memory;
    if (has_map(node->op)) {
        size_t rank = (size_t)node->operands[0]->type.rank;
        AxisMap *map = duplicate(cx, node->map, rank, sizeof *map);
        for (size_t axis = 0; axis < rank; axis++)
            map[axis].steps =
                duplicate(cx, map[axis].steps, (size_t)view_type(node).rank, sizeof(int64_t));
        node->map = map;
    }
    if (node->op == OP_CONTRACT) node->labels = duplicate(cx, node->labels, 1, sizeof(Labels));
    if (is_check(node->op)) node->check = duplicate(b->cx, node->check, 1, sizeof(Check));
    if (node->op == OP_CONSTANT && node->constant.is_uniform)
        node->constant.elements = duplicate(cx, node->constant.elements, 1, sizeof(Scalar));
}

Node *create_node(Builder *b, const Node *draft, Region *region) {
    if (b->graph->node_count >= LIMIT_GRAPH_NODES)
        fail_at(b->cx, b->at,
                "the model is past the limit of %d operations after inlining and unrolling",
                LIMIT_GRAPH_NODES);
    Node *node = duplicate(b->graph->memory, draft, 1, sizeof *draft);
    node->id = b->graph->node_count++;
    node->region = region;
    node->at = b->at;
    node->operands =
        duplicate(b->graph->memory, draft->operands, (size_t)draft->operand_count, sizeof(Node *));
    for (int i = 0; i < node->operand_count; i++) node->is_runtime |= node->operands[i]->is_runtime;
    keep_attributes(b, node);
    return node;
}

Node *append_node(Builder *b, const Node *draft) {
    Node *node = create_node(b, draft, b->region);
    PUSH(b->graph->memory, b->region->nodes, node);
    return node;
}

static uint64_t hash_node(const Node *node) {
    uint64_t hash = hash_mix(node->op, node->type.dtype);
    for (int axis = 0; axis < node->type.rank; axis++)
        hash = hash_mix(hash, (uint64_t)node->type.dims[axis]);
    for (int i = 0; i < node->operand_count; i++)
        hash = hash_mix(hash, (uint64_t)node->operands[i]->id);
    if (has_map(node->op))
        for (int axis = 0; axis < node->operands[0]->type.rank; axis++)
            hash = hash_mix(hash, (uint64_t)node->map[axis].offset);
    if (node->op == OP_CONSTANT)
        for (int64_t i = 0; i < stored_elements(node) && i < HASHED_ELEMENTS; i++)
            hash = hash_mix(hash, (uint64_t)node->constant.elements[i].whole);
    if (node->op == OP_PART || node->op == OP_RESULT)
        hash = hash_mix(hash, (uint64_t)node->position);
    return hash_mix(hash, hash >> 32);
}

static bool same_map(const Node *a, const Node *b) {
    for (int axis = 0; axis < a->operands[0]->type.rank; axis++) {
        const AxisMap *p = &a->map[axis];
        const AxisMap *q = &b->map[axis];
        if (p->offset != q->offset || p->index_operand != q->index_operand) return false;
        for (int j = 0; j < view_type(a).rank; j++)
            if (p->steps[j] != q->steps[j]) return false;
    }
    return true;
}

/* By bits, so that 0.0 and -0.0 stay apart and a NaN equals itself. */
static bool same_elements(const Node *a, const Node *b) {
    if (a->constant.is_uniform != b->constant.is_uniform) return false;
    if (a->constant.elements == b->constant.elements) return true;
    for (int64_t i = 0, count = stored_elements(a); i < count; i++)
        if (a->constant.elements[i].whole != b->constant.elements[i].whole) return false;
    return true;
}

static bool same_attributes(const Node *a, const Node *b) {
    switch (a->op) {
    case OP_CONSTANT: return same_elements(a, b);
    case OP_TAKE:
    case OP_PUT:
    case OP_PUT_ADD: return same_map(a, b);
    case OP_CONCAT: return a->axis == b->axis;
    case OP_SUM:
    case OP_MAX:
    case OP_MIN: return a->axes == b->axes;
    case OP_CONTRACT: return memcmp(a->labels, b->labels, sizeof(Labels)) == 0;
    case OP_SOLVE_TRIANGULAR: return a->lower == b->lower;
    case OP_ASSERT:
    case OP_CHECKED_INDEX:
        return a->check->status == b->check->status && a->check->limit == b->check->limit;
    case OP_CALL: return a->callee == b->callee;
    case OP_RESULT:
    case OP_PART: return a->position == b->position;
    default: return true;
    }
}

static bool same_node(const Node *a, const Node *b) {
    if (a->op != b->op || a->operand_count != b->operand_count || !same_type(a->type, b->type))
        return false;
    for (int i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i]) return false;
    return same_attributes(a, b);
}

static Node **bucket_of(const Graph *graph, const Node *node) {
    return &graph->buckets[hash_node(node) & (uint64_t)(graph->bucket_count - 1)];
}

static void enter_bucket(Graph *graph, Node *node) {
    Node **bucket = bucket_of(graph, node);
    node->same_hash = *bucket;
    *bucket = node;
}

static void grow_buckets(Graph *graph) {
    Node **old = graph->buckets;
    int old_count = graph->bucket_count;
    graph->bucket_count = old_count ? 4 * old_count : FIRST_BUCKET_COUNT;
    graph->buckets = NEW_ARRAY(graph->memory, Node *, graph->bucket_count);
    for (int i = 0; i < old_count; i++) {
        while (old[i]) {
            Node *node = old[i];
            old[i] = node->same_hash;
            enter_bucket(graph, node);
        }
    }
}

static Node *find_visible(const Builder *b, const Node *draft) {
    for (Node **link = bucket_of(b->graph, draft); *link;) {
        Node *node = *link;
        if (!node->region->is_open && !is_exit(node->op))
            *link = node->same_hash; /* out of sight, so that chains stay short */
        else if (same_node(node, draft) &&
                 (is_exit(node->op) || region_contains(node->region, b->region)))
            return node;
        else
            link = &node->same_hash;
    }
    return NULL;
}

/* If a loop makes no trip, its checks must not fail, and its indices and divisors need not be in
 * range. */
static bool needs_a_trip(const Node *draft) {
    if (draft->op == OP_FLOOR_DIV || draft->op == OP_MOD)
        return !is_float(draft->type.dtype) && draft->operands[1]->op != OP_CONSTANT;
    if (draft->op != OP_TAKE && draft->op != OP_PUT && draft->op != OP_PUT_ADD)
        return is_check(draft->op);
    return draft->operand_count > (draft->op == OP_TAKE ? 1 : 2);
}

static Region *region_for(const Builder *b, const Node *draft) {
    if (is_exit(draft->op) || draft->op == OP_PART) return draft->operands[0]->region;
    bool is_free = draft->op == OP_CONSTANT || draft->op == OP_IOTA || draft->op == OP_RESHAPE ||
                   (draft->op == OP_TAKE && draft->operand_count == 1);
    Region *home = is_free ? b->graph->root : b->region;
    while (home->kind == REGION_LOOP && !(home->loop.is_dynamic && needs_a_trip(draft)))
        home = home->parent;
    for (int i = 0; i < draft->operand_count; i++) {
        Region *region = draft->operands[i]->region;
        REQUIRE(b->cx, region->is_open);
        if (region->depth > home->depth) home = region;
    }
    return home;
}

Node *intern_node(Builder *b, const Node *draft) {
    Node *node = fold_node(b, draft);
    if (node) return node;
    if (b->graph->node_count >= b->graph->bucket_count) grow_buckets(b->graph);
    node = find_visible(b, draft);
    if (node) return node;
    node = create_node(b, draft, region_for(b, draft));
    if (node->op != OP_CONSTANT) PUSH(b->graph->memory, node->region->nodes, node);
    enter_bucket(b->graph, node);
    return node;
}
