#include "opt/batch_plan.h"

#include "graph/element_positions.h"

#include <math.h>

enum {
    FEWEST_TRIPS = 4,
    MOST_ELEMENTS_IN_A_BATCH = 1 << 20,
    /* A strip is short, so that it stays in the nearest cache and leaves few trips over. */
    MOST_ELEMENTS_IN_A_STRIP = 1 << 16,
    DYNAMIC_STRIP_TRIPS = 64,
    VECTORS_IN_A_STRIP = 16,
    MOST_TENSOR_NODES = 1500,
    /* Shorter scalar code is one fused kernel anyway, or waits on its own results in a loop. */
    FEWEST_NODES_FOR_REGISTERS = 16,
    FEWEST_LOOP_NODES_FOR_REGISTERS = 64,
    LIKELY_INNER_TRIPS = 16,
    DEEPEST_BOUNDED_INDEX = 6,
};

/* In additions. */
static const double BRANCH_COST = 4;
static const double LANE_SUM_COST = 6;
static const double GATHER_COST = 2;
static const double DEAREST_UNGUARDED_ARM = 48;

typedef struct {
    double alone, batched; /* for one trip */
    double work;           /* of one run, as scalar code */
    int nodes;
    bool needs_a_trip; /* it could fail, stray or spin if run for none */
} RegionCost;

typedef struct {
    Context *cx;
    const BatchPlanner *planner;
    BatchPlan *plan;
    int widest_bytes, scalars, tensors;
    int64_t most_elements;
    bool has_short_loop;
    VECTOR(const Node *) plain_views; /* those that every trip uses */
} BatchSurvey;

static bool varies(const BatchSurvey *survey, const Node *node) {
    return map_get(&survey->plan->varying, node);
}

static bool can_batch_op(Op op) {
    return has_trait(op, TRAIT_BATCHES) || op == OP_LOOP || op == OP_BRANCH || op == OP_MERGE ||
           op == OP_FINAL || op == OP_STACK || op == OP_TRIP_COUNT;
}

static bool mark_varying(BatchSurvey *survey, const Region *region) {
    const bool *live = survey->planner->live;
    Map *varying = &survey->plan->varying;
    FOR_EACH(carry, region->carries) map_put(survey->cx, varying, carry, carry);
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        if (!can_batch_op(node->op)) return false;
        survey->plan->is_straight &= !is_owner(node->op);
        for (int i = 0; i < region_count(node); i++)
            if (!mark_varying(survey, node->regions[i])) return false;
        bool differs = is_exit(node->op);
        for (int i = 0; i < node->operand_count; i++) differs |= varies(survey, node->operands[i]);
        if (differs) map_put(survey->cx, varying, node, node);
    }
    return true;
}

static Type handled_type(const BatchSurvey *survey, const Node *node) {
    bool accumulates = map_get(&survey->plan->accumulators, node);
    if (accumulates && has_map(node->op)) return view_type(node);
    return accumulates && !is_elementwise(node->op) ? scalar_type(node->type.dtype) : node->type;
}

static bool note_size(BatchSurvey *survey, Type type) {
    if (element_count(type) > survey->most_elements) survey->most_elements = element_count(type);
    if (dtypes[type.dtype].bytes > survey->widest_bytes) survey->widest_bytes = 8;
    return type.rank < MAX_RANK / 2;
}

static bool measure_sizes(BatchSurvey *survey, const Region *region) {
    FOR_EACH(node, region->nodes) {
        if (!survey->planner->live[node->id]) continue;
        for (int i = 0; i < region_count(node); i++)
            if (!measure_sizes(survey, node->regions[i])) return false;
        if (!varies(survey, node) || is_owner(node->op)) continue;
        Type type = handled_type(survey, node);
        if (!note_size(survey, type)) return false;
        if (is_elementwise(node->op) || is_reduction(node->op))
            ++*(type.rank || is_reduction(node->op) ? &survey->tensors : &survey->scalars);
        if (has_map(node->op) && region == survey->plan->body && node->operand_count > 1)
            PUSH(survey->cx, survey->plain_views, node);
    }
    return true;
}

typedef struct {
    double least, most;
} IndexBounds;

