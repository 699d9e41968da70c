/* The declarations around the printed statements. */
#include "decompile/listing.h"
#include "decompile/printer.h"
#include "graph/instrument.h"

#include <inttypes.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

/* A sparse result is listed as what is computed: the vector of its entries. */
static Strings port_texts(Context *cx, Ports ports) {
    Strings texts = {0};
    FOR_EACH(port, ports)
        PUSH(cx, texts,
             format(cx, "%s%s: %s", port.mark == MARK_INOUT ? "inout " : "", port.name,
                    port.layout->pattern   ? type_text(cx, port.layout->tensor)
                    : port.layout->pattern ? type_text(cx, port.layout->tensor)
                                           : layout_text(cx, port.layout)));
    return texts;
}

static void print_comment(Context *cx, Text *out, const char *comment) {
    for (const char *line = comment ? comment : ""; *line;) {
        int length = (int)strcspn(line, "\r\n");
        text_printf(cx, out, "#%s%.*s\n", length && *line != ' ' ? " " : "", length, line);
        line += length + (line[length] != '\0');
    }
}

/* As language.md defines it. With no float in the signature, every literal is cast. */
static DType working_type(const Graph *graph) {
    DType widest = BOOL;
    FOR_EACH(input, graph->inputs)
        if (input->type.dtype > widest) widest = input->type.dtype;
    FOR_EACH(output, graph->outputs)
        if (output->type.dtype > widest) widest = output->type.dtype;
    return is_float(widest) ? widest : DTYPE_COUNT;
}

static void name_inputs(Printer *p, const Graph *graph, Strings names) {
    REQUIRE(p->cx, names.count == graph->inputs.count);
    FOR_EACH_INDEXED(input_index, input, graph->inputs) {
        facts_of(p, input)->formula = atom(names.items[input_index], input->type);
        facts_of(p, input)->is_variable = true;
    }
}

static Strings paths_of(Context *cx, Leaves leaves) {
    Strings paths = {0};
    FOR_EACH(leaf, leaves) PUSH(cx, paths, leaf.path);
    return paths;
}

/* A result keeps the model's name for it, unless it is a gradient. */
static Strings output_names(Context *cx, const Export *export) {
    Strings results = paths_of(cx, leaves_of_ports(cx, export->results)), names = {0};
    FOR_EACH_INDEXED(output_index, output, export->graph->outputs) {
        const char *name = output_index < results.count ? results.items[output_index] : NULL;
        if (name && output->name && strncmp(name, "d_", 2) != 0) name = output->name;
        PUSH(cx, names, name);
    }
    return names;
}

/* Takes the leaves of one result from `*next`. Within arrays of structs, `subscripts` has their
 * counters. */
static const char *result_text(Printer *p, const Layout *layout, Node *const **next, bool copies,
                               const char *subscripts) {
    Context *cx = p->cx;
    if (!layout->struct_name) {
        Node *leaf = *(*next)++;
        const char *text = exact_formula(p, leaf).text;
        bool is_old = copies && leaf->op == OP_INPUT;
        if (is_old || (*subscripts && !facts_of(p, leaf)->is_variable)) {
            const char *name = new_variable(p, is_old ? format(cx, "old_%s", text) : leaf->name);
            print_line(p, "%s = %s", name, text);
            text = name;
        }
        return format(cx, "%s%s", text, subscripts);
    }
    Strings counters = {0}, fields = {0};
    for (int axis = 0; axis < layout->tensor.rank; axis++) {
        PUSH(cx, counters, new_variable(p, "i"));
        subscripts = format(cx, "%s[%s]", subscripts, LAST(counters));
    }
    FOR_EACH(field, layout->fields)
        PUSH(cx, fields,
             format(cx, "%s = %s", field.name,
                    result_text(p, field.layout, next, copies, subscripts)));
    const char *text = list_text(cx, format(cx, "%s(", layout->struct_name), fields, ")");
    for (int axis = layout->tensor.rank - 1; axis >= 0; axis--)
        text = format(cx, "[%s for %s in range(%s)]", text, ITEM(cx, counters, axis),
                      !axis && layout->length ? layout->length
                                              : format(cx, "%" PRId64, layout->tensor.dims[axis]));
    return text;
}

