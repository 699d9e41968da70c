#include "base/text.h"
#include "io/file.h"
#include "support/test.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *contents(Context *cx, const char *path) {
    return read_file(cx, NOWHERE, path, 1 << 20).data;
}

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = -2;
    while (folder && readdir(folder)) count++;
    if (folder) closedir(folder);
    return count;
}

static void write_two(Context *cx, void *files) {
    write_files(cx, files, 2);
}

static void read_a_mebibyte(Context *cx, void *path) {
    contents(cx, path);
}

static void a_failed_write_changes_nothing(Context *cx) {
    const char *folder = scratch_folder(cx);
    OutputFile files[] = {{format(cx, "%s/a", folder), {"old", 3}},
                          {format(cx, "%s/b", folder), {"old", 3}}};
    write_files(cx, files, 2);
    files[0].contents = (Bytes){"new", 3};
    files[1].contents = (Bytes){"too long for the disk", 21};

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, usual.rlim_max});
    const char *error = error_of(cx, write_two, files);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_contains(error, "/b': File too large");
    assert_string_equal(contents(cx, files[0].path), "old");
    assert_string_equal(contents(cx, files[1].path), "old");
    assert_int_equal(count_entries(folder), 2);
}

static void links_and_modes_stay_and_folders_are_made(Context *cx) {
    const char *target = scratch_file(cx, "target", "old");
    const char *link = format(cx, "%s.link", target);
    assert_int_equal(chmod(target, 0640), 0);
    assert_int_equal(symlink(target, link), 0);
    OutputFile files[] = {{link, {"new", 3}}, {format(cx, "%s.d/deep/b", target), {"b", 1}}};
    write_files(cx, files, 2);
    struct stat status;
    assert_int_equal(stat(target, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_string_equal(contents(cx, target), "new");
    assert_string_equal(contents(cx, files[1].path), "b");
}

static void reading_names_its_fault(Context *cx) {
    assert_contains(error_of(cx, read_a_mebibyte, "/dev/zero"), "the limit of 1 MiB");
    assert_contains(error_of(cx, read_a_mebibyte, "/"), "cannot read '/': Is a directory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_failed_write_changes_nothing),
        TEST(links_and_modes_stay_and_folders_are_made),
        TEST(reading_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