static IndexBounds bounds_of(const Node *index, int depth) {
    IndexBounds unknown = {INT32_MIN, INT32_MAX};
    if (index->type.rank) return unknown;
    if (index->op == OP_COUNTER) return (IndexBounds){0, (double)index->region->loop.trips - 1};
    if (index->op == OP_CONSTANT) {
        double value = (double)constant_element(index, 0).whole;
        return (IndexBounds){value, value};
    }
    if (!depth || (index->op != OP_ADD && index->op != OP_SUB && index->op != OP_MUL))
        return unknown;
    IndexBounds x = bounds_of(index->operands[0], depth - 1);
    IndexBounds y = bounds_of(index->operands[1], depth - 1);
    if (index->op == OP_ADD) return (IndexBounds){x.least + y.least, x.most + y.most};
    if (index->op == OP_SUB) return (IndexBounds){x.least - y.most, x.most - y.least};
    if (y.least != y.most) return unknown;
    return (IndexBounds){fmin(x.least * y.most, x.most * y.most),
                         fmax(x.least * y.most, x.most * y.most)};
}

static IndexBounds static_reach(const Node *view, int axis) {
    const AxisMap *map = &view->map[axis];
    IndexBounds reach = {(double)map->offset, (double)map->offset};
    for (int j = 0; j < view_type(view).rank; j++)
        *(map->steps[j] < 0 ? &reach.least : &reach.most) +=
            (double)(map->steps[j] * (view_type(view).dims[j] - 1));
    return reach;
}

/* Whether every trip goes to the same rows of a tensor with as many. */
static bool is_visited_anyway(const BatchSurvey *survey, const Node *view) {
    IndexBounds reach = static_reach(view, 0);
    FOR_EACH(plain, survey->plain_views) {
        int place = plain->operands[0]->type.rank ? plain->map[0].index_operand : 0;
        if (place && plain->operands[place] == view->operands[view->map[0].index_operand] &&
            !plain->operands[place]->type.rank &&
            plain->operands[0]->type.dims[0] == view->operands[0]->type.dims[0] &&
            static_reach(plain, 0).least <= reach.least &&
            static_reach(plain, 0).most >= reach.most)
            return true;
    }
    return false;
}

static bool is_in_range(const BatchSurvey *survey, const Node *view) {
    Type viewed = view->operands[0]->type;
    for (int axis = 0; axis < viewed.rank; axis++) {
        int place = view->map[axis].index_operand;
        if (!place || (axis == 0 && is_visited_anyway(survey, view))) continue;
        IndexBounds index = bounds_of(view->operands[place], DEEPEST_BOUNDED_INDEX);
        IndexBounds reach = static_reach(view, axis);
        if ((axis == 0 && survey->planner->may_have_lengths) || index.least + reach.least < 0 ||
            index.most + reach.most >= (double)viewed.dims[axis])
            return false;
    }
    return true;
}

static int lane_count(const BatchSurvey *survey) {
    return survey->planner->target->vector_bytes / survey->widest_bytes;
}

static double view_cost(const BatchSurvey *survey, const Node *view) {
    const Node *viewed = view->operands[0];
    bool has_fixed_layout = viewed->op == OP_INPUT || viewed->op == OP_CONSTANT;
    int64_t strides[MAX_RANK];
    dense_strides(viewed->type, strides);
    double cost = 1.0 / lane_count(survey);
    for (int axis = 0; axis < viewed->type.rank; axis++) {
        int place = view->map[axis].index_operand;
        int64_t step = 0;
        if (place && !find_index_step(survey->plan->body, &survey->plan->varying,
                                      view->operands[place], &step))
            return GATHER_COST;
        if (has_fixed_layout) step *= strides[axis];
        if (step != 0 && step != 1) cost = 1;
    }
    return cost;
}

bool goes_lane_by_lane(const Node *node) {
    bool divides = node->op == OP_MOD || node->op == OP_FLOOR_DIV;
    return node->type.dtype == I64 || (divides && !is_float(node->type.dtype));
}

