#include "onnx/gd_code.h"

#include <string.h>

static Code *new_code(Importer *im, CodeKind kind, Precedence precedence, const char *pattern) {
    Code *code = NEW(im->cx, Code);
    *code = (Code){.kind = kind, .precedence = precedence, .pattern = pattern};
    code->origin = im->node && im->node->n_output ? im->node->output[0] : "";
    code->index = im->codes.count;
    PUSH(im->cx, im->codes, code);
    return code;
}

static Code *expression(Importer *im, Precedence precedence, const char *pattern, Code *first,
                        Code *second) {
    Code *code = new_code(im, CODE_EXPRESSION, precedence, pattern);
    PUSH(im->cx, code->operands, first);
    if (second) PUSH(im->cx, code->operands, second);
    return code;
}

Code *code_literal(Importer *im, const char *text) {
    return new_code(im, CODE_LITERAL, text[0] == '-' ? BINDS_SIGN : BINDS_PRIMARY, text);
}

Code *code_size(Importer *im, const Size *size) {
    Code *code = code_literal(im, size_text(im->cx, size));
    if (strchr(code->pattern, ' ')) code->precedence = BINDS_SUM;
    return code;
}

Code *code_number(Importer *im, int64_t number) {
    return code_size(im, size_of(im->cx, number));
}

Code *code_real(Importer *im, double value, DType dtype) {
    return code_literal(im, scalar_text(im->cx, (Scalar){.real = value}, dtype));
}

const char *sizes_text(Context *cx, const Size *const *sizes, int count) {
    Strings parts = {0};
    for (int i = 0; i < count; i++) PUSH(cx, parts, size_text(cx, sizes[i]));
    return format(cx, "[%s]", join(cx, parts, ", "));
}

Code *code_numbers(Importer *im, Numbers numbers) {
    if (numbers.count == 1) return code_number(im, numbers.items[0]);
    Sizes sizes = {0};
    FOR_EACH(number, numbers) PUSH(im->cx, sizes, size_of(im->cx, number));
    return code_literal(im, sizes_text(im->cx, sizes.items, sizes.count));
}

Code *code_widths(Importer *im, const Size *const *before, const Size *const *after, int rank) {
    Strings pairs = {0};
    for (int axis = 0; axis < rank; axis++)
        PUSH(im->cx, pairs, sizes_text(im->cx, (const Size *[]){before[axis], after[axis]}, 2));
    return code_literal(im, format(im->cx, "[%s]", join(im->cx, pairs, ", ")));
}

Code *code_input(Importer *im, const char *name) {
    Code *code = new_code(im, CODE_INPUT, BINDS_PRIMARY, "");
    code->name = name;
    return code;
}

Code *code_weight(Importer *im, Array array) {
    Code *code = new_code(im, CODE_WEIGHT, BINDS_PRIMARY, "");
    code->array = array;
    return code;
}

static Precedence precedence_of(const char *symbol) {
    switch (symbol[0]) {
    case 'o': return BINDS_OR;
    case 'a': return BINDS_AND;
    case '=':
    case '<':
    case '>': return BINDS_COMPARISON;
    case '+':
    case '-': return BINDS_SUM;
    case '^': return BINDS_POWER;
    default: return BINDS_PRODUCT;
    }
}

Code *code_infix(Importer *im, Code *left, const char *symbol, Code *right) {
    return expression(im, precedence_of(symbol), format(im->cx, "# %s #", symbol), left, right);
}

Code *code_prefix(Importer *im, const char *symbol, Code *operand) {
    bool negates = strcmp(symbol, "-") == 0;
    return expression(im, negates ? BINDS_SIGN : BINDS_NOT, negates ? "-#" : "not #", operand,
                      NULL);
}

Code *code_transposed(Importer *im, Code *matrix) {
    return as_glue(expression(im, BINDS_PRIMARY, "#.T", matrix, NULL));
}

Code *code_list(Importer *im, Codes items) {
    Strings holes = {0};
    for (int i = 0; i < items.count; i++) PUSH(im->cx, holes, "#");
    const char *pattern = format(im->cx, "[%s]", join(im->cx, holes, ", "));
    Code *code = new_code(im, CODE_LITERAL, BINDS_PRIMARY, pattern);
    code->operands = items;
    return code;
}

Code *code_subscript(Importer *im, Code *x, const char *const *entries, int count, Code *index) {
    int first = 0, end = count;
    while (end > 0 && !entries[end - 1]) end--;
    if (end == 0) return x;
    while (!entries[first]) first++;
    bool elides = end == count && first > 1;
    Strings parts = {0};
    if (elides) PUSH(im->cx, parts, "...");
    for (int i = elides ? first : 0; i < end; i++)
        PUSH(im->cx, parts, entries[i] ? entries[i] : ":");
    const char *pattern = format(im->cx, "#[%s]", join(im->cx, parts, ", "));
    return as_glue(expression(im, BINDS_PRIMARY, pattern, x, index));
}

Code *code_call(Importer *im, const char *function, Code *const *arguments, int count) {
    Context *cx = im->cx;
    Strings holes = {0};
    Codes operands = {0};
    for (int i = 0; i < count; i++) {
        Code *argument = arguments[i];
        if (!argument) continue;
        bool is_named = argument->kind == CODE_KEYWORD;
        PUSH(cx, holes, is_named ? format(cx, "%s = #", argument->pattern) : "#");
        PUSH(cx, operands, is_named ? argument->operands.items[0] : argument);
    }
    const char *pattern = format(cx, "%s(%s)", function, join(cx, holes, ", "));
    Code *code = new_code(im, CODE_EXPRESSION, BINDS_PRIMARY, pattern);
    code->operands = operands;
    return code;
}

Code *keyword(Importer *im, const char *name, Code *value) {
    if (!value) return NULL;
    Code *code = expression(im, BINDS_PRIMARY, name, value, NULL);
    code->kind = CODE_KEYWORD;
    return code;
}

Code *keyword_number(Importer *im, const char *name, int64_t value, int64_t usual) {
    return value == usual ? NULL : keyword(im, name, code_number(im, value));
}

Code *keyword_real(Importer *im, const char *name, float value, float usual) {
    return value == usual ? NULL : keyword(im, name, code_real(im, value, F32));
}

Code *keyword_flag(Importer *im, const char *name, bool value, bool usual) {
    return value == usual ? NULL : keyword(im, name, code_literal(im, value ? "true" : "false"));
}

Code *code_part(Importer *im, Code *call, const char *label) {
    Code *part = expression(im, BINDS_PRIMARY, label, call, NULL);
    part->kind = CODE_PART;
    PUSH(im->cx, call->parts, part);
    return part;
}

Code *as_glue(Code *code) {
    code->is_glue = true;
    return code;
}

Code *code_cast(Importer *im, Code *code, DType dtype) {
    return CALL(im, dtypes[dtype].name, code);
}

Code *code_narrowed(Importer *im, Code *code, DType dtype) {
    return dtype < I32 ? code_cast(im, code, dtype) : code;
}
