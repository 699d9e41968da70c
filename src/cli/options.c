#include "cli/options.h"

#include "base/text.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef VECTOR(const Flag *) Flags;

static const Flag model_flags[] = {
    {"-D", "NAME=VALUE", "set a const"},
    {"-I", "FOLDER", "look for imports here too"},
    {"--float", "TYPE", "make every float in the model f32 or f64"},
    {0},
};

static const struct {
    const char *name;
    gradc_option option;
} setting_flags[] = {
    {"-D", GRADC_OPTION_DEFINE},
    {"-I", GRADC_OPTION_INCLUDE},
    {"--float", GRADC_OPTION_FLOAT},
    {"--target", GRADC_OPTION_TARGET},
    {"--max-ram", GRADC_OPTION_MAX_RAM},
    {"--prefix", GRADC_OPTION_PREFIX},
    {"--interface", GRADC_OPTION_INTERFACE},
    {"--jit", GRADC_OPTION_ENGINE},
    {"--threads", GRADC_OPTION_THREADS},
};

static const Flag help_flag = {"--help", NULL, "print this help"};

void fail_usage(const Invocation *invocation, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    fputs("gradc: error: ", stderr);
    vfprintf(stderr, pattern, arguments);
    va_end(arguments);
    const char *name = invocation->command ? invocation->command->name : "";
    fprintf(stderr, "\nhelp: see 'gradc %s%s--help'\n", name, *name ? " " : "");
    exit(EXIT_USAGE);
}

static Flags accepted_flags(Context *cx, const Command *command) {
    Flags flags = {0};
    for (const Flag *flag = command->flags; flag && flag->name; flag++) PUSH(cx, flags, flag);
    if (command->reads_model)
        for (const Flag *flag = model_flags; flag->name; flag++) PUSH(cx, flags, flag);
    PUSH(cx, flags, &help_flag);
    return flags;
}

void print_command_help(Context *cx, const Command *command) {
    Flags flags = accepted_flags(cx, command);
    printf("usage: gradc %s %s [FLAG...]\n\n%s\n\n", command->name, command->usage,
           command->summary);
    FOR_EACH(flag, flags)
        printf("  %-17s  %s\n", format(cx, "%s %s", flag->name, flag->value ? flag->value : ""),
               flag->help);
    if (command->details) printf("\n%s", command->details);
}

static const Flag *find_flag(Context *cx, const Invocation *invocation, Flags flags,
                             const char *name) {
    if (strcmp(name, "-h") == 0) return &help_flag;
    Strings names = {0};
    FOR_EACH(flag, flags) {
        if (strcmp(flag->name, name) == 0) return flag;
        PUSH(cx, names, flag->name);
    }
    const char *nearest = nearest_name(name, names);
    if (nearest) fail_usage(invocation, "unknown flag '%s'; did you mean '%s'?", name, nearest);
    fail_usage(invocation, "unknown flag '%s'", name);
}

/* Takes "--name value", "--name=value", "-x value" or "-xvalue", and moves past it. */
static GivenFlag take_flag(Context *cx, const Invocation *invocation, Flags flags, char ***words) {
    const char *word = *(*words)++;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const Flag *flag = find_flag(cx, invocation, flags, copy_string(cx, word, length));
    const char *value = word[length] ? word + length + is_long : NULL;
    if (!flag->value) {
        if (value) fail_usage(invocation, "%s takes no value", flag->name);
        return (GivenFlag){flag, NULL};
    }
    if (!value && **words) value = *(*words)++;
    if (!value || !*value)
        fail_usage(invocation, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    return (GivenFlag){flag, value};
}

static void apply_flag(Context *cx, Invocation *invocation, GivenFlag given) {
    for (int i = 0; i < COUNT_OF(setting_flags); i++) {
        if (strcmp(setting_flags[i].name, given.flag->name) != 0) continue;
        const char *expected =
            apply_option(cx, &invocation->settings, setting_flags[i].option, given.value);
        if (expected)
            fail_usage(invocation, "%s takes %s, not '%s'", given.flag->name, expected,
                       given.value);
    }
}

Invocation parse_invocation(Context *cx, const Command *command, char **words) {
    Invocation invocation = {.command = command, .settings = default_settings()};
    Flags flags = accepted_flags(cx, command);
    bool flags_ended = false;
    while (*words) {
        if (flags_ended || words[0][0] != '-' || !words[0][1]) {
            PUSH(cx, invocation.operands, *words++);
        } else if (strcmp(*words, "--") == 0) {
            flags_ended = true;
            words++;
        } else {
            PUSH(cx, invocation.flags, take_flag(cx, &invocation, flags, &words));
        }
    }
    if (has_flag(&invocation, help_flag.name)) return invocation;
    if (invocation.operands.count < command->least_operands)
        fail_usage(&invocation, "too few arguments: gradc %s %s", command->name, command->usage);
    FOR_EACH_INDEXED(operand_index, operand, invocation.operands)
        if (operand_index == command->most_operands)
            fail_usage(&invocation, "unexpected argument '%s': gradc %s %s", operand, command->name,
                       command->usage);
    FOR_EACH_INDEXED(operand_index, operand, invocation.operands)
        if (command->reads_model && operand_index == 0 && has_extension(operand, ".onnx"))
            fail_usage(&invocation, "%s takes a .gd model\nhelp: 'gradc import %s' writes one",
                       command->name, operand);
    FOR_EACH(given, invocation.flags) apply_flag(cx, &invocation, given);
    return invocation;
}

static const GivenFlag *last_given(const Invocation *invocation, const char *name) {
    for (int i = invocation->flags.count - 1; i >= 0; i--)
        if (strcmp(invocation->flags.items[i].flag->name, name) == 0)
            return &invocation->flags.items[i];
    return NULL;
}

bool has_flag(const Invocation *invocation, const char *name) {
    return last_given(invocation, name) != NULL;
}

const char *flag_value(const Invocation *invocation, const char *name) {
    const GivenFlag *given = last_given(invocation, name);
    return given ? given->value : NULL;
}

Strings flag_values(Context *cx, const Invocation *invocation, const char *name) {
    Strings values = {0};
    FOR_EACH(given, invocation->flags)
        if (strcmp(given.flag->name, name) == 0) PUSH(cx, values, given.value);
    return values;
}

int64_t flag_number(const Invocation *invocation, const char *name, int64_t least,
                    int64_t otherwise) {
    const char *text = flag_value(invocation, name);
    int64_t number = otherwise;
    if (text && !parse_whole_number(text, least, &number))
        fail_usage(invocation, "%s takes a whole number, %" PRId64 " or more, not '%s'", name,
                   least, text);
    return number;
}

const char *output_base(Context *cx, const Invocation *invocation, const char *extension) {
    const char *stem = path_stem(cx, invocation->operands.items[0]);
    const char *output = flag_value(invocation, "-o");
    if (!output) return stem;
    const char *name = basename(output);
    if (!*name) return format(cx, "%s%s", output, stem);
    const char *dot = strrchr(name + 1, '.');
    if (dot && strcmp(dot, extension) == 0) return copy_string(cx, output, (size_t)(dot - output));
    if (is_folder(output)) return format(cx, "%s/%s", output, stem);
    fail_usage(invocation, "-o takes a file that ends in %s, or a folder, not '%s'", extension,
               output);
}
