#include "elab/exports.h"

#include "elab/declared_types.h"
#include "elab/derivative_rules.h"
#include "elab/lengths.h"
#include "elab/rows.h"
#include "elab/type_promotion.h"

static void add_outputs(Elab *e, Value value) {
    Values leaves = leaves_of(e->cx, value);
    FOR_EACH(leaf, leaves) PUSH(e->cx, e->b.graph->outputs, leaf.node);
}

static void add_result_port(Elab *e, Export *export, Value value, const char *name) {
    const Layout *layout = layout_of_value(e, value);
    PUSH(e->cx, export->results, (Port){name, layout, .at = e->b.at});
    add_outputs(e, layout->length ? result_of_rows(e, value, layout, name)
                                  : conform(e, value, layout, "the result"));
}

static void add_port_for_each_tensor(Elab *e, Export *export, Value value, const char *path) {
    if (!is_tree(value)) add_result_port(e, export, value, path);
    for (int i = 0; i < value.count; i++)
        add_port_for_each_tensor(e, export, value.items[i],
                                 value.symbol ? format(e->cx, "%s.%s", path, field_name(value, i))
                                              : format(e->cx, "%s[%d]", path, i));
}

static void list_results(Context *cx, Value value, Values *results) {
    if (value.kind != VALUE_TUPLE) PUSH(cx, *results, value);
    for (int i = 0; value.kind == VALUE_TUPLE && i < value.count; i++)
        list_results(cx, value.items[i], results);
}

static const char *result_name(Context *cx, int position, int count) {
    return count == 1 ? "out" : format(cx, "out%d", position);
}

static void name_results(Elab *e, Ports results) {
    for (int i = 0; i < results.count; i++)
        if (!results.items[i].name) results.items[i].name = result_name(e->cx, i, results.count);
}

void add_unnamed_results(Elab *e, Export *export, Value value, StructTest *comes_apart) {
    Values results = {0};
    list_results(e->cx, value, &results);
    FOR_EACH_INDEXED(result_index, result, results) {
        const char *name = result_name(e->cx, result_index, results.count);
        if (result.kind == VALUE_STRUCT && comes_apart(e->cx, result, layout_of_value(e, result)))
            add_port_for_each_tensor(e, export, result, name);
        else
            add_result_port(e, export, result, name);
    }
}

void name_results_for_c(Context *cx, Ports results) {
    NameMap taken = {0};
    FOR_EACH_INDEXED(port_index, port, results) {
        Text text = {0};
        for (const char *c = port.name; *c; c++)
            if (*c != ']') text_append(cx, &text, *c == '.' || *c == '[' ? "_" : c, 1);
        const char *name = text_string(&text);
        while (name_get(&taken, name)) name = format(cx, "%s_", name);
        name_put(cx, &taken, name, name);
        results.items[port_index].name = name;
    }
}

Port port_without_layout(Context *cx, const Parameter *parameter) {
    if (!parameter->type)
        fail_at(
            cx, parameter->at,
            "the argument '%s' of an export needs a type\nhelp: write '%s: f32' or '%s: f32[3]'",
            parameter->name, parameter->name, parameter->name);
    if (parameter->fallback)
        fail_at(cx, parameter->fallback->at, "an export's argument cannot have a default");
    Mark mark = parameter->is_param ? MARK_PARAM : parameter->is_inout ? MARK_INOUT : MARK_NONE;
    return (Port){parameter->name, .mark = mark, .at = parameter->at};
}

static Port declared_port(Elab *e, const Parameter *parameter) {
    Port port = port_without_layout(e->cx, parameter);
    port.layout = layout_of_type(e, parameter->type, false);
    if (port.mark == MARK_PARAM && !has_float_leaf(port.layout))
        fail_at(e->cx, port.at, "'%s' is marked 'param', but only floats have gradients",
                port.name);
    return port;
}

static void note_floats(const Layout *layout, bool *seen) {
    if (!layout->struct_name) seen[layout->tensor.dtype] = true;
    FOR_EACH(field, layout->fields) note_floats(field.layout, seen);
}

static void mark_sparse(Elab *e, Port *result) {
    Layout *layout = duplicate(e->cx, result->layout, 1, sizeof *layout);
    if (layout->struct_name || layout->tensor.rank != 2 || !is_float(layout->tensor.dtype) ||
        layout->length)
        fail_at(
            e->cx, result->at,
            "'%s' is marked 'sparse', so it must be a matrix of floats of a fixed size, not %s%s",
            result->name, layout_text(e->cx, layout),
            layout->tensor.rank > 2 ? "\nhelp: flatten y and x before taking the Jacobian" : "");
    layout->is_sparse = true;
    result->layout = layout;
}

