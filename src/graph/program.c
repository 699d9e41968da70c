#include "graph/program.h"

#include "base/text.h"

static void collect_leaves(Context *cx, const char *path, const Layout *layout, Leaves *leaves) {
    if (!layout->struct_name) PUSH(cx, *leaves, (Leaf){path, layout->tensor});
    FOR_EACH(field, layout->fields)
        collect_leaves(cx, format(cx, "%s.%s", path, field.name), field.layout, leaves);
}

Leaves port_leaves(Context *cx, const Port *port) {
    Leaves leaves = {0};
    collect_leaves(cx, port->name, port->layout, &leaves);
    return leaves;
}

int leaf_count(const Layout *layout) {
    int count = !layout->struct_name;
    FOR_EACH(field, layout->fields) count += leaf_count(field.layout);
    return count;
}

bool has_float_leaf(const Layout *layout) {
    FOR_EACH(field, layout->fields)
        if (has_float_leaf(field.layout)) return true;
    return !layout->struct_name && is_float(layout->tensor.dtype);
}

bool has_mark(const Export *export, Mark mark) {
    FOR_EACH(argument, export->arguments)
        if (argument.mark == mark) return true;
    return false;
}
