#include "emit/requirements.h"

#include "base/text.h"
#include "loops/loop_code.h"

#include <inttypes.h>

/* GCC can take back its options. On x86 it must also be told to compare NaN properly again.
 * Clang's float_control pragma leaves calls and selections fast, and is ignored on Arm. */
static const char ieee_arithmetic[] =
    "\n#include <float.h>\n"
    "\n/* Checks need NaN and infinity, and formulas need each step rounded as it is written. */\n"
    "#if defined(__GNUC__) && !defined(__clang__)\n"
    "#pragma GCC push_options\n"
    "#if __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && !__GCC_IEC_559)\n"
    "#pragma GCC optimize(\"no-unsafe-math-optimizations\", \"no-associative-math\")\n"
    "#pragma GCC optimize(\"no-reciprocal-math\", \"no-finite-math-only\", \"signed-zeros\")\n"
    "#if defined(__i386__) || defined(__x86_64__)\n"
    "#pragma GCC target(\"ieee-fp\")\n"
    "#endif\n"
    "#endif\n"
    "#elif defined(__FAST_MATH__) || defined(_M_FP_FAST) || \\\n"
    "    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)\n"
    "#error \"fast maths gives wrong results and skips checks: add -fno-fast-math for this file\"\n"
    "#elif defined(__clang__) && __clang_major__ >= 13\n"
    "#pragma clang fp reassociate(off)\n"
    "#endif\n"
    "#if defined(__GNUC__) && !defined(__clang__) && defined(__SSE2__)\n"
    "#if FLT_EVAL_METHOD\n"
    "#pragma GCC target(\"fpmath=sse\")\n"
    "#endif\n"
    "#elif FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2\n"
    "#error \"excess precision (x87) gives wrong results: add -msse2 -mfpmath=sse\"\n"
    "#endif\n";

/* GCC 10.4, 11.4 and 12.2 vectorise an unrolled `c ? a[i] : b` with the mask of other lanes; 12.4
 * and 13.4 do not. That takes masked loads, which the file's own pragmas give an x86 target. */
static const char *against_wrong_masks(Context *cx, const Target *target) {
    return format(
        cx,
        "\n/* GCC 10 to 13 can give a conditional load the wrong mask when they vectorise it. */\n"
        "#if defined(__GNUC__) && __GNUC__ >= 10 && __GNUC__ <= 13 && !defined(__clang__)%s\n"
        "#pragma GCC optimize(\"no-tree-loop-if-convert\")\n"
        "#endif\n",
        is_x86(target) ? ""
                       : " && \\\n    (defined(__AVX__) || defined(__ARM_FEATURE_SVE) || "
                         "defined(__ARM_FEATURE_MVE))");
}

typedef struct {
    int64_t most_elements; /* of a tensor in memory */
    bool has_f64;
} Needs;

static void add_needs(Context *cx, Needs *needs, const Plan *plan) {
    Context *scratch = open_scratch(cx);
    Occurrences statements = plan ? all_statements(scratch, plan->code) : (Occurrences){0};
    FOR_EACH(found, statements) {
        const CallStatement *call = found.statement->call;
        if (call) {
            add_needs(cx, needs, call->plan);
            FOR_EACH(argument, call->arguments)
                if (element_count(argument->type) > needs->most_elements)
                    needs->most_elements = element_count(argument->type);
            FOR_EACH(result, call->results) needs->has_f64 |= result->type.dtype == F64;
        }
        const Kernel *kernel = found.statement->kernel;
        if (!kernel) continue;
        FOR_EACH(expr, kernel->exprs) needs->has_f64 |= expr->dtype == F64;
        FOR_EACH(access, kernel->accesses)
            if (access->buffer && element_count(access->buffer->type) > needs->most_elements)
                needs->most_elements = element_count(access->buffer->type);
    }
    close_scratch(scratch);
}

Requirements requirements_of(Context *cx, const Interface *interface, LoweredExports exports,
                             const Target *target) {
    if (target->calls_host) return (Requirements){"", ""};
    Needs needs = {.most_elements = 1};
    FOR_EACH(export, exports) {
        add_needs(cx, &needs, export.plain);
        add_needs(cx, &needs, export.gradient);
    }
    Text text = {0};
    text_printf(cx, &text, "%s%s", ieee_arithmetic, against_wrong_masks(cx, target));
    /* Not <limits.h>, which GCC may look for in the C library. */
    text_printf(cx, &text, "typedef char %s[%" PRId64 " <= ~0u / 2 ? 1 : -1];\n",
                claim_name(cx, interface->scope, "an_int_must_count_the_largest_tensor"),
                needs.most_elements);
    if (needs.has_f64)
        text_printf(
            cx, &text,
            "#if DBL_MANT_DIG < 53\n"
            "#error \"the model uses f64, but double is narrower here: build with --float f32\"\n"
            "#endif\n"
            "typedef char %s[sizeof 1.0 == sizeof(double) ? 1 : -1];\n",
            claim_name(cx, interface->scope, "f64_needs_fno_single_precision_constant"));
    return (Requirements){
        text_string(&text),
        "#if defined(__GNUC__) && !defined(__clang__)\n#pragma GCC pop_options\n#endif\n"};
}
