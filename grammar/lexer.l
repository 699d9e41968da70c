/* The tokens of the .gd language. */
%top{
#include "parser.h"

#define YYSTYPE GDSTYPE
#define YYLTYPE GDLTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, void *yyscanner)
}

%option reentrant bison-bridge bison-locations 8bit never-interactive nodefault warn
%option noyywrap nounput noinput noyyalloc noyyrealloc noyyfree
%option prefix="gd" outfile="lex.yy.c" extra-type="Reader *"

%{
/* Flex's own would print and exit. */
#define YY_FATAL_ERROR(message)                                                                    \
    ((void)yy_fatal_error, fail_at(yyget_extra(yyscanner)->cx, NOWHERE, "internal error: %s", message))

#define YY_USER_ACTION                                                                             \
    yyextra->token.begin = yyextra->position;                                                      \
    yyextra->token.end = yyextra->position += (uint32_t)yyleng;
%}

TAIL      [\x80-\xBF]
NON_ASCII [\xC2-\xDF]{TAIL}|[\xE0-\xEF]{TAIL}{2}|[\xF0-\xF4]{TAIL}{3}
GREEK     \xCE[\x91-\xA9\xB1-\xBF]|\xCF[\x80-\x89\x91\x95\x96\xB1\xB5]
LETTER    [A-Za-z_]|{GREEK}
REAL      ([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?

/* No-break, typographic and zero-width spaces, the byte order mark, and DOS's end of file. */
ODD_SPACE \xC2\xA0|\xE2\x80[\x80-\x8B\xAF]|\xE3\x80\x80|\xEF\xBB\xBF|\x1A

%%

([ \t\r\n\f\v]|{ODD_SPACE})+    /* skipped */
#[^\r\n\0]*                     /* skipped */

"and"       return TOKEN_AND;
"assert"    return TOKEN_ASSERT;
"break"     return TOKEN_BREAK;
"const"     return TOKEN_CONST;
"continue"  return TOKEN_CONTINUE;
"else"      return TOKEN_ELSE;
"export"    return TOKEN_EXPORT;
"extern"    return TOKEN_EXTERN;
"false"     return TOKEN_FALSE;
"fn"        return TOKEN_FN;
"fn"/[ \t\r\n]*"(" return TOKEN_ANONYMOUS_FN;
"for"       return TOKEN_FOR;
"if"        return TOKEN_IF;
"import"    return TOKEN_IMPORT;
"in"        return TOKEN_IN;
"inout"     return TOKEN_INOUT;
"None"      return TOKEN_NONE;
"not"       return TOKEN_NOT;
"or"        return TOKEN_OR;
"param"     return TOKEN_PARAM;
"return"    return TOKEN_RETURN;
"struct"    return TOKEN_STRUCT;
"true"      return TOKEN_TRUE;
"while"     return TOKEN_WHILE;
"as"        return TOKEN_RESERVED;

"->"        return TOKEN_ARROW;
"..."       return TOKEN_ELLIPSIS;
"**"        return '^';
"//"        return TOKEN_FLOOR_DIVIDE;
"=="        return TOKEN_EQUAL;
"!="        return TOKEN_NOT_EQUAL;
"<="        return TOKEN_LESS_EQUAL;
">="        return TOKEN_GREATER_EQUAL;
"+="        return TOKEN_PLUS_ASSIGN;
"-="        return TOKEN_MINUS_ASSIGN;
"*="        return TOKEN_TIMES_ASSIGN;
"/="        return TOKEN_DIVIDE_ASSIGN;
[-+*/%@^<>=,:;.] return yytext[0];
[(\[{]      { open_bracket(yyextra); return yytext[0]; }
[)\]}]      { close_bracket(yyextra); return yytext[0]; }

[0-9]+                          { yylval->expr = read_integer(yyextra); return TOKEN_NUMBER; }
{REAL}                          { yylval->expr = read_real(yyextra); return TOKEN_NUMBER; }
{REAL}{LETTER}({LETTER}|[0-9])* reject_number(yyextra);
{LETTER}({LETTER}|[0-9])*       { yylval->expr = read_word(yyextra); return TOKEN_NAME; }
\"([^"\\\r\n\0]|\\[^\r\n\0])*\" { yylval->expr = read_string(yyextra); return TOKEN_STRING; }

"&&"|"||"|"/*"|\"\"\"|{NON_ASCII}|. reject_character(yyextra);

<<EOF>> {
    yyextra->token.begin = yyextra->token.end = yyextra->position;
    return TOKEN_END;
}

%%

/* The scanner's memory is the context's, so that an error may unwind through it. */
void *gdalloc(yy_size_t size, yyscan_t scanner) {
    return allocate(gdget_extra(scanner)->cx, size, 1);
}

/* Only the buffers of files, and the stack of several buffers, ever grow. */
void *gdrealloc(void *memory, yy_size_t size, yyscan_t scanner) {
    REQUIRE(gdget_extra(scanner)->cx, !memory);
    return gdalloc(size, scanner);
}

void gdfree(void *memory, yyscan_t scanner) {
    (void)memory;
    (void)scanner;
}

/* The first token tells the parser what the text should be. */
int gdlex(GDSTYPE *value, Span *at, void *scanner) {
    static const int first_tokens[] = {[PARSE_MODEL] = TOKEN_START_FILE,
                                       [PARSE_LIBRARY] = TOKEN_START_FILE,
                                       [PARSE_PIECE] = TOKEN_START_PIECE,
                                       [PARSE_EXPRESSION] = TOKEN_START_EXPRESSION};
    Reader *reader = gdget_extra(scanner);
    reader->previous = reader->token;
    int token = reader->has_started ? scan(value, at, scanner) : first_tokens[reader->mode];
    reader->has_started = true;
    *at = reader->token;
    return token;
}

void run_parser(Reader *reader) {
    const Source *source = reader->file->source;
    yyscan_t scanner = NULL;
    gdlex_init_extra(reader, &scanner);
    gd_scan_bytes(source->text, (int)source->length, scanner);
    gdparse(reader, scanner);
}
