/* Finds whether each carry of a loop only accumulates, so that its trips are independent. */
#include "opt/batch_plan.h"

#include <stdlib.h>

typedef struct {
    Context *cx;
    const BatchPlanner *planner;
    BatchPlan *plan;
    int unexplained; /* nodes that depend on a carry, and are not yet found on its way round */
} AccumulatorSearch;

static Node *carry_behind(const AccumulatorSearch *search, const Node *node) {
    return map_get(&search->plan->accumulators, node);
}

static void follow(AccumulatorSearch *search, const Node *node, Node *carry) {
    if (!carry) return;
    map_put(search->cx, &search->plan->accumulators, node, carry);
    search->unexplained++;
}

/* False if anything but a branch's merge reads two such values. */
static bool follow_region(AccumulatorSearch *search, const Region *region) {
    const bool *live = search->planner->live;
    bool is_inner = region != search->plan->body;
    FOR_EACH(carry, region->carries)
        if (live[carry->id])
            follow(search, carry, is_inner ? carry_behind(search, carry->operands[0]) : carry);
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        for (int i = 0; i < region_count(node); i++)
            if (!follow_region(search, node->regions[i])) return false;
        Node *carry = NULL;
        for (int i = 0; i < node->operand_count; i++) {
            Node *behind = carry_behind(search, node->operands[i]);
            if (behind && carry && node->op != OP_MERGE) return false;
            if (behind) carry = behind;
        }
        follow(search, node, carry);
    }
    FOR_EACH(carry, region->carries)
        if (live[carry->id] &&
            carry_behind(search, carry) != carry_behind(search, carry->operands[1]))
            return false;
    return true;
}

/* The accumulator before this update of it, or NULL if the node is no such update. */
static Node *before_update(AccumulatorSearch *search, const Node *node) {
    Op op = node->op == OP_SUB || node->op == OP_PUT_ADD ? OP_ADD : node->op;
    if (op != OP_ADD && op != OP_PUT && op != OP_MAXIMUM && op != OP_MINIMUM) return NULL;
    if (op == OP_PUT && node->region != search->plan->body) return NULL;
    Node *carry = carry_behind(search, node);
    const OpInfo *earlier = map_get(&search->plan->ops, carry);
    if (earlier && earlier != &op_table[op]) return NULL;
    map_put(search->cx, &search->plan->ops, carry, &op_table[op]);
    if (carry_behind(search, node->operands[0])) return node->operands[0];
    return op_table[node->op].commutes ? node->operands[1] : NULL;
}

/* Goes back from `value` to the accumulator as the region began with it; or NULL. */
static Node *trace_back(AccumulatorSearch *search, Node *value, const Region *region) {
    while (value && value->region == region && value->op != OP_CARRY) {
        if (!carry_behind(search, value)) return NULL;
        search->unexplained--;
        Node *const *operands = value->operands;
        if (value->op == OP_MERGE) {
            value = trace_back(search, operands[1], operands[0]->regions[0]);
            if (value != trace_back(search, operands[2], operands[0]->regions[1])) return NULL;
        } else if (value->op == OP_FINAL) {
            Node *inner = operands[1];
            if (trace_back(search, inner->operands[1], inner->region) != inner) return NULL;
            search->unexplained--;
            value = inner->operands[0];
        } else {
            value = before_update(search, value);
        }
    }
    return value;
}

static bool index_step(const Region *body, const Map *varying, const Node *index, int depth,
                       int64_t *step) {
    *step = index == body->counter;
    if (index->type.rank) return false;
    if (*step || !map_get(varying, index)) return true;
    bool scales = index->op == OP_MUL && index->operands[1]->op == OP_CONSTANT;
    if (!depth || (index->op != OP_ADD && index->op != OP_SUB && !scales)) return false;
    int64_t steps[2];
    for (int i = 0; i < 2; i++)
        if (!index_step(body, varying, index->operands[i], depth - 1, &steps[i])) return false;
    *step = scales                ? steps[0] * constant_element(index->operands[1], 0).whole
            : index->op == OP_ADD ? steps[0] + steps[1]
                                  : steps[0] - steps[1];
    return llabs(*step) <= INT16_MAX;
}

bool find_index_step(const Region *body, const Map *varying, const Node *index, int64_t *step) {
    enum { DEEPEST_STEPPED_INDEX = 6 };
    return index_step(body, varying, index, DEEPEST_STEPPED_INDEX, step);
}

/* The index without the constants that are added to it, which go to `offset`. */
static const Node *index_stem(const Node *index, int64_t *offset) {
    while (index->op == OP_ADD && !index->type.rank && index->operands[1]->op == OP_CONSTANT) {
        *offset += constant_element(index->operands[1], 0).whole;
        index = index->operands[0];
    }
    return index;
}

/* Whether, along this axis, each trip writes within a window that no other trip touches. */
static bool writes_apart(const BatchPlan *plan, const Node *carry, int axis) {
    const Node *stem = NULL;
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (const Node *put = carry->operands[1]; put != carry; put = put->operands[0]) {
        const AxisMap *map = &put->map[axis];
        if (!map->index_operand) return false;
        int64_t low = map->offset;
        const Node *own = index_stem(put->operands[map->index_operand], &low);
        if (stem && own != stem) return false;
        stem = own;
        int64_t high = low;
        for (int j = 0; j < view_type(put).rank; j++)
            *(map->steps[j] < 0 ? &low : &high) += map->steps[j] * (view_type(put).dims[j] - 1);
        if (low < least) least = low;
        if (high > most) most = high;
    }
    int64_t step = 0;
    return stem && find_index_step(plan->body, &plan->varying, stem, &step) &&
           llabs(step) > most - least;
}

/* A batch makes each PUT for all its trips in turn, and the last write to an element must stay the
 * last. */
static bool keeps_last_writes(const BatchPlan *plan, const Node *carry) {
    for (const Node *put = carry->operands[1]; put != carry; put = put->operands[0])
        if (put->op != OP_PUT) return false;
    for (int axis = 0; axis < carry->type.rank; axis++)
        if (writes_apart(plan, carry, axis)) return true;
    return !plan->body->loop.reversed && carry->operands[1]->operands[0] == carry;
}

bool find_accumulators(Context *cx, const BatchPlanner *planner, BatchPlan *plan) {
    AccumulatorSearch search = {cx, planner, plan, 0};
    const Region *body = plan->body;
    if (!follow_region(&search, body)) return false;
    FOR_EACH(carry, body->carries) {
        if (!planner->live[carry->id]) continue;
        if (trace_back(&search, carry->operands[1], body) != carry) return false;
        if (accumulating_op(plan, carry) == OP_PUT && !keeps_last_writes(plan, carry)) return false;
        search.unexplained--;
    }
    FOR_EACH(exit, exits_of(&planner->exits, body->owner))
        if (exit->op == OP_STACK && carry_behind(&search, exit->operands[1])) return false;
    return search.unexplained == 0;
}
