/* Decides which nodes are materialised in a buffer. Views become index arithmetic, and an
 * elementwise node whose elements are each used once is computed where it is used. */
#include "graph/element_positions.h"
#include "graph/ops.h"
#include "lower/passes.h"

enum {
    DEEPEST_TENSOR_EXPRESSION = 24,
    DEEPEST_SCALAR_EXPRESSION = 3, /* for the reader's sake */
    DEAREST_REPEATED_MASK = 6,
    DEAREST_REPEATED_INPUT = 3,
    LEAST_GROWTH = 4,
    LEAST_SWEEPS = 16,
    MOST_TERMS_OF_A_SHORT_PRODUCT = 10,
    SHARE_WORTH_RECOMPUTING = 8,
    FEWEST_ELEMENTS_JOINED_IN_PLACE = 1000, /* a smaller part is better put together in vectors */
};

/* How a node is used, looking through the views that are not stored. */
typedef struct {
    int users;
    bool is_reread;        /* one user reads an element more than once */
    bool is_swept;         /* a product reads each element many times */
    bool is_spread;        /* a user that is no product reads an element more than once */
    bool is_not_a_factor;  /* of a product, to some user */
    bool is_elsewhere;     /* used in another region */
    bool is_later;         /* used in the backward function */
    bool is_computed_with; /* and not just moved */
    bool is_ranked;        /* by a MAX or a MIN, whose result may be compared with it */
    bool is_compared;
    bool may_decide; /* something, by way of elementwise ops */
    bool is_joined;  /* into a large concatenation */
    bool needs_buffer;
    bool is_consumed; /* something would like to change it in place */
} UseSummary;

/* The cost of computing a node where it is used. */
typedef struct {
    int cost, depth;
    int64_t reads; /* elements */
    bool reads_workspace;
    bool reads_unsaved; /* workspace that the tape has no other reason to hold */
    bool adds_product;
    bool is_irregular; /* has a number in it, or an operation that is dear or not binary */
} InlineCost;

typedef struct {
    Context *cx;
    const Target *target;
    NodeFacts *facts;
    UseSummary *demands;
    InlineCost *inlined;
    const CallingConvention *convention;
    Nodes nodes; /* the live ones, each after its operands */
} Materialiser;

static void list_nodes(Materialiser *materialiser, const Region *region) {
    FOR_EACH(node, region->nodes) {
        if (!materialiser->facts[node->id].is_live) continue;
        for (int i = 0; i < region_count(node); i++) list_nodes(materialiser, node->regions[i]);
        PUSH(materialiser->cx, materialiser->nodes, node);
    }
    /* Last, as users of their next values. They are stored whatever their own users want. */
    FOR_EACH(carry, region->carries)
        if (materialiser->facts[carry->id].is_live)
            PUSH(materialiser->cx, materialiser->nodes, carry);
}

static bool is_view(Op op) {
    return op == OP_TAKE || op == OP_BARRIER || op == OP_RESHAPE;
}

static bool is_arithmetic(Op op) {
    return op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_MUL || op == OP_MUL_MASKED;
}

static bool is_used_once(UseSummary demand) {
    return demand.users <= 1 && !demand.is_reread && !demand.is_elsewhere && !demand.is_later;
}

static void mark_special_uses(Materialiser *materialiser, const Node *node) {
    UseSummary *demands = materialiser->demands;
    Node *const *operands = node->operands;
    switch (node->op) {
    case OP_CARRY:
        demands[operands[0]->id].is_consumed = true;
        demands[operands[1]->id].needs_buffer = true;
        break;
    case OP_PUT:
    case OP_PUT_ADD: demands[operands[0]->id].is_consumed = true; break;
    case OP_CALL:
    case OP_LOOP:
        for (int i = 0; i < node->operand_count; i++) demands[operands[i]->id].needs_buffer = true;
        break;
    case OP_RESHAPE:
    case OP_ASSERT:
    case OP_BRANCH: demands[operands[0]->id].needs_buffer = true; break;
    default: break;
    }
}

