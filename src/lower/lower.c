#include "lower/lower.h"

#include "base/text.h"
#include "lower/passes.h"

static int real_operation_count(const Kernel *kernel, bool per_term) {
    int count = per_term && kernel->term && is_float(kernel->term->dtype);
    FOR_EACH(expr, kernel->exprs)
        count += expr->kind == EXPR_OPERATION && expr->per_term == per_term &&
                 is_float(expr->dtype) && expr->op != OP_WHERE && expr->op != OP_CONVERT;
    FOR_EACH(store, kernel->stores)
        count += store.adds && store.per_term == per_term && is_float(store.value->dtype);
    return count;
}

static void count_flops(Context *cx, Plan *plan) {
    Context *scratch = open_scratch(cx);
    Occurrences statements = all_statements(scratch, plan->code);
    FOR_EACH(found, statements) {
        const Kernel *kernel = found.statement->kernel;
        if (!kernel) continue;
        double inside = real_operation_count(kernel, true) * point_count(kernel, ~0U);
        double outside =
            real_operation_count(kernel, false) * point_count(kernel, ~kernel->combined);
        plan->flops[found.function] += found.runs * (inside + outside);
        if (kernel->schedule.calls_host) plan->host_flops += found.runs * inside;
    }
    close_scratch(scratch);
}

static Plan *lower(Context *cx, const Graph *graph, const CallingConvention *convention,
                   const Target *target) {
    graph = prepare_graph(cx, graph);
    NodeFacts *facts = NEW_ARRAY(cx, NodeFacts, graph->node_count);
    split_forward_backward(cx, graph, convention, facts);
    choose_materialised_nodes(cx, graph, convention, target, facts);
    name_nodes_for_c(cx, graph, convention, facts);

    Plan *plan = NEW(cx, Plan);
    LoopCode *code = plan->code = translate_graph(cx, graph, convention, facts);
    remove_dead_stores(cx, code);
    fuse_kernels(cx, code, target);
    remove_dead_stores(cx, code);
    order_statements(cx, code);
    coalesce_copies(cx, code);
    mark_invariant_loads(cx, code);
    choose_layouts(cx, code, target);
    strip_mine(cx, code, target);
    mark_invariant_loads(cx, code);
    schedule_kernels(cx, code, target);
    overwrite_dead_buffers(cx, code);
    place_buffers(cx, plan, target);
    count_flops(cx, plan);
    return plan;
}

static void name_outputs(Context *cx, CallingConvention *convention, Ports ports, Mark mark) {
    FOR_EACH(port, ports) {
        Leaves leaves = port.mark == mark ? port_leaves(cx, &port) : (Leaves){0};
        FOR_EACH(leaf, leaves)
            PUSH(cx, convention->output_names,
                 format(cx, "%s%s", mark == MARK_PARAM ? "d_" : "", leaf.path));
    }
}

static CallingConvention convention_of(Context *cx, const Export *export) {
    CallingConvention convention = {0};
    FOR_EACH(argument, export->arguments) {
        for (int left = leaf_count(argument.layout); left; left--) {
            if (argument.mark == MARK_INOUT) PUSH(cx, convention.inouts, convention.argument_count);
            convention.argument_count++;
        }
    }
    name_outputs(cx, &convention, export->results, MARK_NONE);
    convention.result_count = convention.output_names.count;
    name_outputs(cx, &convention, export->arguments, MARK_INOUT);
    name_outputs(cx, &convention, export->arguments, MARK_PARAM);
    return convention;
}

Plan *lower_plain(Context *cx, const Export *export, const Target *target) {
    CallingConvention convention = convention_of(cx, export);
    return lower(cx, export->graph, &convention, target);
}

Plan *lower_gradient(Context *cx, const Export *export, const Target *target) {
    CallingConvention convention = convention_of(cx, export);
    convention.has_backward = true;
    return lower(cx, export->gradient, &convention, target);
}
