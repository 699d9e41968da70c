#include "opt/lane_packs.h"

#include <string.h>

enum { DEEPEST_PACK = 400, LOOK_AHEAD = 3, ALL_LANES = 0xff };

/* In additions. */
static const double BROADCAST_COST = 0.4;
static const double INSERTION_COST = 1.5;
static const double EXTRACTION_COST = 0.2;
static const double LEAST_SAVING = 12;

/* The tables are by id, and serve all regions. */
typedef struct {
    Context *cx;
    const Target *target;
    const int *uses;
    int *uses_seen;
    uint8_t *owners; /* the lanes that need the node; all, if anything else does */
    bool *stays_scalar;
    Map found;

    /* Of the region in hand. */
    const Region *region;
    int lanes, lane_axis;
    Map packs; /* by first scalar */
    double cost;
    double scalar_cost; /* of all that lanes own: past it, packs cannot pay */
} PackSearch;

bool is_broadcast(const LanePack *pack) {
    for (int lane = 1; lane < pack->lanes; lane++)
        if (pack->scalars[lane] != pack->scalars[0]) return false;
    return true;
}

static bool can_pack(const Node *node) {
    bool is_arithmetic = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL ||
                         node->op == OP_DIV || node->op == OP_NEG || node->op == OP_MUL_MASKED;
    return is_arithmetic && !node->type.rank && is_float(node->type.dtype);
}

static bool is_one_element(const Node *part) {
    return part->op == OP_TAKE && !part->operands[0]->type.rank && element_count(part->type) == 1;
}

static bool is_owned_by(const PackSearch *search, const Node *node, int lane) {
    return node && node->region == search->region && can_pack(node) &&
           search->owners[node->id] == 1U << lane;
}

/* An operand that both share counts for more than all that lies deeper. */
static int likeness(const PackSearch *search, const Node *a, const Node *b, int lane, int depth) {
    if (a == b) return 4 << 2 * depth;
    if (!can_pack(a) || a->op != b->op || !is_owned_by(search, b, lane)) return 0;
    if (!depth) return 1;
    int best = 0;
    for (int swaps = 0; swaps <= op_table[a->op].commutes; swaps++) {
        int score = 0;
        for (int i = 0; i < a->operand_count; i++)
            score += likeness(search, a->operands[i], b->operands[i ^ swaps], lane, depth - 1);
        if (score > best) best = score;
    }
    return 1 + best;
}

/* The operands that would make the lane's scalar by the leader's op. One row's sum may lack a term
 * that is zero there. */
static bool align_operands(const PackSearch *search, const Node *leader, Node *scalar, int lane,
                           Node **operands) {
    Node *const *like = leader->operands;
    bool has_op = is_owned_by(search, scalar, lane) && scalar->op == leader->op;
    if (!scalar || (!has_op && leader->op != OP_ADD)) return false;
    operands[0] = has_op ? scalar->operands[0] : scalar;
    operands[1] = has_op && scalar->operand_count > 1 ? scalar->operands[1] : NULL;
    if (!op_table[leader->op].commutes) return true;
    int scores[2] = {0};
    for (int swaps = 0; swaps < 2; swaps++)
        for (int i = 0; i < 2 && operands[i]; i++)
            scores[swaps] += likeness(search, like[i ^ swaps], operands[i], lane, LOOK_AHEAD);
    if (scores[1] > scores[0]) {
        Node *first = operands[0];
        operands[0] = operands[1];
        operands[1] = first;
    }
    return has_op || scores[0] || scores[1];
}

static LanePack *pack_of(PackSearch *search, Node *const *scalars, int depth);

static bool follow_leader(PackSearch *search, LanePack *pack, int leading, int depth) {
    const Node *leader = pack->scalars[leading];
    if (depth > DEEPEST_PACK || search->cost > search->scalar_cost ||
        !is_owned_by(search, leader, leading))
        return false;
    Node *operands[2][MOST_PACKED_LANES] = {{0}};
    for (int lane = 0; lane < pack->lanes; lane++) {
        Node *own[2] = {leader->operands[0], leader->operands[leader->operand_count - 1]};
        if (lane != leading && !align_operands(search, leader, pack->scalars[lane], lane, own))
            return false;
        for (int i = 0; i < 2; i++) operands[i][lane] = own[i];
    }
    pack->leader = leader;
    search->cost += op_table[leader->op].cost;
    for (int i = 0; i < leader->operand_count; i++)
        pack->operands[i] = pack_of(search, operands[i], depth + 1);
    return true;
}

