#include "support/cases.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"
#include "support/test.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Case item;
    const CaseCheck *check;
} CaseTest;

typedef struct {
    Strings files;
    const CaseCheck *checks;
    int check_count;
    VECTOR(struct CMUnitTest) tests;
    int failures;
} Suite;

static const CaseTest *current;

static void release_json(void *json) {
    json_decref(json);
}

const json_t *json_from_text(Context *cx, const char *text, const char *what) {
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);
    if (!json) fail_at(cx, NOWHERE, "%s:%d: %s", what, error.line, error.text);
    context_defer(cx, release_json, json);
    return json;
}

const char *json_text(Context *cx, const json_t *json) {
    char *text = json_dumps(json, JSON_ENCODE_ANY);
    context_defer(cx, free, text);
    return text ? text : "missing";
}

const char *write_case_inputs(Context *cx, const Case *item) {
    return scratch_file(cx, "inputs.json", json_text(cx, json_object_get(item->spec, "inputs")));
}

bool fails_as_expected(const Case *item, int status, const char *errors) {
    const char *pattern = json_string_value(json_object_get(item->spec, "fails"));
    if (!pattern || status != 1) return false;
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    bool found = regexec(&compiled, errors, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static void check_current(Context *cx) {
    current->check->check(cx, &current->item);
}

static void run_case_test(void **state) {
    current = *state;
    run_in_context(&(void *){(void *)check_current});
}

static bool is_first_of_its_function(const json_t *specs, size_t index) {
    const json_t *function = json_object_get(json_array_get(specs, index), "fn");
    for (size_t i = 0; i < index; i++)
        if (json_equal(json_object_get(json_array_get(specs, i), "fn"), function)) return false;
    return true;
}

static void add_tests(Context *cx, Suite *suite, const char *path) {
    const json_t *specs =
        json_from_text(cx, read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES).data, path);
    if (!json_array_size(specs)) fail_at(cx, NOWHERE, "%s has no cases", path);
    const char *stem = copy_string(cx, path, strlen(path) - strlen(".json"));
    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *spec = json_array_get(specs, i);
        Case item = {format(cx, "%s.gd", stem), json_string_value(json_object_get(spec, "fn")),
                     spec};
        if (!item.function) fail_at(cx, NOWHERE, "case %zu of %s has no \"fn\"", i, path);
        for (int j = 0; j < suite->check_count; j++) {
            const CaseCheck *check = &suite->checks[j];
            if (check->once_per_function && !is_first_of_its_function(specs, i)) continue;
            if (check->is_slow && i % (size_t)by_depth(3, 1, 1)) continue;
            CaseTest *test = NEW(cx, CaseTest);
            *test = (CaseTest){item, check};
            const char *name = format(cx, "%s %s (%s)", basename(stem), item.function, check->name);
            PUSH(cx, suite->tests, (struct CMUnitTest){name, run_case_test, .initial_state = test});
        }
    }
}

static void run_suite(Context *cx, void *state) {
    Suite *suite = state;
    if (!suite->files.count) suite->files = source_paths(cx, "tests/cases/*.json");
    FOR_EACH(path, suite->files) add_tests(cx, suite, path);
    suite->failures =
        _cmocka_run_group_tests("cases", suite->tests.items, suite->tests.count, NULL, NULL);
}

int check_cases(int argc, char **argv, const CaseCheck *checks, int check_count) {
    Context cx = {0};
    Suite suite = {{(const char **)argv + 1, argc - 1, 0}, checks, .check_count = check_count};
    bool ran = context_try(&cx, run_suite, &suite);
    if (!ran && cx.last_diagnostic) fputs(cx.last_diagnostic->rendered, stderr);
    context_release(&cx);
    return !ran || suite.failures;
}
