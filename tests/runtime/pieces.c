/* Tests runtime/c against constant folding, which is libm in double. pieces.sh runs
 *
 *     pieces source TARGET >program.c
 *     pieces inputs | ./program | pieces verify TARGET
 *
 * so that the program can be compiled for any processor. */
#include "base/text.h"
#include "emit/runtime.h"
#include "graph/ops.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 1 << 15, MOST_ULPS = 4 };

static const DType tested_types[] = {F32, F64, I32, I64};

/* The widest templates, in a form that any processor runs. */
static const Target generic64 = {.name = "generic64", .vector_bytes = 64, .inlines_maths = true};

typedef struct {
    Op op; /* OP_CONVERT for a saturating cast to `result` */
    DType dtype, result;
    int lanes;
} Piece;

typedef VECTOR(Piece) Pieces;

static bool is_piece(Op op, DType dtype) {
    const OpInfo *row = &op_table[op];
    if (!is_elementwise(op) || op == OP_CONVERT || op == OP_WHERE || op == OP_POLYGAMMA ||
        op == OP_WITH_STABLE_FORM)
        return false;
    if (is_float(dtype)) return (row->accepts & ACCEPTS_FLOATS) && !row->c_operator;
    if (dtype == I64 && (op == OP_SHIFT_RIGHT || op == OP_MUL_HIGH)) return false;
    return (row->accepts & ACCEPTS_INTEGERS) && !has_trait(op, TRAIT_COMPARES);
}

/* 1, then those of the target's vectors, then 0. */
static int next_lanes(const Target *target, DType dtype, int lanes) {
    int next = lanes == 1 ? 16 / dtypes[dtype].bytes : 2 * lanes;
    return dtype != I64 && next * dtypes[dtype].bytes <= target->vector_bytes ? next : 0;
}

static Pieces list_pieces(Context *cx, const Target *target) {
    Pieces pieces = {0};
    for (int i = 0; i < COUNT_OF(tested_types); i++) {
        DType dtype = tested_types[i];
        for (int lanes = 1; lanes; lanes = next_lanes(target, dtype, lanes))
            for (Op op = 0; op < OP_COUNT; op++)
                if (is_piece(op, dtype)) PUSH(cx, pieces, (Piece){op, dtype, dtype, lanes});
        for (DType to = I8; is_float(dtype) && to <= I64; to++)
            PUSH(cx, pieces, (Piece){OP_CONVERT, dtype, to, 1});
    }
    return pieces;
}

static const char *piece_name(Context *cx, Piece piece) {
    if (piece.op == OP_CONVERT) return format(cx, "to_%s", dtypes[piece.result].name);
    return op_table[piece.op].name;
}

static void write_run(Context *cx, Runtime *runtime, Text *out, Piece piece) {
    const char *load = "*";
    if (piece.lanes > 1) load = runtime_function(runtime, "load", piece.dtype, piece.lanes);
    Strings operands = {0};
    for (int i = 0; i < op_table[piece.op].arity; i++)
        PUSH(cx, operands, format(cx, "%s(inputs_%s[%d] + i)", load, dtypes[piece.dtype].name, i));
    text_printf(cx, out, "    RUN(%s, %d, %s(%s))\n",
                runtime_type(runtime, piece.result, piece.lanes), piece.lanes,
                runtime_function(runtime, piece_name(cx, piece), piece.dtype, piece.lanes),
                join(cx, operands, ", "));
}

static void write_lane_checks(Context *cx, Runtime *runtime, Text *out, const Target *target,
                              DType dtype, int lanes) {
    static const char *const moves[] = {
        "where",        "splat",         "load",        "store",        "load_part", "store_part",
        "load_strided", "store_strided", "first_lanes", "lane_numbers", "sum_lanes", "max_lanes",
        "min_lanes",    "sum_each",      "max_each",    "min_each",     "transpose"};
    for (int i = 0; i < COUNT_OF(moves); i++) runtime_function(runtime, moves[i], dtype, lanes);
    if (target->isa == ISA_AVX512 && is_float(dtype) && lanes * dtypes[dtype].bytes == CACHE_LINE) {
        runtime_function(runtime, "load_interleaved", dtype, lanes);
        runtime_function(runtime, "store_interleaved", dtype, lanes);
        text_printf(cx, out, "#define INTERLEAVES\n");
    }
    text_printf(cx, out, "#define V %s\n#define E %s\n#define N %d\n#include \"lanes.inc\"\n",
                runtime_type(runtime, dtype, lanes), dtypes[dtype].c_name, lanes);
}