static void keep_scalar(PackSearch *search, const Node *scalar) {
    if (scalar && scalar->region == search->region) search->stays_scalar[scalar->id] = true;
}

static LanePack *pack_of(PackSearch *search, Node *const *scalars, int depth) {
    const Node *key = NULL;
    for (int lane = 0; !key && lane < search->lanes; lane++) key = scalars[lane];
    LanePack *first = map_get(&search->packs, key);
    for (LanePack *known = first; known; known = known->next)
        if (memcmp(known->scalars, scalars, sizeof known->scalars) == 0) return known;
    LanePack *pack = NEW(search->cx, LanePack);
    *pack = (LanePack){search->lanes, .next = first};
    memcpy(pack->scalars, scalars, sizeof pack->scalars);
    map_put(search->cx, &search->packs, key, pack);
    for (int lane = 0; lane < pack->lanes; lane++)
        if (follow_leader(search, pack, lane, depth)) return pack;
    for (int lane = 0; lane < pack->lanes; lane++) {
        keep_scalar(search, scalars[lane]);
        if (scalars[lane] && scalars[lane]->op != OP_CONSTANT)
            search->cost += is_broadcast(pack) ? BROADCAST_COST / pack->lanes : INSERTION_COST;
    }
    return pack;
}

/* A matrix that is a list of scalars, read row by row. */
static bool is_listed_matrix(const PackSearch *search, const Node *node) {
    if (node->op != OP_TAKE || node->type.rank != 2 || node->operand_count > 1) return false;
    const Node *list = node->operands[0];
    return list->op == OP_CONCAT && list->region == search->region && list->type.rank == 1 &&
           is_float(list->type.dtype) && element_count(list->type) == element_count(node->type) &&
           node->map[0].steps[0] == node->type.dims[1] && node->map[0].steps[1] == 1;
}

/* Those with as many rows, or columns, as the largest has on its shorter side. */
static Nodes choose_matrices(PackSearch *search) {
    Nodes all = {0};
    const Node *largest = NULL;
    FOR_EACH(node, search->region->nodes) {
        if (!search->uses[node->id] || !is_listed_matrix(search, node)) continue;
        PUSH(search->cx, all, node);
        if (!largest || element_count(node->type) > element_count(largest->type)) largest = node;
    }
    Nodes chosen = {0};
    if (!largest) return chosen;
    search->lane_axis = largest->type.dims[1] < largest->type.dims[0];
    int64_t lanes = largest->type.dims[search->lane_axis];
    if (lanes < 2 || lanes > MOST_PACKED_LANES ||
        lanes * dtypes[largest->type.dtype].bytes > search->target->vector_bytes)
        return chosen;
    search->lanes = (int)lanes;
    Map is_chosen = {0};
    FOR_EACH(node, all) {
        if (node->type.dims[search->lane_axis] != lanes || map_get(&is_chosen, node->operands[0]))
            continue;
        map_put(search->cx, &is_chosen, node->operands[0], node);
        PUSH(search->cx, chosen, node);
    }
    return chosen;
}

/* For each lane of each of the matrix's vectors, the operand of its list that holds the element. */
static int *operands_by_lane(const PackSearch *search, const Node *matrix) {
    const Node *list = matrix->operands[0];
    int64_t columns = matrix->type.dims[1];
    int *places = NEW_ARRAY(search->cx, int, element_count(list->type));
    for (int i = 0, position = 0; i < list->operand_count; i++)
        for (int64_t left = element_count(list->operands[i]->type); left; left--, position++)
            places[search->lane_axis ? position
                                     : position % columns * search->lanes + position / columns] = i;
    return places;
}

