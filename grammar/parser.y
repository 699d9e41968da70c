/* The grammar of the .gd language. Line ends carry no meaning: no statement starts with an operator
 * or a bracket, so one token of lookahead finds where each ends. */
%require "3.6"
%define api.pure full
%define api.prefix {gd}
%define api.token.prefix {TOKEN_}
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%define parse.lac.es-capacity-initial {4096}
%locations
%parse-param {Reader *reader}
%param {void *scanner}
%expect 0

%code requires {
#include "syntax/reader.h"
}

%code provides {
int gdlex(GDSTYPE *value, Span *at, void *scanner);
}

%code {
/* The stacks never grow, so the parser owns no memory and an error may unwind through it. */
#define YYINITDEPTH 4000
#define YYMAXDEPTH YYINITDEPTH

#define YYLLOC_DEFAULT(whole, parts, count)                                                        \
    ((whole) = (Span){reader->file->source,                                                        \
                      (count) ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end,                 \
                      YYRHSLOC(parts, count).end})

#define CX (reader->cx)
#define COPY(T, ...) ((T *)duplicate(CX, &(T){__VA_ARGS__}, 1, sizeof(T)))
#define EXPRS(...) exprs_of(CX, (Expr *[]){__VA_ARGS__}, COUNT_OF(((Expr *[]){__VA_ARGS__})))
#define STMT(...) new_ast_stmt(CX, (Stmt){__VA_ARGS__})

static Exprs exprs_of(Context *cx, Expr *const *items, int count) {
    return (Exprs){duplicate(cx, items, (size_t)count, sizeof *items), count, count};
}

static Expr *leaf(Context *cx, ExprKind kind, Span at) {
    return new_ast_expr(cx, kind, at, (Exprs){0});
}

static Expr *named(Expr *expr, const Expr *name) {
    expr->text = name->text;
    return expr;
}

static Expr *unary(Context *cx, Operator op, Span at, Expr *operand) {
    Expr *expr = new_ast_expr(cx, EXPR_UNARY, at, exprs_of(cx, &operand, 1));
    expr->unary = op;
    return expr;
}

static Expr *applied(Context *cx, ExprKind kind, Span at, Expr *head, Exprs rest) {
    Exprs parts = exprs_of(cx, &head, 1);
    FOR_EACH(part, rest) PUSH(cx, parts, part);
    return new_ast_expr(cx, kind, at, parts);
}

static Expr *one_or_tuple(Context *cx, Span at, Exprs items) {
    return items.count == 1 ? items.items[0] : new_ast_expr(cx, EXPR_TUPLE, at, items);
}

static Stmts returning(Context *cx, Expr *value) {
    Stmts body = {0};
    PUSH(cx, body, new_ast_stmt(cx, (Stmt){STMT_RETURN, .at = value->at, .value = value}));
    return body;
}

/* Syntax errors go to yyreport_syntax_error, so only a full stack comes here. */
static void gderror(const Span *at, Reader *reader, void *scanner, const char *message) {
    (void)scanner;
    (void)message;
    fail_at(CX, *at, "this passes the nesting limit of %d levels", LIMIT_SYNTAX_DEPTH);
}
}

%union {
    Expr *expr;
    Exprs exprs;
    Stmt *stmt;
    Stmts block;
    Decl *decl;
    TypeExpr *type;
    Parameter *parameter;
    Parameters parameters;
    Operator op;
}

%token END 0 "the end"
%token START_FILE START_PIECE START_EXPRESSION RESERVED
%token <expr> NAME "a name" NUMBER "a number" STRING "a string"
%token AND "'and'" ASSERT "'assert'" CONST "'const'" ELSE "'else'" EXPORT "'export'"
%token EXTERN "'extern'" FALSE "'false'" FN "'fn'" FOR "'for'" IF "'if'" IMPORT "'import'" IN "'in'"
%token INOUT "'inout'" NONE "'None'" NOT "'not'" OR "'or'" PARAM "'param'" RETURN "'return'"
%token STRUCT "'struct'" TRUE "'true'" WHILE "'while'" BREAK "'break'" CONTINUE "'continue'"
%token ANONYMOUS_FN "a function"
%token ARROW "'->'" ELLIPSIS "'...'" FLOOR_DIVIDE "'//'"
%token EQUAL "'=='" NOT_EQUAL "'!='" LESS_EQUAL "'<='" GREATER_EQUAL "'>='"
%token PLUS_ASSIGN "'+='" MINUS_ASSIGN "'-='" TIMES_ASSIGN "'*='" DIVIDE_ASSIGN "'/='"

