#include "emit/comments.h"

#include <string.h>

/* What is longer, such as a table of numbers, is quoted just once in a file. */
enum { LONGEST_REPEATED_QUOTE = 400, NARROWEST_COLUMN = 40 };

bool on_one_line(Span a, Span b) {
    return a.source && a.source == b.source && span_whole_line(a).begin == span_whole_line(b).begin;
}

static int brackets_opened(Span line) {
    int opened = 0;
    bool in_string = false;
    for (const char *c = line.source->text + line.begin; c < line.source->text + line.end; c++) {
        if (*c == '"') in_string = !in_string;
        if (in_string) continue;
        if (*c == '#') break;
        opened += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
    }
    return opened;
}

/* Breaks it at spaces. */
static void add_line(Context *cx, Strings *lines, Span line, size_t width) {
    const char *text = comment_text(cx, line.source->text + line.begin, line.end - line.begin);
    while (*(text += strspn(text, " "))) {
        size_t length = strnlen(text, width + 1);
        if (length > width) {
            const char *space = memrchr(text, ' ', length);
            length = space ? (size_t)(space - text) : strcspn(text, " ");
        }
        PUSH(cx, *lines, comment_text(cx, text, length));
        text += length;
    }
}

const char *place_comment(Context *cx, Span at) {
    return format(cx, "%s:%d", file_name_comment(cx, at.source->path), span_line(at));
}

bool quote_source(TranslationUnit *unit, Text *out, int indent, Span at) {
    Context *cx = unit->cx;
    const Source *source = at.source;
    if (!source) return false;
    const char *place = place_comment(cx, at);
    Span line = span_whole_line(at);
    const char *start = source->text + line.begin;
    if (map_get(&unit->long_quotes, start)) {
        text_printf(cx, out, "%*s/* %s, as quoted above */\n", indent, "", place);
        return false;
    }
    int width = LINE_WIDTH - indent - (int)(strlen(place) + strlen("/*    */"));
    Strings lines = {0};
    for (int open = 0, next = span_line(at) - source->lines_before;; next++) {
        add_line(cx, &lines, line, (size_t)(width > NARROWEST_COLUMN ? width : NARROWEST_COLUMN));
        open += brackets_opened(line);
        if (open <= 0 || next >= source->line_count) break;
        line =
            span_whole_line((Span){source, source->line_starts[next], source->line_starts[next]});
    }
    if (source->text + line.end - start > LONGEST_REPEATED_QUOTE)
        map_put(cx, &unit->long_quotes, start, start);
    const char *joint = format(cx, "\n%*s *%*s", indent, "", (int)strlen(place) + 3, "");
    text_printf(cx, out, "%*s/* %s  %s */\n", indent, "", place, join(cx, lines, joint));
    return lines.count > 1;
}
