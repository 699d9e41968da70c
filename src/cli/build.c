/* gradc build: a model to a .c file and its .h. */
#include "base/text.h"
#include "cli/cli.h"
#include "cli/depfile.h"
#include "io/file.h"

#include <string.h>
#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return strcmp(a, b) == 0 ||
           (stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
            first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static void refuse_overlap(Context *cx, const OutputFile *outputs, int count, Strings inputs) {
    for (int i = 0; i < count; i++) {
        FOR_EACH(input, inputs)
            if (is_same_file(outputs[i].path, input))
                fail_at(cx, NOWHERE, "will not overwrite %s, which is part of the model", input);
        for (int j = 0; j < i; j++)
            if (is_same_file(outputs[i].path, outputs[j].path))
                fail_at(cx, NOWHERE, "two outputs would be written to %s", outputs[i].path);
    }
}

static OutputFile text_file(const char *path, const char *text) {
    return (OutputFile){path, {text, strlen(text)}};
}

static ExitStatus build(Context *cx, const Invocation *invocation) {
    const char *base = output_base(cx, invocation, ".c");
    const char *paths[] = {format(cx, "%s.c", base), format(cx, "%s.h", base)};
    Settings settings = invocation->settings;
    settings.header_name = basename(paths[1]);

    const Program *program = load_model(cx, invocation->operands.items[0], &settings.model);
    if (!program->exports.count)
        warn_at(cx, NOWHERE,
                "%s has no export, so its C has no functions\n"
                "help: write `export` before a function",
                program->path);
    Emitted emitted = generate_with_settings(cx, program, &settings);

    VECTOR(OutputFile) outputs = {0};
    PUSH(cx, outputs, text_file(paths[0], emitted.source));
    PUSH(cx, outputs, text_file(paths[1], emitted.header));
    const char *depfile = flag_value(invocation, "--depfile");
    if (depfile) {
        Strings targets = {.items = paths, .count = COUNT_OF(paths)};
        PUSH(cx, outputs, text_file(depfile, depfile_text(cx, targets, program->files_read)));
    }
    refuse_overlap(cx, outputs.items, outputs.count, program->files_read);
    write_files(cx, outputs.items, outputs.count);
    return EXIT_DONE;
}

const Command build_command = {
    .name = "build",
    .usage = "MODEL.gd",
    .summary = "write a model and its gradients as standalone C",
    .details = "example: gradc build mlp.gd --target native -o generated/mlp.c\n",
    .flags =
        (const Flag[]){
            {"-o", "NAME.c", "write this and NAME.h (default: the model's name, here)"},
            TARGET_FLAG,
            {"--prefix", "NAME", "begin every C name with this (default: the output's name)"},
            MAX_RAM_FLAG,
            {"--depfile", "FILE", "write a Make rule that names every file that was read"},
            {0},
        },
    .reads_model = true,
    .least_operands = 1,
    .most_operands = 1,
    .run = build,
};