static void add_node_cost(const BatchSurvey *survey, const Node *node, RegionCost *total) {
    double lanes = lane_count(survey);
    double points = (double)element_count(is_reduction(node->op) ? iteration_space(survey->cx, node)
                                          : has_map(node->op)    ? view_type(node)
                                                                 : handled_type(survey, node));
    double each = is_elementwise(node->op) ? op_table[node->op].cost : 1;
    bool goes_by_lane = goes_lane_by_lane(node);
    double alone = each * (goes_by_lane ? points : ceil(points / lanes));
    double batched = points * (has_map(node->op) ? view_cost(survey, node)
                               : goes_by_lane    ? each
                                                 : each / lanes);
    /* A shared factor is then loaded once for many trips. */
    if (node->op == OP_CONTRACT &&
        varies(survey, node->operands[0]) != varies(survey, node->operands[1]))
        batched /= 2;
    total->alone += alone;
    total->batched += varies(survey, node) ? batched : alone / lanes;
    total->work += each * points;
    total->nodes++;
}

static RegionCost region_cost(BatchSurvey *survey, const Region *region);

static void add_inner_cost(BatchSurvey *survey, const Region *inner, RegionCost *total) {
    RegionCost cost = region_cost(survey, inner);
    double runs = 1;
    if (inner->kind == REGION_LOOP) {
        runs = (double)inner->loop.trips;
        if (inner->loop.is_dynamic) runs = fmin(runs, LIKELY_INNER_TRIPS);
        if (diverges(survey->plan, inner)) cost.batched *= 2;
        /* The lanes could go to its trips instead. */
        BatchPlan own = holds_op(inner, OP_LOOP)
                            ? (BatchPlan){0}
                            : plan_batch(survey->cx, survey->planner, inner->owner);
        if (own.width) cost.alone = fmin(cost.alone, own.trip_cost + LANE_SUM_COST / runs);
        survey->has_short_loop |= cost.nodes < FEWEST_LOOP_NODES_FOR_REGISTERS;
        total->needs_a_trip |= cost.needs_a_trip || inner->loop.is_dynamic;
    } else {
        if (cost.needs_a_trip || cost.work > DEAREST_UNGUARDED_ARM)
            map_put(survey->cx, &survey->plan->guarded, inner, inner);
        cost.alone = (cost.alone + BRANCH_COST) / 2;
    }
    total->alone += runs * cost.alone;
    total->batched += runs * cost.batched;
    total->work += runs * cost.work;
    total->nodes += cost.nodes;
}

static RegionCost region_cost(BatchSurvey *survey, const Region *region) {
    RegionCost total = {0};
    FOR_EACH(node, region->nodes) {
        if (!survey->planner->live[node->id]) continue;
        for (int i = 0; i < region_count(node); i++)
            add_inner_cost(survey, node->regions[i], &total);
        if (!is_owner(node->op) && node->op != OP_FINAL) add_node_cost(survey, node, &total);
        total.needs_a_trip |= is_check(node->op);
        if (!has_map(node->op) || region == survey->plan->body) continue;
        if (is_in_range(survey, node))
            map_put(survey->cx, &survey->plan->in_range, node, node);
        else
            total.needs_a_trip = true;
    }
    return total;
}

static bool writes_into_a_carry(const BatchPlan *plan) {
    FOR_EACH(carry, plan->body->carries)
        if (accumulating_op(plan, carry) == OP_PUT) return true;
    return false;
}

/* Strips of at most `most` trips and of whole vectors, which overlap as little as they can. */
static int64_t even_width(int64_t trips, int64_t most, int64_t lanes) {
    if (most < lanes) return 0;
    most -= most % lanes;
    int64_t strips = (trips + most - 1) / most;
    int64_t width = ((trips + strips - 1) / strips + lanes - 1) / lanes * lanes;
    return width < trips ? width : trips;
}

