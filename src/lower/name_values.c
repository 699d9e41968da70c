/* Names each value for the reader of the C. One that the model leaves unnamed is called after its
 * operand, as `noise_squared` is, or after the variable that it goes towards, as `gain_product`. */
#include "base/text.h"
#include "graph/ops.h"
#include "lower/passes.h"
#include "lower/source_names.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_BORROWED_NAME = 24, LONGEST_STEM = 12 };

typedef struct {
    Context *cx;
    NodeFacts *facts;
    bool *is_derivative; /* by id: named as one, or made from such and not named */
    Map vocabularies;    /* by Source */
} ValueNamer;

static const SourceNames *source_names_at(ValueNamer *namer, Span at) {
    const SourceNames *source_names = map_get(&namer->vocabularies, at.source);
    if (!source_names)
        map_put(namer->cx, &namer->vocabularies, at.source,
                source_names = read_source_names(namer->cx, at.source));
    return source_names;
}

static size_t derivative_marks(const char *name) {
    size_t length = 0;
    while (strncmp(name + length, "d_", 2) == 0 && name[length + 2]) length += 2;
    return length;
}

/* The library names its own variables too, but the reader knows only those in the model's text.
 * Passes add to a name at either end, as in `d_along_4`. */
static bool has_model_name(ValueNamer *namer, const Node *node) {
    if (!node->name || !node->at.source) return node->name;
    const NameMap *words = &source_names_at(namer, node->at)->words;
    for (const char *name = node->name;; name += 2) {
        for (size_t length = word_length(name, SIZE_MAX); length; length--)
            if (!isalnum((unsigned char)name[length]) &&
                name_get(words, copy_string(namer->cx, name, length)))
                return true;
        if (!derivative_marks(name)) return false;
    }
}

/* "d_w1" for "d_net.w1", and "next" for its element "next_3". */
static const char *stem_of(Context *cx, const char *name) {
    const char *dot = strrchr(name, '.');
    if (dot) name = format(cx, "%.*s%s", (int)derivative_marks(name), name, dot + 1);
    const char *last = strrchr(name, '_');
    bool is_element = last && last != name && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    return is_element ? copy_string(cx, name, (size_t)(last - name)) : name;
}

static const char *noun_for(const Node *node) {
    static const char *const nouns[OP_COUNT] = {[OP_CONVERT] = "converted",
                                                [OP_NEG] = "negated",
                                                [OP_ADD] = "sum",
                                                [OP_SUB] = "difference",
                                                [OP_MUL] = "product",
                                                [OP_MUL_OR_ZERO] = "product",
                                                [OP_DIV] = "ratio",
                                                [OP_POW] = "power",
                                                [OP_MAXIMUM] = "max",
                                                [OP_MINIMUM] = "min",
                                                [OP_WHERE] = "choice",
                                                [OP_IOTA] = "positions",
                                                [OP_RESHAPE] = "reshaped",
                                                [OP_TAKE] = "part",
                                                [OP_PUT] = "updated",
                                                [OP_PUT_ADD] = "updated",
                                                [OP_CONCAT] = "parts",
                                                [OP_CONTRACT] = "product",
                                                [OP_CARRY] = "so_far",
                                                [OP_STACK] = "history",
                                                [OP_MERGE] = "choice",
                                                [OP_MUL_MASKED] = "product",
                                                [OP_MUL_BOTH_MASKED] = "product",
                                                [OP_COUNTER] = "trip",
                                                [OP_CONSTANT] = "table",
                                                [OP_BARRIER] = "again"};
    if (node->type.dtype == BOOL) return node->type.rank ? "mask" : "test";
    if (node->type.dtype == I32 && !node->type.rank &&
        (node->op == OP_TAKE || node->op == OP_WHERE))
        return "index";
    return nouns[node->op] ? nouns[node->op] : op_name(node->op);
}

/* NULL unless the node is a simple function of one value that has a short name. */
static const char *name_by_operand(const ValueNamer *namer, const Node *node) {
    Context *cx = namer->cx;
    const Node *x = node->operand_count ? node->operands[0] : NULL;
    if (!x || x->op == OP_CONSTANT) return NULL;
    const char *name = namer->facts[x->id].name;
    if (!name || strlen(name) > LONGEST_BORROWED_NAME) return NULL;
    if (node->op == OP_TAKE && !node->type.rank && node->operand_count == 1) {
        for (int axis = 0; axis < x->type.rank; axis++)
            name = format(cx, "%s_%lld", name, (long long)node->map[axis].offset);
        return name;
    }
    if (!x->name) return NULL;
    if (node->op == OP_MUL && node->operands[1] == x) return format(cx, "%s_squared", name);
    if (node->op == OP_CONVERT) return format(cx, "%s_%s", name, dtypes[node->type.dtype].name);
    if (is_elementwise(node->op) && node->operand_count == 1)
        return format(cx, "%s_%s", op_name(node->op), name);
    return NULL;
}

