/* From text to a syntax tree. A syntax error is a fail_at. */
#ifndef GRADC_SYNTAX_PARSE_H
#define GRADC_SYNTAX_PARSE_H

#include "syntax/ast.h"

typedef enum {
    PARSE_MODEL,      /* declarations */
    PARSE_LIBRARY,    /* also `extern fn` */
    PARSE_PIECE,      /* of a session: declarations, statements and bare expressions */
    PARSE_EXPRESSION, /* one STMT_SHOW */
} ParseMode;

AstFile *parse(Context *cx, const Source *source, ParseMode mode);

/* Whether the text is the start of a piece, but not a whole one. It reports nothing. */
bool ends_too_soon(Context *cx, const Source *source);

#endif
