/* gradc import: an ONNX or TFLite model to a .gd file and its weights. */
#include "onnx/import.h"

#include "base/limits.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/outputs.h"
#include "config.h"
#include "io/npy.h"
#include "tflite/import.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#ifdef HAVE_ONNX

/* The stem goes into the paths that the model loads, so it must fit between quotes. */
static const char *quotable(Context *cx, const char *stem) {
    char *safe = duplicate(cx, stem, strlen(stem) + 1, 1);
    for (char *at = safe; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\"\\\x7F", *at)) *at = '_';
    return safe;
}

static const char *text_if_any(Context *cx, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    Bytes bytes = read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES);
    return copy_string(cx, bytes.data, bytes.length);
}

static ExitStatus run_import(Context *cx, const Invocation *invocation) {
    const char *path = invocation->operands.items[0], *base = output_base(cx, invocation, ".gd");
    const char *slash = strrchr(base, '/'), *stem = slash ? slash + 1 : base;
    const char *folder = copy_string(cx, base, (size_t)(stem - base));
    ImportOptions options = {.path = path,
                             .data_folder = folder_of(cx, path),
                             .stem = quotable(cx, stem),
                             .train = flag_values(cx, invocation, "--train"),
                             .earlier = text_if_any(cx, format(cx, "%s.gd", base))};
    Bytes bytes = read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES);
    bool is_named_tflite = fnmatch("*.tflite", path, FNM_CASEFOLD) == 0;
    ImportedModel model = is_named_tflite || is_tflite(bytes) ? import_tflite(cx, bytes, &options)
                                                              : import_onnx(cx, bytes, &options);

    Outputs outputs = {0};
    FOR_EACH(weight, model.weights)
        PUSH(cx, outputs.files,
             (OutputFile){format(cx, "%s%s", folder, weight.name), encode_npy(cx, weight.array)});
    /* An imported model is meant to be edited, so none is disposable. */
    add_text_output(cx, &outputs, format(cx, "%s.gd", base), model.source, NULL);
    write_outputs(cx, &outputs, (Strings){.items = &path, .count = 1});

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
    .usage = "MODEL.onnx|MODEL.tflite",
    .summary = "write an ONNX or TFLite model as a .gd file and its weights",
    .details = "The model's export is `predict`. Each symbolic size becomes a const, which is 1\n"
               "until -D sets it.\n",
    .flags = import_flags,
    .least_operands = 1,
    .most_operands = 1,
    .run = run_import,
};