static void read_signature(Elab *e, const Decl *decl, Export *export) {
    *export = (Export){decl->name, comment_above(e->cx, decl->head), .at = decl->at};
    bool seen[DTYPE_COUNT] = {0};
    find_lengths(e, decl);
    FOR_EACH(parameter, decl->parameters) {
        PUSH(e->cx, export->arguments, declared_port(e, parameter));
        note_floats(LAST(export->arguments).layout, seen);
        if (has_mark(export, MARK_PARAM) && has_mark(export, MARK_INOUT))
            fail_at(e->cx, parameter->at,
                    "one export cannot have both 'param' and 'inout' arguments\n"
                    "help: take the gradient inside with grad(y, x), or write two exports");
    }
    FOR_EACH(result, decl->results) {
        e->b.allows_any_size |= result->is_sparse;
        PUSH(e->cx, export->results, declared_port(e, result));
        note_floats(LAST(export->results).layout, seen);
        if (result->is_sparse) mark_sparse(e, &LAST(export->results));
    }
    name_results(e, export->results);
    settle_capacities(e, export, e->widest_result_row);
    if (seen[F32] || seen[F64]) e->working = seen[F64] ? F64 : F32;
}

typedef struct {
    Symbol *function;
    Export *export;
} ExportJob;

static void build_export(Elab *e, void *state) {
    const ExportJob *job = state;
    const Decl *decl = job->function->decl;
    Export *export = job->export;
    set_location(e, decl->at);
    read_signature(e, decl, export);
    enter_frame(e, NEW(e->cx, CallFrame), job->function, usage_of_function(e, decl), false);
    Values arguments = {0};
    FOR_EACH(port, export->arguments) {
        set_location(e, port.at);
        PUSH(e->cx, arguments, build_argument(e, export, &port));
        store_variable(e, port.name, LAST(arguments));
    }
    Value all = run_body(e);
    Value result = attach_rules(e, job->function, arguments.items, all.items[0]);
    set_location(e, decl->body.count ? LAST(decl->body)->at : decl->at);
    if (decl->results.count) {
        FOR_EACH_INDEXED(i, port, export->results) {
            Value own = export->results.count > 1 ? result.items[i] : result;
            add_outputs(e,
                        port.layout->length ? result_of_rows(e, own, port.layout, port.name) : own);
        }
    } else if (result.kind != VALUE_NONE || !has_mark(export, MARK_INOUT)) {
        add_unnamed_results(e, export, result, is_block);
        name_results_for_c(e->cx, export->results);
    }
    for (int i = 1; i < all.count; i++) add_outputs(e, all.items[i]);

    bool has_float_result = false;
    FOR_EACH(port, export->results) has_float_result |= has_float_leaf(port.layout);
    if (has_mark(export, MARK_PARAM) && !has_float_result)
        fail_at(e->cx, decl->at, "'%s' has 'param' arguments, but no float result to differentiate",
                decl->name);
}

Export *elaborate_export(Elab *e, Symbol *function) {
    DType working = e->working;
    ExportJob job = {function, NEW(e->cx, Export)};
    Diagnostic *last = e->cx->last_diagnostic;
    e->result_lengths = (NameMap){0};
    e->widest_result_row = 1;
    Graph *graph;
    do {
        keep_diagnostics_to(e->cx, last);
        e->must_resize = false;
        graph = build_graph(e, build_export, &job);
    } while (e->must_resize);
    job.export->graph = graph;
    drop_fixed_lengths(e, job.export);
    e->lengths.count = 0;
    e->working = working;
    return job.export;
}

static void list_struct(Elab *e, Program *program, const Layout *layout) {
    layout = element_layout(layout);
    if (!layout->struct_name || map_get(&e->listed_structs, layout)) return;
    map_put(e->cx, &e->listed_structs, layout, layout);
    FOR_EACH(field, layout->fields) list_struct(e, program, field.layout);
    PUSH(e->cx, program->structs, layout);
}

void list_structs(Elab *e, Program *program, const Export *export) {
    FOR_EACH(port, export->arguments) list_struct(e, program, port.layout);
    FOR_EACH(port, export->results) list_struct(e, program, port.layout);
}

void list_files(const Elab *e, Program *program) {
    program->linkage = e->module->options->linkage;
    FOR_EACH(path, e->module->files_read) PUSH(e->cx, program->files_read, path);
    FOR_EACH(load, e->loads) PUSH(e->cx, program->loads, load);
}
