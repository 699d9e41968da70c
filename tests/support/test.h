/* cmocka, and what gradc's C tests share. */
#ifndef GRADC_TESTS_SUPPORT_TEST_H
#define GRADC_TESTS_SUPPORT_TEST_H

#include "base/context.h"
#include "base/vector.h"

#include <stdarg.h>

#include <cmocka.h>

/* A test of the form `static void name(Context *cx)`. It gets a fresh context, and an error that
 * it does not catch fails it with the diagnostic. */
#define TEST(function)                                                                             \
    { .name = #function, .test_func = run_in_context, .initial_state = (void *)(function) }

void run_in_context(void **function);

/* The argument that TEST_DEPTH names, for a test with more to check than every run has time for. */
int by_depth(int quick, int usual, int full);

/* Whether |got - want| <= max(absolute, relative * max(|got|, |want|)). NaN is close only to NaN,
 * and an infinity only to itself, which cmocka's assert_float_equal does not see to. */
bool is_close(double got, double want, double relative, double absolute);

/* `tolerance` is both relative and absolute. */
#define assert_close(got, want, tolerance) check_close(got, want, tolerance, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

void check_close(double got, double want, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* The rendered error with which `action` fails. If it succeeds, the test fails. */
const char *error_of(Context *cx, void (*action)(Context *cx, void *state), void *state);

/* A file of the source tree, such as "tests/cases/edges.gd". */
const char *source_path(Context *cx, const char *path);

/* The files of the source tree that match a pattern of the shell. None is an error. */
Strings source_paths(Context *cx, const char *pattern);

/* A new empty folder, which is removed with the context. */
const char *scratch_folder(Context *cx);

typedef struct {
    int status; /* as a shell reports it: 128 + N after signal N */
    const char *output, *errors;
} Outcome;

/* Runs the built gradc, with `arguments` up to a NULL. */
Outcome run_gradc(Context *cx, const char *const *arguments);

/* Writes a file in a new scratch folder, and returns its path. */
const char *scratch_file(Context *cx, const char *name, const char *text);

#endif
