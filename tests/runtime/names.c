#include "emit/names.h"
#include "support/test.h"

#include <string.h>

static void repeats_are_numbered(Context *cx) {
    CScope *scope = new_scope(cx, NULL);
    static const char *const claims[][2] = {
        {"t", "t"},         {"t2", "t2"},        {"t", "t3"},
        {"w1", "w1"},       {"w1", "w1_2"},      {"int", "int_"},
        {"int", "int_2"},   {"log", "log_"},     {"θ0", "theta0"},
        {"Δ.w", "Delta_w"}, {"3d", "v3d"},       {"__LINE__", "v__LINE__"},
        {"", "v"},          {"f32x8", "f32x8_"}, {"exp_f32", "exp_f32_"},
        {"x_f32", "x_f32"}, {"h_t", "h_t"},      {"size_t", "size_t_"}};
    for (int i = 0; i < COUNT_OF(claims); i++)
        assert_string_equal(claim_name(cx, scope, claims[i][0]), claims[i][1]);
}

static void nothing_is_shadowed(Context *cx) {
    CScope *file = new_scope(cx, NULL);
    CScope *first = new_scope(cx, file);
    CScope *second = new_scope(cx, file);
    assert_string_equal(claim_name(cx, first, "x"), "x");
    assert_string_equal(claim_name(cx, second, "x"), "x");
    assert_string_equal(claim_name(cx, file, "x"), "x2");
    assert_string_equal(claim_name(cx, first, "x2"), "x2_2");
}

static void comments_stay_comments(Context *cx) {
    static const char *const texts[][2] = {{"a */ b /* c", "a * / b / * c"},
                                           {"/*/", "/ * /"},
                                           {"why?\?/", "why? ?/"},
                                           {"C:\\ \t", "C:\\."},
                                           {"a\r\nb", "a  b"},
                                           {"θ \xff\xce", "θ"},
                                           {"*\x01/", "* /"},
                                           {"\xe2\x80"
                                            "\xa8x",
                                            "   x"}};
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(comment_text(cx, texts[i][0], strlen(texts[i][0])), texts[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(repeats_are_numbered), TEST(nothing_is_shadowed),
                                       TEST(comments_stay_comments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
