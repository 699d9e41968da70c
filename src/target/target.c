#include "target/target.h"

#include <string.h>

enum { HOST_BUDGET = 4000, HOST_BLOCK = 32, KIB = 1024 };

static const Target plain_c = {.name = "portable", .registers = 16};

/* NEON's pieces have plain twins, which suit SSE2. */
static const Target vectors_128 = {.name = "SSE2 or NEON",
                                   .isa = ISA_NEON,
                                   .vector_bytes = 16,
                                   .registers = 16,
                                   .inlines_maths = true,
                                   .condition = "defined(__x86_64__) && defined(__SSE2__) || "
                                                "defined(__aarch64__) && defined(__ARM_NEON)"};

static const Target avx2 = {.name = "avx2",
                            .isa = ISA_AVX2,
                            .vector_bytes = 32,
                            .registers = 16,
                            .scalar_budget = HOST_BUDGET,
                            .matrix_block = HOST_BLOCK,
                            .cache_bytes = 256 * KIB,
                            .large_bytes = 256 * KIB,
                            .spends_memory = true,
                            .inlines_maths = true,
                            .condition =
                                "defined(__x86_64__) && defined(__AVX2__) && defined(__FMA__)",
                            .cc_flags = "-mavx2 -mfma"};

static const Target avx512 = {
    .name = "avx512",
    .isa = ISA_AVX512,
    .vector_bytes = 64,
    .registers = 32,
    .scalar_budget = HOST_BUDGET,
    .matrix_block = HOST_BLOCK,
    .cache_bytes = 512 * KIB,
    .large_bytes = 512 * KIB,
    .spends_memory = true,
    .inlines_maths = true,
    .condition = "defined(__x86_64__) && defined(__AVX512VL__) && \\\n"
                 "    defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__FMA__)",
    .cc_flags = "-mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma"};

/* With twice AVX2's registers, so that a panel of a packed block suits AVX-512 too. */
static const Target portable = {.name = "portable",
                                .vector_bytes = 32,
                                .registers = 32,
                                .scalar_budget = HOST_BUDGET,
                                .matrix_block = HOST_BLOCK,
                                .cache_bytes = 256 * KIB,
                                .large_bytes = 256 * KIB,
                                .spends_memory = true,
                                .cc_flags = "",
                                .variants = {&plain_c, &vectors_128, &avx2, &avx512}};

static const Target neon = {.name = "neon",
                            .isa = ISA_NEON,
                            .vector_bytes = 16,
                            .registers = 32,
                            .scalar_budget = HOST_BUDGET,
                            .matrix_block = HOST_BLOCK,
                            .cache_bytes = 256 * KIB,
                            .large_bytes = 256 * KIB,
                            .spends_memory = true,
                            .inlines_maths = true,
                            .cc_flags = ""};

#define MICROCONTROLLER                                                                            \
    .scalar_budget = 400, .large_bytes = 256, .saves_memory = true, .saves_code = true,            \
    .is_single_issue = true, .is_freestanding = true, .has_slow_64_bits = true,                    \
    .inlines_maths = true, .cc_flags = ""

/* A Cortex-M4F has 32 float registers. */
static const Target mcu = {.name = "mcu", .registers = 32, MICROCONTROLLER};
static const Target cortex_m4 = {
    .name = "cortex-m4", .isa = ISA_DSP, .registers = 32, MICROCONTROLLER};
static const Target cortex_m55 = {
    .name = "cortex-m55", .isa = ISA_HELIUM, .vector_bytes = 16, .registers = 8, MICROCONTROLLER};

const Target tcc_target = {.name = "tcc",
                           .registers = 16,
                           .scalar_budget = HOST_BUDGET,
                           .matrix_block = HOST_BLOCK,
                           .calls_host = true,
                           .cc_flags = ""};

static const Target *const named[] = {&portable, &avx2,      &avx512,    &neon,
                                      &mcu,      &cortex_m4, &cortex_m55};

static const Target *native_target(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return &portable;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return has_avx512 ? &avx512 : &avx2;
#elif defined(__aarch64__)
    return &neon;
#else
    return &portable;
#endif
}

int widest_vector_bytes(const Target *target) {
    int widest = target->vector_bytes;
    for (int i = 0; i < MOST_VARIANTS && target->variants[i]; i++)
        if (target->variants[i]->vector_bytes > widest) widest = target->variants[i]->vector_bytes;
    return widest;
}

const Target *find_target(const char *name) {
    if (strcmp(name, "native") == 0) return native_target();
    for (int i = 0; i < COUNT_OF(named); i++)
        if (strcmp(name, named[i]->name) == 0) return named[i];
    return NULL;
}

Strings target_names(Context *cx) {
    Strings names = {0};
    for (int i = 0; i < COUNT_OF(named); i++) {
        PUSH(cx, names, named[i]->name);
        if (named[i] == &portable) PUSH(cx, names, "native");
    }
    return names;
}
