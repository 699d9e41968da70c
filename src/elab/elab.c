#include "elab/compile_time.h"
#include "elab/declared_types.h"
#include "elab/exports.h"
#include "elab/externs.h"
#include "elab/model.h"
#include "elab/type_promotion.h"
#include "syntax/parse.h"

#include <string.h>

Elab *open_model(Context *cx, const Source *source, const ElabOptions *options) {
    const AstFile *file = parse(cx, source, PARSE_MODEL);
    Module *module = new_module(cx, options);
    PUSH(cx, module->files_read, source->path);
    declare_file(module, file);
    check_defines(module);
    return new_elaborator(module, file->names_f32 && !file->names_f64 ? F32 : F64);
}

static bool is_export_of(const Decl *decl, const Source *source) {
    return decl->is_export && decl->at.source == source;
}

static Strings list_exports(const Elab *e, const Source *source) {
    Strings names = {0};
    FOR_EACH(symbol, e->module->model.in_order)
        if (is_export_of(symbol->decl, source)) PUSH(e->cx, names, symbol->decl->name);
    return names;
}

Symbols chosen_exports(const Elab *e, const Source *source) {
    const char *only = e->module->options->only_export;
    Symbols chosen = {0};
    FOR_EACH(symbol, e->module->model.in_order)
        if (is_export_of(symbol->decl, source) && (!only || strcmp(only, symbol->decl->name) == 0))
            PUSH(e->cx, chosen, symbol);
    if (only && !chosen.count)
        fail_at(e->cx, NOWHERE, "%s has no export '%s'%s", source->path, only,
                suggestion(e->cx, only, list_exports(e, source)));
    return chosen;
}

Strings export_names(Context *cx, const Source *source, const ElabOptions *options) {
    return list_exports(open_model(cx, source, options), source);
}

static bool is_ascii(const char *name) {
    for (; *name; name++)
        if ((unsigned char)*name > 0x7F) return false;
    return true;
}

static void check_c_name(Context *cx, const char *name, Span at) {
    if (!is_ascii(name))
        fail_at(cx, at, "the name '%s' reaches the C header, so it must be ASCII", name);
}

static void check_c_names(Context *cx, const Program *program) {
    FOR_EACH(export, program->exports) {
        check_c_name(cx, export->name, export->at);
        FOR_EACH(port, export->arguments) check_c_name(cx, port.name, port.at);
        FOR_EACH(port, export->results) check_c_name(cx, port.name, port.at);
    }
    FOR_EACH(layout, program->structs) {
        check_c_name(cx, layout->struct_name, layout->at);
        FOR_EACH(field, layout->fields) check_c_name(cx, field.name, field.at);
    }
}

typedef struct {
    Program *program;
    Symbol *symbol;
} DeclarationCheck;

static void check_declaration(Elab *e, void *state) {
    const DeclarationCheck *checked = state;
    const Decl *decl = checked->symbol->decl;
    set_location(e, decl->at);
    if (decl->kind == DECL_STRUCT) layout_of_struct(e, checked->symbol);
    if (decl->kind == DECL_FUNCTION) usage_of_function(e, decl);
    if (decl->is_extern) check_extern(e, decl);
    if (decl->is_extern) check_c_name(e->cx, decl->name, decl->at);
    if (decl->kind != DECL_CONST) return;
    Value value = const_value(e, checked->symbol);
    if (value.kind != VALUE_TENSOR || value.node->op != OP_CONSTANT || value.node->type.rank ||
        !is_ascii(decl->name))
        return;
    PUSH(e->cx, checked->program->consts,
         (ScalarConst){decl->name, value.node->type.dtype, constant_element(value.node, 0),
                       decl->at});
}

/* Those that need a const with no value fail only if an export uses them. */
static void check_declarations(Elab *e, void *state) {
    Program *program = state;
    program->consts.count = 0;
    FOR_EACH(symbol, e->module->model.in_order)
        try_without_sizes(e, check_declaration, &(DeclarationCheck){program, symbol});
}

Program *elaborate(Context *cx, const Source *source, const ElabOptions *options) {
    Elab *e = open_model(cx, source, options);
    Program *program = NEW(cx, Program);
    *program = (Program){.path = source->path, .comment = opening_comment(cx, source)};
    build_graph(e, check_declarations, program);
    Symbols exports = chosen_exports(e, source);
    FOR_EACH(function, exports) {
        PUSH(cx, program->exports, elaborate_export(e, function));
        list_structs(e, program, LAST(program->exports));
    }
    check_c_names(cx, program);
    list_files(e, program);
    return program;
}

typedef struct {
    const Expr *expr;
    NamedArrays arrays;
} TextJob;

static void add_arrays(Elab *e, Value value, const char *path, NamedArrays *arrays) {
    if (value.kind == VALUE_STRUCT) {
        for (int i = 0; i < value.count; i++)
            add_arrays(e, value.items[i], format(e->cx, "%s.%s", path, field_name(value, i)),
                       arrays);
        return;
    }
    value = tensor_of(e, value);
    const Node *constant = demand_constant(e, value.node, "an input's value");
    Type type = is_weak_integer(value) ? with_dtype(constant->type, I64) : constant->type;
    Array array = new_array(e->cx, type);
    for (int64_t i = 0, count = element_count(type); i < count; i++)
        write_element(array.data, type.dtype, i, constant_element(constant, i));
    PUSH(e->cx, *arrays, (NamedArray){path, array});
}

static void evaluate_to_arrays(Elab *e, void *state) {
    TextJob *job = state;
    Value value = evaluate_constant(e, NULL, job->expr, false);
    set_location(e, job->expr->at);
    job->arrays.count = 0;
    add_arrays(e, value, "", &job->arrays);
}

NamedArrays evaluate_text(Context *cx, const Source *model, const Source *text,
                          const ElabOptions *options) {
    TextJob job = {.expr = parse(cx, text, PARSE_EXPRESSION)->statements.items[0]->value};
    build_graph(open_model(cx, model, options), evaluate_to_arrays, &job);
    return job.arrays;
}
