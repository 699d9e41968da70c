/* Runs errors.txt, and the bad models that are too large or too odd to keep in it. */
#include "base/limits.h"
#include "base/text.h"
#include "elab/elab.h"
#include "io/file.h"
#include "support/test.h"

#include <string.h>

static void elaborate_source(Context *cx, void *source) {
    elaborate(cx, source, &(ElabOptions){0});
}

static const char *first_diagnostic(Context *cx, const char *path, const char *text,
                                    size_t length) {
    Context own = {0};
    context_try(&own, elaborate_source, (void *)new_source(cx, path, text, length));
    const char *rendered = format(cx, "%s", own.diagnostics ? own.diagnostics->rendered : "");
    context_release(&own);
    return rendered;
}

static const char *diagnostic_of(Context *cx, const char *text) {
    return first_diagnostic(cx, "m.gd", text, strlen(text));
}

static const char *expand_shorthand(Context *cx, const char *model) {
    const char *mark = model[0] == '@' ? model : strstr(model, "\n@");
    if (!mark) return model;
    mark += mark[0] == '\n';
    return format(cx, "%.*sexport fn f(x: f32[3], m: f32[2, 3], s: f32, i: i32) {\n%s\n%s}",
                  (int)(mark - model), model, mark + 1, strstr(mark, "return") ? "" : "return s ");
}

static void listed_models_get_their_diagnostics(Context *cx) {
    const char *path = source_path(cx, "tests/elab/errors.txt");
    const char *text = read_file(cx, NOWHERE, path, LIMIT_SOURCE_BYTES).data;
    int cases = 0;
    int failures = 0;
    for (const char *next = strstr(text, "\n=== "); next; cases++) {
        const char *place = next + strlen("\n=== ");
        const char *wanted = strchr(place, ' ') + 1;
        const char *model = strchr(wanted, '\n') + 1;
        next = strstr(model, "\n=== ");
        const char *own = copy_string(cx, model, next ? (size_t)(next - model) : strlen(model));
        const char *found = diagnostic_of(cx, expand_shorthand(cx, own));
        const char *start = format(cx, "m.gd:%.*s", (int)(wanted - place), place);
        if (strncmp(found, start, strlen(start)) == 0 &&
            strstr(found, copy_string(cx, wanted, (size_t)(model - 1 - wanted))))
            continue;
        print_error("wanted %.*sfound %s\n", (int)(model - place), place, found);
        failures++;
    }
    assert_true(cases > 100);
    assert_int_equal(failures, 0);
}

static const char *repeated(Context *cx, const char *part, int count) {
    Text text = {0};
    for (int i = 0; i < count; i++) text_append(cx, &text, part, strlen(part));
    return text_string(&text);
}

static const char *returning(Context *cx, const char *before, int count, const char *after) {
    return diagnostic_of(cx, format(cx, "export fn f(x: f32) = %sx%s", repeated(cx, before, count),
                                    repeated(cx, after, count)));
}

static void deep_syntax_meets_a_limit(Context *cx) {
    assert_string_equal(returning(cx, "1 + x * (", LIMIT_NESTING, ")"), "");
    assert_contains(returning(cx, "(", 200000, ""), "nesting limit of 200 open brackets");
    assert_contains(returning(cx, "-", 200000, ""), "nesting limit");
    assert_contains(returning(cx, "x^", 200000, ""), "nesting limit");
    assert_contains(returning(cx, "", 200000, ".T"), "nesting limit");
    assert_contains(diagnostic_of(cx, format(cx, "fn f(x) { %s{} }",
                                             repeated(cx, "if x > 0 {} else ", 200000))),
                    "nesting limit");
}

static void long_sums_do_not_nest(Context *cx) {
    assert_string_equal(returning(cx, "x + ", 100000, ""), "");
}

static const char *doubling_calls(Context *cx, int count, const char *first) {
    Text text = {0};
    text_printf(cx, &text, "fn f0(x) = %s\n", first);
    for (int i = 1; i <= count; i++)
        text_printf(cx, &text, "fn f%d(x) = f%d(f%d(x))\n", i, i - 1, i - 1);
    text_printf(cx, &text, "export fn f(x: f32) = f%d(x)", count);
    return diagnostic_of(cx, text_string(&text));
}

static void exponential_inlining_meets_a_limit(Context *cx) {
    assert_contains(doubling_calls(cx, 60, "x"), "steps of inlining and unrolling");
}

static void files_may_be_saved_in_any_way(Context *cx) {
    assert_string_equal(diagnostic_of(cx, "\xEF\xBB\xBF# caf\xE9\rexport\xC2\xA0"
                                          "fn f(x: f32) =\r\n\tx\x1A"),
                        "");
    assert_contains(diagnostic_of(cx, "# one\r# two\r\nfn $"), "m.gd:3:4: error: unexpected '$'");
    assert_contains(first_diagnostic(cx, "m.gd", "f\0n\0", 4), "UTF-16");
    assert_contains(diagnostic_of(cx, "const caf\xE9"), "the byte 0xE9 is not valid UTF-8");
}

static const char *importing(Context *cx, int count, const char *last) {
    const char *folder = scratch_folder(cx);
    for (int i = 1; i <= count; i++) {
        const char *text = i < count ? format(cx, "import \"%d.gd\"", i + 1) : last;
        write_files(cx, &(OutputFile){format(cx, "%s/%d.gd", folder, i), {text, strlen(text)}}, 1);
    }
    const char *text = "import \"1.gd\" import \"./1.gd\" export fn f() = K";
    return first_diagnostic(cx, format(cx, "%s/0.gd", folder), text, strlen(text));
}

static void imports_are_read_once_and_end(Context *cx) {
    assert_string_equal(importing(cx, LIMIT_IMPORT_DEPTH, "const K = 1"), "");
    assert_contains(importing(cx, LIMIT_IMPORT_DEPTH + 1, "const K = 1"), "limit of 64 files");
    assert_contains(importing(cx, 3, "import \"2.gd\""),
                    "3.gd:1:8: error: this import makes a cycle");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(listed_models_get_their_diagnostics),
        TEST(deep_syntax_meets_a_limit),
        TEST(long_sums_do_not_nest),
        TEST(exponential_inlining_meets_a_limit),
        TEST(files_may_be_saved_in_any_way),
        TEST(imports_are_read_once_and_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
