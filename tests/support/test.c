#include "support/test.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void call_test(Context *cx, void *function) {
    ((void (*)(Context *))function)(cx);
}

static const char *last_error(const Context *cx) {
    return cx->out_of_memory ? "out of memory" : cx->last_diagnostic->rendered;
}

void run_in_context(void **function) {
    /* Static, since a failed assertion leaves this function by longjmp. */
    static Context cx;
    context_release(&cx);
    if (!context_try(&cx, call_test, *function)) fail_msg("%s", last_error(&cx));
    context_release(&cx);
}

int by_depth(int quick, int usual, int full) {
    const char *depth = getenv("TEST_DEPTH");
    if (depth && strcmp(depth, "quick") == 0) return quick;
    return depth && strcmp(depth, "full") == 0 ? full : usual;
}

bool is_close(double got, double want, double relative, double absolute) {
    if (!isfinite(got) || !isfinite(want)) return got == want || (isnan(got) && isnan(want));
    return fabs(got - want) <= fmax(absolute, relative * fmax(fabs(got), fabs(want)));
}

void check_close(double got, double want, double tolerance, const char *file, int line) {
    if (is_close(got, want, tolerance, tolerance)) return;
    print_error("%s:%d: %.17g is not within %g of %.17g\n", file, line, got, tolerance, want);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (strstr(text, part)) return;
    print_error("%s:%d: \"%s\" is not in:\n%s\n", file, line, part, text);
    _fail(file, line);
}

const char *error_of(Context *cx, void (*action)(Context *cx, void *state), void *state) {
    if (context_try(cx, action, state)) fail_msg("%s", "an error was expected");
    return last_error(cx);
}

static const char *path_under(Context *cx, const char *variable, const char *path) {
    const char *root = getenv(variable);
    return format(cx, "%s/%s", root ? root : ".", path);
}

const char *source_path(Context *cx, const char *path) {
    return path_under(cx, "SOURCE_DIR", path);
}

Strings source_paths(Context *cx, const char *pattern) {
    glob_t found;
    if (glob(source_path(cx, pattern), 0, NULL, &found) != 0)
        fail_at(cx, NOWHERE, "no file matches %s", pattern);
    Strings paths = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        PUSH(cx, paths, format(cx, "%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(Context *cx) {
    static const char pattern[] = P_tmpdir "/gradc-test-XXXXXX";
    char *path = duplicate(cx, pattern, sizeof pattern, 1);
    assert_non_null(mkdtemp(path));
    context_defer(cx, remove_folder, path);
    return path;
}

const char *scratch_file(Context *cx, const char *name, const char *text) {
    const char *path = format(cx, "%s/%s", scratch_folder(cx), name);
    write_files(cx, &(OutputFile){path, {text, strlen(text)}}, 1);
    return path;
}

Outcome run_gradc(Context *cx, const char *const *arguments) {
    Strings words = {0};
    PUSH(cx, words, path_under(cx, "BUILD_DIR", "gradc"));
    do PUSH(cx, words, *arguments);
    while (*arguments++);

    const char *output = scratch_file(cx, "output", "");
    const char *errors = scratch_file(cx, "errors", "");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output, O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors, O_WRONLY, 0);
    pid_t child;
    int error = posix_spawn(&child, words.items[0], &files, NULL, (char **)words.items, environ);
    posix_spawn_file_actions_destroy(&files);
    assert_int_equal(error, 0);

    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     read_file(cx, NOWHERE, output, LIMIT_DATA_FILE_BYTES).data,
                     read_file(cx, NOWHERE, errors, LIMIT_DATA_FILE_BYTES).data};
}