static void print_body(Printer *p, const Export *export) {
    Context *cx = p->cx;
    Strings updated = paths_of(cx, marked_leaves(cx, export, MARK_INOUT)), results = {0};
    name_inputs(p, export->graph, paths_of(cx, leaves_of_ports(cx, export->arguments)));
    print_region(p, export->graph->root);

    Node *const *next = export->graph->outputs.items;
    FOR_EACH(port, export->results)
        PUSH(cx, results, result_text(p, port.layout, &next, updated.count > 0, ""));
    print_assignments(p, updated, next);
    if (results.count > 0) print_line(p, "return %s", join(cx, results, ", "));
}

static const char *body_text(Context *cx, FileScope *file, const Export *export) {
    Printer p =
        new_printer(cx, file, export->graph, working_type(export->graph), output_names(cx, export));
    FOR_EACH(port, export->arguments) name_put(cx, &p.variables, port.name, port.name);
    p.depth = 1;
    p.export = export;
    print_body(&p, export);
    return text_string(&p.body);
}

/* An export must not hide a function of the library that its derivative, or another's, calls. */
static const char *export_name(Context *cx, const FileScope *file, const char *name) {
    if (!name_get(&file->called, name)) return name;
    while (name_get(&file->names, name)) name = format(cx, "%s_", name);
    return name;
}

static void print_export(Context *cx, Text *out, const char *name, const Export *export,
                         const char *body) {
    const char *head =
        list_text(cx, format(cx, "export fn %s(", name), port_texts(cx, export->arguments), ")");
    const char *tail =
        export->results.count ? list_text(cx, " -> (", port_texts(cx, export->results), ")") : "";
    bool breaks =
        !strchr(head, '\n') && *tail && strlen(head) + strcspn(tail, "\n") + 2 > LINE_WIDTH;
    text_printf(cx, out, "\n");
    print_comment(cx, out, export->comment);
    text_printf(cx, out, "%s%s%s {\n%s}\n", head, breaks ? "\n       " : "", tail, body);
}

static void note_structs(Context *cx, Ports ports, NameMap *names) {
    FOR_EACH(port, ports) {
        if (!port.layout->struct_name) continue;
        name_put(cx, names, port.layout->struct_name, port.layout);
        note_structs(cx, port.layout->fields, names);
    }
}

static FileScope scope_of(Context *cx, const Program *program, const Export *const *exports,
                          int count) {
    FileScope file = {.program = program};
    for (int i = 0; i < count; i++) {
        name_put(cx, &file.names, exports[i]->name, exports[i]);
        FOR_EACH(port, exports[i]->arguments) name_put(cx, &file.arguments, port.name, port.name);
        note_structs(cx, exports[i]->arguments, &file.names);
        note_structs(cx, exports[i]->results, &file.names);
    }
    return file;
}

const char *source_listing(Context *cx, const Program *program, const Export *const *exports,
                           int count) {
    FileScope file = scope_of(cx, program, exports, count);
    Strings bodies = {0};
    for (int i = 0; i < count; i++) PUSH(cx, bodies, body_text(cx, &file, exports[i]));

    Text out = {0};
    FOR_EACH(layout, program->structs) {
        if (!name_get(&file.names, layout->struct_name)) continue;
        const char *open = format(cx, "struct %s { ", layout->struct_name);
        text_printf(cx, &out, "%s\n", list_text(cx, open, port_texts(cx, layout->fields), " }"));
    }
    text_printf(cx, &out, "%s", text_string(&file.consts));
    FOR_EACH_INDEXED(body_index, body, bodies)
        print_export(cx, &out, export_name(cx, &file, exports[body_index]->name),
                     exports[body_index], body);
    const char *text = text_string(&out);
    return text + (*text == '\n');
}

const char *formula_listing(Context *cx, const Program *program, const Export *export) {
    const Graph *graph = export->graph;
    FileScope file = {.program = program};
    Strings unnamed = {0}, inputs = {0};
    while (unnamed.count < graph->outputs.count) PUSH(cx, unnamed, NULL);
    Printer p = new_printer(cx, &file, graph, working_type(graph), unnamed);
    FOR_EACH(input, graph->inputs)
        PUSH(cx, inputs, p.live[input->id] ? new_variable(&p, input->name) : "");
    name_inputs(&p, graph, inputs);
    print_region(&p, graph->root);
    Strings results = {0};
    FOR_EACH(output, graph->outputs) PUSH(cx, results, exact_formula(&p, output).text);
    print_line(&p, "%s", results.count == 1 ? results.items[0] : list_text(cx, "(", results, ")"));
    return format(cx, "%s%s", text_string(&file.consts), text_string(&p.body));
}
