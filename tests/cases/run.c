/* Runs each case of each .json file here through `gradc run`, on both engines. Arguments, if there
 * are any, name the files to run. */
#include "base/diagnostic.h"
#include "base/text.h"
#include "support/test.h"

#include <glob.h>
#include <jansson.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *model;
    const json_t *spec;
    const char *engine;
} Case;

typedef struct {
    Strings files;
    int failures;
} Suite;

static const Case *current;

static const char *spec_text(const Case *item, const char *key) {
    return json_string_value(json_object_get(item->spec, key));
}

static double spec_number(const Case *item, const char *key) {
    return json_number_value(json_object_get(item->spec, key));
}

static void release_json(void *json) {
    json_decref(json);
}

static json_t *keep_json(Context *cx, json_t *json, const json_error_t *error, const char *what) {
    if (!json) fail_at(cx, NOWHERE, "%s:%d: %s", what, error->line, error->text);
    context_defer(cx, release_json, json);
    return json;
}

static const char *json_text(Context *cx, const json_t *json) {
    char *text = json_dumps(json, JSON_ENCODE_ANY);
    context_defer(cx, free, text);
    return text ? text : "missing";
}

static bool is_numeric(const json_t *json) {
    return json_is_number(json) || json_is_boolean(json);
}

static double numeric_value(const json_t *json) {
    return json_is_true(json) ? 1 : json_number_value(json);
}

static bool scalars_agree(const json_t *got, const json_t *want) {
    if (!is_numeric(got) || !is_numeric(want)) return json_equal(got, want);
    return is_close(numeric_value(got), numeric_value(want), spec_number(current, "rel"),
                    spec_number(current, "abs"));
}

static void compare(Context *cx, const json_t *got, const json_t *want, const char *where) {
    if (json_is_object(want)) {
        const char *key;
        const json_t *field;
        json_object_foreach((json_t *)want, key, field)
            compare(cx, json_object_get(got, key), field, format(cx, "%s.%s", where, key));
    } else if (json_is_array(want) && json_is_array(got) &&
               json_array_size(got) == json_array_size(want)) {
        for (size_t i = 0; i < json_array_size(want); i++)
            compare(cx, json_array_get(got, i), json_array_get(want, i),
                    format(cx, "%s[%zu]", where, i));
    } else if (!scalars_agree(got, want)) {
        fail_at(cx, NOWHERE, "%s is %s, not %s", where, json_text(cx, got), json_text(cx, want));
    }
}

static bool matches(const char *text, const char *pattern) {
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static void check_case(Context *cx) {
    const json_t *spec = current->spec;
    const char *inputs =
        scratch_file(cx, "inputs.json", json_text(cx, json_object_get(spec, "inputs")));
    const char *grad = json_is_true(json_object_get(spec, "grad")) ? "--grad" : NULL;
    Outcome outcome =
        run_gradc(cx, (const char *[]){"run", current->model, spec_text(current, "fn"), "--inputs",
                                       inputs, "--json", "--jit", current->engine, grad, NULL});
    const char *failure = spec_text(current, "fails");
    if (outcome.status != (failure ? 1 : 0) || (failure && !matches(outcome.errors, failure)))
        fail_at(cx, NOWHERE, "status %d: %s", outcome.status, outcome.errors);
    if (failure) return;

    const json_t *expected = json_object_get(spec, "expect");
    assert_true(json_object_size(expected) > 0);
    json_error_t error;
    compare(cx, keep_json(cx, json_loads(outcome.output, 0, &error), &error, "output"), expected,
            "");
}

static void run_case(void **state) {
    current = *state;
    run_in_context(&(void *){(void *)check_case});
}

static void run_suite(Context *cx, void *state) {
    static const char *const engines[] = {"tcc", "cc"};
    Suite *suite = state;
    VECTOR(struct CMUnitTest) tests = {0};
    FOR_EACH(path, suite->files) {
        json_error_t error;
        const json_t *specs = keep_json(cx, json_load_file(path, 0, &error), &error, path);
        const char *base = copy_string(cx, path, strlen(path) - strlen(".json"));
        for (size_t i = 0; i < json_array_size(specs); i++)
            for (int j = 0; j < COUNT_OF(engines); j++) {
                Case *item = NEW(cx, Case);
                *item = (Case){format(cx, "%s.gd", base), json_array_get(specs, i), engines[j]};
                const char *name =
                    format(cx, "%s %s (%s)", basename(base), spec_text(item, "fn"), engines[j]);
                PUSH(cx, tests, (struct CMUnitTest){name, run_case, .initial_state = item});
            }
    }
    if (!tests.count) fail_at(cx, NOWHERE, "there are no cases");
    suite->failures = _cmocka_run_group_tests("cases", tests.items, tests.count, NULL, NULL);
}

int main(int argc, char **argv) {
    Context cx = {0};
    glob_t found;
    glob(source_path(&cx, "tests/cases/*.json"), 0, NULL, &found);
    Suite suite = {.files = argc > 1
                                ? (Strings){(const char **)argv + 1, argc - 1, 0}
                                : (Strings){(const char **)found.gl_pathv, (int)found.gl_pathc, 0}};
    bool ran = context_try(&cx, run_suite, &suite);
    if (!ran && cx.last_diagnostic) fputs(cx.last_diagnostic->rendered, stderr);
    globfree(&found);
    context_release(&cx);
    return !ran || suite.failures;
}
