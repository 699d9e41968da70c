/* The C for one elementwise op, on scalars or on vectors. */
#include "emit/tile_values.h"
#include "graph/ops.h"

const char *operand_text(const Tile *tile, CValue value, CPrecedence least) {
    return value.binding >= least ? value.text : format(tile->writer->cx, "(%s)", value.text);
}

const char *value_type(const Tile *tile, DType dtype, bool is_vector) {
    TranslationUnit *unit = tile->writer->unit;
    if (!is_vector) return variable_type(unit, dtype);
    return runtime_type(unit->runtime, dtype == BOOL ? tile->mask_type : dtype, tile->lanes);
}

CValue call_piece(Tile *tile, const char *piece, DType dtype, bool is_vector,
                  const char *arguments) {
    const char *function =
        runtime_function(tile->writer->unit->runtime, piece, dtype, is_vector ? tile->lanes : 1);
    return (CValue){format(tile->writer->cx, "%s(%s)", function, arguments), BINDS_TERM, dtype,
                    .is_vector = is_vector};
}

CValue literal_value(Tile *tile, DType dtype, Scalar scalar) {
    const char *text = literal_text(tile->writer->unit, dtype, scalar);
    return (CValue){text, *text == '-' ? BINDS_PREFIX : BINDS_NAME, dtype, .is_vector = false};
}

CValue as_vector(Tile *tile, CValue value) {
    if (value.is_vector) return value;
    if (value.dtype != BOOL) return call_piece(tile, "splat", value.dtype, true, value.text);
    const char *bits =
        format(tile->writer->cx, "%s ? -1 : 0", operand_text(tile, value, BINDS_LOGIC));
    CValue mask = call_piece(tile, "splat", tile->mask_type, true, bits);
    mask.dtype = BOOL;
    return mask;
}

static bool is_byte(DType dtype) {
    return dtype == U8 || dtype == I8;
}

CValue recast(Tile *tile, CValue value, DType dtype) {
    const char *type = value_type(tile, dtype, value.is_vector);
    Context *cx = tile->writer->cx;
    bool widens = is_byte(value.dtype) && !is_byte(dtype);
    bool narrows = is_byte(dtype) && value.dtype == I32;
    if (value.is_vector && (widens || narrows) &&
        tile->writer->unit->options->target->isa != ISA_HELIUM) {
        const char *piece =
            format(cx, widens ? "from_%s" : "low_%s", dtypes[widens ? value.dtype : dtype].name);
        value = call_piece(tile, piece, I32, true, value.text);
        value.dtype = widens ? I32 : dtype;
        if (value.dtype == dtype) return value;
    }
    if (value.is_vector)
        return (CValue){format(cx, "__builtin_convertvector(%s, %s)", value.text, type), BINDS_TERM,
                        dtype, .is_vector = true};
    return (CValue){format(cx, "(%s)%s", type, operand_text(tile, value, BINDS_PREFIX)),
                    BINDS_PREFIX, dtype, .is_vector = false};
}

static DType integer_as_wide(DType dtype) {
    return dtypes[dtype].bytes == 8 ? I64 : I32;
}

static CValue infix(Tile *tile, CValue x, const char *symbol, CValue y, CPrecedence binding) {
    /* Compilers warn of comparisons and logic that lean on precedence. */
    CPrecedence least =
        binding <= BINDS_COMPARISON ? binding + 1 + x.is_vector + y.is_vector : binding;
    const char *text = format(tile->writer->cx, "%s %s %s", operand_text(tile, x, least), symbol,
                              operand_text(tile, y, least > binding ? least : binding + 1));
    return (CValue){text, binding, x.dtype, .is_vector = x.is_vector || y.is_vector};
}

static CValue convert(Tile *tile, CValue x, DType to);

static CValue compare(Tile *tile, Op op, CValue x, CValue y) {
    if (x.dtype < I32) {
        x = convert(tile, x, I32);
        y = convert(tile, y, I32);
    }
    CValue result = infix(tile, x, op_table[op].c_operator, y, BINDS_COMPARISON);
    if (result.is_vector && integer_as_wide(x.dtype) != tile->mask_type) {
        result = recast(tile, result, tile->mask_type);
    } else if (result.is_vector && tile->mask_type == I64) {
        /* A comparison gives long or long long, as the compiler sees fit. */
        result.text =
            format(tile->writer->cx, "(%s)(%s)", value_type(tile, BOOL, true), result.text);
        result.binding = BINDS_PREFIX;
    }
    result.dtype = BOOL;
    return result;
}

static bool is_narrow_integer(DType dtype) {
    return dtype < I32 && dtype != BOOL;
}

