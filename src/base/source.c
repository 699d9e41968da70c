#include "base/source.h"

#include "base/vector.h"

const Source *new_source(Context *cx, const char *path, const char *text, size_t length) {
    VECTOR(uint32_t) starts = {0};
    PUSH(cx, starts, 0);
    for (uint32_t i = 0; i < length; i++) {
        bool lone_return = text[i] == '\r' && (i + 1 == length || text[i + 1] != '\n');
        if (text[i] == '\n' || lone_return) PUSH(cx, starts, i + 1);
    }
    Source *source = NEW(cx, Source);
    *source = (Source){path, text, (uint32_t)length, starts.items, starts.count, 0};
    return source;
}

static int line_in_source(Span at) {
    int low = 0;
    int high = at.source->line_count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (at.source->line_starts[middle] <= at.begin)
            low = middle;
        else
            high = middle;
    }
    return low + 1;
}

int span_line(Span at) {
    return at.source->lines_before + line_in_source(at);
}

int span_column(Span at) {
    int column = 1;
    for (uint32_t i = span_whole_line(at).begin; i < at.begin; i++)
        column += (at.source->text[i] & 0xC0) != 0x80;
    return column;
}

Span span_whole_line(Span at) {
    const Source *source = at.source;
    int line = line_in_source(at);
    uint32_t begin = source->line_starts[line - 1];
    uint32_t end = line < source->line_count ? source->line_starts[line] : source->length;
    while (end > begin && (source->text[end - 1] == '\n' || source->text[end - 1] == '\r')) end--;
    return (Span){source, begin, end};
}
