#include "emit/template.h"

#include "base/diagnostic.h"
#include "base/embedded.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BITS = 128 };

typedef struct Template Template;

struct Template {
    Template *next; /* for the same piece */
    int place;      /* of the piece in the heading */
    Strings conditions;
    const Text *body;
};

typedef struct {
    Context *cx;
    const char *piece;
    int place;
    LaneType form;
    const Target *target;
} Instance;

LaneType dtype_form(DType dtype, int lanes) {
    const DTypeInfo *stored = &dtypes[dtype == BOOL ? U8 : dtype];
    return (LaneType){stored->name[0], 8 * stored->bytes, lanes};
}

const char *form_suffix(Context *cx, LaneType form) {
    if (form.lanes == 1) return format(cx, "%c%d", form.kind, form.bits);
    return format(cx, "%c%dx%d", form.kind, form.bits, form.lanes);
}

static bool read_power_of_two(const char **text, int least, int *number) {
    if (**text < '1' || **text > '9') return false;
    char *end;
    long value = strtol(*text, &end, 10);
    *text = end;
    *number = (int)value;
    return value >= least && value <= 64 && (value & (value - 1)) == 0;
}

bool parse_form(const char *text, LaneType *form) {
    if (!*text || !strchr("fiu", *text)) return false;
    *form = (LaneType){.kind = *text++, .lanes = 1};
    if (!read_power_of_two(&text, form->kind == 'f' ? 32 : 8, &form->bits)) return false;
    if (*text == 'x') {
        text++;
        if (!read_power_of_two(&text, 2, &form->lanes)) return false;
    }
    return !*text;
}

const char *piece_of(Context *cx, const char *name, LaneType *form) {
    const char *suffix = strrchr(name, '_');
    if (!suffix || !parse_form(suffix + 1, form)) return NULL;
    return copy_string(cx, name, (size_t)(suffix - name));
}

const char *form_type(Context *cx, LaneType form) {
    if (form.lanes > 1) return form_suffix(cx, form);
    if (form.kind == 'f') return form.bits == 32 ? "float" : "double";
    return format(cx, "%sint%d_t", form.kind == 'u' ? "u" : "", form.bits);
}

static Strings split(Context *cx, const char *text, const char *separator) {
    Strings parts = {0};
    while (*text) {
        size_t length = strcspn(text, separator);
        PUSH(cx, parts, copy_string(cx, text, length));
        text += length + (text[length] != '\0');
    }
    return parts;
}

static void add_heading(Context *cx, Templates *templates, const char *heading, const Text *body) {
    const char *keyword = strstr(heading, " if ");
    Strings conditions = split(cx, keyword ? keyword + strlen(" if ") : "", " ");
    Strings pieces = split(cx, heading, " ");
    for (int place = 0; place < pieces.count && strcmp(pieces.items[place], "if") != 0; place++) {
        Template *added = NEW(cx, Template);
        *added = (Template){.place = place, .conditions = conditions, .body = body};
        Template *last = name_get(templates, pieces.items[place]);
        while (last && last->next) last = last->next;
        if (last)
            last->next = added;
        else
            name_put(cx, templates, pieces.items[place], added);
    }
}

static const char *embedded_text(Context *cx, const char *path) {
    const EmbeddedFile *file = embedded_files;
    while (file->path && strcmp(file->path, path) != 0) file++;
    REQUIRE(cx, file->path);
    return file->text;
}

Templates read_templates(Context *cx) {
    static const char *const files[] = {
        "vectors.in",       "integers.in", "floats.in",     "circular.in",  "exponentials.in",
        "coefficients.in",  "powers.in",   "hyperbolic.in", "polygamma.in", "layers_dsp.in",
        "layers_helium.in", "layers.in",   "fallbacks.in"};
    Templates templates = {0};
    for (int i = 0; i < COUNT_OF(files); i++) {
        Text *body = NEW(cx, Text);
        Strings lines = split(cx, embedded_text(cx, format(cx, "runtime/c/%s", files[i])), "\n");
        FOR_EACH(line, lines) {
            if (strncmp(line, "//: ", 4) == 0) {
                body = NEW(cx, Text);
                add_heading(cx, &templates, line + 4, body);
            } else if (*line && strncmp(line, "//", 2) != 0) {
                text_append(cx, body, line, strlen(line));
                text_append(cx, body, "\n", 1);
            }
        }
    }
    return templates;
}

static LaneType with_lanes(LaneType form, int lanes) {
    form.lanes = lanes;
    return form;
}

static LaneType with_kind(LaneType form, char kind) {
    form.kind = kind;
    return form;
}

static bool word_holds(const Instance *instance, const char *word) {
    const Target *target = instance->target;
    LaneType form = instance->form;
    int bits = form.bits * form.lanes;
    bool is_register = bits >= BLOCK_BITS && bits <= 8 * target->vector_bytes;
    const struct {
        const char *word;
        bool holds;
    } facts[] = {
        {"float", form.kind == 'f'},
        {"integer", form.kind != 'f'},
        {"signed", form.kind == 'i'},
        {"scalar", form.lanes == 1},
        {"vector", form.lanes > 1},
        {"pair", form.lanes == 2},
        {"wide", bits > BLOCK_BITS},
        {"avx", is_x86(target) && is_register},
        {"neon", target->isa == ISA_NEON && is_register},
        {"zmm", target->isa == ISA_AVX512 && bits == 512},
        {"avx512", target->isa == ISA_AVX512},
        {"x86", is_x86(target)},
        {"dsp", target->isa == ISA_DSP},
        {"helium", target->isa == ISA_HELIUM},
        {"freestanding", target->is_freestanding},
        {"hosted", !target->is_freestanding},
        {"slow64", target->has_slow_64_bits},
        {"own", target->inlines_maths && (form.bits == 32 || !target->has_slow_64_bits)},
    };
    for (int i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(word, facts[i].word) == 0) return facts[i].holds;
    LaneType element;
    REQUIRE(instance->cx, parse_form(word, &element));
    return element.kind == form.kind && element.bits == form.bits;
}

