/* Expressions of the .gd model that is being written. They form a graph, so that the writer can
 * leave out what is not used and choose what gets a line and a name. */
#ifndef GRADC_ONNX_GD_CODE_H
#define GRADC_ONNX_GD_CODE_H

#include "onnx/importer.h"
#include "onnx/symbolic_size.h"
#include "syntax/formula.h"

typedef enum {
    CODE_EXPRESSION,
    CODE_LITERAL, /* written out wherever it is used */
    CODE_KEYWORD, /* a named argument, which only CALL takes: `pattern` is the keyword */
    CODE_PART,    /* one result of its operand, a call that has several */
    CODE_INPUT,
    CODE_WEIGHT,
} GdCodeKind;

typedef VECTOR(GdCode *) GdCodes;

struct GdCode {
    GdCodeKind kind;
    int index;           /* in the importer's list */
    const char *pattern; /* each '#' stands for the next operand */
    FormulaLevel level;  /* of the pattern */
    const char *symbol;  /* of an operator, which is printed as a Formula and not by its pattern */
    GdCodes operands;
    GdCodes parts;      /* of a call that has several results */
    const char *name;   /* what the model calls it, or NULL for a step within one node */
    const char *origin; /* the first output of the node that made it */
    bool is_inline;     /* too slight for a line of its own, if it has one use */
    Array array;        /* of a weight */
    bool is_trained;
};

GdCode *code_literal(Importer *im, const char *text);
GdCode *code_number(Importer *im, int64_t number);
GdCode *code_size(Importer *im, const SymbolicSize *size);
GdCode *code_real(Importer *im, double value, DType dtype);

/* "[2, batch]" */
const char *sizes_text(Context *cx, const SymbolicSize *const *sizes, int count);

/* A list, or one bare number if there is just one. */
GdCode *code_numbers(Importer *im, Numbers numbers);

/* As `pad` takes them. */
GdCode *code_widths(Importer *im, const SymbolicSize *const *before,
                    const SymbolicSize *const *after, int rank);

GdCode *code_input(Importer *im, const char *name);
GdCode *code_weight(Importer *im, Array array);

GdCode *code_infix(Importer *im, GdCode *left, const char *symbol, GdCode *right);
GdCode *code_prefix(Importer *im, const char *symbol, GdCode *operand);
GdCode *code_transposed(Importer *im, GdCode *matrix);
GdCode *code_list(Importer *im, GdCodes items);

/* `x[...]` with one entry for each of `count` axes. NULL is ":", and "#" stands for `index`. */
GdCode *code_subscript(Importer *im, GdCode *x, const char *const *entries, int count,
                       GdCode *index);

/* Arguments that are NULL are left out. */
GdCode *code_call(Importer *im, const char *function, GdCode *const *arguments, int count);
#define CALL(im, function, ...)                                                                    \
    code_call(im, function, (GdCode *[]){__VA_ARGS__},                                             \
              sizeof((GdCode *[]){__VA_ARGS__}) / sizeof(GdCode *))

/* Named arguments. Each is NULL when it need not be given. */
GdCode *keyword(Importer *im, const char *name, GdCode *value);
GdCode *keyword_number(Importer *im, const char *name, int64_t value, int64_t usual);
GdCode *keyword_real(Importer *im, const char *name, float value, float usual);
GdCode *keyword_flag(Importer *im, const char *name, bool value, bool usual);
GdCode *keyword_word(Importer *im, const char *name, const char *value, const char *usual);

/* The next result of `call`, named after its node and `label`. */
GdCode *code_part(Importer *im, GdCode *call, const char *label);

GdCode *as_inline(GdCode *code);
GdCode *code_cast(Importer *im, GdCode *code, DType dtype);

/* Arithmetic on a storage type gives i32, where ONNX keeps the type. */
GdCode *code_narrowed(Importer *im, GdCode *code, DType dtype);

#endif
