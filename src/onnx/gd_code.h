/* Expressions of the .gd model that is being written. They form a graph, so that the writer can
 * leave out what is not used and choose what gets a line and a name. */
#ifndef GRADC_ONNX_GD_CODE_H
#define GRADC_ONNX_GD_CODE_H

#include "onnx/importer.h"
#include "onnx/symbolic_size.h"

/* The language's, loosest first. */
typedef enum {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
    BINDS_PRIMARY,
} Precedence;

typedef enum {
    CODE_EXPRESSION,
    CODE_LITERAL, /* written out wherever it is used */
    CODE_KEYWORD, /* a named argument, which only CALL takes: `pattern` is the keyword */
    CODE_PART,    /* one result of its operand, a call that has several */
    CODE_INPUT,
    CODE_WEIGHT,
} CodeKind;

typedef VECTOR(Code *) Codes;

struct Code {
    CodeKind kind;
    int index; /* in the importer's list */
    Precedence precedence;
    const char *pattern; /* each '#' stands for the next operand */
    Codes operands;
    Codes parts;        /* of a call that has several results */
    const char *name;   /* what the model calls it, or NULL for a step within one node */
    const char *origin; /* the first output of the node that made it */
    bool is_glue;       /* too slight for a line of its own, if it has one use */
    Array array;        /* of a weight */
    bool is_trained;
};

Code *code_literal(Importer *im, const char *text);
Code *code_number(Importer *im, int64_t number);
Code *code_size(Importer *im, const Size *size);
Code *code_real(Importer *im, double value, DType dtype);

/* "[2, batch]" */
const char *sizes_text(Context *cx, const Size *const *sizes, int count);

/* A list, or one bare number if there is just one. */
Code *code_numbers(Importer *im, Numbers numbers);

/* As `pad` takes them. */
Code *code_widths(Importer *im, const Size *const *before, const Size *const *after, int rank);

Code *code_input(Importer *im, const char *name);
Code *code_weight(Importer *im, Array array);

Code *code_infix(Importer *im, Code *left, const char *symbol, Code *right);
Code *code_prefix(Importer *im, const char *symbol, Code *operand);
Code *code_transposed(Importer *im, Code *matrix);
Code *code_list(Importer *im, Codes items);

/* `x[...]` with one entry for each of `count` axes. NULL is ":", and "#" stands for `index`. */
Code *code_subscript(Importer *im, Code *x, const char *const *entries, int count, Code *index);

/* Arguments that are NULL are left out. */
Code *code_call(Importer *im, const char *function, Code *const *arguments, int count);
#define CALL(im, function, ...)                                                                    \
    code_call(im, function, (Code *[]){__VA_ARGS__},                                               \
              sizeof((Code *[]){__VA_ARGS__}) / sizeof(Code *))

/* Named arguments. Each is NULL when it need not be given. */
Code *keyword(Importer *im, const char *name, Code *value);
Code *keyword_number(Importer *im, const char *name, int64_t value, int64_t usual);
Code *keyword_real(Importer *im, const char *name, float value, float usual);
Code *keyword_flag(Importer *im, const char *name, bool value, bool usual);

/* The next result of `call`, named after its node and `label`. */
Code *code_part(Importer *im, Code *call, const char *label);

Code *as_glue(Code *code);
Code *code_cast(Importer *im, Code *code, DType dtype);

/* Arithmetic on a storage type gives i32, where ONNX keeps the type. */
Code *code_narrowed(Importer *im, Code *code, DType dtype);

#endif
