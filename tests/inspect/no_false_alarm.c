/* `gradc check` passes every case, at its own inputs and at random ones. */
#include "base/diagnostic.h"
#include "base/text.h"
#include "support/test.h"

#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void passes(Context *cx, const char *model, const char *function, const char *inputs) {
    Outcome outcome = run_gradc(cx, (const char *[]){"check", model, function, "--jit", "tcc",
                                                     inputs ? "--inputs" : NULL, inputs, NULL});
    /* Checking a derivative takes the next one, which a case's own singular point may lack. */
    bool is_singular =
        inputs && strstr(outcome.output, "NOT FINITE") && !strstr(outcome.output, "WRONG");
    if (outcome.status != (is_singular ? 1 : 0))
        fail_at(cx, NOWHERE, "%s, %s:\n%s%s", model, function, outcome.output, outcome.errors);
}

static void check_case(Context *cx, const char *model, const json_t *spec) {
    const char *function = json_string_value(json_object_get(spec, "fn"));
    char *inputs = json_dumps(json_object_get(spec, "inputs"), 0);
    context_defer(cx, free, inputs);
    char *expected = json_dumps(json_object_get(spec, "expect"), 0);
    context_defer(cx, free, expected);

    /* A case that fails or gives NaN on purpose has nothing to compare. */
    if (!expected || strstr(expected, "nan\"") || strstr(expected, "inf\"")) return;
    passes(cx, model, function, scratch_file(cx, "inputs.json", inputs));
    passes(cx, model, function, NULL);
}

static void release_json(void *json) {
    json_decref(json);
}

static void release_glob(void *found) {
    globfree(found);
}

static void every_case(Context *cx) {
    glob_t *found = NEW(cx, glob_t);
    assert_int_equal(glob(source_path(cx, "tests/cases/*.json"), 0, NULL, found), 0);
    context_defer(cx, release_glob, found);
    for (size_t i = 0; i < found->gl_pathc; i++) {
        const char *path = found->gl_pathv[i];
        const char *model = format(cx, "%.*s.gd", (int)(strlen(path) - strlen(".json")), path);
        json_t *specs = json_load_file(path, 0, NULL);
        context_defer(cx, release_json, specs);
        assert_true(json_array_size(specs) > 0);
        for (size_t j = 0; j < json_array_size(specs); j++)
            check_case(cx, model, json_array_get(specs, j));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_case)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
