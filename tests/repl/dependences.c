/* An entry is elaborated with only the pieces that it needs, and means what it does after all. */
#include "base/text.h"
#include "repl/repl_session.h"
#include "support/test.h"

#include <string.h>

static ReplSession empty_session(Context *cx) {
    ElabOptions *options = NEW(cx, ElabOptions);
    options->library = index_library(cx);
    return (ReplSession){.model = options};
}

static const Source *piece_of_text(Context *cx, const char *text) {
    return new_source(cx, "<repl>", text, strlen(text));
}

/* `lines` and the result are separated by '|'. */
static const char *needed_for(Context *cx, const char *lines, const char *entry) {
    ReplSession session = {0};
    for (size_t length; *lines; lines += length + (lines[length] != '\0')) {
        length = strcspn(lines, "|");
        session = with_text(cx, session, copy_string(cx, lines, length));
    }
    PieceIndex index = {0};
    index_pieces(cx, &index, session.pieces);
    Pieces needed = pieces_needed(cx, &index, piece_of_text(cx, entry));
    Strings texts = {0};
    FOR_EACH(piece, needed) PUSH(cx, texts, piece->text);
    return join(cx, texts, "|");
}

static void takes_the_bindings_that_reach_it(Context *cx) {
    assert_string_equal(needed_for(cx, "x = 1|z = 5|x = 2|y = x|x = 3", "y"), "x = 2|y = x|y");
    assert_string_equal(needed_for(cx, "x = 0|x = 1|x += 2", "x"), "x = 1|x += 2|x");
    assert_string_equal(needed_for(cx, "x = [1]|x[0] = 2", "x"), "x = [1]|x[0] = 2|x");
    assert_string_equal(needed_for(cx, "x = 1|if false { x = 2 }", "x"),
                        "x = 1|if false { x = 2 }|x");
    assert_string_equal(needed_for(cx, "a = 1|b = 2|f = fn(x) = a * x", "f(2)"),
                        "a = 1|f = fn(x) = a * x|f(2)");
}

static void keeps_declarations_and_one_derivative(Context *cx) {
    assert_string_equal(needed_for(cx, "const N = 2|y = 1|fn f() = N", "f()"),
                        "const N = 2|fn f() = N|f()");
    assert_string_equal(needed_for(cx, "x = 1.0|g = grad(x, x)|h = grad(x^2, x)", "x"),
                        "x = 1.0|g = grad(x, x)|x");
}

static void forgets_pieces_that_are_dropped(Context *cx) {
    PieceIndex index = {0};
    index_pieces(cx, &index, with_text(cx, (ReplSession){0}, "x = 1").pieces);
    index_pieces(cx, &index, with_text(cx, (ReplSession){0}, "y = 1").pieces);
    assert_int_equal(pieces_needed(cx, &index, piece_of_text(cx, "x")).count, 1);
    assert_int_equal(pieces_needed(cx, &index, piece_of_text(cx, "y")).count, 2);
}

/* The memory that the last entry of a long session takes. */
static size_t bytes_for_an_entry(Context *cx, int lines) {
    ReplSession session = with_text(cx, empty_session(cx), "x = [1.0, 2.0]");
    for (int i = 0; i < lines; i++) {
        const char *line = format(cx, "y%d = sum(sin(%d * x)^3); g = grad(y%d, x)", i, i, i);
        PUSH(cx, session.pieces, piece_of_text(cx, line));
    }
    PieceIndex index = {0};
    index_pieces(cx, &index, session.pieces);
    session = with_text(cx, session, "z = grad(y7, x) + g");
    Context entry = {0};
    assert_true(evaluate_entry(&entry, session, &index).answer.defines);
    size_t peak = entry.peak;
    context_release(&entry);
    return peak;
}

static void an_entry_costs_the_same_however_long_the_session(Context *cx) {
    assert_in_range(bytes_for_an_entry(cx, 2000), 1, 2 * bytes_for_an_entry(cx, 20));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(takes_the_bindings_that_reach_it),
                                       TEST(keeps_declarations_and_one_derivative),
                                       TEST(forgets_pieces_that_are_dropped),
                                       TEST(an_entry_costs_the_same_however_long_the_session)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
