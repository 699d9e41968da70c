/* Gives each target the files in inputs/TARGET, whole and cut short. */
#include "base/limits.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "support/test.h"

#include <glob.h>

enum { CUTS = 16 };

static void release_paths(void *paths) {
    globfree(paths);
}

static void kept_inputs_do_no_harm(Context *cx) {
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        glob_t *paths = NEW(cx, glob_t);
        const char *pattern = source_path(cx, format(cx, "tests/fuzz/inputs/%s/*", target->name));
        assert_int_equal(glob(pattern, 0, NULL, paths), 0);
        context_defer(cx, release_paths, paths);
        for (size_t i = 0; i < paths->gl_pathc; i++) {
            Bytes bytes = read_file(cx, NOWHERE, paths->gl_pathv[i], LIMIT_DATA_FILE_BYTES);
            for (size_t cut = 0; cut <= CUTS; cut++)
                if (!survives(target, bytes.data, bytes.length * cut / CUTS))
                    fail_msg("%s, cut at %zu/%d", paths->gl_pathv[i], cut, CUTS);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(kept_inputs_do_no_harm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