static void list_nodes(const ValueNamer *namer, const Region *region, Nodes *nodes) {
    if (region->counter) PUSH(namer->cx, *nodes, region->counter);
    FOR_EACH(carry, region->carries) PUSH(namer->cx, *nodes, carry);
    FOR_EACH(node, region->nodes) {
        if (!namer->facts[node->id].is_live) continue;
        for (int i = 0; i < region_count(node); i++) list_nodes(namer, node->regions[i], nodes);
        for (int i = 0; i < node->operand_count; i++)
            if (node->operands[i]->op == OP_CONSTANT && node->operands[i]->type.rank)
                PUSH(namer->cx, *nodes, node->operands[i]);
        PUSH(namer->cx, *nodes, node);
    }
}

static void keep_model_name(ValueNamer *namer, const Node *node, const char *name) {
    NodeFacts *facts = &namer->facts[node->id];
    facts->name = name;
    facts->variable = stem_of(namer->cx, name);
}

/* A user on the same line knows best, since it may be named after a function that the line calls.
 */
static void go_towards(ValueNamer *namer, const Node *node, const Node *user) {
    NodeFacts *facts = &namer->facts[node->id];
    const char *variable = namer->facts[user->id].variable;
    if (facts->name || !variable) return;
    Span at = node->at;
    bool is_near =
        !at.source || (at.source == user->at.source && span_line(at) == span_line(user->at));
    /* Derivatives use the model's values, and do not own them. */
    bool is_borrowed =
        derivative_marks(variable) && (node->name || !namer->is_derivative[node->id]);
    if (is_near && !is_borrowed) facts->variable = variable;
}

/* Also in place of a stem such as `softmax_cross_entropy`, which would drown what is added to it.
 */
static void take_line_subject(ValueNamer *namer, const Node *node) {
    NodeFacts *facts = &namer->facts[node->id];
    if (!node->at.source || (facts->variable && strlen(facts->variable) <= LONGEST_STEM)) return;
    int line = span_line(node->at) - 1 - node->at.source->lines_before;
    const char *subject = source_names_at(namer, node->at)->subjects[line];
    if (subject)
        facts->variable =
            namer->is_derivative[node->id] ? format(namer->cx, "d_%s", subject) : subject;
}

/* From the last node to the first, so that the earliest user has the last word. */
static void find_variables(ValueNamer *namer, Nodes nodes) {
    for (int i = nodes.count - 1; i >= 0; i--) {
        const Node *node = nodes.items[i];
        take_line_subject(namer, node);
        for (int k = 0; k < node->operand_count; k++) go_towards(namer, node->operands[k], node);
    }
}

static void mark_derivative(const ValueNamer *namer, const Node *node) {
    bool *is_derivative = &namer->is_derivative[node->id];
    const char *name = node->name ? node->name : namer->facts[node->id].name;
    if (name) *is_derivative = derivative_marks(name);
    for (int k = 0; !name && is_float(node->type.dtype) && k < node->operand_count; k++)
        *is_derivative |= namer->is_derivative[node->operands[k]->id];
}

/* "d_drift_along" for the library's "d_along" in the making of "drift". */
static const char *library_name(Context *cx, const char *name, const char *variable) {
    if (!variable) return name;
    size_t marks = derivative_marks(name);
    return format(cx, "%.*s%s_%s", (int)marks, name, variable + derivative_marks(variable),
                  name + marks);
}

static void derive_name(ValueNamer *namer, const Node *node) {
    NodeFacts *facts = &namer->facts[node->id];
    if (facts->name || is_owner(node->op) || node->op == OP_ASSERT) return;
    take_line_subject(namer, node);
    facts->name = node->name ? library_name(namer->cx, node->name, facts->variable)
                             : name_by_operand(namer, node);
    if (facts->name) return;
    const char *noun = noun_for(node);
    facts->name = facts->variable ? format(namer->cx, "%s_%s", facts->variable, noun) : noun;
}

void name_nodes_for_c(Context *cx, const Graph *graph, const CallingConvention *convention,
                      NodeFacts *facts) {
    ValueNamer namer = {cx, facts, NEW_ARRAY(cx, bool, graph->node_count), {0}};
    Nodes nodes = {0};
    list_nodes(&namer, graph->root, &nodes);
    FOR_EACH(input, graph->inputs)
        if (input->name) keep_model_name(&namer, input, input->name);
    FOR_EACH(node, nodes)
        if (has_model_name(&namer, node)) keep_model_name(&namer, node, node->name);
    for (int i = 0; i < graph->outputs.count; i++) {
        const Node *output = graph->outputs.items[i];
        if (!facts[output->id].name)
            keep_model_name(&namer, output, convention->outputs.items[i].path);
    }
    FOR_EACH(input, graph->inputs) mark_derivative(&namer, input);
    FOR_EACH(node, nodes) mark_derivative(&namer, node);
    find_variables(&namer, nodes);
    FOR_EACH(node, nodes) derive_name(&namer, node);
}
