#include "driver/stray_index.h"

#include "graph/instrument.h"

typedef struct {
    Span at;
    Nodes checks;
    Reading first; /* the first finding so far */
} Watch;

bool wraps_around(const Node *check) {
    const Node *choice = check->operands[0];
    if (choice->op != OP_WHERE) return false;
    const Node *test = choice->operands[0], *sum = choice->operands[1],
               *index = choice->operands[2];
    double size = (double)check->check->limit;
    return test->op == OP_LESS && test->operands[0] == index &&
           is_uniformly(test->operands[1], 0) && sum->op == OP_ADD &&
           (is_uniformly(sum->operands[0], size) || is_uniformly(sum->operands[1], size));
}

static Node *no_finding(Builder *b) {
    return build_full(b, tensor_type(b->cx, I64, 1, (int64_t[]){STRAY_FACTS}), 0);
}

static Node *is_empty(Builder *b, Node *finding) {
    return build_with_number(b, OP_EQUAL, build_element(b, finding, STRAY_CHECK), 0);
}

static Node *examine(Copier *copier, const Node *check, Node *is_stray) {
    Builder *b = copier->b;
    Node *index = check->operands[0];
    if (wraps_around(check)) index = index->operands[2];
    int64_t count = element_count(index->type);
    Node *values = build_reshape(b, copy_of(copier, index), 1, &count);
    is_stray = build_reshape(b, is_stray, 1, &count);
    Node *last = build_index(b, count - 1);
    Node *place =
        build_reduce(b, OP_MIN, build_where(b, is_stray, build_iota(b, I32, count), last), 1);
    Node *facts[STRAY_FACTS] = {
        [STRAY_CHECK] = build_where(b, build_item(b, is_stray, place),
                                    build_index(b, check->id + 1), build_index(b, 0)),
        [STRAY_VALUE] = build_item(b, values, place),
        [STRAY_ELEMENT] = place,
    };
    for (int i = 0; i < STRAY_FACTS; i++)
        facts[i] = build_reshape(b, build_convert(b, facts[i], I64), 1, (int64_t[]){1});
    return build_concat(b, facts, STRAY_FACTS, 0);
}

/* The probe runs on past every failure, with 0 in place of a stray index. That could keep a
 * dynamic loop from ever ending, so a finding stops those. */
static Node *replace_check(Copier *copier, Node *check) {
    Builder *b = copier->b;
    Watch *watch = copier->state;
    if (check->check->limit == 0) return copy_node(copier, check);
    Node *index = copy_of(copier, check->operands[0]);
    Node *is_below_limit = build_with_number(b, OP_LESS, index, (double)check->check->limit);
    Node *is_stray = build_binary(b, OP_OR, build_with_number(b, OP_LESS, index, 0),
                                  build_unary(b, OP_NOT, is_below_limit));
    if (check->at.source == watch->at.source && check->at.begin == watch->at.begin &&
        check->at.end == watch->at.end && element_count(index->type) > 0) {
        PUSH(b->cx, watch->checks, check);
        Node **first = &watch->first.value;
        *first = build_where(b, is_empty(b, *first), examine(copier, check, is_stray), *first);
    }
    return build_where(b, is_stray, build_full(b, index->type, 0), index);
}

static Node *watch_node(Copier *copier, Node *node) {
    if (node->op == OP_ASSERT) return NULL;
    if (node->op == OP_CHECKED_INDEX) return replace_check(copier, node);
    Watch *watch = copier->state;
    return is_owner(node->op) ? copy_owner_with(copier, node, &watch->first)
                              : copy_node(copier, node);
}

IndexProbe probe_indices(Context *cx, const Graph *graph, Span at) {
    Watch watch = {.at = at};
    Copier copier = begin_copy(cx, graph, graph->inputs.count, watch_node, &watch);
    watch.first = (Reading){no_finding(copier.b), is_empty};
    copy_region(&copier, graph->root);
    PUSH(cx, copier.b->graph->outputs, watch.first.value);
    return (IndexProbe){copier.b->graph, watch.checks};
}
