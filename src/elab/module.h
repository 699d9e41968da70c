/* The declarations in scope: the library's, and those of a model and its imports. */
#ifndef GRADC_ELAB_MODULE_H
#define GRADC_ELAB_MODULE_H

#include "base/text.h"
#include "elab/elab.h"
#include "syntax/ast.h"

typedef enum { RULE_JVP, RULE_VJP, RULE_MODES } RuleMode;

typedef struct Symbol Symbol;
typedef struct RuleSet RuleSet;
typedef VECTOR(RuleSet *) RuleSets;

struct Symbol {
    const Decl *decl;
    bool is_library;
    Expr *value;               /* of a const: its -D, or else its default, or else NULL */
    Symbol *rules[RULE_MODES]; /* of a function; either may be NULL */
    /* The type of an array of structs is a symbol too: see struct_array_type. */
    int array_rank;
    Symbol *item, *array; /* those with an axis fewer and an axis more */
};

typedef VECTOR(Symbol *) Symbols;

typedef struct {
    NameMap by_name;
    Symbols in_order; /* those that were redefined included */
} Namespace;

typedef struct {
    Context *cx;
    const ElabOptions *options;
    Namespace library, model;
    const Library *library_files;
    Map declared_files; /* those of the library whose names are in `library` so far */
    NameMap imported;   /* by real path */
    Strings files_read;
    bool allows_redefinition;
    RuleSets rule_sets; /* the graphs of rules, which hold until more is declared */
} Module;

/* With the library alone. */
Module *new_module(Context *cx, const ElabOptions *options);

/* Enters the file's declarations, and those of the files that it imports. */
void declare_file(Module *module, const AstFile *file);

/* Fails at a parameter, a field or a result that the declaration cannot have. */
void check_parameters(Context *cx, const Decl *decl);

/* Fails if a -D names no const. */
void check_defines(const Module *module);

/* The library sees only itself. A model sees itself, then the library's public names. */
Symbol *find_symbol(Module *module, const char *name, bool from_library);

/* Every name that a model can see. */
Strings visible_names(Module *module);

/* "\nhelp: did you mean ...?" if a candidate is near `name`; otherwise "". */
const char *suggestion(Context *cx, const char *name, Strings candidates);

/* A declaration's signature on one line, without its keywords. */
const char *signature_text(Context *cx, const Decl *decl);

/* One name for a file, however it is reached. */
const char *absolute_path(Context *cx, const char *path);

/* `path` as seen from the folder of `from`. */
const char *path_beside(Context *cx, const Source *from, const char *path);

#endif
