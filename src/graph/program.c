#include "graph/program.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static Type with_outer_axes(Context *cx, Type outer, Type type) {
    if (!outer.rank) return type;
    int64_t *dims = NEW_ARRAY(cx, int64_t, outer.rank + type.rank);
    for (int axis = 0; axis < outer.rank + type.rank; axis++)
        dims[axis] = axis < outer.rank ? outer.dims[axis] : type.dims[axis - outer.rank];
    return (Type){type.dtype, outer.rank + type.rank, dims};
}

const Layout *field_layout(Context *cx, const Layout *layout, int position) {
    const Layout *field = layout->fields.items[position].layout;
    if (!layout->element) return field;
    Layout *stacked = duplicate(cx, field, 1, sizeof *field);
    stacked->tensor = with_outer_axes(cx, layout->tensor, field->tensor);
    stacked->element = field->struct_name ? element_layout(field) : NULL;
    stacked->length = layout->length;
    return stacked;
}

const char *layout_text(Context *cx, const Layout *layout) {
    Type type = layout->tensor;
    if (layout->pattern)
        return format(cx, "sparse %s[%" PRId64 ", %" PRId64 "]", dtypes[type.dtype].name,
                      layout->pattern->row_count, layout->pattern->column_count);
    Strings sizes = {0};
    for (int axis = 0; axis < type.rank; axis++)
        PUSH(cx, sizes,
             !axis && layout->length ? layout->length : format(cx, "%" PRId64, type.dims[axis]));
    const char *name = layout->struct_name ? layout->struct_name : dtypes[type.dtype].name;
    return type.rank ? format(cx, "%s[%s]", name, join(cx, sizes, ", ")) : name;
}

static int64_t alignment_of(const Layout *layout) {
    int64_t widest = dtypes[layout->tensor.dtype].bytes;
    FOR_EACH(field, layout->fields) {
        int64_t own = alignment_of(field.layout);
        if (own > widest) widest = own;
    }
    return widest;
}

static int64_t aligned_for(const Layout *layout, int64_t offset) {
    int64_t alignment = alignment_of(layout);
    return (offset + alignment - 1) / alignment * alignment;
}

/* C has nothing empty, so an empty array has one element, and an empty struct one byte. */
static int64_t element_bytes(const Layout *layout) {
    if (!layout->fields.count) return dtypes[layout->tensor.dtype].bytes;
    int64_t end = 0;
    FOR_EACH(field, layout->fields)
        end = aligned_for(field.layout, end) + layout_bytes(field.layout);
    return aligned_for(layout, end);
}

int64_t layout_bytes(const Layout *layout) {
    int64_t count = element_count(layout->tensor);
    return element_bytes(layout) * (count ? count : 1);
}

/* `within` has the path and the offset, and the axes of the enclosing arrays with their strides in
 * bytes. */
static void collect_leaves(Context *cx, Leaf within, const Layout *layout, Leaves *leaves) {
    Leaf leaf = within;
    leaf.type = with_outer_axes(cx, within.type, layout->tensor);
    if (within.strides || layout->element) {
        int64_t *strides = NEW_ARRAY(cx, int64_t, leaf.type.rank);
        int64_t stride = element_bytes(layout), unit = layout->struct_name ? 1 : stride;
        for (int axis = leaf.type.rank - 1; axis >= within.type.rank; axis--) {
            strides[axis] = stride / unit;
            stride *= leaf.type.dims[axis];
        }
        for (int axis = 0; within.strides && axis < within.type.rank; axis++)
            strides[axis] = within.strides[axis] / unit;
        leaf.strides = strides;
    }
    if (!layout->struct_name) PUSH(cx, *leaves, leaf);
    FOR_EACH(field, layout->fields) {
        leaf.path = format(cx, "%s.%s", within.path, field.name);
        leaf.offset = aligned_for(field.layout, leaf.offset);
        collect_leaves(cx, leaf, field.layout, leaves);
        leaf.offset += layout_bytes(field.layout);
    }
}

/* "w:f32[3,2];links:{mass:f64;}[7];" */
static void spell_fields(Context *cx, Text *text, const Layout *layout) {
    FOR_EACH(field, layout->fields) {
        Type type = field.layout->tensor;
        bool is_struct = field.layout->struct_name;
        text_printf(cx, text, "%s:%s", field.name, is_struct ? "{" : dtypes[type.dtype].name);
        spell_fields(cx, text, field.layout);
        if (is_struct) text_printf(cx, text, "}");
        for (int axis = 0; axis < type.rank; axis++)
            text_printf(cx, text, "%c%" PRId64, axis ? ',' : '[', type.dims[axis]);
        text_printf(cx, text, "%s;", type.rank ? "]" : "");
    }
}

/* FNV-1a. */
uint32_t layout_hash(Context *cx, const Layout *layout) {
    Text text = {0};
    spell_fields(cx, &text, layout);
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < text.length; i++) hash = (hash ^ (uint8_t)text.chars[i]) * 16777619U;
    return hash;
}

Leaves port_leaves(Context *cx, const Port *port) {
    Leaves leaves = {0};
    collect_leaves(cx, (Leaf){port->name, .length = port->layout->length}, port->layout, &leaves);
    return leaves;
}

int leaf_count(const Layout *layout) {
    int count = !layout->struct_name;
    FOR_EACH(field, layout->fields) count += leaf_count(field.layout);
    return count;
}

bool holds_struct_array(const Layout *layout) {
    FOR_EACH(field, layout->fields)
        if (holds_struct_array(field.layout)) return true;
    return layout->element;
}

int64_t length_capacity(const Export *export, const char *name) {
    const Ports lists[] = {export->arguments, export->results};
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH(port, lists[i])
            if (port.layout->length && strcmp(port.layout->length, name) == 0)
                return port.layout->tensor.dims[0];
    return 0;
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
