#include "api/error_boundary.h"

#include "base/text.h"
#include "driver/pipeline.h"

#include <locale.h>

static const gradc_diagnostic out_of_memory = {
    .is_error = true, .message = OUT_OF_MEMORY, .text = "gradc: error: " OUT_OF_MEMORY "\n"};

typedef struct {
    Report *report;
    const Diagnostic *diagnostics;
} Copying;

static void copy_diagnostics(Context *cx, void *state) {
    const Copying *copying = state;
    for (const Diagnostic *old = copying->diagnostics; old; old = old->next) {
        gradc_diagnostic copy = {.is_error = old->is_error,
                                 .message = format(cx, "%s", old->message),
                                 .text = format(cx, "%s", old->rendered)};
        if (old->at.source) {
            copy.file = format(cx, "%s", old->at.source->path);
            copy.line = span_line(old->at);
            copy.column = span_column(old->at);
        }
        PUSH(cx, copying->report->items, copy);
    }
}

void clear_report(Report *report) {
    context_release(&report->cx);
    *report = (Report){0};
}

gradc_status report_out_of_memory(Report *report) {
    clear_report(report);
    report->cx.out_of_memory = true;
    return GRADC_OUT_OF_MEMORY;
}

const gradc_diagnostic *report_item(const Report *report, size_t index) {
    if (report->cx.out_of_memory) return index == 0 ? &out_of_memory : NULL;
    return index < (size_t)report->items.count ? &report->items.items[index] : NULL;
}

gradc_status run_protected(Report *report, Context *cx, void (*action)(Context *cx, void *state),
                           void *state) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale) return report_out_of_memory(report);
    locale_t callers_locale = uselocale(c_locale);
    bool succeeded = context_try(cx, action, state);
    uselocale(callers_locale);
    freelocale(c_locale);

    clear_report(report);
    bool ran_out = cx->out_of_memory ||
                   !context_try(&report->cx, copy_diagnostics, &(Copying){report, cx->diagnostics});
    keep_diagnostics_to(cx, NULL);
    cx->out_of_memory = false;
    if (ran_out) return report_out_of_memory(report);
    return succeeded ? GRADC_OK : GRADC_ERROR;
}
