/* Applies the chain rule to lists of entries, from the loops that have a small Jacobian on each
 * trip (stage_slots.h) to the map's value. What lies before those loops or beside them is found by
 * colouring (compress.c), and so is the whole if that is cheaper. */
#include "sparse/linear_map.h"

enum { MOST_CHAINED_NODES = 256, GREATEST_FILL = 2, FREE_TERMS = 64 };

typedef struct {
    Sparsifier *s;
    Node *seed;
    const Activity *activity;
    Map stages;       /* StageBlocks, by loop */
    Map follows_loop; /* nodes that the chain rule can reach from stages */
    Map only_moves;   /* nodes that are views of the seed */
    Map matrices;
    Nodes compressed;
    int chained;
} MapChain;

static bool has_known_view(const MapChain *chain, Node *node) {
    for (int i = node->op == OP_TAKE ? 1 : 2; i < node->operand_count; i++) {
        const Cells *index = cells_of(chain->s->dependence, node->operands[i]);
        for (int64_t k = 0; k < index->count; k++)
            if (!is_known_cell(cell_at(index, k))) return false;
    }
    return true;
}

static bool has_simple_slopes(const Node *node) {
    switch (node->op) {
    case OP_RESHAPE:
    case OP_CONCAT:
    case OP_TAKE:
    case OP_PUT:
    case OP_PUT_ADD:
    case OP_SUM: return true;
    default: return is_elementwise(node->op);
    }
}

static void classify(MapChain *chain, Node *node) {
    Context *cx = chain->s->cx;
    if (node->op == OP_LOOP) {
        StageBlocks *blocks =
            differentiate_stages(chain->s, chain->activity, node, chain->seed->type.dtype);
        map_put(cx, &chain->stages, node, blocks);
        FOR_EACH(exit, active_exits(chain->activity, node))
            map_put(cx, &chain->follows_loop, exit, blocks);
    }
    if (!has_simple_slopes(node)) return;
    bool follows = false;
    for (int i = 0; i < node->operand_count; i++)
        follows |= map_get(&chain->follows_loop, node->operands[i]) != NULL;
    bool moves = (node->op == OP_TAKE || node->op == OP_RESHAPE) &&
                 map_get(&chain->only_moves, node->operands[0]);
    if ((follows || moves) && (!has_map(node->op) || has_known_view(chain, node)))
        map_put(cx, follows ? &chain->follows_loop : &chain->only_moves, node, node);
}

/* The nodes that a chained one is made from. */
static Nodes inputs_of(const MapChain *chain, const Node *node) {
    Context *cx = chain->s->cx;
    Nodes inputs = {0};
    if (!is_exit(node->op)) {
        for (int i = 0; i < node->operand_count; i++) PUSH(cx, inputs, node->operands[i]);
        return inputs;
    }
    FOR_EACH(block, *(StageBlocks *)map_get(&chain->stages, node->operands[0]))
        if (block.exit == node) PUSH(cx, inputs, block.tensor);
    if (node->op == OP_FINAL) PUSH(cx, inputs, node->operands[1]->operands[0]);
    return inputs;
}

static void find_compressed(MapChain *chain, Node *node, Map *seen) {
    if (node == chain->seed || !is_active(chain->activity, node) || map_get(seen, node)) return;
    map_put(chain->s->cx, seen, node, node);
    if (!map_get(&chain->follows_loop, node) && !map_get(&chain->only_moves, node)) {
        PUSH(chain->s->cx, chain->compressed, node);
    } else if (++chain->chained <= MOST_CHAINED_NODES) {
        Nodes inputs = inputs_of(chain, node);
        FOR_EACH(input, inputs) find_compressed(chain, input, seen);
    }
}

static const SparseEntry ONE = {.source = SOURCE_OF_ONES};

static SparseEntries identity(Sparsifier *s, int64_t size) {
    SparseEntries matrix = new_entries(s, size);
    for (int64_t i = 0; i < size; i++) add_entry(&matrix, i * size + i, ONE);
    return matrix;
}

/* The node is linear, so its slope by an operand is its value on ones there and zeros elsewhere. */
static SparseEntries elementwise_slopes(const MapChain *chain, const Node *node, int operand) {
    Sparsifier *s = chain->s;
    Node *operands[3] = {0};
    for (int i = 0; i < node->operand_count; i++) {
        Node *given = operands[i] = node->operands[i];
        if (is_active(chain->activity, given))
            operands[i] = build_full(s->b, given->type, i == operand);
    }
    Node *slopes = build_like(s->b, node, operands);
    const Cells *cells = cells_of(s->dependence, slopes);
    int source = add_source(s, slopes, NULL);
    SparseEntries matrix = new_entries(s, cells->count);
    for (int32_t i = 0; i < cells->count; i++) {
        double slope = cell_at(cells, i).real;
        if (slope != 0)
            add_entry(&matrix, i * cells->count + i,
                      slope == 1 ? ONE : (SparseEntry){0, source, i});
    }
    return matrix;
}