%type <block> declarations entries open_entries statements block otherwise body
%type <stmt> declare statement control conditional entry
%type <decl> declaration signature anonymous
%type <parameters> parameters parameter_list fields field_list results result_list
%type <parameter> parameter plain_parameter field result
%type <type> type
%type <exprs> targets expression_list items arguments argument_list subscripts
%type <expr> target expressions expression disjunction conjunction negation comparison sum product
%type <expr> signed power postfix atom argument subscript bound
%type <op> update comparator adder multiplier

%%

start
    : START_FILE declarations       { reader->file->statements = $2; }
    | START_PIECE entries           { reader->file->statements = $2; }
    | START_EXPRESSION expression   {
        PUSH(CX, reader->file->statements, STMT(STMT_SHOW, .at = @2, .value = $2));
    }
    ;

comma: %empty | ',' ;

/* Declarations */

declarations
    : %empty                { $$ = (Stmts){0}; }
    | declarations ';'
    | declarations declare  { $$ = $1; PUSH(CX, $$, $2); }
    ;

declare: declaration { $$ = STMT(STMT_DECLARE, .at = @$, .declaration = $1); } ;

declaration
    : IMPORT STRING             { $$ = COPY(Decl, DECL_IMPORT, $2->text, @2, .head = @$); }
    | CONST NAME                { $$ = COPY(Decl, DECL_CONST, $2->text, @2, .head = @$); }
    | CONST NAME '=' expression {
        $$ = COPY(Decl, DECL_CONST, $2->text, @2, .head = @$, .value = $4);
    }
    | STRUCT NAME '{' fields '}' {
        $$ = COPY(Decl, DECL_STRUCT, $2->text, @2, .head = @$, .parameters = $4);
    }
    | signature body            { $$ = $1; $$->body = $2; }
    | EXPORT signature body     {
        $$ = $2; $$->body = $3; $$->is_export = true; $$->head.begin = @1.begin;
    }
    | EXTERN signature          {
        $$ = $2; $$->head.begin = @1.begin;
        $$->is_builtin = reader->mode == PARSE_LIBRARY;
        $$->is_extern = !$$->is_builtin;
    }
    ;

signature
    : FN NAME '(' parameters ')' results {
        $$ = COPY(Decl, DECL_FUNCTION, $2->text, @2, .head = @$, .parameters = $4, .results = $6);
    }
    | FN NAME '.' NAME '(' parameters ')' results {
        $$ = COPY(Decl, DECL_FUNCTION, .head = @$, .parameters = $6, .results = $8);
        name_rule(CX, $$, $2, $4);
    }
    ;

anonymous
    : ANONYMOUS_FN '(' parameters ')' results {
        $$ = COPY(Decl, DECL_FUNCTION, "fn", @1, .head = @$, .parameters = $3, .results = $5);
    }
    ;

body: block | '=' expressions { $$ = returning(CX, $2); } ;

parameters: %empty { $$ = (Parameters){0}; } | parameter_list comma ;

parameter_list
    : parameter                     { $$ = (Parameters){0}; PUSH(CX, $$, $1); }
    | parameter_list ',' parameter  { $$ = $1; PUSH(CX, $$, $3); }
    ;

parameter
    : plain_parameter
    | plain_parameter '=' expression    { $$ = $1; $$->fallback = $3; }
    | PARAM plain_parameter             { $$ = $2; $$->is_param = true; }
    | INOUT plain_parameter             { $$ = $2; $$->is_inout = true; }
    | ELLIPSIS                          { $$ = COPY(Parameter, "...", @1, .is_rest = true); }
    ;

plain_parameter: NAME { $$ = COPY(Parameter, $1->text, .at = @1); } | field ;

fields: %empty { $$ = (Parameters){0}; } | field_list comma ;

field_list
    : field                 { $$ = (Parameters){0}; PUSH(CX, $$, $1); }
    | field_list ',' field  { $$ = $1; PUSH(CX, $$, $3); }
    ;

field: NAME ':' type { $$ = COPY(Parameter, $1->text, @1, .type = $3); } ;

results
    : %empty                            { $$ = (Parameters){0}; }
    | ARROW type                        {
        $$ = (Parameters){0}; PUSH(CX, $$, COPY(Parameter, .at = @2, .type = $2));
    }
    | ARROW NAME type                   { $$ = (Parameters){0}; mark_result(CX, NULL, $2); }
    | ARROW '(' result_list comma ')'   { $$ = $3; }
    ;

result_list
    : result                    { $$ = (Parameters){0}; PUSH(CX, $$, $1); }
    | result_list ',' result    { $$ = $1; PUSH(CX, $$, $3); }
    ;

result
    : field
    | type                  { $$ = COPY(Parameter, .at = @1, .type = $1); }
    | NAME type             { $$ = NULL; mark_result(CX, NULL, $1); }
    | NAME ':' NAME type    { $$ = COPY(Parameter, $1->text, @1, .type = $4); mark_result(CX, $$, $3); }
    ;

