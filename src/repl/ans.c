#include "repl/ans.h"

#include "base/text.h"
#include "elab/module.h"
#include "elab/name_usage.h"
#include "syntax/formula.h"
#include "syntax/parse.h"

#include <string.h>

#define ANS "ans"

void note_entry(Context *cx, LastAnswer *last, ReplSession session, const Source *entry) {
    Context *scratch = open_scratch(cx);
    Stmts statements = parse_again(scratch, entry);
    NameUsage usage = {0};
    note_block(scratch, &usage, statements);
    const NameUse *use = name_get(&usage.by_name, ANS);
    last->is_taken |= use && use->is_bound;
    if (statements.count && LAST(statements)->kind == STMT_SHOW) {
        last->expression = LAST(statements)->at;
        last->position = session.pieces.count;
    }
    close_scratch(scratch);
}

static const Source *binding_of(Context *cx, Span expression) {
    const char *text = format(cx, ANS " = %s", span_text(cx, expression));
    Source *binding = NEW(cx, Source);
    *binding = *new_source(cx, expression.source->path, text, strlen(text));
    binding->lines_before = span_line(expression) - 1;
    return binding;
}

typedef struct {
    ReplSession session;
    bool is_found;
} AnsSearch;

/* Imports count, so the text alone cannot tell. */
static void find_declared_ans(Context *cx, void *state) {
    AnsSearch *search = state;
    Module *module = new_module(cx, search->session.model);
    module->allows_redefinition = true;
    FOR_EACH(piece, search->session.pieces) {
        if (!mentions(piece->text, ANS) && !mentions(piece->text, "import")) continue;
        declare_file(module, parse(cx, piece, PARSE_PIECE));
    }
    search->is_found = find_symbol(module, ANS, false);
}

static bool declares_ans(ReplSession session) {
    Context scratch = {0};
    AnsSearch search = {session, .is_found = false};
    /* The entry itself will meet any fault again, and report it. */
    (void)context_try(&scratch, find_declared_ans, &search);
    context_release(&scratch);
    return search.is_found;
}

ReplSession with_ans(Context *cx, LastAnswer *last, ReplSession session, const char *text) {
    if (!last->expression.source || last->is_taken || !mentions(text, ANS) || declares_ans(session))
        return session;
    Pieces after = {0};
    while (session.pieces.count > last->position) PUSH(cx, after, POP(session.pieces));
    /* The caller's session keeps its own pieces. */
    if (after.count) session.pieces.capacity = session.pieces.count;
    PUSH(cx, session.pieces, binding_of(cx, last->expression));
    while (after.count) PUSH(cx, session.pieces, POP(after));
    last->expression = NOWHERE;
    return session;
}