static bool is_gather(const Node *take) {
    for (int i = 1; i < take->operand_count; i++)
        if (take->operands[i]->type.rank) return true;
    return false;
}

static bool is_one_vector(const Materialiser *materialiser, Type type) {
    return element_count(type) * dtypes[type.dtype].bytes <=
           widest_vector_bytes(materialiser->target);
}

/* Whether it is a single vector that is read lane by lane. */
static bool assembles_one_vector(const Materialiser *materialiser, const Node *take) {
    if (take->type.rank != 1 || !is_one_vector(materialiser, take->type)) return false;
    int64_t steps[MAX_RANK];
    view_steps(take, steps);
    return is_gather(take) || (steps[0] != 0 && steps[0] != 1);
}

static bool should_store_view(const Materialiser *materialiser, const Node *view) {
    UseSummary demand = materialiser->demands[view->id];
    if (demand.needs_buffer) return true;
    if (view->op != OP_TAKE) return false;
    /* The tuned products want even strides. */
    if (demand.is_swept && is_gather(view) && !materialiser->target->saves_memory) return true;
    const Node *source = view->operands[0];
    if (view->type.rank == 0 && !is_used_once(demand))
        return source->op != OP_INPUT || view->operand_count > 1;
    if (!is_used_once(demand) && assembles_one_vector(materialiser, view)) return true;
    /* Reading the part first lets the whole be updated in place. */
    return materialiser->demands[source->id].is_consumed && source->op != OP_CONSTANT &&
           element_count(view->type) <= element_count(source->type) / 2;
}

static int64_t points_visited(Context *cx, const Node *user) {
    if (is_reduction(user->op)) return element_count(iteration_space(cx, user));
    return has_map(user->op) ? element_count(view_type(user)) : 0;
}

static const Region *region_of_use(const Node *user, int operand) {
    if (user->op == OP_CARRY && operand == 0) return user->region->parent;
    return is_exit(user->op) && operand ? user->operands[0]->regions[operand - 1] : user->region;
}

static void propagate_uses(Materialiser *materialiser, const Node *user) {
    const NodeFacts *facts = materialiser->facts;
    UseSummary through = {.users = 1};
    bool looks_through = is_view(user->op) && !facts[user->id].is_stored;
    if (looks_through) through = materialiser->demands[user->id];
    int64_t points = points_visited(materialiser->cx, user);
    for (int i = 0; i < (user->op == OP_BARRIER ? 1 : user->operand_count); i++) {
        const Node *operand = user->operands[i];
        if (is_elementwise(user->op) && i && operand == user->operands[i - 1]) continue;
        UseSummary *demand = &materialiser->demands[operand->id];
        demand->users += through.users < 2 ? through.users : 2;
        demand->is_ranked |= through.is_ranked || user->op == OP_MAX || user->op == OP_MIN;
        demand->is_compared |=
            through.is_compared || (is_elementwise(user->op) && user->type.dtype == BOOL);
        demand->may_decide |= is_view(user->op) || is_arithmetic(user->op)
                                  ? materialiser->demands[user->id].may_decide
                                  : user->op != OP_SUM && user->op != OP_CONTRACT;
        demand->is_joined |= user->op == OP_CONCAT &&
                             (element_count(user->type) >= FEWEST_ELEMENTS_JOINED_IN_PLACE ||
                              materialiser->demands[user->id].is_joined);
        demand->is_computed_with |= is_elementwise(user->op);
        demand->is_reread |= through.is_reread || points > element_count(operand->type);
        demand->is_swept |=
            through.is_swept ||
            (user->op == OP_CONTRACT && points / LEAST_SWEEPS >= element_count(operand->type));
        bool is_not_a_factor = looks_through ? through.is_not_a_factor : user->op != OP_CONTRACT;
        demand->is_not_a_factor |= is_not_a_factor;
        demand->is_spread |=
            through.is_spread || (is_not_a_factor && points > element_count(operand->type));
        demand->is_elsewhere |= through.is_elsewhere || region_of_use(user, i) != operand->region;
        demand->is_later |=
            through.is_later || facts[user->id].function > facts[operand->id].function;
    }
}

