/* Runs each case through `gradc run`, on both engines. */
#include "base/diagnostic.h"
#include "base/text.h"
#include "support/cases.h"
#include "support/test.h"

static bool is_numeric(const json_t *json) {
    return json_is_number(json) || json_is_boolean(json);
}

static double numeric_value(const json_t *json) {
    return json_is_true(json) ? 1 : json_number_value(json);
}

static bool scalars_agree(const Case *item, const json_t *got, const json_t *want) {
    if (!is_numeric(got) || !is_numeric(want)) return json_equal(got, want);
    return is_close(numeric_value(got), numeric_value(want),
                    json_number_value(json_object_get(item->spec, "rel")),
                    json_number_value(json_object_get(item->spec, "abs")));
}

static void compare(Context *cx, const Case *item, const json_t *got, const json_t *want,
                    const char *where) {
    if (json_object_size(want) > 0) {
        const char *key;
        const json_t *field;
        json_object_foreach((json_t *)want, key, field)
            compare(cx, item, json_object_get(got, key), field, format(cx, "%s.%s", where, key));
    } else if (json_is_array(want) && json_is_array(got) &&
               json_array_size(got) == json_array_size(want)) {
        for (size_t i = 0; i < json_array_size(want); i++)
            compare(cx, item, json_array_get(got, i), json_array_get(want, i),
                    format(cx, "%s[%zu]", where, i));
    } else if (!scalars_agree(item, got, want)) {
        fail_at(cx, NOWHERE, "%s is %s, not %s", where, json_text(cx, got), json_text(cx, want));
    }
}

static void run_case(Context *cx, const Case *item, const char *engine) {
    const char *grad = json_is_true(json_object_get(item->spec, "grad")) ? "--grad" : NULL;
    Outcome outcome = run_gradc(cx, (const char *[]){"run", item->model, item->function, "--inputs",
                                                     write_case_inputs(cx, item), "--json", "--jit",
                                                     engine, grad, NULL});
    if (fails_as_expected(item, outcome.status, outcome.errors)) return;
    if (outcome.status != 0 || json_object_get(item->spec, "fails"))
        fail_at(cx, NOWHERE, "status %d: %s", outcome.status, outcome.errors);
    compare(cx, item, json_from_text(cx, outcome.output, "output"),
            json_object_get(item->spec, "expect"), "");
}

static void on_tcc(Context *cx, const Case *item) {
    run_case(cx, item, "tcc");
}

static void on_cc(Context *cx, const Case *item) {
    run_case(cx, item, "cc");
}

int main(int argc, char **argv) {
    static const CaseCheck checks[] = {{"tcc", .check = on_tcc}, {"cc", .check = on_cc}};
    return check_cases(argc, argv, checks, by_depth(1, COUNT_OF(checks), COUNT_OF(checks)));
}
