#include "onnx/importer.h"

#include "base/diagnostic.h"
#include "onnx/symbolic_size.h"

#include <string.h>

enum { MOST_NAMES_SUGGESTED = 20 };

typedef struct {
    int line, others;
    const char *first;
    NameMap subjects;
} RefusalCause;

/* "node (Resize)" of "node '/up' (Resize)" and of "node 3 (Resize, giving 'y')". */
static const char *kind_of(Context *cx, const char *subject) {
    const char *type = strrchr(subject, '(');
    return format(cx, "%.*s%.*s", (int)strcspn(subject, " "), subject,
                  type ? (int)strcspn(type, ",)") : 0, or_empty(type));
}

static void record(Importer *im, const char *pattern, va_list arguments) {
    Context *cx = im->cx;
    Text marked = {0}, reason = {0};
    text_vprintf(cx, &marked, pattern, arguments);
    for (const char *at = text_string(&marked); *at; at++)
        if (*at != SYMBOL_MARK) text_append(cx, &reason, at, 1);
    const char *key = format(cx, "%s: %s", kind_of(cx, im->subject), text_string(&reason));
    RefusalCause *cause = name_get(&im->causes, key);
    if (!cause) {
        cause = NEW(cx, RefusalCause);
        cause->line = im->refusals.count;
        cause->first = format(cx, "%s: %s", im->subject, text_string(&reason));
        name_put(cx, &im->causes, key, cause);
        PUSH(cx, im->refusals, cause->first);
    } else if (!name_get(&cause->subjects, im->subject)) {
        im->refusals.items[cause->line] =
            format(cx, "%s (%d times in all)", cause->first, ++cause->others + 1);
    }
    name_put(cx, &cause->subjects, im->subject, cause);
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