static InlineCost measure_inlined(const Materialiser *materialiser, const Node *node) {
    InlineCost total = {0};
    for (int i = 0; i < (node->op == OP_BARRIER ? 1 : node->operand_count); i++) {
        const Node *operand = node->operands[i];
        InlineCost part = materialiser->inlined[operand->id];
        total.cost += part.cost;
        if (operand->op == OP_INPUT ||
            (operand->op == OP_CONSTANT && !operand->constant.is_uniform))
            part.reads = element_count(operand->type);
        if (!i || operand != node->operands[i - 1]) total.reads += part.reads;
        total.reads_workspace |= part.reads_workspace;
        total.reads_unsaved |= part.reads_unsaved;
        total.is_irregular |=
            part.is_irregular || (operand->op == OP_CONSTANT && operand->constant.is_uniform);
        total.adds_product |=
            part.adds_product || (is_float(node->type.dtype) && operand->op == OP_MUL &&
                                  (node->op == OP_ADD || node->op == OP_SUB));
        if (part.depth > total.depth) total.depth = part.depth;
    }
    if (is_elementwise(node->op)) total.cost += op_table[node->op].cost;
    total.is_irregular |=
        is_elementwise(node->op) && (op_table[node->op].cost != 1 || node->operand_count != 2);
    total.depth += is_elementwise(node->op) || node->operand_count > 1;
    return total;
}

static bool widens(const Node *node) {
    return node->op == OP_CONVERT &&
           dtypes[node->type.dtype].bytes > dtypes[node->operands[0]->type.dtype].bytes;
}

/* Left to its user, a long sum of products would keep every product alive until the end, and a
 * conversion to a narrower type would save no memory. */
static bool finishes_reduction(const Node *node) {
    return (node->op == OP_ADD || (node->op == OP_CONVERT && !widens(node))) &&
           (is_reduction(node->operands[0]->op) ||
            is_reduction(node->operands[node->operand_count - 1]->op));
}

/* The C compiler may fuse two copies differently. Then no element equals the maximum, or a mask
 * lets through what it should guard against. */
static bool needs_one_rounding(UseSummary demand, const Node *node, InlineCost inlined) {
    if (!is_float(node->type.dtype)) return inlined.adds_product;
    return demand.is_ranked || (demand.is_compared && inlined.adds_product);
}

/* Whether the node is large, and cheap to recompute from inputs `growth` times smaller. */
static bool grows_cheaply(const Materialiser *materialiser, const Node *node, InlineCost inlined,
                          double growth) {
    int64_t elements = element_count(node->type);
    int64_t large = materialiser->target->large_bytes / SHARE_WORTH_RECOMPUTING;
    return materialiser->target->large_bytes &&
           elements * dtypes[node->type.dtype].bytes >= large &&
           inlined.cost <= DEAREST_REPEATED_INPUT &&
           (double)inlined.reads * growth <= (double)elements;
}

/* Such as points less their centres, in a product that reads each a few times: a register tile
 * shares an operation or two, which cost less than a trip through memory. */
static bool is_shared_by_a_tile(const Materialiser *materialiser, const Node *node,
                                InlineCost inlined) {
    UseSummary demand = materialiser->demands[node->id];
    return !demand.is_spread && !demand.is_swept && !demand.is_elsewhere &&
           inlined.cost <= MOST_STEPS_OF_A_FACTOR && !inlined.is_irregular &&
           is_float(node->type.dtype) && materialiser->target->cache_bytes &&
           grows_cheaply(materialiser, node, inlined, LEAST_GROWTH);
}

/* No workspace can hold such a tensor. */
static bool has_run_time_length(const Materialiser *materialiser, const Node *node) {
    FOR_EACH(input, materialiser->convention->inputs)
        if (input.length && node->type.rank && node->type.dims[0] == input.type.dims[0])
            return true;
    return false;
}

