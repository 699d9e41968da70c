#include "cli/depfile.h"

#include "base/diagnostic.h"
#include "base/text.h"

#include <string.h>

/* What a backslash protects differs between the two sides of a rule. */
static const char special_in_target[] = " #:*?[%";
static const char special_in_prerequisite[] = " #:*?[|";

static void write_path(Context *cx, Text *out, const char *path, const char *special) {
    if (strpbrk(path, "\n\r\t;\\"))
        fail_at(cx, NOWHERE,
                "a Make rule cannot name '%s'\n"
                "note: it has a semicolon, a backslash, a tab or a line break in it",
                path);
    for (; *path; path++) {
        if (*path == '=') {
            /* Make has no escape for it, but takes it literally from an expansion. */
            text_printf(cx, out, "$(strip =)");
            continue;
        }
        if (*path == '$') text_append(cx, out, "$", 1);
        if (strchr(special, *path)) text_append(cx, out, "\\", 1);
        text_append(cx, out, path, 1);
    }
}

const char *depfile_text(Context *cx, Strings outputs, Strings inputs) {
    Text out = {0};
    FOR_EACH_INDEXED(output_index, output, outputs) {
        if (output_index) text_printf(cx, &out, " ");
        write_path(cx, &out, output, special_in_target);
    }
    text_printf(cx, &out, ":");
    FOR_EACH(input, inputs) {
        text_printf(cx, &out, " ");
        write_path(cx, &out, input, special_in_prerequisite);
    }
    text_printf(cx, &out, "\n");
    for (int i = 1; i < inputs.count; i++) {
        write_path(cx, &out, inputs.items[i], special_in_target);
        text_printf(cx, &out, ":\n");
    }
    return text_string(&out);
}