static void note_use(PackSearch *search, const Node *operand, unsigned owners) {
    if (operand->region != search->region) return;
    search->owners[operand->id] |= (uint8_t)owners;
    search->uses_seen[operand->id]++;
}

static void find_owners(PackSearch *search, Nodes matrices) {
    FOR_EACH(matrix, matrices) {
        const int *places = operands_by_lane(search, matrix);
        for (int i = 0; i < element_count(matrix->type); i++) {
            const Node *part = matrix->operands[0]->operands[places[i]];
            if (is_one_element(part)) note_use(search, part, 1U << i % search->lanes);
        }
    }
    for (int place = search->region->nodes.count - 1; place >= 0; place--) {
        const Node *node = search->region->nodes.items[place];
        if (search->uses_seen[node->id] < search->uses[node->id])
            search->owners[node->id] = ALL_LANES;
        if (!search->uses[node->id] || !(can_pack(node) || is_one_element(node))) continue;
        for (int i = 0; i < node->operand_count; i++)
            note_use(search, node->operands[i], search->owners[node->id]);
    }
}

static PackedMatrix pack_matrix(PackSearch *search, const Node *matrix) {
    const Node *list = matrix->operands[0];
    PackedMatrix packed = {list, NEW_ARRAY(search->cx, LaneOfPack, list->operand_count)};
    const int *places = operands_by_lane(search, matrix);
    for (int64_t left = element_count(list->type); left;
         left -= search->lanes, places += search->lanes) {
        Node *scalars[MOST_PACKED_LANES] = {0};
        bool is_owned = true;
        for (int lane = 0; lane < search->lanes; lane++) {
            const Node *part = list->operands[places[lane]];
            scalars[lane] = is_one_element(part) ? part->operands[0] : NULL;
            is_owned &= is_owned_by(search, scalars[lane], lane);
        }
        LanePack *pack = is_owned ? pack_of(search, scalars, 0) : NULL;
        for (int lane = 0; lane < search->lanes; lane++) {
            if (!pack || !pack->leader) {
                keep_scalar(search, scalars[lane]);
                continue;
            }
            packed.parts[places[lane]] = (LaneOfPack){pack, lane};
            search->cost += EXTRACTION_COST;
        }
    }
    return packed;
}

/* Of the scalars that one lane owns, and that nothing needs any more. */
static double cost_saved(PackSearch *search) {
    double saved = 0;
    for (int place = search->region->nodes.count - 1; place >= 0; place--) {
        const Node *node = search->region->nodes.items[place];
        if (!can_pack(node) || __builtin_popcount(search->owners[node->id]) != 1) continue;
        if (!search->stays_scalar[node->id]) saved += op_table[node->op].cost;
        for (int i = 0; search->stays_scalar[node->id] && i < node->operand_count; i++)
            keep_scalar(search, node->operands[i]);
    }
    return saved;
}

static void search_region(PackSearch *search, const Region *region) {
    FOR_EACH(node, region->nodes)
        for (int i = 0; search->uses[node->id] && i < region_count(node); i++)
            search_region(search, node->regions[i]);
    search->region = region;
    search->packs = (Map){0};
    search->cost = 0;
    Nodes matrices = choose_matrices(search);
    if (!matrices.count) return;
    find_owners(search, matrices);
    search->scalar_cost = cost_saved(search);
    PackedMatrix *packed = NEW_ARRAY(search->cx, PackedMatrix, matrices.count);
    FOR_EACH_INDEXED(i, matrix, matrices) packed[i] = pack_matrix(search, matrix);
    if (cost_saved(search) < 1.1 * search->cost + LEAST_SAVING) return;
    for (int i = 0; i < matrices.count; i++)
        map_put(search->cx, &search->found, packed[i].concat, &packed[i]);
}

Map find_packed_matrices(Context *cx, const Graph *graph, const Target *target) {
    PackSearch search = {cx,
                         target,
                         tally_uses(cx, graph),
                         NEW_ARRAY(cx, int, graph->node_count),
                         NEW_ARRAY(cx, uint8_t, graph->node_count),
                         NEW_ARRAY(cx, bool, graph->node_count),
                         .found = {0}};
    search_region(&search, graph->root);
    return search.found;
}
