/* Gives each target the files in inputs/TARGET, whole and cut short. */
#include "base/limits.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "support/test.h"

enum { CUTS = 16 };

static void kept_inputs_do_no_harm(Context *cx) {
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        Strings paths = source_paths(cx, format(cx, "tests/fuzz/inputs/%s/*", target->name));
        FOR_EACH(path, paths) {
            Bytes bytes = read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES);
            for (size_t cut = 0; cut <= CUTS; cut++)
                if (!survives(target, bytes.data, bytes.length * cut / CUTS))
                    fail_msg("%s, cut at %zu/%d", path, cut, CUTS);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(kept_inputs_do_no_harm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