static SparseEntries view_slopes(Sparsifier *s, const Node *node, int operand) {
    int64_t count = element_count(view_type(node)), size = element_count(node->type);
    int64_t columns = element_count(node->operands[operand]->type);
    int32_t *positions = NEW_ARRAY(s->cx, int32_t, count);
    find_viewed_positions(s->dependence, node, positions, 1);
    bool *is_overwritten = NEW_ARRAY(s->cx, bool, size);
    SparseEntries matrix = new_entries(s, operand ? count : size);
    for (int64_t i = 0; i < count; i++) {
        int64_t k = node->op == OP_PUT ? count - 1 - i : i, at = positions[k];
        if (at < 0) continue;
        if (node->op == OP_TAKE) add_entry(&matrix, k * columns + at, ONE);
        if (operand && !is_overwritten[at]) add_entry(&matrix, at * columns + k, ONE);
        if (node->op == OP_PUT) is_overwritten[at] = true;
    }
    for (int64_t i = 0; node->op != OP_TAKE && !operand && i < size; i++)
        if (!is_overwritten[i]) add_entry(&matrix, i * columns + i, ONE);
    return matrix;
}

/* The matrix of a node by one of those that inputs_of lists. */
static SparseEntries slopes_of(const MapChain *chain, const Node *node, int input) {
    Sparsifier *s = chain->s;
    int64_t size = element_count(node->type);
    if (is_elementwise(node->op)) return elementwise_slopes(chain, node, input);
    if (has_map(node->op)) return view_slopes(s, node, input);
    if (is_exit(node->op)) {
        FOR_EACH(block, *(StageBlocks *)map_get(&chain->stages, node->operands[0]))
            if (block.exit == node && !input--) return block.entries;
        return identity(s, size);
    }
    int64_t columns = element_count(node->operands[input]->type);
    SparseEntries matrix = new_entries(s, columns);
    if (node->op == OP_CONCAT) {
        const PartPosition *parts = concat_positions(s->cx, node);
        for (int64_t i = 0; i < size; i++)
            if (parts[i].part == input) add_entry(&matrix, i * columns + parts[i].position, ONE);
        return matrix;
    }
    Terms terms = term_positions(s->cx, node);
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < terms.count; j++)
            add_entry(&matrix, i * columns + terms.first[0][i] + terms.offsets[0][j], ONE);
    return matrix;
}

static bool passes_entries_on(const Node *node, int input, int input_count) {
    return node->op == OP_RESHAPE || node->op == OP_ADD || node->op == OP_CONVERT ||
           (!input && (node->op == OP_SUB || node->op == OP_PUT_ADD)) ||
           (node->op == OP_FINAL && input == input_count - 1);
}

/* NULL if a product has too many terms. */
static const SparseEntries *chain_matrix(MapChain *chain, const Node *node) {
    Sparsifier *s = chain->s;
    SparseEntries *matrix = map_get(&chain->matrices, node);
    if (matrix) return matrix;
    matrix = NEW(s->cx, SparseEntries);
    int64_t columns = element_count(chain->seed->type);
    if (node == chain->seed) *matrix = identity(s, columns);
    Nodes inputs = node == chain->seed ? (Nodes){0} : inputs_of(chain, node);
    SparseEntries *terms = NEW_ARRAY(s->cx, SparseEntries, inputs.count);
    FOR_EACH_INDEXED(i, input, inputs) {
        if (!is_active(chain->activity, input)) continue;
        const SparseEntries *inner = chain_matrix(chain, input);
        if (!inner) return NULL;
        terms[i] = passes_entries_on(node, i, inputs.count) ? *inner : slopes_of(chain, node, i);
        if (passes_entries_on(node, i, inputs.count) || input == chain->seed) continue;
        SparseProduct product = {terms[i], *inner,         element_count(input->type),
                                 columns,  OP_MUL_OR_ZERO, chain->seed->type.dtype};
        int64_t most = GREATEST_FILL * ((int64_t)terms[i].count + inner->count) + FREE_TERMS;
        if (!multiply_entries(s, product, most, &terms[i])) return NULL;
    }
    if (inputs.count) *matrix = join_entries(s, terms, inputs.count);
    map_put(s->cx, &chain->matrices, node, matrix);
    return matrix;
}

/* NULL if the chain rule would cost too much. */
static const SparseEntries *chain_through_stages(Sparsifier *s, Node *value, Node *seed) {
    Nodes values = nodes_at(&value, 1);
    DiffState search = {s->cx, .at = s->b->at};
    MapChain chain = {s, seed,
                      .activity = find_activity(&search, values, nodes_at(&seed, 1), s->b->region)};
    if (!is_active(chain.activity, value)) return NEW(s->cx, SparseEntries);
    map_put(s->cx, &chain.only_moves, seed, seed);
    FOR_EACH(node, chain.activity->outer) classify(&chain, node);
    find_compressed(&chain, value, &(Map){0});
    if (chain.chained > MOST_CHAINED_NODES) return NULL;
    SparseEntries *matrices =
        chain.compressed.count ? compress_map(s, chain.compressed, seed) : NULL;
    FOR_EACH_INDEXED(i, node, chain.compressed) map_put(s->cx, &chain.matrices, node, &matrices[i]);
    return chain_matrix(&chain, value);
}

SparseEntries matrix_of_map(Sparsifier *s, Node *value, Node *seed) {
    Context *lasting = s->cx, *scratch = s->cx = open_scratch(lasting);
    const SparseEntries *chained = chain_through_stages(s, value, seed);
    s->cx = lasting;
    SparseEntries matrix = new_entries(s, chained ? chained->count : 0);
    for (int i = 0; chained && i < chained->count; i++)
        matrix.items[matrix.count++] = chained->items[i];
    close_scratch(scratch);
    return chained ? matrix : *compress_map(s, nodes_at(&value, 1), seed);
}
