/* The syntax tree of a .gd file. */
#ifndef GRADC_SYNTAX_AST_H
#define GRADC_SYNTAX_AST_H

#include "base/diagnostic.h"
#include "base/vector.h"

typedef enum {
    OPERATOR_NONE,
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_NOT,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_PLUS,
    OPERATOR_MINUS,
    OPERATOR_TIMES,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_MATMUL,
    OPERATOR_POWER,
    OPERATOR_COUNT
} Operator;

typedef enum {
    EXPR_INTEGER,
    EXPR_REAL,
    EXPR_BOOL,
    EXPR_STRING,
    EXPR_NONE,
    EXPR_NAME,
    EXPR_UNARY, /* (operand) */
    /* (operands...), combined from left to right, each by its `joined_by`. So a sum of any length
     * is one level deep. */
    EXPR_CHAIN,
    EXPR_TUPLE,         /* (items...) */
    EXPR_LIST,          /* (items...) */
    EXPR_COMPREHENSION, /* (item, sequence), with the variable as `text` */
    EXPR_CALL,          /* (function, arguments...) */
    EXPR_KEYWORD,       /* (value): an argument that goes by the name `text` */
    EXPR_FIELD,         /* (whole), with the field as `text` */
    EXPR_INDEX,         /* (whole, subscripts...) */
    EXPR_SLICE,         /* (start, stop, step), with EXPR_NONE for those left out */
    EXPR_ELLIPSIS,
    EXPR_FUNCTION, /* `function`, written inside another or in a session */
} ExprKind;

typedef struct Decl Decl;
typedef struct Expr Expr;
typedef VECTOR(Expr *) Exprs;

struct Expr {
    ExprKind kind;
    int depth;
    Span at;
    Exprs parts;
    union {
        int64_t whole;
        double real;
        const char *text;
        Operator unary;
        const Decl *function;
    };
    Operator joined_by;
    uint32_t joined_at; /* where that operator begins */
};

typedef enum {
    STMT_ASSIGN, /* target = value; a tuple of targets unpacks. `update` is set for += and such */
    STMT_FOR,    /* for target in value { body } */
    STMT_WHILE,  /* while value { body } */
    STMT_BREAK,
    STMT_CONTINUE,
    STMT_IF,      /* if value { body } else { otherwise } */
    STMT_ASSERT,  /* assert value, message */
    STMT_RETURN,  /* `value` may be NULL */
    STMT_SHOW,    /* in a session, a bare `value` */
    STMT_DECLARE, /* outside functions, a `declaration` */
} StmtKind;

typedef struct Stmt Stmt;
typedef VECTOR(Stmt *) Stmts;

struct Stmt {
    StmtKind kind;
    int depth;
    Span at;
    Expr *target, *value, *message;
    Operator update;
    Stmts body, otherwise;
    Decl *declaration;
};

typedef struct {
    const char *name;
    Exprs sizes;
    Span at;
} TypeExpr;

/* Also a struct's field, or a result, which may have no name. */
typedef struct {
    const char *name;
    Span at;
    TypeExpr *type;
    Expr *fallback;
    bool is_param, is_inout;
    bool is_sparse; /* of a result */
    bool is_rest;   /* `...`, which takes any further arguments of a builtin */
} Parameter;

typedef VECTOR(Parameter *) Parameters;

typedef enum { DECL_IMPORT, DECL_CONST, DECL_STRUCT, DECL_FUNCTION } DeclKind;

struct Decl {
    DeclKind kind;
    const char *name; /* of an import, the path */
    Span at;          /* of the name */
    Span head;        /* from the first keyword to the end of the signature */
    Expr *value;      /* of a const, or NULL */
    Parameters parameters, results;
    Stmts body;
    bool is_export;
    bool is_extern;      /* a C function of that name is the body */
    bool is_builtin;     /* in the library: the compiler provides the body */
    const char *rule_of; /* "f", if this is the rule named "f.jvp" or "f.vjp" */
};

typedef struct {
    const Source *source;
    Stmts statements;
    bool names_f32, names_f64;
} AstFile;

/* These fail past the limit on depth. */
Expr *new_ast_expr(Context *cx, ExprKind kind, Span at, Exprs parts);
Expr *join_exprs(Context *cx, Expr *left, Operator by, Span by_at, Expr *right);
Stmt *new_ast_stmt(Context *cx, Stmt stmt);
Expr *new_function_expr(Context *cx, Span at, Decl *function, Stmts body);
/* `fn f(x) ...` in a body is `f = fn(x) ...`, but for the name by which it may call itself. */
Stmt *bind_nested_function(Context *cx, Span at, Decl *function, Stmts body);

/* These check a word that is not reserved: `jvp` or `vjp`, and `sparse`. `result` is NULL if it has
 * no name. */
void name_rule(Context *cx, Decl *rule, const Expr *function, const Expr *mode);
void mark_result(Context *cx, Parameter *result, const Expr *mark);

const char *span_text(Context *cx, Span at);

#define SLASHES_ADVICE "comments start with '#'; '//' divides and rounds down"

/* Whether `//` stands before `at` on its line, where it may have been meant to start a comment. */
bool follows_slashes(Span at);

/* The comment lines just above the line that `at` opens, without their `#`; or NULL. */
const char *comment_above(Context *cx, Span at);

/* Likewise those that open the file. */
const char *opening_comment(Context *cx, const Source *source);

#endif
