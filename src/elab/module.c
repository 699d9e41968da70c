#include "elab/module.h"

#include "base/limits.h"
#include "elab/library_files.h"
#include "io/encoding.h"
#include "syntax/parse.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The files that are being read, innermost first. */
typedef struct Import {
    const struct Import *importer;
    const char *identity;
    int depth;
} Import;

const Source *read_source(Context *cx, Span at, const char *path) {
    Bytes text = decode_text(cx, path, read_file(cx, at, path, LIMIT_SOURCE_BYTES));
    return new_source(cx, path, text.data, text.length);
}

const char *path_beside(Context *cx, const Source *from, const char *path) {
    const char *slash = strrchr(from->path, '/');
    if (path[0] == '/' || !slash) return path;
    return format(cx, "%.*s/%s", (int)(slash - from->path), from->path, path);
}

const char *suggestion(Context *cx, const char *name, Strings candidates) {
    const char *nearest = nearest_name(name, candidates);
    return nearest ? format(cx, "\nhelp: did you mean '%s'?", nearest) : "";
}

const char *signature_text(Context *cx, const Decl *decl) {
    Span at = {decl->at.source, decl->at.begin, decl->head.end};
    if (decl->kind == DECL_CONST) return decl->name;
    Text line = {0};
    for (const char *c = span_text(cx, at); *c; c++) {
        if (*c == '#')
            c += strcspn(c, "\r\n") - 1;
        else if (!isspace((unsigned char)*c))
            text_append(cx, &line, c, 1);
        else if (line.length && line.chars[line.length - 1] != ' ')
            text_append(cx, &line, " ", 1);
    }
    return text_string(&line);
}

static void check_distinct(Context *cx, Parameters parameters, const char *what) {
    NameMap seen = {0};
    FOR_EACH(parameter, parameters) {
        if (!parameter->name || strcmp(parameter->name, "_") == 0) continue;
        if (name_get(&seen, parameter->name))
            fail_at(cx, parameter->at, "there are two %s named '%s'", what, parameter->name);
        name_put(cx, &seen, parameter->name, parameter);
    }
}

void check_parameters(Context *cx, const Decl *decl) {
    check_distinct(cx, decl->parameters, decl->kind == DECL_STRUCT ? "fields" : "arguments");
    check_distinct(cx, decl->results, "results");
    if (decl->kind == DECL_STRUCT && !decl->parameters.count)
        fail_at(cx, decl->at, "the struct '%s' has no fields", decl->name);
    if (decl->rule_of && (decl->is_extern || decl->is_export))
        fail_at(cx, decl->at,
                "a rule cannot be %s\nhelp: write 'fn %s(...) = ...', and call %s from there",
                decl->is_extern ? "extern" : "exported", decl->name,
                decl->is_extern ? "an 'extern fn' of another name" : "any function");
    FOR_EACH(result, decl->results)
        if (result->is_sparse && !decl->is_export)
            fail_at(cx, result->at, "'sparse' is only for the results of an 'export fn'");
    FOR_EACH(parameter, decl->parameters) {
        if (parameter->is_rest && !decl->is_builtin)
            fail_at(cx, parameter->at, "expected an argument's name, found '...'");
        if ((parameter->is_param || parameter->is_inout) && !decl->is_export)
            fail_at(cx, parameter->at, "'%s' is only for the arguments of an 'export fn'",
                    parameter->is_param ? "param" : "inout");
    }
}

static Expr *defined_value(const Module *module, const Decl *decl) {
    Context *cx = module->cx;
    for (int i = module->options->defines.count - 1; i >= 0; i--) {
        Define define = module->options->defines.items[i];
        if (strcmp(define.name, decl->name) != 0) continue;
        const char *path = format(cx, "-D %s", define.name);
        const Source *source = new_source(cx, path, define.value, strlen(define.value));
        return parse(cx, source, PARSE_EXPRESSION)->statements.items[0]->value;
    }
    return decl->value;
}

