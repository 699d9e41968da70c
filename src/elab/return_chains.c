#include "elab/return_chains.h"

/* A short chain stays whole: it needs no flag, and each condition bounds the indices after it. */
enum { LONGEST_WHOLE_CHAIN = 32, RETURNS_IN_A_SECTION = 4 };

static bool may_return(const Stmt *stmt) {
    FOR_EACH(inner, stmt->body)
        if (may_return(inner)) return true;
    FOR_EACH(inner, stmt->otherwise)
        if (may_return(inner)) return true;
    return stmt->kind == STMT_RETURN;
}

static Sections cut_into_sections(Context *cx, const Stmts *block) {
    Sections sections = {0};
    int returns = 0;
    FOR_EACH(stmt, *block) returns += may_return(stmt);
    if (returns <= LONGEST_WHOLE_CHAIN) return sections;
    Stmts *section = NULL;
    FOR_EACH(stmt, *block) {
        if (!section || returns == RETURNS_IN_A_SECTION) {
            PUSH(cx, sections, section = NEW(cx, Stmts));
            returns = 0;
        }
        PUSH(cx, *section, stmt);
        returns += may_return(stmt);
    }
    return sections;
}

Sections sections_of(Elab *e, const Stmts *block) {
    if (block->count <= LONGEST_WHOLE_CHAIN) return (Sections){0};
    Sections *sections = map_get(&e->sections, block);
    if (sections) return *sections;
    sections = NEW(e->cx, Sections);
    *sections = cut_into_sections(e->cx, block);
    map_put(e->cx, &e->sections, block, sections);
    return *sections;
}
