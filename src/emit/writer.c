#include "emit/writer.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

/* The space before an operator, or after a comma, that is in the fewest brackets and yet leaves a
 * line of fair length. NULL if there is none. */
static const char *best_break(const char *line, int room) {
    const char *best = NULL;
    int least = INT_MAX;
    for (int at = 1, depth = 0; at <= room && line[at]; at++) {
        const char *c = line + at;
        depth += (c[-1] == '(' || c[-1] == '[') - (c[-1] == ')' || c[-1] == ']');
        if (*c != ' ' || at < room / 4) continue;
        static const char *const loosest_first[] = {"?:", "|&", "+-", "*/"};
        int binding = c[-1] == ',' ? 0 : -1;
        for (int i = 0; i < COUNT_OF(loosest_first) && binding < 0; i++)
            if (c[1] && strchr(loosest_first[i], c[1]) && (c[2] == ' ' || c[2] == c[1]))
                binding = i;
        int cost = depth * COUNT_OF(loosest_first) + binding;
        if (binding < 0 || cost > least) continue;
        best = c;
        least = cost;
    }
    return best;
}

void write_line(CWriter *writer, const char *pattern, ...) {
    Context *cx = writer->cx;
    Text *text = &writer->text;
    int indent = INDENT * writer->depth;
    text_printf(cx, text, "%*s", indent, "");
    size_t start = text->length;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(cx, text, pattern, arguments);
    va_end(arguments);
    if (indent + (int)(text->length - start) > LINE_WIDTH &&
        !strpbrk(text->chars + start, "\"\n")) {
        const char *rest = copy_string(cx, text->chars + start, text->length - start);
        text->length = start;
        for (int room = LINE_WIDTH - indent; (int)strlen(rest) > room;
             room = LINE_WIDTH - indent - 2 * INDENT) {
            const char *space = best_break(rest, room);
            if (!space) break;
            text_printf(cx, text, "%.*s\n%*s", (int)(space - rest), rest, indent + 2 * INDENT, "");
            rest = space + 1;
        }
        text_printf(cx, text, "%s", rest);
    }
    text_append(cx, text, "\n", 1);
}

void open_block(CWriter *writer, const char *head) {
    write_line(writer, "%s%s{", head, *head ? " " : "");
    writer->depth++;
}

void open_else(CWriter *writer) {
    writer->depth--;
    open_block(writer, "} else");
}

void close_block(CWriter *writer) {
    writer->depth--;
    write_line(writer, "}");
}

const char *claim_local(CWriter *writer, const char *name, const char *otherwise) {
    return claim_name(writer->cx, writer->scope, name && !writer->is_anonymous ? name : otherwise);
}

const char *buffer_text(CWriter *writer, Buffer *buffer) {
    const char *text = map_get(&writer->names, buffer);
    if (!text)
        map_put(writer->cx, &writer->names, buffer, text = writer->introduce(writer, buffer));
    return text;
}

const char *variable_type(const TranslationUnit *unit, DType dtype) {
    return dtype == BOOL ? "int" : runtime_type(unit->runtime, dtype, 1);
}

DType lane_type(const TranslationUnit *unit, const Buffer *variable) {
    if (variable->type.dtype != BOOL) return variable->type.dtype;
    return 8 * variable->lanes == unit->options->target->vector_bytes ? I64 : I32;
}

const char *literal_text(TranslationUnit *unit, DType dtype, Scalar value) {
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