static bool fits(const Instance *instance, const Template *template) {
    FOR_EACH(condition, template->conditions) {
        bool holds = false;
        Strings words = split(instance->cx, condition, "|");
        FOR_EACH(word, words) holds |= word_holds(instance, word);
        if (!holds) return false;
    }
    return true;
}

static const char *lane_range(Context *cx, int first, int end) {
    Strings lanes = {0};
    for (int lane = first; lane < end; lane++) PUSH(cx, lanes, format(cx, "%d", lane));
    return join(cx, lanes, ", ");
}

/* Within each `group` of lanes, every other run of `run` lanes: the first vector's, then the
 * second's. */
static const char *alternate_lanes(Context *cx, int lanes, int group, int run, bool odd) {
    Strings runs = {0};
    for (int start = 0; start < lanes; start += group)
        for (int vector = start; vector < 2 * lanes; vector += lanes)
            for (int at = vector + odd * run; at < vector + group; at += 2 * run)
                PUSH(cx, runs, lane_range(cx, at, at + run));
    return join(cx, runs, ", ");
}

/* Of two vectors, in turn, from one half of each block. */
static const char *zipped_lanes(Context *cx, int lanes, int block, bool is_high) {
    Strings pairs = {0};
    for (int first = is_high ? block / 2 : 0; first < lanes; first += block)
        for (int lane = first; lane < first + block / 2; lane++)
            PUSH(cx, pairs, format(cx, "%d, %d", lane, lanes + lane));
    return join(cx, pairs, ", ");
}

static bool skip(const char **text, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*text, word, length) != 0) return false;
    *text += length;
    return true;
}

/* Reads the placeholder after a `$`. Longer ones come before those that they start with. */
static const char *placeholder(const Instance *instance, const char **text) {
    Context *cx = instance->cx;
    LaneType form = instance->form;
    int lanes = form.lanes;
    int block = BLOCK_BITS / form.bits < lanes ? BLOCK_BITS / form.bits : lanes;
    const char *inlined = instance->target->vector_bytes ? "GRADC_INLINE" : "static inline";
    if (skip(text, "$")) return "$";
    if (skip(text, "NAME")) return instance->piece;
    if (skip(text, "BASE")) return strchr(instance->piece, '_') + 1;
    if (skip(text, "INLINE")) return inlined;
    if (skip(text, "LARGE")) return instance->target->saves_code ? "static" : inlined;
    if (skip(text, "LANES")) return lane_range(cx, 0, lanes);
    if (skip(text, "LOW")) return lane_range(cx, 0, lanes / 2);
    if (skip(text, "HIGH")) return lane_range(cx, lanes / 2, lanes);
    if (skip(text, "EVENS")) return alternate_lanes(cx, lanes, block, 1, false);
    if (skip(text, "ODDS")) return alternate_lanes(cx, lanes, block, 1, true);
    if (skip(text, "EVEN_BLOCKS")) return alternate_lanes(cx, lanes, lanes, block, false);
    if (skip(text, "ODD_BLOCKS")) return alternate_lanes(cx, lanes, lanes, block, true);
    if (skip(text, "ZIP_LOW")) return zipped_lanes(cx, lanes, block, false);
    if (skip(text, "ZIP_HIGH")) return zipped_lanes(cx, lanes, block, true);
    if (skip(text, "LOG2_N")) return format(cx, "%d", __builtin_ctz((unsigned)lanes));
    if (skip(text, "N")) return format(cx, "%d", lanes);
    if (skip(text, "F")) return form.bits == 32 ? "f" : "";

    bool is_suffix = skip(text, "S");
    if (skip(text, "E"))
        form = with_lanes(form, 1);
    else if (skip(text, "H"))
        form = with_lanes(form, lanes / 2);
    else if (skip(text, "D"))
        form = (LaneType){'f', 64, lanes / 2};
    else if (skip(text, "I"))
        form = with_kind(form, 'i');
    else if (skip(text, "U"))
        form = with_kind(form, 'u');
    else
        REQUIRE(cx, is_suffix || skip(text, "V"));
    return is_suffix ? form_suffix(cx, form) : form_type(cx, form);
}

/* Expands `text` up to one of `stops` or its end, and returns that place. */
static const char *expand(const Instance *instance, Text *out, const char *text,
                          const char *stops) {
    while (*text && !strchr(stops, *text)) {
        if (*text != '$') {
            text_append(instance->cx, out, text++, 1);
        } else if (text[1] == '(' || text[1] == '[') {
            bool by_width = *++text == '(';
            int chosen = by_width ? instance->form.bits == 64 : instance->place;
            Text unchosen = {0};
            for (int i = 0; i == 0 || *text == '|'; i++)
                text = expand(instance, i == chosen ? out : &unchosen, text + 1,
                              by_width ? "|)" : "|]");
            REQUIRE(instance->cx, *text);
            text++;
        } else {
            text++;
            text_printf(instance->cx, out, "%s", placeholder(instance, &text));
        }
    }
    return text;
}

const char *instantiate(Context *cx, const Templates *templates, const char *piece, LaneType form,
                        const Target *target) {
    Instance instance = {.cx = cx, .piece = piece, .form = form, .target = target};
    const Template *template = name_get(templates, piece);
    while (template && !fits(&instance, template)) template = template->next;
    if (!template) return NULL;
    Text out = {0};
    instance.place = template->place;
    expand(&instance, &out, text_string(template->body), "");
    return text_string(&out);
}
