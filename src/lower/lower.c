#include "lower/lower.h"

#include "base/text.h"
#include "lower/passes.h"

#include <math.h>

static int real_operation_count(const Kernel *kernel, bool per_term) {
    int count = per_term && kernel->term && is_float(kernel->term->dtype);
    FOR_EACH(expr, kernel->exprs)
        count += expr->kind == EXPR_OPERATION && expr->per_term == per_term &&
                 is_float(expr->dtype) && expr->op != OP_WHERE && expr->op != OP_CONVERT;
    FOR_EACH(store, kernel->stores)
        count += store.adds && store.per_term == per_term && is_float(store.value->dtype);
    return count;
}

/* Differentiation makes several copies of a loop, of which the dearest is told. */
static void note_trip_cost(Context *cx, Plan *plan, TripCost cost, int function) {
    int i = 0;
    while (i < plan->loops.count && (plan->loops.items[i].at.source != cost.at.source ||
                                     plan->loops.items[i].at.begin != cost.at.begin))
        i++;
    if (i == plan->loops.count) PUSH(cx, plan->loops, (TripCost){.at = cost.at});
    TripCost *known = &plan->loops.items[i];
    known->flops[function] = fmax(known->flops[function], cost.flops[0]);
    if (function == 0 && cost.most_trips > known->most_trips) known->most_trips = cost.most_trips;
}

static void count_flops(Context *cx, Plan *plan) {
    Context *scratch = open_scratch(cx);
    Occurrences statements = all_statements(scratch, plan->code);
    Map trip_costs = {0};
    FOR_EACH(found, statements) {
        const Plan *called = found.statement->call ? found.statement->call->plan : NULL;
        const Kernel *kernel = found.statement->kernel;
        double flops = 0;
        if (called) {
            flops = called->flops[0];
            plan->host_flops += found.runs * called->host_flops;
            FOR_EACH(cost, called->loops) note_trip_cost(cx, plan, cost, found.function);
        } else if (kernel) {
            double inside = real_operation_count(kernel, true) * term_count(kernel);
            flops = inside +
                    real_operation_count(kernel, false) * point_count(kernel, ~kernel->combined);
            if (kernel->schedule.calls_host) plan->host_flops += found.runs * inside;
        }
        const Statement *loop = found.open_loop;
        if (!loop) {
            plan->flops[found.function] += found.runs * flops;
            continue;
        }
        TripCost *cost = map_get(&trip_costs, loop);
        if (!cost) map_put(scratch, &trip_costs, loop, cost = NEW(scratch, TripCost));
        *cost = (TripCost){loop->at, loop->trips, {cost->flops[0] + found.runs_in_trip * flops}};
        note_trip_cost(cx, plan, *cost, found.function);
    }
    close_scratch(scratch);
}

static Plan *lower(Context *cx, const Graph *graph, const CallingConvention *convention,
                   const Target *target, Map *callee_plans);

static const Plan *plan_for(Context *cx, const Callee *callee, const Target *target, Map *plans) {
    const Plan *plan = map_get(plans, callee);
    if (plan) return plan;
    const Graph *body = callee->body;
    CallingConvention convention = {.argument_count = body->inputs.count,
                                    .result_count = body->outputs.count,
                                    .is_callee = true};
    FOR_EACH(input, body->inputs) PUSH(cx, convention.inputs, (Leaf){.path = input->name});
    FOR_EACH(output, body->outputs)
        PUSH(cx, convention.outputs, (Leaf){.path = output->name ? output->name : "out"});
    map_put(cx, plans, callee, plan = lower(cx, body, &convention, target, plans));
    return plan;
}

/* Each call lends its callee a workspace, which is free again once it returns. */
static void lower_callees(Context *cx, LoopCode *code, const Target *target, Map *plans) {
    CallStatements calls = all_calls(cx, code);
    FOR_EACH(call, calls) {
        REQUIRE(cx, call->callee->body || call->callee->is_extern || call->callee->layer);
        if (!call->callee->body) continue;
        call->plan = plan_for(cx, call->callee, target, plans);
        for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
            const int64_t *elements = &call->plan->workspace_elements[dtype];
            if (!*elements) continue;
            PUSH(cx, call->scratch,
                 new_buffer(cx, code, IN_WORKSPACE, tensor_type(cx, dtype, 1, elements), "scratch",
                            call->callee->at));
        }
    }
}

