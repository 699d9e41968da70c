#include "cli/options.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef VECTOR(const Flag *) Flags;

static const Flag model_flags[] = {
    {"-D", "NAME=VALUE", "set a const"},
    {"-I", "FOLDER", "look for imports here too"},
    {"--float", "TYPE", "make every float in the model f32 or f64"},
    {0},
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

static void print_help(Context *cx, const Command *command, Flags flags) {
    printf("usage: gradc %s %s [FLAG...]\n\n%s\n\n", command->name, command->usage,
           command->summary);
    FOR_EACH(flag, flags)
        printf("  %-18s %s\n", format(cx, "%s %s", flag->name, flag->value ? flag->value : ""),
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

static ModelOptions chosen_model_options(Context *cx, const Invocation *invocation) {
    ModelOptions options = {.defines = flag_values(cx, invocation, "-D"),
                            .include_folders = flag_values(cx, invocation, "-I")};
    FOR_EACH(define, options.defines)
        if (define[0] == '=' || !strchr(define, '='))
            fail_usage(invocation, "-D takes NAME=VALUE, not '%s'", define);
    const char *type = flag_value(invocation, "--float");
    if (!type) return options;
    options.sets_float = true;
    options.float_type = strcmp(type, "f32") == 0 ? F32 : F64;
    if (strcmp(type, dtypes[options.float_type].name) != 0)
        fail_usage(invocation, "--float takes f32 or f64, not '%s'", type);
    return options;
}

Invocation parse_invocation(Context *cx, const Command *command, char **words) {
    Invocation invocation = {.command = command};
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
    if (has_flag(&invocation, help_flag.name)) {
        print_help(cx, command, flags);
        exit(EXIT_DONE);
    }
    if (invocation.operands.count < command->least_operands)
        fail_usage(&invocation, "too few arguments: gradc %s %s", command->name, command->usage);
    if (invocation.operands.count > command->most_operands)
        fail_usage(&invocation, "unexpected argument '%s': gradc %s %s",
                   invocation.operands.items[command->most_operands], command->name,
                   command->usage);
    invocation.model = chosen_model_options(cx, &invocation);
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
    if (!text) return otherwise;
    char *end;
    errno = 0;
    int64_t number = strtoimax(text, &end, 10);
    if (errno || *end || number < least)
        fail_usage(invocation, "%s takes a whole number, %" PRId64 " or more, not '%s'", name,
                   least, text);
    return number;
}

Engine chosen_engine(const Invocation *invocation) {
    const char *name = flag_value(invocation, "--jit");
    if (!name || strcmp(name, "auto") == 0) return ENGINE_AUTO;
    if (strcmp(name, "tcc") == 0) return ENGINE_TCC;
    if (strcmp(name, "cc") == 0) return ENGINE_CC;
    fail_usage(invocation, "--jit takes tcc, cc or auto, not '%s'", name);
}

/* 0 for what is not a unit. */
static double unit_bytes(const char *unit) {
    static const char letters[] = "KMG";
    if (*unit == ' ') unit++;
    if (!*unit || strcasecmp(unit, "B") == 0) return 1;
    for (int i = 0; letters[i]; i++)
        if (strncasecmp(unit, &letters[i], 1) == 0 &&
            (!unit[1] || strcasecmp(unit + 1, "B") == 0 || strcasecmp(unit + 1, "iB") == 0))
            return (double)(INT64_C(1024) << (10 * i));
    return 0;
}

static int64_t chosen_max_ram(const Invocation *invocation) {
    const char *text = flag_value(invocation, "--max-ram");
    if (!text) return 0;
    char *unit;
    double bytes = strtod(text, &unit);
    bytes *= unit_bytes(unit);
    if (!(bytes >= 1 && bytes < (double)INT64_MAX))
        fail_usage(invocation, "--max-ram takes a size such as 4096, 64K or 1M, not '%s'", text);
    return (int64_t)bytes;
}

CompileOptions chosen_compile_options(Context *cx, const Invocation *invocation) {
    const char *name = flag_value(invocation, "--target");
    const Target *target = find_target(name ? name : "portable");
    if (!target)
        fail_usage(invocation, "unknown target '%s'; there are %s", name,
                   join(cx, target_names(cx), ", "));
    return (CompileOptions){.target = target, .max_ram = chosen_max_ram(invocation)};
}
