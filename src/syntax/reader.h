/* The state that the scanner and the parser share, and the errors that they raise. */
#ifndef GRADC_SYNTAX_READER_H
#define GRADC_SYNTAX_READER_H

#include "base/limits.h"
#include "base/text.h"
#include "syntax/parse.h"

typedef struct {
    Context *cx;
    AstFile *file;
    ParseMode mode;
    bool has_started;     /* the token that names the mode has been sent */
    Span token, previous; /* the last two tokens */
    uint32_t position;
    Span brackets[LIMIT_NESTING]; /* those that are open */
    int bracket_count;
    bool failed_at_end;
} Reader;

/* Runs the scanner and the parser. It is in grammar/lexer.l. */
void run_parser(Reader *reader);

/* For the scanner, about reader->token. */
void open_bracket(Reader *reader);
void close_bracket(Reader *reader);
Expr *read_integer(Reader *reader);
Expr *read_real(Reader *reader);
Expr *read_string(Reader *reader);
Expr *read_word(Reader *reader);
_Noreturn void reject_character(Reader *reader);
_Noreturn void reject_number(Reader *reader);

/* For the parser. `expected` describes the tokens that could have stood there. */
_Noreturn void reject_token(Reader *reader, Strings expected);
_Noreturn void reject_call_statement(Reader *reader, Span function);

#endif
