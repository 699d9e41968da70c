#include "onnx/importer.h"

#include "onnx/symbolic_size.h"

static void record(Importer *im, const char *pattern, va_list arguments) {
    Text reason = {0}, line = {0};
    text_vprintf(im->cx, &reason, pattern, arguments);
    text_printf(im->cx, &line, "%s: ", im->subject);
    for (const char *at = text_string(&reason); *at; at++)
        if (*at != SYMBOL_MARK) text_append(im->cx, &line, at, 1);
    PUSH(im->cx, im->refusals, text_string(&line));
}

void add_refusal(Importer *im, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    record(im, pattern, arguments);
    va_end(arguments);
}

void refuse(Importer *im, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    record(im, pattern, arguments);
    va_end(arguments);
    abandon_subject(im);
}

void abandon_subject(Importer *im) {
    im->abandoned = true;
    context_unwind(im->cx);
}

typedef struct {
    Importer *im;
    void (*action)(Importer *im, const void *item);
    const void *item;
} ImportAttempt;

static void run_attempt(Context *cx, void *state) {
    (void)cx;
    const ImportAttempt *call = state;
    call->action(call->im, call->item);
}

bool attempt(Importer *im, const char *subject, void (*action)(Importer *im, const void *item),
             const void *item) {
    im->subject = subject;
    im->abandoned = false;
    if (context_try(im->cx, run_attempt, &(ImportAttempt){im, action, item})) return true;
    if (!im->abandoned) context_unwind(im->cx);
    return false;
}
