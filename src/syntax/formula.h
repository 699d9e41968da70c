/* Prints expressions of the language, with no more brackets than the grammar needs. The decompiler
 * and the ONNX importer both write through it. */
#ifndef GRADC_SYNTAX_FORMULA_H
#define GRADC_SYNTAX_FORMULA_H

#include "base/text.h"
#include "base/type.h"

/* How tightly an expression holds together, loosest first. */
typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER,
    LEVEL_ATOM,
} FormulaLevel;

typedef struct {
    const char *text;
    FormulaLevel level;
    Type type;    /* what the text gives, which may still have to broadcast to a node's shape */
    bool is_weak; /* made of literals, so that it takes the element type of what it meets */
} Formula;

Formula atom(const char *text, Type type);

/* The text, in brackets if it is looser than `level`. */
const char *text_at_level(Context *cx, Formula formula, FormulaLevel level);

/* The text of a number or a list, which may begin with a minus sign. */
Formula signed_atom(const char *text, Type type);

/* Of a binary operator, such as "+" or "and". */
FormulaLevel operator_level(const char *symbol);

/* `left symbol right`. Its type is `left`'s. */
Formula infix(Context *cx, Formula left, const char *symbol, Formula right);

/* `symbol` is "-" or "not". */
Formula prefixed(Context *cx, const char *symbol, Formula operand);

/* `formula + amount` or `formula - amount`, for an integer formula. */
Formula plus_number(Context *cx, Formula formula, int64_t amount);

/* `items` between two brackets, on several lines if they are long. */
const char *list_text(Context *cx, const char *open, Strings items, const char *close);

/* "[2, 3]" */
const char *numbers_text(Context *cx, const int64_t *numbers, int count);

/* A string literal. */
const char *string_literal(Context *cx, const char *text);

/* Whether `text` reads the variable or field `name`. */
bool mentions(const char *text, const char *name);

#endif