static bool should_store_elementwise(const Materialiser *materialiser, const Node *node,
                                     InlineCost inlined) {
    UseSummary demand = materialiser->demands[node->id];
    if (demand.needs_buffer || materialiser->facts[node->id].twin) return true;
    if (has_run_time_length(materialiser, node)) return false;
    if (node->type.rank == 0)
        return !is_used_once(demand) || (node->name && demand.is_computed_with) ||
               inlined.depth > DEEPEST_SCALAR_EXPRESSION;
    if (is_used_once(demand) && finishes_reduction(node)) return true;
    if (is_used_once(demand) || (materialiser->target->saves_memory && widens(node) &&
                                 inlined.cost <= DEAREST_REPEATED_INPUT))
        return false;
    if (needs_one_rounding(demand, node, inlined)) return true;
    /* Recomputing reads no more than loading would, if its inputs are stored anyway. */
    if (!demand.is_reread && !demand.is_elsewhere &&
        grows_cheaply(materialiser, node, inlined, inlined.reads_unsaved ? LEAST_GROWTH : 0.8))
        return false;
    if (is_shared_by_a_tile(materialiser, node, inlined)) return false;
    /* Such as quantised weights, which are converted as they are used. */
    if (materialiser->target->saves_memory)
        return inlined.reads_workspace || inlined.cost > DEAREST_REPEATED_INPUT;
    /* A comparison is quicker than narrowing its result to bytes and widening it again. */
    return node->type.dtype != BOOL || demand.is_elsewhere || inlined.cost > DEAREST_REPEATED_MASK;
}

/* Such as points whitened for each of many centres: it takes less time than a trip to memory and
 * back. */
static bool is_short_product(const Materialiser *materialiser, const Node *node) {
    if (node->op != OP_CONTRACT || !materialiser->target->cache_bytes) return false;
    int64_t elements = element_count(node->type);
    Type space = iteration_space(materialiser->cx, node);
    double terms = (double)element_count(space) / (double)elements;
    const ProductBands *bands = materialiser->facts[node->id].bands;
    if (bands) terms *= band_share(bands->factors, space);
    return terms <= MOST_TERMS_OF_A_SHORT_PRODUCT &&
           elements * dtypes[node->type.dtype].bytes >= 2L * materialiser->target->cache_bytes &&
           measure_inlined(materialiser, node).reads * LEAST_GROWTH <= elements;
}

static void decide_storage(Materialiser *materialiser, const Node *node) {
    NodeFacts *facts = &materialiser->facts[node->id];
    UseSummary demand = materialiser->demands[node->id];
    InlineCost inlined = {0};
    if (is_elementwise(node->op) || is_view(node->op)) {
        inlined = measure_inlined(materialiser, node);
        facts->is_stored |= inlined.depth > DEEPEST_TENSOR_EXPRESSION;
        if (is_elementwise(node->op))
            facts->is_stored |= should_store_elementwise(materialiser, node, inlined);
        facts->is_remade = facts->is_stored && is_elementwise(node->op) && demand.is_later &&
                           !demand.needs_buffer && node->type.rank &&
                           !needs_one_rounding(demand, node, inlined) &&
                           grows_cheaply(materialiser, node, inlined, LEAST_GROWTH);
    } else if (node->op == OP_CONCAT && demand.is_joined && is_used_once(demand) &&
               !demand.needs_buffer && materialiser->target->spends_memory) {
        inlined =
            measure_inlined(materialiser, node); /* its parts go straight into the larger one */
    } else {
        facts->is_stored = node->op != OP_IOTA || demand.needs_buffer;
        facts->is_short_product = is_short_product(materialiser, node);
        /* A second copy may round otherwise, so nothing may be decided by it. */
        facts->is_remade = facts->is_short_product && demand.is_later && !demand.needs_buffer &&
                           !demand.may_decide && !demand.is_elsewhere;
    }
    bool is_tensor = node->type.rank > 0;
    if (facts->is_stored)
        inlined =
            (InlineCost){.reads = element_count(node->type),
                         .reads_workspace = is_tensor,
                         .reads_unsaved = is_tensor && (!demand.is_later || facts->is_remade)};
    materialiser->inlined[node->id] = inlined;
}