static CValue choose(Tile *tile, CValue condition, CValue x, CValue y) {
    Context *cx = tile->writer->cx;
    DType dtype = x.dtype;
    if (condition.is_vector || x.is_vector || y.is_vector) {
        bool widens = condition.is_vector && is_narrow_integer(dtype);
        x = as_vector(tile, widens ? recast(tile, x, I32) : x);
        y = as_vector(tile, widens ? recast(tile, y, I32) : y);
    }
    if (!condition.is_vector) {
        const char *text =
            format(cx, "%s ? %s : %s", operand_text(tile, condition, BINDS_LOGIC),
                   operand_text(tile, x, BINDS_SUM), operand_text(tile, y, BINDS_SUM));
        CValue choice = {text, BINDS_CHOICE, dtype, .is_vector = x.is_vector};
        return is_narrow_integer(dtype) && !x.is_vector ? recast(tile, choice, dtype) : choice;
    }
    if (is_narrow_integer(dtype)) return recast(tile, choose(tile, condition, x, y), dtype);
    DType element = dtype == BOOL ? tile->mask_type : dtype;
    if (integer_as_wide(element) != tile->mask_type)
        condition = recast(tile, condition, integer_as_wide(element));
    CValue result = call_piece(tile, "where", element, true,
                               format(cx, "%s, %s, %s", condition.text, x.text, y.text));
    result.dtype = dtype;
    return result;
}

static CValue number(Tile *tile, DType dtype, int value) {
    return literal_value(tile, dtype, convert_scalar((Scalar){.whole = value}, I64, dtype));
}

static CValue convert(Tile *tile, CValue x, DType to) {
    if (to == BOOL && x.is_vector && is_byte(x.dtype)) x = recast(tile, x, I32);
    if (to == BOOL) return compare(tile, OP_NOT_EQUAL, x, number(tile, x.dtype, 0));
    if (is_float(x.dtype) && !is_float(to)) {
        const char *piece = format(tile->writer->cx, "to_%s", dtypes[to].name);
        CValue whole = call_piece(tile, piece, x.dtype, false, x.text);
        whole.dtype = to;
        return whole;
    }
    CValue result = x.dtype == BOOL ? choose(tile, x, number(tile, to, 1), number(tile, to, 0))
                    : x.is_vector && x.dtype < I32 && to > I32
                        ? recast(tile, recast(tile, x, I32), to)
                        : recast(tile, x, to);
    /* Named, or compilers see through it and warn of comparisons that cannot fail. */
    return x.is_vector || is_float(to) ? result : named_value(tile, result, NULL);
}

static CValue logic(Tile *tile, Op op, CValue x, CValue y) {
    bool is_vector = x.is_vector || y.is_vector;
    if (op == OP_NOT) {
        const char *text = format(tile->writer->cx, "%c%s", is_vector ? '~' : '!',
                                  operand_text(tile, x, BINDS_TERM));
        return (CValue){text, BINDS_PREFIX, BOOL, .is_vector = is_vector};
    }
    if (!is_vector) return infix(tile, x, op == OP_AND ? "&&" : "||", y, BINDS_LOGIC);
    return infix(tile, as_vector(tile, x), op == OP_AND ? "&" : "|", as_vector(tile, y),
                 BINDS_LOGIC);
}

CValue apply_operation(Tile *tile, Op op, DType dtype, const CValue *operands) {
    const OpInfo *row = &op_table[op];
    Context *cx = tile->writer->cx;
    CValue x = operands[0];
    CValue y = operands[row->arity - 1];
    if (op == OP_CONVERT) return convert(tile, x, dtype);
    if (op == OP_WHERE) return choose(tile, x, operands[1], y);
    if (has_trait(op, TRAIT_COMPARES)) return compare(tile, op, x, y);
    if (dtype == BOOL) return logic(tile, op, x, y);
    if (row->c_operator && is_float(dtype)) {
        if (op == OP_NEG)
            return (CValue){format(cx, "-%s", operand_text(tile, x, BINDS_TERM)), BINDS_PREFIX,
                            dtype, .is_vector = x.is_vector};
        return infix(tile, x, row->c_operator, y,
                     op == OP_ADD || op == OP_SUB ? BINDS_SUM : BINDS_PRODUCT);
    }
    bool is_vector = x.is_vector || y.is_vector;
    const char *arguments = is_vector ? as_vector(tile, x).text : x.text;
    if (row->arity == 2)
        arguments = format(cx, "%s, %s", arguments, is_vector ? as_vector(tile, y).text : y.text);
    return call_piece(tile, row->name, dtype, is_vector, arguments);
}