static void declare(Module *module, Namespace *names, const Decl *decl) {
    Context *cx = module->cx;
    const Symbol *old = name_get(&names->by_name, decl->name);
    if (old && !module->allows_redefinition)
        fail_at(cx, decl->at, "'%s' is declared twice\nnote: the first is at %s:%d", decl->name,
                old->decl->at.source->path, span_line(old->decl->at));
    check_parameters(cx, decl);
    Symbol *symbol = NEW(cx, Symbol);
    *symbol = (Symbol){.decl = decl, .is_library = names == &module->library};
    if (decl->kind == DECL_CONST)
        symbol->value = symbol->is_library ? decl->value : defined_value(module, decl);
    name_put(cx, &names->by_name, decl->name, symbol);
    PUSH(cx, names->in_order, symbol);
}

static void attach_rule(Module *module, const Namespace *names, Symbol *rule) {
    Context *cx = module->cx;
    const Decl *decl = rule->decl;
    const char *name = decl->rule_of;
    Symbol *function = name_get(&names->by_name, name);
    if (!function && name[0] != '_' && name_get(&module->library_files->file_by_name, name))
        fail_at(cx, decl->at,
                "'%s' is the library's, and keeps its own derivative\n"
                "help: give the rule to a function that calls it: fn my_%s(x) = %s(x)",
                name, name, name);
    if (!function)
        fail_at(cx, decl->at, "there is no function '%s' for this rule%s", name,
                suggestion(cx, name, visible_names(module)));
    if (function->decl->kind != DECL_FUNCTION)
        fail_at(cx, decl->at, "only a function can have a rule, and '%s' is a %s%s", name,
                function->decl->kind == DECL_CONST ? "const" : "struct",
                function->decl->kind == DECL_CONST ? "\nhelp: declare it with 'fn'" : "");
    FOR_EACH(parameter, function->decl->parameters)
        if (parameter->is_inout)
            fail_at(cx, decl->at, "'%s' has an 'inout' argument, so it cannot have a rule", name);
    function->rules[strcmp(strchr(decl->name, '.'), ".jvp") == 0 ? RULE_JVP : RULE_VJP] = rule;
}

/* A rule belongs to the symbol, so a function that is defined again starts with none. */
static void attach_rules_from(Module *module, const Namespace *names, int first) {
    for (int i = first; i < names->in_order.count; i++)
        if (names->in_order.items[i]->decl->rule_of)
            attach_rule(module, names, names->in_order.items[i]);
}

static void declare_library_file(Module *module, LibraryFile *file) {
    if (map_get(&module->declared_files, file)) return;
    map_put(module->cx, &module->declared_files, file, file);
    int first = module->library.in_order.count;
    Stmts statements = parse_library_file(module->library_files, file)->statements;
    FOR_EACH(stmt, statements) declare(module, &module->library, stmt->declaration);
    attach_rules_from(module, &module->library, first);
}

static void declare_whole_library(Module *module) {
    FOR_EACH(file, module->library_files->files) declare_library_file(module, file);
}

Module *new_module(Context *cx, const ElabOptions *options) {
    Module *module = NEW(cx, Module);
    *module = (Module){.cx = cx, .options = options};
    module->library_files = options->library ? options->library : index_library(cx);
    return module;
}

const char *absolute_path(Context *cx, const char *path) {
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? copy_string(cx, resolved, strlen(resolved)) : path;
}

static const char *find_import(const Module *module, const Decl *import) {
    Context *cx = module->cx;
    Strings tried = {0};
    PUSH(cx, tried, path_beside(cx, import->at.source, import->name));
    FOR_EACH(folder, module->options->include_dirs)
        if (import->name[0] != '/') PUSH(cx, tried, format(cx, "%s/%s", folder, import->name));
    FOR_EACH(path, tried)
        if (access(path, F_OK) == 0) return path;
    fail_at(cx, import->at, "cannot find the file '%s'\nnote: tried %s\nhelp: %s", import->name,
            join(cx, tried, ", "),
            has_extension(import->name, ".gd") ? "-I DIR adds a folder to search"
                                               : "give the whole name, with its '.gd'");
}

