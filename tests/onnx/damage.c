/* Files that are not whole models get an error that says so. */
#include "base/limits.h"
#include "onnx/import.h"
#include "support/test.h"

#include <string.h>

static void import(Context *cx, void *bytes) {
    import_onnx(cx, *(Bytes *)bytes, &(ImportOptions){.path = "m.onnx", .stem = "m"});
}

static const char *error_for(Context *cx, const char *data, size_t length) {
    return error_of(cx, import, &(Bytes){data, length});
}

static Bytes stored_model(Context *cx) {
    return read_file(cx, NOWHERE, source_path(cx, "tests/onnx/models/cnn.onnx"),
                     LIMIT_DATA_FILE_BYTES);
}

static void every_truncation_is_named(Context *cx) {
    Bytes model = stored_model(cx);
    for (size_t length = 1; length < model.length; length++)
        assert_contains(error_for(cx, model.data, length), "truncated");
}

static void other_files_are_named(Context *cx) {
    static const char *const cases[][2] = {
        {"", "m.onnx is not an ONNX model: it is empty"},
        {"x,y\n1,2\n", "m.onnx is not an ONNX model"},
        {"<!DOCTYPE html>", "m.onnx is not an ONNX model"},
        {"PK\3\4archive/data.pkl", "torch.onnx.export"},
        {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(error_for(cx, cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static void a_name_cannot_hold_a_nul(Context *cx) {
    Bytes model = stored_model(cx);
    char *copy = duplicate(cx, model.data, model.length, 1);
    char *name = memmem(copy, model.length, "conv1.weight", strlen("conv1.weight"));
    assert_non_null(name);
    name[strlen("conv1")] = '\0';
    assert_contains(error_for(cx, copy, model.length), "damaged");
}

/* Makes all from `start` to `end` the value of a field, and returns the new start. */
static char *wrap_in_field(char *start, const char *end, int field) {
    size_t length = (size_t)(end - start);
    for (int shift = 21; shift >= 0; shift -= 7)
        *--start = (char)((length >> shift & 0x7F) | (shift < 21 ? 0x80 : 0));
    *--start = (char)(field << 3 | 2);
    return start;
}

static void deep_nesting_is_refused(Context *cx) {
    enum {
        LEVELS = 100000,
        MODEL_GRAPH = 7,
        GRAPH_NODE = 1,
        NODE_ATTRIBUTE = 5,
        ATTRIBUTE_GRAPH = 6
    };
    size_t room = (size_t)16 * LEVELS;
    char *end = NEW_ARRAY(cx, char, room) + room, *start = end;
    for (int level = 0; level < LEVELS; level++) {
        start = wrap_in_field(start, end, ATTRIBUTE_GRAPH);
        start = wrap_in_field(start, end, NODE_ATTRIBUTE);
        start = wrap_in_field(start, end, GRAPH_NODE);
    }
    start = wrap_in_field(start, end, MODEL_GRAPH);
    assert_contains(error_for(cx, start, (size_t)(end - start)), "nested more than 100 levels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_truncation_is_named),
        TEST(other_files_are_named),
        TEST(a_name_cannot_hold_a_nul),
        TEST(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