static int64_t choose_width(BatchSurvey *survey) {
    BatchPlan *plan = survey->plan;
    LoopSpec loop = plan->body->loop;
    int64_t lanes = lane_count(survey);
    int64_t most = MOST_ELEMENTS_IN_A_STRIP / survey->most_elements;
    bool is_simple = plan->is_straight && !writes_into_a_carry(plan);
    if (lanes) {
        RegionCost cost = region_cost(survey, plan->body);
        double filled = fmin(1, (double)loop.trips / (double)lanes);
        plan->trip_cost = cost.batched / filled;
        if (!is_simple && plan->trip_cost >= 0.9 * cost.alone) return 0;
        int64_t widest = widest_vector_bytes(survey->planner->target) / survey->widest_bytes;
        plan->is_one_vector = survey->scalars >= FEWEST_NODES_FOR_REGISTERS &&
                              survey->scalars >= 4 * survey->tensors && !survey->has_short_loop &&
                              most >= widest;
        if (plan->is_one_vector) return widest < loop.trips ? widest : loop.trips;
    } else if (!is_simple || (loop.is_dynamic && plan->has_stacks)) {
        return 0;
    }
    if (survey->scalars + survey->tensors > MOST_TENSOR_NODES) return 0;
    if (loop.is_dynamic) return most >= DYNAMIC_STRIP_TRIPS ? DYNAMIC_STRIP_TRIPS : 0;
    if (plan->is_straight && survey->most_elements <= MOST_ELEMENTS_IN_A_BATCH / loop.trips)
        return loop.trips;
    if (!lanes) return 0;
    return even_width(loop.trips,
                      most < VECTORS_IN_A_STRIP * lanes ? most : VECTORS_IN_A_STRIP * lanes, lanes);
}

BatchPlan plan_batch(Context *cx, const BatchPlanner *planner, const Node *loop) {
    const Region *body = loop->regions[0];
    BatchPlan plan = {body, .is_straight = true};
    if (planner->target->saves_memory || body->loop.trips < FEWEST_TRIPS || body->condition ||
        body->loop.keeps_order || (body->loop.is_dynamic && !body->loop.count))
        return plan;
    BatchSurvey survey = {cx, planner, &plan, .widest_bytes = 4, .most_elements = 1};
    map_put(cx, &plan.varying, body->counter, body->counter);
    if (!mark_varying(&survey, body) || !find_accumulators(cx, planner, &plan) ||
        !measure_sizes(&survey, body))
        return plan;
    FOR_EACH(exit, exits_of(&planner->exits, loop)) {
        if (exit->op != OP_STACK) continue;
        if (!note_size(&survey, exit->operands[1]->type)) return plan;
        plan.has_stacks = true;
    }
    plan.has_tensors = survey.tensors;
    plan.width = choose_width(&survey);
    if (body->loop.is_dynamic && body->loop.trips < 2 * plan.width) plan.width = 0;
    plan.unrolls_strips =
        body->loop.is_basis && !body->loop.is_dynamic && plan.is_one_vector && plan.is_straight &&
        has_vector_variables(planner->target) && strip_count(&plan) <= MOST_UNROLLED_STRIPS &&
        strip_count(&plan) * survey.scalars <= 2L * planner->target->scalar_budget;
    return plan;
}

BatchPlanner new_batch_planner(Context *cx, const Graph *graph, const Target *target) {
    BatchPlanner planner = {target, find_live_nodes(cx, graph), find_exits(cx, graph), false};
    FOR_EACH(input, graph->inputs)
        planner.may_have_lengths |= same_type(input->type, scalar_type(I32));
    return planner;
}

static bool holds_tensors_in_lanes(Context *cx, const BatchPlanner *planner, const Region *region) {
    FOR_EACH(node, region->nodes) {
        if (!planner->live[node->id]) continue;
        BatchPlan plan = node->op == OP_LOOP ? plan_batch(cx, planner, node) : (BatchPlan){0};
        if (plan.is_one_vector && plan.has_tensors) return true;
        for (int i = 0; !plan.width && i < region_count(node); i++)
            if (holds_tensors_in_lanes(cx, planner, node->regions[i])) return true;
    }
    return false;
}

bool has_tensors_in_lanes(Context *cx, const Graph *graph, const Target *target) {
    if (!target->vector_bytes || !holds_op(graph->root, OP_LOOP)) return false;
    Context *scratch = open_scratch(cx);
    BatchPlanner planner = new_batch_planner(scratch, graph, target);
    bool found = holds_tensors_in_lanes(scratch, &planner, graph->root);
    close_scratch(scratch);
    return found;
}
