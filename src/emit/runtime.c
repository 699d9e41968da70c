#include "emit/runtime.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "emit/template.h"
#include "host/symbols.h"

#include <string.h>

struct Runtime {
    Context *cx;
    const Target *target;
    Templates templates;
    NameMap known; /* from the name of a piece, type or host symbol to what C calls it */
    Text types, functions;
    Runtime *outer; /* of a variant's: that of the code outside all variants */
    bool has_variants, has_tiles;
};

Runtime *new_runtime(Context *cx, const Target *target) {
    Runtime *runtime = NEW(cx, Runtime);
    *runtime = (Runtime){.cx = cx, .target = target, .templates = read_templates(cx)};
    return runtime;
}

Runtime *new_variant_runtime(Runtime *outer, const Target *variant) {
    Runtime *runtime = NEW(outer->cx, Runtime);
    *runtime = (Runtime){outer->cx, variant, outer->templates, .outer = outer};
    outer->has_variants = true;
    return runtime;
}

/* Whether `name` is a host symbol, which is then noted as used. */
static bool use_host_symbol(Runtime *runtime, const char *name) {
    for (const HostSymbol *symbol = host_symbols; symbol->name; symbol++) {
        if (strcmp(symbol->name, name) != 0) continue;
        Runtime *declaring = runtime->outer ? runtime->outer : runtime;
        name_put(runtime->cx, &declaring->known, symbol->name, symbol->name);
        return true;
    }
    return false;
}

static const char *use_type(Runtime *runtime, LaneType form) {
    Context *cx = runtime->cx;
    const char *name = form_type(cx, form);
    if (form.lanes == 1 || name_get(&runtime->known, name)) return name;
    name_put(cx, &runtime->known, name, name);
    text_printf(cx, &runtime->types, "typedef %s %s __attribute__((vector_size(%d)));\n",
                form_type(cx, (LaneType){form.kind, form.bits, 1}), name,
                form.bits / 8 * form.lanes);
    return name;
}

static const char *host_name(Context *cx, const char *piece, LaneType form) {
    if (strncmp(piece, "mem", 3) == 0) return piece;
    if (strncmp(piece, "host_", 5) == 0)
        return format(cx, "gradc_%s_%s", piece, form_suffix(cx, form));
    if (form.kind != 'f' || form.lanes > 1) return "";
    if (strcmp(piece, "abs") == 0) piece = "fabs";
    if (strcmp(piece, "round") == 0) piece = "rint";
    return format(cx, "%s%s", piece, form.bits == 32 ? "f" : "");
}

static const char *use_piece(Runtime *runtime, const char *piece, LaneType form);

static const char *use_word(Runtime *runtime, const char *word, bool is_called) {
    LaneType form;
    if (parse_form(word, &form) && form.lanes > 1) return use_type(runtime, form);
    if (!is_called || use_host_symbol(runtime, word)) return word;
    const char *piece = piece_of(runtime->cx, word, &form);
    return piece ? use_piece(runtime, piece, form) : word;
}

/* Adds a function to the file, after all that it names. */
static void add_function(Runtime *runtime, const char *code) {
    Context *cx = runtime->cx;
    Text linked = {0};
    while (*code) {
        size_t length = 0;
        while (is_name_character(code[length])) length++;
        if (length) {
            const char *word = copy_string(cx, code, length);
            text_printf(cx, &linked, "%s", use_word(runtime, word, code[length] == '('));
        } else {
            length = strncmp(code, "/*", 2) == 0 ? (size_t)(strstr(code, "*/") - code) : 1;
            text_append(cx, &linked, code, length);
        }
        code += length;
    }
    text_printf(cx, &runtime->functions, "\n%s", text_string(&linked));
}

static const char *use_piece(Runtime *runtime, const char *piece, LaneType form) {
    Context *cx = runtime->cx;
    const char *name = format(cx, "%s_%s", piece, form_suffix(cx, form));
    const char *known = name_get(&runtime->known, name);
    if (!known && runtime->outer) known = name_get(&runtime->outer->known, name);
    if (known) return known;
    const char *code = instantiate(cx, &runtime->templates, piece, form, runtime->target);
    const char *called = code ? name : host_name(cx, piece, form);
    name_put(cx, &runtime->known, name, called);
    if (code)
        add_function(runtime, code);
    else if (!use_host_symbol(runtime, called))
        fail_at(cx, NOWHERE, "internal error: the runtime has no %s", name);
    return called;
}

const char *runtime_type(Runtime *runtime, DType dtype, int lanes) {
    return use_type(runtime, dtype_form(dtype, lanes));
}

const char *runtime_function(Runtime *runtime, const char *piece, DType dtype, int lanes) {
    return use_piece(runtime, piece, dtype_form(dtype, lanes));
}

/* Firmware may have no C library headers, and libtcc is spared the time to read them. */
static void write_declarations(Runtime *runtime, Text *out) {
    Context *cx = runtime->cx;
    const Target *target = runtime->target;
    Text declarations = {0};
    bool uses_strings = false;
    bool uses_maths = false;
    for (const HostSymbol *symbol = host_symbols; symbol->name; symbol++) {
        if (!name_get(&runtime->known, symbol->name)) continue;
        text_printf(cx, &declarations, "%s;\n", symbol->declaration);
        *(strncmp(symbol->name, "mem", 3) == 0 ? &uses_strings : &uses_maths) = true;
    }
    if (target->calls_host) {
        text_printf(cx, out, "typedef __SIZE_TYPE__ size_t;\n%s", text_string(&declarations));
    } else if (target->is_freestanding) {
        if (uses_strings) text_printf(cx, out, "#include <stddef.h>\n\n");
        text_printf(cx, out, "%s", text_string(&declarations));
    } else {
        if (uses_maths) text_printf(cx, out, "#include <math.h>\n");
        if (uses_strings) text_printf(cx, out, "#include <string.h>\n");
    }
}

