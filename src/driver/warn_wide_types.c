#include "driver/warn_wide_types.h"

static bool computes_in(const Node *node, DType dtype) {
    bool computes = is_elementwise(node->op) || node->op == OP_PUT_ADD || node->op == OP_SUM ||
                    node->op == OP_MAX || node->op == OP_MIN || node->op == OP_CONTRACT;
    return computes && (node->type.dtype == dtype || node->operands[0]->type.dtype == dtype);
}

static const Node *first_in(const Region *region, const bool *live, DType dtype) {
    FOR_EACH(node, region->nodes) {
        if (live[node->id] && computes_in(node, dtype)) return node;
        for (int i = 0; i < region_count(node); i++) {
            const Node *inner = first_in(node->regions[i], live, dtype);
            if (inner) return inner;
        }
    }
    return NULL;
}

void warn_of_wide_types(Context *cx, const Export *export) {
    static const struct {
        DType dtype;
        const char *help;
    } wide[] = {{F64, "use f32 here, or --float f32 for the whole model"}, {I64, "use i32 here"}};
    const Graph *graph = export->gradient ? export->gradient : export->graph;
    const bool *live = find_live_nodes(cx, graph);
    for (int i = 0; i < COUNT_OF(wide); i++) {
        const Node *node = first_in(graph->root, live, wide[i].dtype);
        if (node)
            warn_at(cx, node->at.source ? node->at : export->at,
                    "'%s' computes in %s, which most microcontrollers do in software\nhelp: %s",
                    export->name, dtypes[wide[i].dtype].name, wide[i].help);
    }
}
