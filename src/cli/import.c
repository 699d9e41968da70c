/* gradc import: an ONNX model to a .gd file and its weights. */
#include "onnx/import.h"

#include "base/limits.h"
#include "base/text.h"
#include "cli/cli.h"
#include "config.h"
#include "io/npy.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#ifdef HAVE_ONNX

typedef VECTOR(OutputFile) OutputFiles;

/* The stem goes into the paths that the model loads, so it must fit between quotes. */
static const char *quotable(Context *cx, const char *stem) {
    char *safe = duplicate(cx, stem, strlen(stem) + 1, 1);
    for (char *at = safe; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\"\\\x7F", *at)) *at = '_';
    return safe;
}

/* An imported model is meant to be edited, so one that would change is kept under another name. */
static const char *back_up(Context *cx, OutputFiles *files, OutputFile model) {
    struct stat status;
    if (stat(model.path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return NULL;
    Bytes old = read_file(cx, NOWHERE, model.path, LIMIT_SOURCE_BYTES);
    if (old.length == model.contents.length &&
        memcmp(old.data, model.contents.data, old.length) == 0)
        return NULL;
    const char *backup = format(cx, "%s.bak", model.path);
    for (int number = 2; lstat(backup, &status) == 0; number++)
        backup = format(cx, "%s.bak%d", model.path, number);
    PUSH(cx, *files, (OutputFile){backup, old});
    return backup;
}

static ExitStatus run_import(Context *cx, const Invocation *invocation) {
    const char *path = invocation->operands.items[0], *base = output_base(cx, invocation, ".gd");
    const char *slash = strrchr(base, '/'), *stem = slash ? slash + 1 : base;
    const char *folder = copy_string(cx, base, (size_t)(stem - base));
    ImportOptions options = {.path = path,
                             .data_folder = dirname(duplicate(cx, path, strlen(path) + 1, 1)),
                             .stem = quotable(cx, stem),
                             .train = flag_values(cx, invocation, "--train")};
    ImportedModel model =
        import_onnx(cx, read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES), &options);

    OutputFiles files = {0};
    OutputFile source = {format(cx, "%s.gd", base), {model.source, strlen(model.source)}};
    const char *backup = back_up(cx, &files, source);
    FOR_EACH(weight, model.weights)
        PUSH(cx, files,
             (OutputFile){format(cx, "%s%s", folder, weight.name), encode_npy(cx, weight.array)});
    PUSH(cx, files, source);
    write_files(cx, files.items, files.count);

    if (backup) fprintf(stderr, "note: the earlier %s is now %s\n", source.path, backup);
    if (model.trained.count)
        fprintf(stderr, "note: training %s; their starting values are in %s%s/\n",
                join(cx, model.trained, ", "), folder, model.start_folder);
    return EXIT_DONE;
}

#else

static ExitStatus run_import(Context *cx, const Invocation *invocation) {
    fail_at(cx, NOWHERE,
            "cannot import %s: this gradc was built without ONNX\n"
            "help: install protobuf-c and onnx.proto, as ./bootstrap does, and build it again",
            invocation->operands.items[0]);
}

#endif

static const Flag import_flags[] = {
    {"-o", "FILE.gd", "where to write the model; its weights go beside it"},
    {"--train", "PATTERN", "make the matching weights parameters: head, 'fc*', '*'; may repeat"},
    {0},
};

const Command import_command = {
    .name = "import",
    .usage = "MODEL.onnx",
    .summary = "write an ONNX model as a .gd file and its weights",
    .details = "The model's export is `predict`. Each symbolic size becomes a const, which is 1\n"
               "until -D sets it.\n",
    .flags = import_flags,
    .least_operands = 1,
    .most_operands = 1,
    .run = run_import,
};
