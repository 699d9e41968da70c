#include "cli/outputs.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/text.h"
#include "cli/sparse_results.h"
#include "io/npy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { START_BYTES = 512 };

static bool starts_as_disposable(const char *path, IsDisposable *is_disposable) {
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    char start[START_BYTES + 1];
    start[fread(start, 1, START_BYTES, file)] = '\0';
    fclose(file);
    return is_disposable(start);
}

static void back_up(Context *cx, Outputs *outputs, OutputFile file) {
    Bytes old = read_file(cx, NOWHERE, file.path, LIMIT_DATA_FILE_BYTES);
    if (old.length == file.contents.length && memcmp(old.data, file.contents.data, old.length) == 0)
        return;
    const char *backup = format(cx, "%s.bak", file.path);
    struct stat status;
    for (int number = 2; lstat(backup, &status) == 0; number++)
        backup = format(cx, "%s.bak%d", file.path, number);
    PUSH(cx, outputs->files, (OutputFile){backup, old});
    PUSH(cx, outputs->notes, format(cx, "the earlier %s is now %s", file.path, backup));
}

void add_text_output(Context *cx, Outputs *outputs, const char *path, const char *text,
                     IsDisposable *is_disposable) {
    OutputFile file = {path, {text, strlen(text)}};
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        !(is_disposable && starts_as_disposable(path, is_disposable)))
        back_up(cx, outputs, file);
    PUSH(cx, outputs->files, file);
}

/* Like realpath, but the file and the folders above it need not exist yet. */
static const char *resolved_path(Context *cx, const char *path) {
    char *real = realpath(*path ? path : "/", NULL);
    if (real) {
        context_defer(cx, free, real);
        return real;
    }
    if (strcmp(path, ".") == 0) return path;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *folder =
        resolved_path(cx, slash ? copy_string(cx, path, (size_t)(slash - path)) : ".");
    if (!*name || strcmp(name, ".") == 0) return folder;
    if (strcmp(name, "..") == 0) return folder_of(cx, folder);
    return format(cx, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

/* Equal for any two names of one file. */
static const char *identity(Context *cx, const char *path) {
    const char *resolved = resolved_path(cx, path);
    struct stat status;
    if (stat(resolved, &status) != 0) return resolved;
    return format(cx, "%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static void refuse_overlap(Context *cx, const Outputs *outputs, Strings inputs) {
    NameMap read = {0}, written = {0};
    FOR_EACH(input, inputs) name_put(cx, &read, identity(cx, input), input);
    FOR_EACH(file, outputs->files) {
        struct stat status;
        if (stat(file.path, &status) == 0 && !S_ISREG(status.st_mode)) continue;
        const char *key = identity(cx, file.path), *input = name_get(&read, key);
        if (input) fail_at(cx, NOWHERE, "will not overwrite %s, which is part of the model", input);
        if (name_get(&written, key))
            fail_at(cx, NOWHERE, "two outputs would be written to %s", file.path);
        name_put(cx, &written, key, file.path);
    }
}

void write_outputs(Context *cx, const Outputs *outputs, Strings inputs) {
    refuse_overlap(cx, outputs, inputs);
    write_files(cx, outputs->files.items, outputs->files.count);
    FOR_EACH(note, outputs->notes) fprintf(stderr, "note: %s\n", note);
}

static const char *saved_path(Context *cx, const char *folder, const Export *export,
                              const char *name) {
    return format(cx, "%s/%s.%s", folder, name, sparse_result_named(export, name) ? "npz" : "npy");
}

static void warn_of_file_name(Context *cx, const char *folder) {
    static const char *const EXTENSIONS[] = {".csv",  ".tsv", ".txt", ".dat", ".json",
                                             ".npy",  ".npz", ".mat", ".h5",  ".bin",
                                             ".xlsx", ".log", ".c",   ".h"};
    for (int i = 0; i < COUNT_OF(EXTENSIONS); i++)
        if (has_extension(folder, EXTENSIONS[i]))
            warn_at(
                cx, NOWHERE,
                "-o names a folder, so '%s' will be one, with a NAME.npy for each value\n"
                "help: for one file, write --json > FILE.json; for a folder, end its name with /",
                folder);
}

void check_array_folder(Context *cx, const char *folder, const Export *export, NamedArrays values) {
    FOR_EACH(value, values) check_writable(cx, saved_path(cx, folder, export, value.name));
    warn_of_file_name(cx, folder);
}

void save_arrays(Context *cx, const char *folder, const Export *export, NamedArrays values) {
    VECTOR(OutputFile) files = {0};
    FOR_EACH(value, values) {
        const Layout *sparse = sparse_result_named(export, value.name);
        Bytes contents =
            sparse ? encode_sparse_npz(cx, sparse, value.array) : encode_npy(cx, value.array);
        PUSH(cx, files, (OutputFile){saved_path(cx, folder, export, value.name), contents});
    }
    write_files(cx, files.items, files.count);
}