static void declare_all(Module *module, const AstFile *file, const Import *chain);

static void import_file(Module *module, const Decl *import, const Import *chain) {
    Context *cx = module->cx;
    const char *path = find_import(module, import);
    Import inner = {chain, absolute_path(cx, path), chain->depth + 1};
    for (const Import *open = chain; open; open = open->importer)
        if (strcmp(open->identity, inner.identity) == 0)
            fail_at(cx, import->at, "this import makes a cycle: '%s' is already being read", path);
    if (inner.depth > LIMIT_IMPORT_DEPTH)
        fail_at(cx, import->at, "imports nest past the limit of %d files", LIMIT_IMPORT_DEPTH);
    if (name_get(&module->imported, inner.identity)) return;
    name_put(cx, &module->imported, inner.identity, path);
    PUSH(cx, module->files_read, path);
    declare_all(module, parse(cx, read_source(cx, import->at, path), PARSE_MODEL), &inner);
}

static void declare_all(Module *module, const AstFile *file, const Import *chain) {
    FOR_EACH(stmt, file->statements) {
        if (stmt->kind != STMT_DECLARE) continue;
        if (stmt->declaration->kind == DECL_IMPORT)
            import_file(module, stmt->declaration, chain);
        else
            declare(module, &module->model, stmt->declaration);
    }
}

void declare_file(Module *module, const AstFile *file) {
    bool imports = false;
    FOR_EACH(stmt, file->statements)
        imports |= stmt->kind == STMT_DECLARE && stmt->declaration->kind == DECL_IMPORT;
    const char *path = file->source->path;
    module->imported = (NameMap){0};
    module->rule_sets = (RuleSets){0};
    int first = module->model.in_order.count;
    declare_all(module, file,
                &(Import){.identity = imports ? absolute_path(module->cx, path) : path});
    attach_rules_from(module, &module->model, first);
}

void check_defines(const Module *module) {
    Context *cx = module->cx;
    Strings consts = {0};
    FOR_EACH(symbol, module->model.in_order)
        if (symbol->decl->kind == DECL_CONST) PUSH(cx, consts, symbol->decl->name);
    FOR_EACH(define, module->options->defines) {
        const Symbol *symbol = name_get(&module->model.by_name, define.name);
        if (!symbol || symbol->decl->kind != DECL_CONST)
            fail_at(cx, NOWHERE, "-D %s: the model has no 'const %s'%s", define.name, define.name,
                    suggestion(cx, define.name, consts));
    }
}

Symbol *find_symbol(Module *module, const char *name, bool from_library) {
    Symbol *own = from_library ? NULL : name_get(&module->model.by_name, name);
    if (own || (!from_library && name[0] == '_')) return own;
    Symbol *declared = name_get(&module->library.by_name, name);
    LibraryFile *file = declared ? NULL : name_get(&module->library_files->file_by_name, name);
    if (!file) return declared;
    declare_library_file(module, file);
    return name_get(&module->library.by_name, name);
}

Strings visible_names(Module *module) {
    declare_whole_library(module);
    Strings names = {0};
    FOR_EACH(symbol, module->model.in_order)
        if (!symbol->decl->rule_of) PUSH(module->cx, names, symbol->decl->name);
    FOR_EACH(symbol, module->library.in_order)
        if (symbol->decl->name[0] != '_' && !symbol->decl->rule_of)
            PUSH(module->cx, names, symbol->decl->name);
    return names;
}

LibraryEntries library_entries(Context *cx) {
    Module *module = new_module(cx, NEW(cx, ElabOptions));
    declare_whole_library(module);
    LibraryEntries entries = {0};
    FOR_EACH(symbol, module->library.in_order) {
        const Decl *decl = symbol->decl;
        if (decl->name[0] == '_' || decl->rule_of) continue;
        const char *comment = comment_above(cx, decl->head);
        PUSH(cx, entries,
             (LibraryEntry){decl->name, signature_text(cx, decl), comment ? comment : "",
                            decl->at.source->path});
    }
    return entries;
}
