/* No damage to a .tflite file gets past its reader as anything but an error or another model. */
#include "base/diagnostic.h"
#include "base/limits.h"
#include "support/test.h"
#include "tflite/import.h"

#include <string.h>

static void import(Context *cx, void *bytes) {
    import_tflite(cx, *(Bytes *)bytes, &(ImportOptions){.path = "m.tflite", .stem = "m"});
}

static Bytes stored_model(Context *cx) {
    return read_file(cx, NOWHERE, source_path(cx, "tests/fuzz/inputs/tflite/assorted.tflite"),
                     LIMIT_DATA_FILE_BYTES);
}

/* The file ends in a few bytes that nothing reads. */
static void every_truncation_is_named(Context *cx) {
    Bytes model = stored_model(cx);
    for (size_t length = 8; length < model.length - 8; length += 7)
        assert_contains(error_of(cx, import, &(Bytes){model.data, length}), "truncated");
}

static void a_wild_word_is_an_error_or_harmless(Context *cx) {
    static const int32_t words[] = {-1, INT32_MAX, 0};
    Bytes model = stored_model(cx);
    size_t refused = 0;
    for (size_t at = 0; at + sizeof *words <= model.length; at += sizeof *words) {
        Context trial = {0};
        char *copy = duplicate(&trial, model.data, model.length, 1);
        memcpy(copy + at, &words[at / sizeof *words % COUNT_OF(words)], sizeof *words);
        if (!context_try(&trial, import, &(Bytes){copy, model.length})) {
            assert_contains(trial.last_diagnostic->message, "m.tflite");
            refused++;
        }
        context_release(&trial);
    }
    assert_true(refused > model.length / 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_truncation_is_named),
                                       TEST(a_wild_word_is_an_error_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