type
    : NAME                  { $$ = COPY(TypeExpr, $1->text, .at = @$); }
    | NAME '[' items ']'    { $$ = COPY(TypeExpr, $1->text, $3, @$); }
    ;

/* Statements */

block
    : '{' statements '}'                { $$ = $2; }
    | '{' statements RETURN '}'         { $$ = $2; PUSH(CX, $$, STMT(STMT_RETURN, .at = @3)); }
    ;

statements
    : %empty                { $$ = (Stmts){0}; }
    | statements ';'
    | statements RETURN ';' { $$ = $1; PUSH(CX, $$, STMT(STMT_RETURN, .at = @2)); }
    | statements statement  { $$ = $1; PUSH(CX, $$, $2); }
    ;

statement
    : control
    | BREAK                     { $$ = STMT(STMT_BREAK, .at = @$); }
    | CONTINUE                  { $$ = STMT(STMT_CONTINUE, .at = @$); }
    | signature body            { $$ = bind_nested_function(CX, @$, $1, $2); }
    | RETURN expressions        { $$ = STMT(STMT_RETURN, .at = @$, .value = $2); }
    | targets '=' expressions   {
        $$ = STMT(STMT_ASSIGN, .at = @$, .target = one_or_tuple(CX, @1, $1), .value = $3);
    }
    | target update expression  {
        $$ = STMT(STMT_ASSIGN, .at = @$, .target = $1, .update = $2, .value = $3);
    }
    | target '('                { $$ = NULL; reject_call_statement(reader, $1->at); }
    ;

control
    : conditional
    | FOR NAME IN expression block {
        $$ = STMT(STMT_FOR, .at = @$, .target = $2, .value = $4, .body = $5);
    }
    | WHILE expression block { $$ = STMT(STMT_WHILE, .at = @$, .value = $2, .body = $3); }
    | ASSERT expression { $$ = STMT(STMT_ASSERT, .at = @$, .value = $2); }
    | ASSERT expression ',' expressions {
        $$ = STMT(STMT_ASSERT, .at = @$, .value = $2, .message = $4);
    }
    ;

conditional
    : IF expression block otherwise {
        $$ = STMT(STMT_IF, .at = @$, .value = $2, .body = $3, .otherwise = $4);
    }
    ;

otherwise
    : %empty            { $$ = (Stmts){0}; }
    | ELSE block        { $$ = $2; }
    | ELSE conditional  { $$ = (Stmts){0}; PUSH(CX, $$, $2); }
    ;

targets
    : target                { $$ = EXPRS($1); }
    | targets ',' target    { $$ = $1; PUSH(CX, $$, $3); }
    ;

target
    : NAME
    | target '.' NAME                   { $$ = named(new_ast_expr(CX, EXPR_FIELD, @$, EXPRS($1)), $3); }
    | target '[' subscripts comma ']'   { $$ = applied(CX, EXPR_INDEX, @$, $1, $3); }
    ;

update
    : PLUS_ASSIGN   { $$ = OPERATOR_PLUS; }
    | MINUS_ASSIGN  { $$ = OPERATOR_MINUS; }
    | TIMES_ASSIGN  { $$ = OPERATOR_TIMES; }
    | DIVIDE_ASSIGN { $$ = OPERATOR_DIVIDE; }
    ;

/* A session's entry may start like any expression, so one that has no keyword follows a `;`. */

entries
    : open_entries
    | open_entries entry    { $$ = $1; PUSH(CX, $$, $2); }
    | entries declare       { $$ = $1; PUSH(CX, $$, $2); }
    | entries control       { $$ = $1; PUSH(CX, $$, $2); }
    ;

open_entries: %empty { $$ = (Stmts){0}; } | entries ';' ;

entry
    : expressions                   { $$ = STMT(STMT_SHOW, .at = @$, .value = $1); }
    | expressions '=' expressions   { $$ = STMT(STMT_ASSIGN, .at = @$, .target = $1, .value = $3); }
    | postfix update expression     {
        $$ = STMT(STMT_ASSIGN, .at = @$, .target = $1, .update = $2, .value = $3);
    }
    ;

/* Expressions, loosest first */

expressions: expression_list { $$ = one_or_tuple(CX, @$, $1); } ;

expression_list
    : expression                        { $$ = EXPRS($1); }
    | expression_list ',' expression    { $$ = $1; PUSH(CX, $$, $3); }
    ;

items: %empty { $$ = (Exprs){0}; } | expression_list comma ;

expression
    : disjunction
    | anonymous '=' expression      { $$ = new_function_expr(CX, @$, $1, returning(CX, $3)); }
    ;

disjunction
    : conjunction
    | disjunction OR conjunction    { $$ = join_exprs(CX, $1, OPERATOR_OR, @2, $3); }
    ;