static void count_callees(Context *cx, Plan *plan) {
    CallStatements calls = all_calls(cx, plan->code);
    Map is_counted = {0};
    int64_t own_stack = plan->stack_bytes;
    FOR_EACH(call, calls) {
        if (!call->plan || map_get(&is_counted, call->plan)) continue;
        map_put(cx, &is_counted, call->plan, call);
        plan->constant_bytes += call->plan->constant_bytes;
        if (own_stack + call->plan->stack_bytes > plan->stack_bytes)
            plan->stack_bytes = own_stack + call->plan->stack_bytes;
    }
}

static LoopCode *to_loop_code(Context *cx, const Graph *graph, const CallingConvention *convention,
                              const Target *target) {
    Graph *prepared = prepare_graph(cx, graph);
    Context *scratch = open_scratch(cx);
    NodeFacts *facts = NEW_ARRAY(scratch, NodeFacts, prepared->node_count);
    split_forward_backward(scratch, prepared, convention, facts);
    decide_in_forward(scratch, prepared, convention, target, facts);
    find_banded_products(scratch, prepared, target, facts);
    choose_materialised_nodes(scratch, prepared, convention, target, facts);
    name_nodes_for_c(cx, prepared, convention, facts);
    LoopCode *code = translate_graph(cx, prepared, convention, target, facts);
    close_scratch(scratch);
    discard_graph(prepared);
    return code;
}

static Plan *lower(Context *cx, const Graph *graph, const CallingConvention *convention,
                   const Target *target, Map *callee_plans) {
    Plan *plan = NEW(cx, Plan);
    plan->is_callee = convention->is_callee;
    LoopCode *code = plan->code = to_loop_code(cx, graph, convention, target);
    lower_callees(cx, code, target, callee_plans);
    chain_integer_layers(cx, code, target);
    remove_dead_stores(cx, code);
    merge_lane_kernels(cx, code, target);
    fuse_kernels(cx, code, target);
    remove_dead_stores(cx, code);
    fill_stacks_in_place(cx, code);
    overlap_gates(cx, code, target);
    order_statements(cx, code);
    coalesce_copies(cx, code);
    bound_rows(cx, code);
    mark_invariant_loads(cx, code);
    choose_layouts(cx, code, target);
    strip_mine(cx, code, target);
    pad_rows(cx, code, target);
    share_among_threads(cx, code, target);
    mark_invariant_loads(cx, code);
    schedule_kernels(cx, code, target);
    if (target->spends_memory) drop_idle_copies(cx, code);
    keep_vectors_in_variables(cx, code, target);
    overwrite_dead_buffers(cx, code);
    replicate_scratch(cx, code, target);
    place_buffers(cx, plan, target);
    plan->stack_bytes = bound_stack(cx, code);
    count_flops(cx, plan);
    count_callees(cx, plan);
    return plan;
}

static void add_leaves(Context *cx, Leaves *all, Port port, const char *prefix) {
    port.name = format(cx, "%s%s", prefix, port.name);
    Leaves leaves = port_leaves(cx, &port);
    FOR_EACH(leaf, leaves) PUSH(cx, *all, leaf);
}

static CallingConvention convention_of(Context *cx, const Export *export) {
    CallingConvention convention = {0};
    FOR_EACH(argument, export->arguments) {
        for (int left = leaf_count(argument.layout); left; left--) {
            if (argument.mark == MARK_INOUT) PUSH(cx, convention.inouts, convention.argument_count);
            convention.argument_count++;
        }
    }
    FOR_EACH(argument, export->arguments) add_leaves(cx, &convention.inputs, argument, "");
    FOR_EACH(result, export->results) {
        add_leaves(cx, &convention.outputs, result, "");
        if (has_float_leaf(result.layout)) add_leaves(cx, &convention.inputs, result, "d_");
    }
    convention.result_count = convention.outputs.count;
    FOR_EACH(argument, export->arguments)
        if (argument.mark != MARK_NONE)
            add_leaves(cx, &convention.outputs, argument, argument.mark == MARK_PARAM ? "d_" : "");
    return convention;
}

Plan *lower_plain(Context *cx, const Export *export, const Target *target) {
    CallingConvention convention = convention_of(cx, export);
    return lower(cx, export->graph, &convention, target, &(Map){0});
}

Plan *lower_gradient(Context *cx, const Export *export, const Target *target) {
    CallingConvention convention = convention_of(cx, export);
    convention.has_backward = true;
    convention.accumulates = export->accumulates;
    for (int i = convention.result_count; export->accumulates && i < convention.outputs.count; i++)
        PUSH(cx, convention.inputs, convention.outputs.items[i]);
    return lower(cx, export->gradient, &convention, target, &(Map){0});
}
