/* A static scan of syntax for the names that it reads, binds and differentiates by. */
#ifndef GRADC_ELAB_NAME_USAGE_H
#define GRADC_ELAB_NAME_USAGE_H

#include "base/map.h"
#include "syntax/ast.h"

typedef struct {
    const char *name;
    int position; /* in `uses` */
    bool is_bound;
    bool is_read, is_replaced;     /* other than by an update such as `name += e` */
    bool is_varied;                /* a derivative is taken with respect to it */
    VECTOR(const Expr *) assigned; /* the right sides of its assignments */
} NameUse;

typedef VECTOR(NameUse *) Uses;

/* A zeroed one is empty. */
typedef struct {
    NameMap by_name;
    Uses uses;
} NameUsage;

NameUse *note_name(Context *cx, NameUsage *usage, const char *name);
void note_expression(Context *cx, NameUsage *usage, const Expr *expr);

void note_statement(Context *cx, NameUsage *usage, const Stmt *stmt);
void note_block(Context *cx, NameUsage *usage, Stmts block);

/* The names that the body of `function` may read before it has bound them. */
Uses free_names(Context *cx, const Decl *function);

/* The variable that `x`, `x.field` or `x[i]` starts with; or NULL. */
const Expr *root_variable(const Expr *expr);

/* Whether every path through the block meets a `return`, a `break` or a `continue`. */
bool always_jumps(Stmts block);

/* Whether a loop with this body may end before its last trip. */
bool may_leave_loop(Stmts body);

#endif
