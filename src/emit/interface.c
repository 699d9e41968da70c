#include "emit/interface.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LINE_WIDTH = 100, DEEPEST_INDENT = 40 };

/* What a public name stands for, in the words of an error. */
typedef struct {
    const char *what;
    Span at;
} NameOrigin;

typedef struct {
    Context *cx;
    Interface *interface;
    NameMap meanings;
} InterfaceNamer;

static void require_ascii(Context *cx, const char *name, Span at) {
    for (const char *c = name; *c; c++)
        if (!isascii(*c))
            fail_at(cx, at,
                    "'%s' would be a name in the C header, so it must be ASCII\n"
                    "help: call it '%s'",
                    name, identifier_from(cx, name));
}

static void define(Context *cx, NameMap *meanings, const char *name, NameOrigin meaning) {
    const NameOrigin *other = name_get(meanings, name);
    if (other)
        fail_at(cx, meaning.at.source ? meaning.at : other->at,
                "%s and %s would both be '%s' in C\nhelp: rename one of them", other->what,
                meaning.what, name);
    name_put(cx, meanings, name, duplicate(cx, &meaning, 1, sizeof meaning));
}

static const char *publish(InterfaceNamer *namer, const char *prefix, const char *stem,
                           NameOrigin meaning) {
    Context *cx = namer->cx;
    CScope *scope = namer->interface->scope;
    require_ascii(cx, stem, meaning.at);
    const char *name = public_name(cx, scope, format(cx, "%s_%s", prefix, stem));
    define(cx, &namer->meanings, name, meaning);
    return claim_name(cx, scope, name);
}

static NameOrigin meaning_of(Context *cx, const char *kind, const char *name, Span at) {
    return (NameOrigin){format(cx, "%s '%s'", kind, name), at};
}

static void name_macros(InterfaceNamer *namer, const Program *program) {
    static const char *const statuses[] = {"OK", "RANGE_ERROR", "ASSERT_FAILED"};
    Context *cx = namer->cx;
    Interface *interface = namer->interface;
    const char *prefix = interface->macro_prefix;
    for (int i = 0; i < COUNT_OF(statuses); i++)
        interface->status_names[i] =
            publish(namer, prefix, statuses[i], meaning_of(cx, "the status", statuses[i], NOWHERE));
    interface->section_macro =
        publish(namer, prefix, "CONST_SECTION", (NameOrigin){.what = "the linker section's macro"});
    FOR_EACH(constant, program->consts) {
        NameOrigin meaning = meaning_of(cx, "the const", constant.name, constant.at);
        PUSH(cx, interface->const_macros, publish(namer, prefix, constant.name, meaning));
    }
}

static void name_struct(InterfaceNamer *namer, const Layout *layout) {
    Context *cx = namer->cx;
    CStruct *named = NEW(cx, CStruct);
    named->name = publish(namer, namer->interface->prefix, layout->struct_name,
                          meaning_of(cx, "the struct", layout->struct_name, layout->at));
    map_put(cx, &namer->interface->structs, layout, named);
}

static void name_members(Context *cx, const Interface *interface, const Layout *layout) {
    CStruct *named = map_get(&interface->structs, layout);
    NameMap meanings = {0};
    FOR_EACH(field, layout->fields) {
        require_ascii(cx, field.name, field.at);
        const char *name = member_name(cx, interface->scope, field.name);
        define(cx, &meanings, name, meaning_of(cx, "the field", field.name, field.at));
        PUSH(cx, named->members, name);
    }
}

static const char *publish_part(InterfaceNamer *namer, const Export *export, const char *part) {
    Context *cx = namer->cx;
    const char *kind = format(cx, "the %s of", part);
    return publish(namer, namer->interface->prefix, format(cx, "%s_%s", export->name, part),
                   meaning_of(cx, kind, export->name, export->at));
}

static const char *in_capitals(Context *cx, const char *name) {
    char *capitals = duplicate(cx, name, strlen(name) + 1, 1);
    for (char *c = capitals; *c; c++) *c = (char)toupper(*c);
    return capitals;
}

