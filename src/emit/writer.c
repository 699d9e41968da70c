#include "emit/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { INDENT = 4, LINE_WIDTH = 100 };

void write_line(Writer *writer, const char *pattern, ...) {
    text_printf(writer->cx, &writer->text, "%*s", INDENT * writer->depth, "");
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(writer->cx, &writer->text, pattern, arguments);
    va_end(arguments);
    text_append(writer->cx, &writer->text, "\n", 1);
}

void open_block(Writer *writer, const char *head) {
    write_line(writer, "%s%s{", head, *head ? " " : "");
    writer->depth++;
}

void close_block(Writer *writer) {
    writer->depth--;
    write_line(writer, "}");
}

const char *claim_local(Writer *writer, const char *name, const char *otherwise) {
    return claim_name(writer->cx, writer->scope, name && !writer->is_anonymous ? name : otherwise);
}

const char *buffer_text(Writer *writer, Buffer *buffer) {
    Buffer *home = home_of(buffer);
    const char *text = map_get(&writer->names, home);
    if (!text) map_put(writer->cx, &writer->names, home, text = writer->introduce(writer, home));
    return text;
}

const char *variable_type(const Unit *unit, DType dtype) {
    return dtype == BOOL ? "int" : runtime_type(unit->runtime, dtype, 1);
}

const char *literal_text(Unit *unit, DType dtype, Scalar value) {
    Context *cx = unit->cx;
    if (!is_float(dtype)) {
        const char *suffix = dtype == I64 ? "LL" : "";
        if (dtype >= I32 && value.whole == dtypes[dtype].least)
            return format(cx, "(%" PRId64 "%s - 1)", value.whole + 1, suffix);
        return format(cx, "%" PRId64 "%s", value.whole, suffix);
    }
    if (isfinite(value.real))
        return format(cx, "%s%s", real_text(cx, value.real, dtype == F32), dtype == F32 ? "f" : "");
    const char *piece = isnan(value.real) ? "not_a_number" : "infinity";
    return format(cx, "%s%s()", value.real < 0 ? "-" : "",
                  runtime_function(unit->runtime, piece, dtype, 1));
}

const char *call_text(Context *cx, int column, const char *head, Strings arguments,
                      const char *tail) {
    Text text = {0};
    text_printf(cx, &text, "%s(", head);
    int indent =
        column + (column + (int)text.length < LINE_WIDTH / 2 ? (int)text.length : 2 * INDENT);
    column += (int)text.length;
    for (int i = 0; i < arguments.count; i++) {
        int length = (int)strlen(arguments.items[i]) + 2;
        bool wraps = i && column + length + (int)strlen(tail) > LINE_WIDTH;
        if (i) text_printf(cx, &text, ",%s%*s", wraps ? "\n" : "", wraps ? indent : 1, "");
        text_printf(cx, &text, "%s", arguments.items[i]);
        column = (wraps ? indent : column) + length;
    }
    text_printf(cx, &text, ")%s", tail);
    return text_string(&text);
}
