#include "onnx/importer.h"

#include "base/diagnostic.h"
#include "onnx/symbolic_size.h"

enum { MOST_NAMES_SUGGESTED = 20 };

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

void fail_if_refused(const Importer *im) {
    if (im->refusals.count)
        fail_at(im->cx, NOWHERE, "cannot import %s\nnote: %s", im->options->path,
                join(im->cx, im->refusals, "\nnote: "));
}

void fail_unmatched(const Importer *im, const char *kind, const char *pattern, Strings trainable) {
    Context *cx = im->cx;
    Strings last = {0};
    int first = trainable.count > MOST_NAMES_SUGGESTED ? trainable.count - MOST_NAMES_SUGGESTED : 0;
    for (int i = first; i < trainable.count; i++) PUSH(cx, last, printable(cx, trainable.items[i]));
    fail_at(cx, NOWHERE, "no %s of %s matches --train '%s'\nnote: %s%s", kind, im->options->path,
            pattern,
            first        ? "the last that can be trained are "
            : last.count ? "these can be trained: "
                         : "it has none to train",
            join(cx, last, ", "));
}