static const char *x86_features(const Target *target) {
    if (target->isa == ISA_AVX512) return "avx512f,avx512vl,avx512dq,avx512bw,fma";
    return target->isa == ISA_AVX2 ? "avx2,fma" : NULL;
}

/* The vectors are written out already, and GCC can spend ten seconds looking for more. Its
 * predictive commoning gives wrong results where a loop stores vectors that overlap. */
static const char vector_pragma[] =
    "#pragma GCC optimize(\"no-tree-slp-vectorize\", \"no-predictive-commoning\")\n";

void note_tiles(Runtime *runtime) {
    runtime->has_tiles = true;
}

/* Tuned for Zen, as by -march=native, GCC loads a tile's operands again at every use. Tuned for
 * Skylake, it spills floats to integer registers, which slows scalar code if it has only sixteen.
 */
static int widest_vector_with_own_tuning(const Runtime *runtime) {
    return runtime->has_tiles ? 16 : 32;
}

static void write_pragmas(Runtime *runtime, Text *out) {
    Context *cx = runtime->cx;
    const char *features = x86_features(runtime->target);
    text_printf(cx, out,
                "\n/* Multiply-adds may fuse%s, whatever the compiler's flags. */\n"
                "#if defined(__clang__)\n"
                "#pragma STDC FP_CONTRACT ON\n",
                features ? " and vector instructions are on" : "");
    if (features)
        text_printf(cx, out,
                    "#pragma clang attribute push(__attribute__((target(\"%s\"))), "
                    "apply_to = function)\n",
                    features);
    text_printf(cx, out,
                "#elif defined(__GNUC__)\n"
                "#pragma GCC optimize(\"fp-contract=fast\")\n");
    /* GCC would turn copying loops into memmove, which small C libraries do a byte at a time; and
     * put off a long sum until its last term, with all the others waiting on the stack. */
    if (runtime->target->is_freestanding)
        text_printf(
            cx, out,
            "#pragma GCC optimize(\"no-tree-loop-distribute-patterns\", \"no-tree-ter\")\n");
    bool is_retuned = runtime->target->vector_bytes > widest_vector_with_own_tuning(runtime);
    if (features)
        text_printf(cx, out, "#pragma GCC target(\"%s%s\")\n", features,
                    is_retuned ? ",tune=skylake" : "");
    if (runtime->target->vector_bytes)
        text_printf(
            cx, out,
            "%s#if __GNUC__ < 12\n"
            "#error \"this target needs GCC 12 or Clang; --target portable needs neither\"\n"
            "#endif\n",
            vector_pragma);
    text_printf(cx, out, "#endif\n");
}

static const char inline_macro[] =
    "#define GRADC_INLINE static inline __attribute__((always_inline))\n";

/* The pragmas come before all code, since GCC inlines no function that has other options. */
static void write_choice_of_variant(const Runtime *runtime, const Target *target, Text *out) {
    Context *cx = runtime->cx;
    text_printf(
        cx, out,
        "\n/* Heavy kernels are written in plain C, and again for each width of vector. */\n"
        "#if defined(GRADC_PLAIN_C) || !(defined(__clang__) || defined(__GNUC__) && __GNUC__ >= "
        "12)\n"
        "#define GRADC_VECTOR_BYTES 0\n");
    for (int i = MOST_VARIANTS - 1; i > 0; i--)
        text_printf(cx, out, "#elif %s\n#define GRADC_VECTOR_BYTES %d\n",
                    target->variants[i]->condition, target->variants[i]->vector_bytes);
    text_printf(cx, out,
                "#else\n#define GRADC_VECTOR_BYTES 0\n#endif\n"
                "#if GRADC_VECTOR_BYTES\n%s"
                "#if defined(__clang__)\n"
                "#pragma STDC FP_CONTRACT ON\n"
                "#else\n"
                "#pragma GCC optimize(\"fp-contract=fast\")\n"
                "%s#if GRADC_VECTOR_BYTES > %d\n"
                "#pragma GCC target(\"tune=skylake\")\n"
                "#endif\n#endif\n#endif\n",
                inline_macro, vector_pragma, widest_vector_with_own_tuning(runtime));
}

const char *pieces_text(Runtime *runtime) {
    return CONCATENATE(runtime->cx, runtime->types.length ? "\n" : "", text_string(&runtime->types),
                       text_string(&runtime->functions), "\n");
}

const char *runtime_text(Runtime *runtime, const Target *asked_for) {
    Context *cx = runtime->cx;
    Text out = {0};
    write_declarations(runtime, &out);
    if (runtime->has_variants) write_choice_of_variant(runtime, asked_for, &out);
    if (runtime->target->inlines_maths) write_pragmas(runtime, &out);
    if (runtime->target->vector_bytes && runtime->functions.length)
        text_printf(cx, &out, "\n%s", inline_macro);
    return CONCATENATE(cx, text_string(&out), pieces_text(runtime));
}

const char *runtime_closing_text(Runtime *runtime) {
    if (!x86_features(runtime->target)) return "";
    return "#if defined(__clang__)\n#pragma clang attribute pop\n#endif\n";
}