static CSparseResult name_sparse_result(InterfaceNamer *namer, const Export *export,
                                        const Port *port) {
    Context *cx = namer->cx;
    require_ascii(cx, port->name, port->at);
    const char *stem = format(cx, "%s_%s", export->name, port->name);
    return (CSparseResult){port,
                           publish(namer, namer->interface->macro_prefix,
                                   format(cx, "%s_NNZ", in_capitals(cx, stem)),
                                   meaning_of(cx, "the count of entries of", port->name, port->at)),
                           publish(namer, namer->interface->prefix, format(cx, "%s_pattern", stem),
                                   meaning_of(cx, "the pattern of", port->name, port->at))};
}

/* The export's own function gives up its name, and only the wrapper calls it. */
static void name_casadi_functions(InterfaceNamer *namer, CExport *named) {
    static const char *const parts[CASADI_FUNCTION_COUNT] = {
        NULL, "n_in", "n_out", "name_in", "name_out", "sparsity_in", "sparsity_out", "work"};
    Context *cx = namer->cx;
    const char *name = named->casadi[CASADI_CALL] = named->plain.name;
    for (int i = CASADI_CALL + 1; i < CASADI_FUNCTION_COUNT; i++)
        named->casadi[i] = publish_part(namer, named->export, parts[i]);
    named->plain.name = claim_name(cx, namer->interface->scope, format(cx, "%s_body", name));
    named->plain.is_static = true;
    named->casadi_memory = claim_name(cx, namer->interface->scope, format(cx, "%s_memory", name));
}

static CExport name_export(InterfaceNamer *namer, const Export *export) {
    CExport named = {.export = export};
    named.plain.name = publish(namer, namer->interface->prefix, export->name,
                               meaning_of(namer->cx, "the export", export->name, export->at));
    named.plain.memory_type = publish_part(namer, export, "workspace");
    named.plain.memory_name = "ws";
    if (has_mark(export, MARK_PARAM)) {
        named.forward.memory_type = publish_part(namer, export, "tape");
        named.forward.memory_name = "tape";
        named.backward = named.forward;
        named.forward.name = publish_part(namer, export, "forward");
        named.backward.name = publish_part(namer, export, "backward");
    }
    for (int i = 0; i < export->results.count; i++)
        if (export->results.items[i].layout->pattern)
            PUSH(namer->cx, named.sparse_results,
                 name_sparse_result(namer, export, &export->results.items[i]));
    return named;
}

static const char *type_name(const Interface *interface, const Layout *layout) {
    if (!layout->struct_name) return dtypes[layout->tensor.dtype].c_name;
    return ((const CStruct *)map_get(&interface->structs, element_layout(layout)))->name;
}

static bool is_array(const Layout *layout) {
    return layout->tensor.rank > 0;
}

const char *member_declaration(Context *cx, const Interface *interface, const Layout *layout,
                               const char *name) {
    const char *declared = format(cx, "%s %s", type_name(interface, layout), name);
    if (!is_array(layout)) return declared;
    if (element_count(layout->tensor) == 0) return format(cx, "%s[1]", declared);
    Strings sizes = {0};
    for (int axis = 0; axis < layout->tensor.rank; axis++)
        PUSH(cx, sizes, format(cx, "%" PRId64, layout->tensor.dims[axis]));
    return format(cx, "%s[%s]", declared, join(cx, sizes, " * "));
}

/* From the whole array's address, since C lets no pointer to one struct's member reach the next's.
 */
static void add_strided_leaves(Context *cx, const Layout *layout, const char *array,
                               CParameter *parameter) {
    Leaves leaves = port_leaves(cx, &(Port){"", .layout = layout});
    FOR_EACH(leaf, leaves) {
        const DTypeInfo *type = &dtypes[leaf.type.dtype];
        PUSH(cx, parameter->leaves,
             format(cx, "((%s%s *)%s + %" PRId64 ")", parameter->is_read_only ? "const " : "",
                    type->c_name, array, leaf.offset / type->bytes));
    }
}

