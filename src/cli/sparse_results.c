#include "cli/sparse_results.h"

#include "base/text.h"
#include "io/npy.h"
#include "io/npz.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PRINTED_ENTRIES = 40, ENTRIES_AT_EACH_END = 8, PICTURE_SIDE = 64 };

const Layout *sparse_result_named(const Export *export, const char *name) {
    if (!export) return NULL;
    FOR_EACH(result, export->results)
        if (result.layout->pattern && strcmp(result.name, name) == 0) return result.layout;
    return NULL;
}

static Array vector_of(Context *cx, DType dtype, const void *elements, int64_t count) {
    return (Array){tensor_type(cx, dtype, 1, &count), (void *)elements};
}

static NamedArrays compressed_columns(Context *cx, const SparsityPattern *pattern, Array entries) {
    int64_t shape[] = {pattern->row_count, pattern->column_count};
    NamedArrays fields = {0};
    PUSH(cx, fields,
         (NamedArray){"shape", vector_of(cx, I64, duplicate(cx, shape, 2, sizeof *shape), 2)});
    PUSH(cx, fields,
         (NamedArray){"indptr", vector_of(cx, I32, pattern->column_starts, shape[1] + 1)});
    PUSH(cx, fields,
         (NamedArray){"indices", vector_of(cx, I32, pattern->rows, entries.type.dims[0])});
    PUSH(cx, fields, (NamedArray){"data", entries});
    return fields;
}

NamedArrays with_compressed_columns(Context *cx, const Export *export, NamedArrays values) {
    NamedArrays all = {0};
    FOR_EACH(value, values) {
        const Layout *layout = sparse_result_named(export, value.name);
        if (!layout) PUSH(cx, all, value);
        NamedArrays fields =
            layout ? compressed_columns(cx, layout->pattern, value.array) : (NamedArrays){0};
        FOR_EACH(field, fields)
            PUSH(cx, all, (NamedArray){format(cx, "%s.%s", value.name, field.name), field.array});
    }
    return all;
}

Bytes encode_sparse_npz(Context *cx, const Layout *layout, Array entries) {
    VECTOR(OutputFile) members = {0};
    PUSH(cx, members, (OutputFile){"format.npy", encode_npy_text(cx, "csc")});
    NamedArrays fields = compressed_columns(cx, layout->pattern, entries);
    FOR_EACH(field, fields)
        PUSH(cx, members,
             (OutputFile){format(cx, "%s.npy", field.name), encode_npy(cx, field.array)});
    return encode_zip(cx, members.items, members.count);
}

static const char *summary_of(Context *cx, const Layout *layout) {
    int64_t count = element_count(layout->tensor);
    return format(cx, "%s, %" PRId64 " entr%s", layout_text(cx, layout), count,
                  count == 1 ? "y" : "ies");
}

void print_sparse(Context *cx, const Layout *layout, NamedArray entries) {
    const SparsityPattern *pattern = layout->pattern;
    int64_t count = element_count(layout->tensor);
    DType dtype = layout->tensor.dtype;
    printf("%s: %s\n", entries.name, summary_of(cx, layout));
    for (int64_t i = 0, column = 0; i < count; i++) {
        if (count > MOST_PRINTED_ENTRIES && i == ENTRIES_AT_EACH_END) {
            puts("  ...");
            i = count - ENTRIES_AT_EACH_END;
        }
        while (pattern->column_starts[column + 1] <= i) column++;
        double value = read_element(entries.array.data, dtype, i).real;
        printf("  [%" PRId32 ", %" PRId64 "] = %.6g\n", pattern->rows[i], column,
               isnan(value) ? (double)NAN : value);
    }
}

/* A character is two squares, one above the other, so that the picture keeps its proportions. */
static void print_picture(const SparsityPattern *pattern, int64_t scale) {
    static const char *const glyphs[] = {" ", "▀", "▄", "█"};
    uint8_t halves[PICTURE_SIDE / 2][PICTURE_SIDE] = {{0}};
    for (int64_t j = 0; j < pattern->column_count; j++)
        for (int32_t i = pattern->column_starts[j]; i < pattern->column_starts[j + 1]; i++)
            halves[pattern->rows[i] / scale / 2][j / scale] |=
                (uint8_t)(1 << pattern->rows[i] / scale % 2);
    for (int line = 0; 2 * scale * line < pattern->row_count; line++) {
        fputs("# │", stdout);
        for (int at = 0; scale * at < pattern->column_count; at++)
            fputs(glyphs[halves[line][at]], stdout);
        puts("│");
    }
}

void print_patterns(Context *cx, const Export *export) {
    FOR_EACH(result, export->results) {
        const SparsityPattern *pattern = result.layout->pattern;
        if (!pattern) continue;
        int64_t side =
            pattern->row_count > pattern->column_count ? pattern->row_count : pattern->column_count;
        int64_t scale = side > PICTURE_SIDE ? (side + PICTURE_SIDE - 1) / PICTURE_SIDE : 1;
        printf("\n# %s of %s: %s%s\n", result.name, export->name, summary_of(cx, result.layout),
               scale > 1 ? format(cx, "; a square is %" PRId64 " by %" PRId64, scale, scale) : "");
        print_picture(pattern, scale);
    }
}
