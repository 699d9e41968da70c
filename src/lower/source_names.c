/* The graph keeps no statements, so this reads the text. A wrong guess costs only a worse name. */
#include "lower/source_names.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Context *cx;
    SourceNames *source_names;
    int depth; /* in round and square brackets */
    const char *function;
    const char *subject; /* of the statement in hand */
} NameScanner;

size_t word_length(const char *text, size_t most) {
    size_t length = 0;
    while (length < most &&
           (isalnum((unsigned char)text[length]) || text[length] == '_' || !isascii(text[length])))
        length++;
    return length;
}

static bool assigns(const char *c, const char *begin, const char *end) {
    return *c == '=' && c > begin && !strchr("=<>!", c[-1]) && (c + 1 == end || c[1] != '=');
}

static const char *read_line(NameScanner *reader, const char *begin, const char *end) {
    if (!reader->depth) reader->subject = NULL;
    const char *word = ""; /* the last one outside brackets */
    for (const char *c = begin; c < end && *c != '#';) {
        size_t length = word_length(c, (size_t)(end - c));
        if (length && !isdigit((unsigned char)*c)) {
            const char *next = copy_string(reader->cx, c, length);
            name_put(reader->cx, &reader->source_names->words, next, next);
            if (strcmp(word, "fn") == 0 && !reader->depth && !reader->subject)
                reader->function = reader->subject = next;
            if (!reader->depth) word = next;
        }
        if (*c == '"') {
            const char *close = memchr(c + 1, '"', (size_t)(end - c - 1));
            c = close ? close : c;
        }
        reader->depth += (*c == '(' || *c == '[') - (reader->depth && (*c == ')' || *c == ']'));
        if (*c == ':' && !reader->depth && !reader->subject && *word) reader->subject = word;
        if (assigns(c, begin, end) && !reader->depth && !reader->subject &&
            isalpha((unsigned char)*word))
            reader->subject = word;
        c += length ? length : 1;
    }
    return reader->subject ? reader->subject : reader->function;
}

const SourceNames *read_source_names(Context *cx, const Source *source) {
    NameScanner reader = {cx, NEW(cx, SourceNames), .depth = 0};
    reader.source_names->subjects = NEW_ARRAY(cx, const char *, source->line_count);
    for (int i = 0; i < source->line_count; i++) {
        Span line = span_whole_line((Span){source, source->line_starts[i], source->line_starts[i]});
        reader.source_names->subjects[i] =
            read_line(&reader, source->text + line.begin, source->text + line.end);
    }
    return reader.source_names;
}
