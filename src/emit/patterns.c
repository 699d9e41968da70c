#include "emit/patterns.h"

#include "base/periodic.h"
#include "base/text.h"

#include <inttypes.h>

enum { LAST_COLUMN_TO_START = 88 };

const char *table_rows_text(Context *cx, const int32_t *numbers, int64_t count, int indent) {
    Text text = {0};
    size_t line_start = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!i || text.length - line_start > LAST_COLUMN_TO_START) {
            line_start = text.length;
            text_printf(cx, &text, "\n%*s", indent - 1, "");
        }
        text_printf(cx, &text, " %" PRId32 ",", numbers[i]);
    }
    return text_string(&text);
}

const char *entry_counts_text(Context *cx, const CExport *named) {
    Text text = {0};
    FOR_EACH(result, named->sparse_results)
        text_printf(cx, &text, "%s#define %s %" PRId64 "\n", text.length ? "" : "\n",
                    result.count_macro, element_count(result.port->layout->tensor));
    return text_string(&text);
}

static const char *pattern_prototype(Context *cx, CSparseResult result) {
    return format(cx, "void %s(int32_t column_starts[], int32_t rows[])", result.pattern_function);
}

const char *pattern_prototypes_text(Context *cx, const CExport *named) {
    Text text = {0};
    FOR_EACH(result, named->sparse_results)
        text_printf(cx, &text,
                    "\n/* Where the entries of %s lie, which never changes: %" PRId64
                    " column starts, and the row of each entry.\n"
                    " * Those of column j are from column_starts[j] up to column_starts[j + 1], by "
                    "rising row. */\n%s;\n",
                    result.port->name, result.port->layout->pattern->column_count + 1,
                    pattern_prototype(cx, result));
    return text_string(&text);
}

/* The table holds each stretch's first period, and loops write the rest. */
static void write_filling(Context *cx, Text *text, const Interface *interface, const char *array,
                          const int32_t *numbers, int count) {
    if (!count) {
        text_printf(cx, text, "    (void)%s;\n", array);
        return;
    }
    Stretches stretches = find_stretches(cx, numbers, numbers, count);
    Text loops = {0};
    int stored = 0;
    text_printf(cx, text, "    static const int32_t some_%s[] %s = {", array,
                interface->section_macro);
    FOR_EACH(stretch, stretches) {
        text_printf(cx, text, "%s",
                    table_rows_text(cx, numbers + stretch.first, stretch.period, 8));
        text_printf(cx, &loops,
                    "    for (int32_t i = 0; i < %d; i++) %s[%d + i] = some_%s[%d + i];\n",
                    stretch.period, array, stretch.first, array, stored);
        stored += stretch.period;
        if (stretch.period < stretch.count)
            text_printf(cx, &loops,
                        "    for (int32_t i = %d; i < %d; i++) %s[i] = %s[i - %d] + %" PRId32 ";\n",
                        stretch.first + stretch.period, stretch.first + stretch.count, array, array,
                        stretch.period, shift_per_period(stretch, numbers));
    }
    text_printf(cx, text, "\n    };\n%s", text_string(&loops));
}

const char *pattern_functions_text(Context *cx, const Interface *interface, const CExport *named) {
    Text text = {0};
    FOR_EACH(result, named->sparse_results) {
        const SparsityPattern *pattern = result.port->layout->pattern;
        int columns = (int)pattern->column_count;
        text_printf(cx, &text, "%s {\n", pattern_prototype(cx, result));
        write_filling(cx, &text, interface, "column_starts", pattern->column_starts, columns + 1);
        write_filling(cx, &text, interface, "rows", pattern->rows, pattern->column_starts[columns]);
        text_printf(cx, &text, "}\n\n");
    }
    return text_string(&text);
}