static void add_field_leaves(Context *cx, const Interface *interface, const Layout *layout,
                             const char *access, CParameter *parameter) {
    const CStruct *named = map_get(&interface->structs, layout);
    for (int i = 0; i < layout->fields.count; i++) {
        const Layout *field = layout->fields.items[i].layout;
        const char *member = format(cx, "%s%s", access, named->members.items[i]);
        if (field->element)
            add_strided_leaves(cx, field, member, parameter);
        else if (field->struct_name)
            add_field_leaves(cx, interface, field, format(cx, "%s.", member), parameter);
        else
            PUSH(cx, parameter->leaves, member);
    }
}

static void add_parameter(Context *cx, const Interface *interface, CFunction *function,
                          const Port *port, ParameterRole passes) {
    const Layout *layout = port->layout;
    bool is_derivative = passes == PASSES_COTANGENT || passes == PASSES_GRADIENT;
    bool is_read_only =
        passes == PASSES_COTANGENT || (passes == PASSES_ARGUMENT && port->mark != MARK_INOUT);
    require_ascii(cx, port->name, port->at);
    const char *wanted = is_derivative ? format(cx, "d_%s", port->name) : port->name;
    const char *name = claim_parameter_name(cx, function->scope, wanted);
    CParameter added = {.is_read_only = is_read_only, .name = name, .port = port, .passes = passes};
    added.by_value = is_read_only && !layout->struct_name && !is_array(layout);

    bool has_elements = is_array(layout) && element_count(layout->tensor) > 0 && !layout->length;
    const char *declared = added.by_value || has_elements
                               ? member_declaration(cx, interface, layout, name)
                               : format(cx, "%s *%s", type_name(interface, layout), name);
    added.declaration =
        format(cx, "%s%s", is_read_only && !added.by_value ? "const " : "", declared);

    if (layout->element)
        add_strided_leaves(cx, layout, name, &added);
    else if (layout->struct_name)
        add_field_leaves(cx, interface, layout, format(cx, "%s->", name), &added);
    else
        PUSH(cx, added.leaves, added.by_value || is_array(layout) ? name : format(cx, "*%s", name));
    PUSH(cx, function->parameters, added);
}

static void add_parameters(Context *cx, const Interface *interface, const Export *export,
                           CFunction *function, bool is_backward) {
    if (!function->name) return;
    function->scope = new_scope(cx, interface->scope);
    function->memory_name = claim_parameter_name(cx, function->scope, function->memory_name);
    for (int i = 0; i < export->arguments.count; i++)
        add_parameter(cx, interface, function, &export->arguments.items[i], PASSES_ARGUMENT);
    for (int i = 0; i < export->results.count; i++) {
        const Port *result = &export->results.items[i];
        if (!is_backward || has_float_leaf(result->layout))
            add_parameter(cx, interface, function, result,
                          is_backward ? PASSES_COTANGENT : PASSES_RESULT);
    }
    for (int i = 0; is_backward && i < export->arguments.count; i++)
        if (export->arguments.items[i].mark == MARK_PARAM)
            add_parameter(cx, interface, function, &export->arguments.items[i], PASSES_GRADIENT);
}

static void size_by_macros(Context *cx, const CExport *named, const CFunction *function) {
    FOR_EACH(result, named->sparse_results)
        FOR_EACH_INDEXED(i, parameter, function->parameters)
            if (parameter.port == result.port && element_count(result.port->layout->tensor))
                function->parameters.items[i].declaration =
                    format(cx, "%.*s[%s]", (int)strcspn(parameter.declaration, "["),
                           parameter.declaration, result.count_macro);
}

static void name_size_checks(Context *cx, const Interface *interface, Ports ports) {
    FOR_EACH(port, ports) {
        CStruct *named = map_get(&interface->structs, element_layout(port.layout));
        if (port.layout->element && !named->size_check)
            named->size_check =
                claim_name(cx, interface->scope,
                           format(cx, "%s_needs_each_member_aligned_to_its_size", named->name));
    }
}

static void name_backward_add(Context *cx, const Interface *interface, CExport *named) {
    named->backward_add = named->backward;
    named->backward_add.name = claim_parameter_name(
        cx, interface->scope,
        format(cx, "%s_%s_backward_add", interface->prefix, named->export->name));
}