conjunction
    : negation
    | conjunction AND negation      { $$ = join_exprs(CX, $1, OPERATOR_AND, @2, $3); }
    ;

negation
    : comparison
    | NOT negation                  { $$ = unary(CX, OPERATOR_NOT, @$, $2); }
    ;

comparison: sum | sum comparator sum { $$ = join_exprs(CX, $1, $2, @2, $3); } ;

comparator
    : EQUAL         { $$ = OPERATOR_EQUAL; }
    | NOT_EQUAL     { $$ = OPERATOR_NOT_EQUAL; }
    | '<'           { $$ = OPERATOR_LESS; }
    | LESS_EQUAL    { $$ = OPERATOR_LESS_EQUAL; }
    | '>'           { $$ = OPERATOR_GREATER; }
    | GREATER_EQUAL { $$ = OPERATOR_GREATER_EQUAL; }
    ;

sum: product | sum adder product { $$ = join_exprs(CX, $1, $2, @2, $3); } ;

adder: '+' { $$ = OPERATOR_PLUS; } | '-' { $$ = OPERATOR_MINUS; } ;

product: signed | product multiplier signed { $$ = join_exprs(CX, $1, $2, @2, $3); } ;

multiplier
    : '*'           { $$ = OPERATOR_TIMES; }
    | '/'           { $$ = OPERATOR_DIVIDE; }
    | FLOOR_DIVIDE  { $$ = OPERATOR_FLOOR_DIVIDE; }
    | '%'           { $$ = OPERATOR_MODULO; }
    | '@'           { $$ = OPERATOR_MATMUL; }
    ;

signed: power | adder signed { $$ = unary(CX, $1, @$, $2); } ;

power: postfix | postfix '^' signed { $$ = join_exprs(CX, $1, OPERATOR_POWER, @2, $3); } ;

postfix
    : atom
    | postfix '.' NAME                  { $$ = named(new_ast_expr(CX, EXPR_FIELD, @$, EXPRS($1)), $3); }
    | postfix '[' subscripts comma ']'  { $$ = applied(CX, EXPR_INDEX, @$, $1, $3); }
    | postfix '(' arguments ')'         { $$ = applied(CX, EXPR_CALL, @$, $1, $3); }
    ;

atom
    : NAME
    | NUMBER
    | STRING
    | NONE                  { $$ = leaf(CX, EXPR_NONE, @1); }
    | TRUE                  { $$ = leaf(CX, EXPR_BOOL, @1); $$->whole = 1; }
    | FALSE                 { $$ = leaf(CX, EXPR_BOOL, @1); }
    | anonymous block       { $$ = new_function_expr(CX, @$, $1, $2); }
    | '(' ')'               { $$ = leaf(CX, EXPR_TUPLE, @$); }
    | '(' expressions ')'   { $$ = $2; $$->at = @$; }
    | '(' expression_list ',' ')' { $$ = new_ast_expr(CX, EXPR_TUPLE, @$, $2); }
    | '[' items ']'         { $$ = new_ast_expr(CX, EXPR_LIST, @$, $2); }
    | '[' expression FOR NAME IN expression ']' {
        $$ = named(new_ast_expr(CX, EXPR_COMPREHENSION, @$, EXPRS($2, $6)), $4);
    }
    ;

arguments: %empty { $$ = (Exprs){0}; } | argument_list comma ;

argument_list
    : argument                      { $$ = EXPRS($1); }
    | argument_list ',' argument    { $$ = $1; PUSH(CX, $$, $3); }
    ;

argument
    : expression
    | NAME '=' expression   { $$ = named(new_ast_expr(CX, EXPR_KEYWORD, @$, EXPRS($3)), $1); }
    ;

subscripts
    : subscript                 { $$ = EXPRS($1); }
    | subscripts ',' subscript  { $$ = $1; PUSH(CX, $$, $3); }
    ;

subscript
    : expression
    | ELLIPSIS                  { $$ = leaf(CX, EXPR_ELLIPSIS, @1); }
    | bound ':' bound           {
        $$ = new_ast_expr(CX, EXPR_SLICE, @$, EXPRS($1, $3, leaf(CX, EXPR_NONE, @2)));
    }
    | bound ':' bound ':' bound { $$ = new_ast_expr(CX, EXPR_SLICE, @$, EXPRS($1, $3, $5)); }
    ;

bound: %empty { $$ = leaf(CX, EXPR_NONE, @$); } | expression ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, Reader *reader, void *scanner) {
    (void)scanner;
    yysymbol_kind_t kinds[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    Strings expected = {0};
    for (int i = 0; i < count; i++) PUSH(CX, expected, yysymbol_name(kinds[i]));
    reject_token(reader, expected);
}
