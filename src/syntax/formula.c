#include "syntax/formula.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LIST_WIDTH = 80 };

Formula atom(const char *text, Type type) {
    return (Formula){.text = text, .level = LEVEL_ATOM, .type = type};
}

const char *text_at_level(Context *cx, Formula formula, FormulaLevel level) {
    return formula.level < level ? format(cx, "(%s)", formula.text) : formula.text;
}

Formula signed_atom(const char *text, Type type) {
    return (Formula){.text = text, .level = *text == '-' ? LEVEL_SIGN : LEVEL_ATOM, .type = type};
}

FormulaLevel operator_level(const char *symbol) {
    switch (*symbol) {
    case 'o': return LEVEL_OR;
    case 'a': return LEVEL_AND;
    case '=':
    case '!':
    case '<':
    case '>': return LEVEL_COMPARISON;
    case '+':
    case '-': return LEVEL_SUM;
    case '^': return LEVEL_POWER;
    default: return LEVEL_PRODUCT;
    }
}

Formula infix(Context *cx, Formula left, const char *symbol, Formula right) {
    FormulaLevel level = operator_level(symbol);
    /* Comparisons do not chain, and powers group from the right. */
    bool is_power = level == LEVEL_POWER;
    bool groups_from_left = level != LEVEL_COMPARISON && !is_power;
    const char *first = text_at_level(cx, left, groups_from_left ? level : level + 1);
    const char *second = text_at_level(cx, right, is_power ? LEVEL_SIGN : level + 1);
    const char *text = format(cx, is_power ? "%s%s%s" : "%s %s %s", first, symbol, second);
    return (Formula){text, level, left.type, left.is_weak && right.is_weak};
}

Formula prefixed(Context *cx, const char *symbol, Formula operand) {
    bool negates = *symbol == '-';
    FormulaLevel level = negates ? LEVEL_SIGN : LEVEL_NOT;
    /* "-(-x)" reads better than "--x". */
    const char *text = text_at_level(cx, operand, level + 1);
    operand.text = format(cx, negates ? "%s%s" : "%s %s", symbol, text);
    operand.level = level;
    return operand;
}

Formula plus_number(Context *cx, Formula formula, int64_t amount) {
    if (amount == 0) return formula;
    Formula number = atom(format(cx, "%" PRId64, amount < 0 ? -amount : amount), formula.type);
    number.is_weak = true;
    return infix(cx, formula, amount < 0 ? "-" : "+", number);
}

/* Fills lines with as many items as fit. Lines after the first are indented by one step. */
static const char *wrapped_list(Context *cx, const char *open, Strings items, const char *close) {
    Text text = {0};
    size_t opening = strlen(open);
    text_append(cx, &text, open, opening - (opening && open[opening - 1] == ' '));
    size_t column = LIST_WIDTH;
    FOR_EACH(item, items) {
        size_t width = strlen(item) + 2;
        bool breaks = column + width > LIST_WIDTH;
        column = breaks ? width : column + width;
        text_printf(cx, &text, breaks ? "\n    " : " ");
        for (const char *c = item; *c; c++) {
            text_append(cx, &text, c, 1);
            if (*c == '\n') text_printf(cx, &text, "    ");
        }
        text_printf(cx, &text, ",");
    }
    text_printf(cx, &text, "\n%s", close + (*close == ' '));
    return text_string(&text);
}

const char *list_text(Context *cx, const char *open, Strings items, const char *close) {
    const char *line = join(cx, items, ", ");
    if (items.count > 1 && strlen(line) > LIST_WIDTH) return wrapped_list(cx, open, items, close);
    return format(cx, "%s%s%s", open, line, close);
}

const char *numbers_text(Context *cx, const int64_t *numbers, int count) {
    Strings items = {0};
    for (int i = 0; i < count; i++) PUSH(cx, items, format(cx, "%" PRId64, numbers[i]));
    return format(cx, "[%s]", join(cx, items, ", "));
}

const char *string_literal(Context *cx, const char *text) {
    Text out = {0};
    for (const char *c = text; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n') text_append(cx, &out, "\\", 1);
        text_append(cx, &out, *c == '\n' ? "n" : c, 1);
    }
    return format(cx, "\"%s\"", text_string(&out));
}

static bool is_name_byte(char c) {
    unsigned char byte = (unsigned char)c;
    return byte >= 0x80 || isalnum(byte) || byte == '_';
}

bool mentions(const char *text, const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if ((at == text || !is_name_byte(at[-1])) && !is_name_byte(at[length])) return true;
    return false;
}