static void pair_sines_with_cosines(Materialiser *materialiser) {
    Map first_by_angle = {0};
    FOR_EACH(node, materialiser->nodes) {
        if (node->op != OP_SIN && node->op != OP_COS) continue;
        if (node->type.rank && !is_one_vector(materialiser, node->type)) continue;
        Node *first = map_get(&first_by_angle, node->operands[0]);
        NodeFacts *facts = materialiser->facts;
        if (first && first->op != node->op && first->region == node->region) {
            facts[first->id].twin = node;
            facts[node->id].twin = first;
            /* The second costs nothing, so forward computes both if it needs either. */
            if (facts[first->id].function != facts[node->id].function)
                facts[first->id].function = facts[node->id].function = 0;
        } else {
            map_put(materialiser->cx, &first_by_angle, node->operands[0], node);
        }
    }
}

static void mark_unchecked(const Materialiser *materialiser, const Graph *graph) {
    NodeFacts *facts = materialiser->facts;
    FOR_EACH(input, graph->inputs) facts[input->id].is_unchecked = true;
    FOR_EACH(node, materialiser->nodes)
        if (node->op == OP_CARRY) facts[node->id].is_unchecked = facts[node->id].function;
    FOR_EACH(node, materialiser->nodes) {
        NodeFacts *own = &facts[node->id];
        if (!own->function && own->is_stored && !own->is_remade) continue;
        for (int i = 0; i < node->operand_count; i++)
            own->is_unchecked |= facts[node->operands[i]->id].is_unchecked;
    }
}

void choose_materialised_nodes(Context *cx, const Graph *graph, const CallingConvention *convention,
                               const Target *target, NodeFacts *facts) {
    Materialiser materialiser = {cx,
                                 target,
                                 facts,
                                 NEW_ARRAY(cx, UseSummary, graph->node_count),
                                 NEW_ARRAY(cx, InlineCost, graph->node_count),
                                 .convention = convention};
    list_nodes(&materialiser, graph->root);
    pair_sines_with_cosines(&materialiser);
    for (int i = 0; i < graph->outputs.count; i++) {
        int id = graph->outputs.items[i]->id;
        bool is_result = i < convention->result_count;
        materialiser.demands[id].users++;
        materialiser.demands[id].needs_buffer |= !is_result && !convention->has_backward;
        materialiser.demands[id].is_later |=
            !is_result && convention->has_backward && !facts[id].function;
    }
    FOR_EACH(node, materialiser.nodes) {
        mark_special_uses(&materialiser, node);
        if (node->op == OP_CARRY) decide_storage(&materialiser, node);
    }
    for (int i = materialiser.nodes.count - 1; i >= 0; i--) {
        const Node *node = materialiser.nodes.items[i];
        if (is_view(node->op)) facts[node->id].is_stored = should_store_view(&materialiser, node);
        propagate_uses(&materialiser, node);
    }
    FOR_EACH(node, materialiser.nodes) decide_storage(&materialiser, node);
    if (convention->has_backward) mark_unchecked(&materialiser, graph);

    /* What backward computes in place, it computes from what forward stored. */
    for (int i = materialiser.nodes.count - 1; i >= 0; i--) {
        const Node *node = materialiser.nodes.items[i];
        NodeFacts *own = &facts[node->id];
        own->is_saved |= materialiser.demands[node->id].is_later;
        bool is_computed_again = own->is_saved && (!own->is_stored || own->is_remade);
        for (int k = 0; is_computed_again && k < node->operand_count; k++)
            facts[node->operands[k]->id].is_saved = true;
    }
}
