#include "gradcheck/written_rules.h"

#include "graph/callee.h"

#include <string.h>

typedef struct {
    Context *cx;
    WrittenRules found;
    Map seen;
    NameMap named;
    VECTOR(const Graph *) graphs;
} RuleSearch;

static void note_rule(RuleSearch *search, const Callee *callee, const Graph *rule,
                      const char *mode) {
    if (!rule || map_get(&search->seen, rule)) return;
    map_put(search->cx, &search->seen, rule, rule);
    PUSH(search->cx, search->graphs, rule);
    const char *name = format(search->cx, "%s.%s", callee->name, mode);
    if (callee->name[0] == '_' || name_get(&search->named, name)) return;
    name_put(search->cx, &search->named, name, name);
    PUSH(search->cx, search->found.names, name);
}

static void search_region(RuleSearch *search, const Region *region, const bool *live) {
    FOR_EACH(node, region->nodes) {
        if (!live[node->id]) continue;
        for (int r = 0; r < region_count(node); r++) search_region(search, node->regions[r], live);
        if (node->op != OP_CALL) continue;
        note_rule(search, node->callee, node->callee->jvp, "jvp");
        note_rule(search, node->callee, node->callee->vjp, "vjp");
        search->found.lacks_forward_mode |= node->callee->vjp && !node->callee->jvp;
        search->found.has_odeint |= strcmp(node->callee->name, "_integrate") == 0;
    }
}

WrittenRules find_written_rules(Context *cx, const Graph *graph) {
    RuleSearch search = {.cx = cx};
    PUSH(cx, search.graphs, graph);
    FOR_EACH(next, search.graphs) search_region(&search, next->root, find_live_nodes(cx, next));
    return search.found;
}
