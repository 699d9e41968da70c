#include "api/settings.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

Settings default_settings(void) {
    return (Settings){.compile.target = find_target("portable")};
}

static const char *add_define(Context *cx, ElabOptions *options, const char *text) {
    text += strspn(text, " ");
    size_t length = strcspn(text, " =");
    const char *equals = text + length + strspn(text + length, " ");
    if (!length || *equals != '=' || !equals[1]) return "NAME=VALUE";
    PUSH(cx, options->defines, (Define){copy_string(cx, text, length), equals + 1});
    return NULL;
}

static const char *set_float(ElabOptions *options, const char *name) {
    for (DType dtype = F32; dtype <= F64; dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0) {
            options->float_type = dtype;
            return NULL;
        }
    return "f32 or f64";
}

static const char *set_target(Context *cx, CompileOptions *options, const char *name) {
    const Target *target = find_target(name);
    if (!target) return format(cx, "one of %s", join(cx, target_names(cx), ", "));
    options->target = target;
    return NULL;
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

static const char *set_max_ram(CompileOptions *options, const char *text) {
    char *unit;
    double bytes = strtod(text, &unit);
    bytes *= unit_bytes(unit);
    if (!(bytes >= 1 && bytes < (double)INT64_MAX)) return "a size such as 4096, 64K or 1M";
    options->max_ram = (int64_t)bytes;
    return NULL;
}

static const char *set_prefix(Settings *settings, const char *prefix) {
    if (!strspn(prefix, LETTERS) || prefix[strspn(prefix, LETTERS DIGITS "_")])
        return "a C name that begins with a letter";
    settings->prefix = prefix;
    return NULL;
}

static const char *set_engine(CallOptions *options, const char *name) {
    static const char *const names[] = {
        [ENGINE_AUTO] = "auto", [ENGINE_TCC] = "tcc", [ENGINE_CC] = "cc"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) {
            options->engine = (Engine)i;
            return NULL;
        }
    return "tcc, cc or auto";
}

static const char *set_interface(CompileOptions *options, const char *name) {
    if (strcmp(name, "c") != 0 && strcmp(name, "casadi") != 0) return "c or casadi";
    options->style = strcmp(name, "c") == 0 ? CALLS_NATIVE : CALLS_CASADI;
    return NULL;
}

bool parse_whole_number(const char *text, int64_t least, int64_t *number) {
    char *end;
    errno = 0;
    int64_t parsed = strtoimax(text, &end, 10);
    if (errno || end == text || *end || parsed < least) return false;
    *number = parsed;
    return true;
}

static const char *set_threads(Settings *settings, const char *text) {
    enum { MOST_THREADS = 256 };
    int64_t threads = 0;
    if (!parse_whole_number(text, 1, &threads) || threads > MOST_THREADS)
        return "a whole number from 1 to 256";
    settings->compile.threads = settings->call.threads = (int)threads;
    return NULL;
}

const char *apply_option(Context *cx, Settings *settings, gradc_option option, const char *value) {
    switch (option) {
    case GRADC_OPTION_DEFINE: return add_define(cx, &settings->model, value);
    case GRADC_OPTION_INCLUDE: PUSH(cx, settings->model.include_dirs, value); return NULL;
    case GRADC_OPTION_FLOAT: return set_float(&settings->model, value);
    case GRADC_OPTION_EXPORT: settings->model.only_export = value; return NULL;
    case GRADC_OPTION_TARGET: return set_target(cx, &settings->compile, value);
    case GRADC_OPTION_MAX_RAM: return set_max_ram(&settings->compile, value);
    case GRADC_OPTION_THREADS: return set_threads(settings, value);
    case GRADC_OPTION_INTERFACE: return set_interface(&settings->compile, value);
    case GRADC_OPTION_PREFIX: return set_prefix(settings, value);
    case GRADC_OPTION_HEADER: settings->header_name = value; return NULL;
    case GRADC_OPTION_ENGINE: return set_engine(&settings->call, value);
    case GRADC_OPTION_EXPECTED_CALLS:
        return parse_whole_number(value, 1, &settings->call.expected_calls)
                   ? NULL
                   : "a whole number, 1 or more";
    }
    fail_at(cx, NOWHERE, "there is no option %d in libgradc " GRADC_VERSION, (int)option);
}

const char *path_stem(Context *cx, const char *path) {
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? copy_string(cx, name, (size_t)(dot - name)) : name;
}

/* "my_model" for "my-model", and "model_3d" for "3d". */
static const char *prefix_for(Context *cx, const char *stem) {
    Strings words = {0};
    stem += strcspn(stem, LETTERS DIGITS);
    if (!strspn(stem, LETTERS)) PUSH(cx, words, "model");
    while (*stem) {
        size_t length = strspn(stem, LETTERS DIGITS "_");
        PUSH(cx, words, copy_string(cx, stem, length));
        stem += length + strcspn(stem + length, LETTERS DIGITS);
    }
    return join(cx, words, "_");
}

/* An #include line has no escapes. */
static bool can_be_included(const char *name) {
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '"' || *c == '\\') return false;
    return *name && !strstr(name, "??");
}

Emitted generate_with_settings(Context *cx, const Program *loaded, const Settings *settings) {
    const char *header_name = settings->header_name;
    if (!header_name) header_name = format(cx, "%s.h", path_stem(cx, loaded->path));
    if (!can_be_included(header_name))
        fail_at(cx, NOWHERE,
                "C cannot #include a file named '%s'\n"
                "help: name the output without quotes, backslashes, control characters or two "
                "question marks",
                header_name);
    const char *prefix = settings->prefix;
    if (!prefix) prefix = prefix_for(cx, path_stem(cx, header_name));
    CompileOptions options = settings->compile;
    options.loaded_with = &settings->model;
    return generate_c(cx, loaded, &options, prefix, header_name);
}