static void print_source(Context *cx, const Target *target) {
    Runtime *runtime = new_runtime(cx, target);
    Text before = {0};
    Text body = {0};
    for (int i = 0; i < COUNT_OF(tested_types); i++) {
        DType dtype = tested_types[i];
        text_printf(cx, &before, "static %s inputs_%s[2][SAMPLES];\n", dtypes[dtype].c_name,
                    dtypes[dtype].name);
        text_printf(cx, &body, "    READ(inputs_%s)\n", dtypes[dtype].name);
        for (int lanes = 1; (lanes = next_lanes(target, dtype, lanes));)
            write_lane_checks(cx, runtime, &body, target, dtype, lanes);
    }
    Pieces pieces = list_pieces(cx, target);
    FOR_EACH(piece, pieces) write_run(cx, runtime, &body, piece);
    printf("#define SAMPLES %d\n#include \"program.inc\"\n%s\n%s\nint main(void) {\n%s}\n%s",
           SAMPLES, runtime_text(runtime, target), text_string(&before), text_string(&body),
           runtime_closing_text(runtime));
}

static uint64_t random_bits(int index, int operand) {
    uint64_t bits = (uint64_t)(2 * index + operand + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* Every pair of special values, then each kind of random one in turn. */
static double real_sample(DType dtype, int index, int operand) {
    static const double special[] = {
        0,      0.5,    1,       1.5,     2,       2.5,     88.72,        88.73,        103.9,
        104,    709.78, 709.79,  745,     746,     4096,    1e6,          M_PI,         0x1p31,
        0x1p63, 127.5,  FLT_MAX, DBL_MAX, FLT_MIN, DBL_MIN, FLT_TRUE_MIN, DBL_TRUE_MIN, INFINITY,
        NAN};
    int count = 2 * COUNT_OF(special);
    int place = operand ? index / count : index % count;
    if (index < count * count) return place % 2 ? -special[place / 2] : special[place / 2];

    uint64_t bits = random_bits(index, operand);
    double unit = (double)(int64_t)bits * 0x1p-63;
    int exponents = dtype == F32 ? 280 : 2100;
    switch (index % 7) {
    case 0: return ldexp(unit, (int)(bits % (unsigned)exponents) - exponents * 21 / 40);
    case 1: return ldexp(unit, (int)(bits % 50) - 25);
    case 2: return unit * (dtype == F32 ? 110 : 750);
    case 3: return unit * 7;
    case 4: return 1 + ldexp(unit, -(int)(bits % 30));
    case 5: return operand ? round(unit * 6) : pow(round(unit * 12), (double)(bits % 7));
    default: return round(ldexp(unit, (int)(bits % 24))) * M_PI_2;
    }
}

static int64_t whole_sample(DType dtype, int index, int operand) {
    const int64_t special[] = {0, 1, -1, 2, -2, 7, dtypes[dtype].least, dtypes[dtype].greatest};
    int count = COUNT_OF(special);
    if (index < count * count) return special[operand ? index / count : index % count];
    uint64_t bits = random_bits(index, operand);
    return (int64_t)bits >> bits % 64;
}

static Scalar sample(DType dtype, int index, int operand) {
    if (is_float(dtype))
        return convert_scalar((Scalar){.real = real_sample(dtype, index, operand)}, F64, dtype);
    return convert_scalar((Scalar){.whole = whole_sample(dtype, index, operand)}, I64, dtype);
}

static void print_inputs(void) {
    for (int i = 0; i < COUNT_OF(tested_types); i++) {
        for (int at = 0; at < 2 * SAMPLES; at++) {
            Scalar element;
            write_element(&element, tested_types[i], 0,
                          sample(tested_types[i], at % SAMPLES, at / SAMPLES));
            fwrite(&element, (size_t)dtypes[tested_types[i]].bytes, 1, stdout);
        }
    }
}

static Scalar folded(Piece piece, Scalar x, Scalar y) {
    const OpInfo *row = &op_table[piece.op];
    if (piece.op == OP_CONVERT) return convert_scalar(x, piece.dtype, piece.result);
    if (is_float(piece.dtype))
        return convert_scalar((Scalar){.real = row->fold_real(x.real, y.real)}, F64, piece.dtype);
    if (piece.op == OP_SHIFT_RIGHT) y.whole &= 31;
    return convert_scalar((Scalar){.whole = row->fold_whole(x.whole, y.whole)}, I64, piece.dtype);
}

/* libm's own doubles are over an ulp off for these, so a vector may be near this instead. */
static bool fold_precisely(Piece piece, Scalar x, Scalar *result) {
    static long double (*const precise[OP_COUNT])(long double) = {
        [OP_CBRT] = cbrtl,   [OP_LOG10] = log10l, [OP_SINH] = sinhl,
        [OP_COSH] = coshl,   [OP_ASINH] = asinhl, [OP_ACOSH] = acoshl,
        [OP_ATANH] = atanhl, [OP_ERFC] = erfcl,   [OP_LGAMMA] = lgammal};
    if (piece.dtype != F64 || !precise[piece.op]) return false;
    result->real = (double)precise[piece.op](x.real);
    return true;
}

/* Such as 10^3 or log10(1000), which a model may round down or compare. */
static bool is_whole_power(Piece piece, Scalar x, Scalar y) {
    Op op = piece.op;
    if (!is_float(piece.dtype) ||
        (op != OP_POW && op != OP_EXP2 && op != OP_CBRT && op != OP_LOG2 && op != OP_LOG10))
        return false;
    double result = op_table[op].fold_real(x.real, y.real);
    return x.real == round(x.real) && y.real == round(y.real) && fabs(x.real) < 1e7 &&
           result == round(result) && fabs(result) < 1e7;
}

static bool agrees(Piece piece, Scalar got, Scalar want) {
    if (!is_float(piece.result)) return got.whole == want.whole;
    if (isnan(want.real) || isnan(got.real)) return isnan(want.real) && isnan(got.real);
    bool is_choice = piece.op == OP_MAXIMUM || piece.op == OP_MINIMUM;
    bool sign_is_free = is_choice || piece.op == OP_FLOOR_DIV;
    if (got.real == want.real) return sign_is_free || !signbit(got.real) == !signbit(want.real);
    double size = fabs(want.real);
    double ulp = piece.dtype == F32 ? nextafterf((float)size, INFINITY) - size
                                    : nextafter(size, INFINITY) - size;
    bool is_exact = piece.op < OP_EXP || is_choice;
    return !is_exact && fabs(got.real - want.real) <= MOST_ULPS * ulp;
}

static const char *scalar_text(Context *cx, Scalar value, DType dtype) {
    return is_float(dtype) ? format(cx, "%.17g", value.real) : format(cx, "%" PRId64, value.whole);
}

static bool verify_piece(Context *cx, Piece piece) {
    static Scalar results[SAMPLES];
    if (fread(results, (size_t)dtypes[piece.result].bytes, SAMPLES, stdin) != SAMPLES) {
        printf("the results end before those of %s\n", piece_name(cx, piece));
        return false;
    }
    for (int i = 0; i < SAMPLES; i++) {
        Scalar x = sample(piece.dtype, i, 0);
        Scalar y = op_table[piece.op].arity == 2 ? sample(piece.dtype, i, 1) : x;
        Scalar got = read_element(results, piece.result, i);
        Scalar want = folded(piece, x, y);
        Scalar precise;
        if (is_whole_power(piece, x, y)
                ? got.real == want.real && agrees(piece, got, want)
                : agrees(piece, got, want) ||
                      (fold_precisely(piece, x, &precise) && agrees(piece, got, precise)))
            continue;
        printf("%s on %d x %s of %s and %s gives %s, not %s\n", piece_name(cx, piece), piece.lanes,
               dtypes[piece.dtype].name, scalar_text(cx, x, piece.dtype),
               scalar_text(cx, y, piece.dtype), scalar_text(cx, got, piece.result),
               scalar_text(cx, want, piece.result));
        return false;
    }
    return true;
}

static const Target *target_named(const char *name) {
    const Target *target = strcmp(name, generic64.name) == 0 ? &generic64 : find_target(name);
    /* The other variants are targets in their own right. */
    return target && target->variants[0] ? target->variants[0] : target;
}

int main(int argc, char **argv) {
    Context cx = {0};
    bool passed = true;
    if (argc < 3) {
        print_inputs();
    } else if (strcmp(argv[1], "source") == 0) {
        print_source(&cx, target_named(argv[2]));
    } else {
        Pieces pieces = list_pieces(&cx, target_named(argv[2]));
        FOR_EACH(piece, pieces) passed &= verify_piece(&cx, piece);
    }
    context_release(&cx);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
