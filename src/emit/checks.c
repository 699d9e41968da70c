/* What a failed check returns, and the hook through which firmware may learn which one it was. */
#include "emit/writer.h"

#include <string.h>

static const char *string_literal_text(Context *cx, const char *text) {
    Text literal = {0};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c > '~')
            text_printf(cx, &literal, "\\%03o", *c);
        else
            text_printf(cx, &literal, "%s%c", strchr("\"\\?", *c) ? "\\" : "", *c);
    }
    return format(cx, "\"%s\"", text_string(&literal));
}

const char *failure_text(TranslationUnit *unit, const Statement *check, int column) {
    Context *cx = unit->cx;
    const char *status = unit->interface->status_names[check->check->status];
    PUSH(cx, unit->failures, (Failure){check->check->message, check->at});
    if (unit->options->for_jit)
        return format(cx, "%s + %d * %d", status, STATUS_KINDS, unit->failures.count - 1);
    const Source *source = check->at.source;
    const char *arguments[] = {status,
                               string_literal_text(cx, source ? basename(source->path) : ""),
                               format(cx, "%d", source ? span_line(check->at) : 0),
                               string_literal_text(cx, check->check->message)};
    return call_text(cx, column, unit->interface->failure_macro,
                     (Strings){arguments, COUNT_OF(arguments), 0}, "");
}

const char *failure_hook_text(const TranslationUnit *unit) {
    if (unit->options->for_jit || !unit->failures.count) return "";
    const char *hook = unit->interface->hook_macro;
    const char *failure = unit->interface->failure_macro;
    return format(
        unit->cx,
        "#ifdef %s\n"
        "static int %s(int status_, const char *file_, long line_, const char *message_) {\n"
        "    %s(file_, line_, message_);\n"
        "    return status_;\n"
        "}\n"
        "#else\n"
        "#define %s(status, file, line, message) (status)\n"
        "#endif\n\n",
        hook, failure, hook, failure);
}
