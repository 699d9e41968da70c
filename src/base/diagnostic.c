#include "base/diagnostic.h"

#include "base/limits.h"
#include "base/text.h"

#include <string.h>

enum { SHOWN_EITHER_SIDE = 100, SHOWN_CALLS = 8 };

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static void write_place(Context *cx, Text *out, Span at) {
    if (at.source)
        text_printf(cx, out, "%s:%d:%d: ", at.source->path, span_line(at), span_column(at));
    else
        text_printf(cx, out, "gradc: ");
}

static void write_excerpt(Context *cx, Text *out, Span at) {
    const char *text = at.source->text;
    Span line = span_whole_line(at);
    if (at.begin - line.begin > SHOWN_EITHER_SIDE) line.begin = at.begin - SHOWN_EITHER_SIDE;
    if (line.end > at.begin + SHOWN_EITHER_SIDE) line.end = at.begin + SHOWN_EITHER_SIDE;
    while (line.begin < at.begin && continues_character(text[line.begin])) line.begin++;
    while (line.end < at.source->length && continues_character(text[line.end])) line.end++;

    text_printf(cx, out, "%5d | ", span_line(at));
    for (uint32_t i = line.begin; i < line.end; i++) {
        bool is_control = (unsigned char)text[i] < ' ' || text[i] == 0x7F;
        text_append(cx, out, is_control ? " " : &text[i], 1);
    }
    text_printf(cx, out, "\n      | ");
    for (uint32_t i = line.begin; i < at.begin; i++)
        if (!continues_character(text[i])) text_append(cx, out, " ", 1);
    text_append(cx, out, "^", 1);
    for (uint32_t i = at.begin + 1; i < at.end && i < line.end; i++)
        if (!continues_character(text[i])) text_append(cx, out, "~", 1);
    text_append(cx, out, "\n", 1);
}

static const char *render(Context *cx, const Diagnostic *diagnostic) {
    Text out = {0};
    const char *message = diagnostic->message;
    int headline = (int)strcspn(message, "\n");
    write_place(cx, &out, diagnostic->at);
    text_printf(cx, &out, "%s: %.*s\n", diagnostic->is_error ? "error" : "warning", headline,
                message);
    if (diagnostic->at.source) write_excerpt(cx, &out, diagnostic->at);
    if (message[headline]) text_printf(cx, &out, "%s\n", message + headline + 1);
    const CallSite *call = cx->calls;
    for (int shown = 0; call && shown < SHOWN_CALLS; shown++, call = call->caller) {
        write_place(cx, &out, call->at);
        text_printf(cx, &out, "note: in this call of '%s'\n", call->function);
    }
    return text_string(&out);
}

static bool already_warned(const Context *cx, Span at, const char *message) {
    for (const Diagnostic *old = cx->diagnostics; old; old = old->next)
        if (old->at.source == at.source && old->at.begin == at.begin &&
            strcmp(old->message, message) == 0)
            return true;
    return false;
}

static void report(Context *cx, bool is_error, Span at, const char *pattern, va_list arguments) {
    cx = lasting_context(cx);
    Text message = {0};
    text_vprintf(cx, &message, pattern, arguments);
    if (!is_error && already_warned(cx, at, text_string(&message))) return;
    Diagnostic *diagnostic = NEW(cx, Diagnostic);
    *diagnostic = (Diagnostic){.is_error = is_error, .at = at, .message = text_string(&message)};
    diagnostic->rendered = render(cx, diagnostic);
    *(cx->last_diagnostic ? &cx->last_diagnostic->next : &cx->diagnostics) = diagnostic;
    cx->last_diagnostic = diagnostic;
}

void fail_at(Context *cx, Span at, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    report(cx, true, at, pattern, arguments);
    va_end(arguments);
    context_unwind(cx);
}

void warn_at(Context *cx, Span at, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    report(cx, false, at, pattern, arguments);
    va_end(arguments);
}

void keep_diagnostics_to(Context *cx, Diagnostic *last) {
    *(last ? &last->next : &cx->diagnostics) = NULL;
    cx->last_diagnostic = last;
}

void fail_memory_limit(Context *cx, Span at) {
    fail_at(cx, at, "the model is past the limit of %zu MiB on the compiler's memory",
            LIMIT_COMPILER_BYTES >> 20);
}

void run_within_memory(Context *cx, Span at, void (*action)(Context *cx, void *state),
                       void *state) {
    enum { BYTES_FOR_THE_MESSAGE = 1 << 20 };
    if (context_try(cx, action, state)) return;
    if (!cx->out_of_memory || !cx->met_limit) context_unwind(cx);
    cx->out_of_memory = cx->met_limit = false;
    if (cx->allocated > BYTES_FOR_THE_MESSAGE) cx->allocated -= BYTES_FOR_THE_MESSAGE;
    fail_memory_limit(cx, at);
}
