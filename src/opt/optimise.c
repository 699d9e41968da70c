#include "graph/copy.h"
#include "opt/opt.h"

Graph *optimise(Context *cx, const Graph *graph, const Target *target) {
    (void)target;
    return copy_graph(cx, graph, NULL, NULL);
}
