#include "onnx/gd_code.h"

#include <string.h>

static GdCode *new_code(Importer *im, GdCodeKind kind, const char *pattern) {
    GdCode *code = NEW(im->cx, GdCode);
    *code = (GdCode){.kind = kind, .level = LEVEL_ATOM, .pattern = pattern};
    code->origin = im->node && im->node->n_output ? im->node->output[0] : "";
    code->index = im->codes.count;
    PUSH(im->cx, im->codes, code);
    return code;
}

static GdCode *expression(Importer *im, const char *pattern, GdCode *first, GdCode *second) {
    GdCode *code = new_code(im, CODE_EXPRESSION, pattern);
    PUSH(im->cx, code->operands, first);
    if (second) PUSH(im->cx, code->operands, second);
    return code;
}

GdCode *code_literal(Importer *im, const char *text) {
    GdCode *code = new_code(im, CODE_LITERAL, text);
    code->level = signed_atom(text, (Type){0}).level;
    return code;
}

GdCode *code_size(Importer *im, const SymbolicSize *size) {
    GdCode *code = code_literal(im, size_text(im->cx, size));
    if (strchr(code->pattern, ' ')) code->level = LEVEL_SUM;
    return code;
}

GdCode *code_number(Importer *im, int64_t number) {
    return code_size(im, size_of(im->cx, number));
}

GdCode *code_real(Importer *im, double value, DType dtype) {
    return code_literal(im, scalar_text(im->cx, (Scalar){.real = value}, dtype));
}

const char *sizes_text(Context *cx, const SymbolicSize *const *sizes, int count) {
    Strings parts = {0};
    for (int i = 0; i < count; i++) PUSH(cx, parts, size_text(cx, sizes[i]));
    return format(cx, "[%s]", join(cx, parts, ", "));
}

GdCode *code_numbers(Importer *im, Numbers numbers) {
    if (numbers.count == 1) return code_number(im, numbers.items[0]);
    SymbolicSizes sizes = {0};
    FOR_EACH(number, numbers) PUSH(im->cx, sizes, size_of(im->cx, number));
    return code_literal(im, sizes_text(im->cx, sizes.items, sizes.count));
}

GdCode *code_widths(Importer *im, const SymbolicSize *const *before,
                    const SymbolicSize *const *after, int rank) {
    Strings pairs = {0};
    for (int axis = 0; axis < rank; axis++)
        PUSH(im->cx, pairs,
             sizes_text(im->cx, (const SymbolicSize *[]){before[axis], after[axis]}, 2));
    return code_literal(im, format(im->cx, "[%s]", join(im->cx, pairs, ", ")));
}

GdCode *code_input(Importer *im, const char *name) {
    GdCode *code = new_code(im, CODE_INPUT, "");
    code->name = name;
    return code;
}

GdCode *code_weight(Importer *im, Array array) {
    GdCode *code = new_code(im, CODE_WEIGHT, "");
    code->array = array;
    return code;
}

GdCode *code_infix(Importer *im, GdCode *left, const char *symbol, GdCode *right) {
    GdCode *code = expression(im, format(im->cx, "# %s #", symbol), left, right);
    code->symbol = symbol;
    return code;
}

GdCode *code_prefix(Importer *im, const char *symbol, GdCode *operand) {
    GdCode *code = expression(im, format(im->cx, "%s#", symbol), operand, NULL);
    code->symbol = symbol;
    return code;
}

GdCode *code_transposed(Importer *im, GdCode *matrix) {
    return as_inline(expression(im, "#.T", matrix, NULL));
}

GdCode *code_list(Importer *im, GdCodes items) {
    Strings holes = {0};
    for (int i = 0; i < items.count; i++) PUSH(im->cx, holes, "#");
    const char *pattern = format(im->cx, "[%s]", join(im->cx, holes, ", "));
    GdCode *code = new_code(im, CODE_LITERAL, pattern);
    code->operands = items;
    return code;
}

GdCode *code_subscript(Importer *im, GdCode *x, const char *const *entries, int count,
                       GdCode *index) {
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
    return as_inline(expression(im, pattern, x, index));
}

GdCode *code_call(Importer *im, const char *function, GdCode *const *arguments, int count) {
    Context *cx = im->cx;
    Strings holes = {0};
    GdCodes operands = {0};
    for (int i = 0; i < count; i++) {
        GdCode *argument = arguments[i];
        if (!argument) continue;
        bool is_named = argument->kind == CODE_KEYWORD;
        PUSH(cx, holes, is_named ? format(cx, "%s = #", argument->pattern) : "#");
        PUSH(cx, operands, is_named ? argument->operands.items[0] : argument);
    }
    const char *pattern = format(cx, "%s(%s)", function, join(cx, holes, ", "));
    GdCode *code = new_code(im, CODE_EXPRESSION, pattern);
    code->operands = operands;
    return code;
}

GdCode *keyword(Importer *im, const char *name, GdCode *value) {
    if (!value) return NULL;
    GdCode *code = expression(im, name, value, NULL);
    code->kind = CODE_KEYWORD;
    return code;
}

GdCode *keyword_number(Importer *im, const char *name, int64_t value, int64_t usual) {
    return value == usual ? NULL : keyword(im, name, code_number(im, value));
}

GdCode *keyword_real(Importer *im, const char *name, float value, float usual) {
    return value == usual ? NULL : keyword(im, name, code_real(im, value, F32));
}

GdCode *keyword_flag(Importer *im, const char *name, bool value, bool usual) {
    return value == usual ? NULL : keyword(im, name, code_literal(im, value ? "true" : "false"));
}

GdCode *keyword_word(Importer *im, const char *name, const char *value, const char *usual) {
    if (strcmp(value, usual) == 0) return NULL;
    return keyword(im, name, code_literal(im, format(im->cx, "\"%s\"", value)));
}

GdCode *code_part(Importer *im, GdCode *call, const char *label) {
    GdCode *part = expression(im, label, call, NULL);
    part->kind = CODE_PART;
    PUSH(im->cx, call->parts, part);
    return part;
}

GdCode *as_inline(GdCode *code) {
    code->is_inline = true;
    return code;
}

GdCode *code_cast(Importer *im, GdCode *code, DType dtype) {
    return CALL(im, dtypes[dtype].name, code);
}

GdCode *code_narrowed(Importer *im, GdCode *code, DType dtype) {
    return dtype < I32 ? code_cast(im, code, dtype) : code;
}