/* These give way to every other name in the header, those of members too. */
static void name_layout_macros(Context *cx, const Interface *interface, const Program *program) {
    NameMap members = {0};
    FOR_EACH(layout, program->structs) {
        const CStruct *named = map_get(&interface->structs, layout);
        FOR_EACH(member, named->members) name_put(cx, &members, member, member);
    }
    FOR_EACH(layout, program->structs) {
        const char *name = format(cx, "%s_%s_LAYOUT", interface->macro_prefix,
                                  in_capitals(cx, layout->struct_name));
        CStruct *named = map_get(&interface->structs, layout);
        do named->layout_macro = name = claim_parameter_name(cx, interface->scope, name);
        while (name_get(&members, name));
    }
}

const Interface *make_interface(Context *cx, const Program *program, const char *prefix,
                                CallStyle style) {
    Interface *interface = NEW(cx, Interface);
    interface->prefix = identifier_from(cx, prefix);
    interface->macro_prefix = identifier_from(cx, in_capitals(cx, interface->prefix));
    interface->scope = new_scope(cx, NULL);

    InterfaceNamer namer = {.cx = cx, .interface = interface};
    name_macros(&namer, program);
    FOR_EACH(layout, program->structs) name_struct(&namer, layout);
    FOR_EACH(export, program->exports) PUSH(cx, interface->exports, name_export(&namer, export));
    for (int i = 0; style == CALLS_CASADI && i < interface->exports.count; i++)
        name_casadi_functions(&namer, &interface->exports.items[i]);
    interface->guard_macro =
        claim_name(cx, interface->scope, format(cx, "%s_H_INCLUDED", interface->macro_prefix));
    interface->hook_macro = claim_parameter_name(
        cx, interface->scope, format(cx, "%s_ON_FAILURE", interface->macro_prefix));
    interface->failure_macro = claim_parameter_name(
        cx, interface->scope, format(cx, "%s_FAILURE", interface->macro_prefix));

    FOR_EACH(layout, program->structs) name_size_checks(cx, interface, layout->fields);
    FOR_EACH(export, program->exports) {
        name_size_checks(cx, interface, export->arguments);
        name_size_checks(cx, interface, export->results);
    }

    FOR_EACH_INDEXED(i, export, program->exports)
        if (export->accumulates) name_backward_add(cx, interface, &interface->exports.items[i]);

    /* Members and parameters give way to the file's names, so they come last. */
    FOR_EACH(layout, program->structs) name_members(cx, interface, layout);
    for (int i = 0; i < interface->exports.count; i++) {
        CExport *named = &interface->exports.items[i];
        add_parameters(cx, interface, named->export, &named->plain, false);
        add_parameters(cx, interface, named->export, &named->forward, false);
        add_parameters(cx, interface, named->export, &named->backward, true);
        add_parameters(cx, interface, named->export, &named->backward_add, true);
        size_by_macros(cx, named, &named->plain);
        size_by_macros(cx, named, &named->forward);
    }
    name_layout_macros(cx, interface, program);
    return interface;
}

const char *prototype_text(Context *cx, const CFunction *function) {
    Text text = {0};
    text_printf(cx, &text, "%sint %s(", function->is_static ? "static " : "", function->name);
    int indent = text.length > DEEPEST_INDENT ? 8 : (int)text.length;
    text_printf(cx, &text, "%s *%s", function->memory_type, function->memory_name);
    size_t line_start = 0;
    FOR_EACH(parameter, function->parameters) {
        text_printf(cx, &text, ",");
        size_t needed = strlen(parameter.declaration) + strlen(" ) {");
        bool wraps = text.length - line_start + needed > LINE_WIDTH;
        if (wraps) line_start = text.length + 1;
        text_printf(cx, &text, "%s%*s%s", wraps ? "\n" : "", wraps ? indent : 1, "",
                    parameter.declaration);
    }
    text_printf(cx, &text, ")");
    return text_string(&text);
}
