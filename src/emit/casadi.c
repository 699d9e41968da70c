#include "emit/casadi.h"

#include "base/text.h"
#include "emit/patterns.h"
#include "graph/element_positions.h"

#include <inttypes.h>

/* One of CasADi's inputs or outputs: a leaf, as a matrix of its first axis by all the others. */
typedef struct {
    Leaf leaf;
    const CParameter *parameter;
    int position; /* of the parameter */
} CasadiMatrix;

typedef VECTOR(CasadiMatrix) CasadiMatrices;

static const char *const RESULT_TYPES[CASADI_FUNCTION_COUNT] = {
    "int ",         "casadi_int ",        "casadi_int ",        "const char *",
    "const char *", "const casadi_int *", "const casadi_int *", "int "};

static const char *prototype(Context *cx, const CExport *named, CasadiFunction function) {
    const char *parameters =
        function == CASADI_CALL
            ? "const double **arg, double **res, casadi_int *iw, double *w, int mem"
        : function == CASADI_WORK
            ? "casadi_int *sz_arg, casadi_int *sz_res, casadi_int *sz_iw, casadi_int *sz_w"
        : function <= CASADI_N_OUT ? "void"
                                   : "casadi_int i";
    return format(cx, "%s%s(%s)", RESULT_TYPES[function], named->casadi[function], parameters);
}

const char *casadi_prototypes_text(Context *cx, const CExport *named) {
    Text text = {0};
    for (CasadiFunction function = 0; function < CASADI_FUNCTION_COUNT; function++)
        text_printf(cx, &text, "%s;\n", prototype(cx, named, function));
    return text_string(&text);
}

static void add_matrices(Context *cx, const CFunction *function, int position,
                         CasadiMatrices *matrices) {
    const CParameter *parameter = &function->parameters.items[position];
    const Port *port = parameter->port;
    if (port->layout->length)
        fail_at(cx, port->at,
                "'%s' has a run-time length, but CasADi's functions have fixed sizes\n"
                "help: make '%s' a const",
                port->name, port->layout->length);
    Leaves leaves = port_leaves(cx, port);
    FOR_EACH(leaf, leaves) PUSH(cx, *matrices, (CasadiMatrix){leaf, parameter, position});
}

static int64_t row_count(Type type) {
    return type.rank ? type.dims[0] : 1;
}

static int64_t column_count(Type type) {
    return type.rank ? element_count((Type){type.dtype, type.rank - 1, type.dims + 1}) : 1;
}

/* Whether the export's function can work on CasADi's own array. */
static bool is_in_place(const CParameter *parameter) {
    const Layout *layout = parameter->port->layout;
    return !layout->struct_name && layout->tensor.dtype == F64 && !parameter->by_value &&
           parameter->port->mark != MARK_INOUT && element_count(layout->tensor) > 0 &&
           (row_count(layout->tensor) == 1 || column_count(layout->tensor) == 1);
}

/* The place in the wrapper's memory of element `i` of the column-major matrix. */
static const char *element_text(Context *cx, CasadiMatrix matrix) {
    Type type = matrix.leaf.type;
    int64_t dense[MAX_RANK], after = 1;
    dense_strides(type, dense);
    const int64_t *strides = matrix.leaf.strides ? matrix.leaf.strides : dense;
    Text at = {0};
    text_printf(cx, &at, "%" PRId64, matrix.leaf.offset / dtypes[type.dtype].bytes);
    for (int axis = type.rank - 1; axis >= 0; after *= type.dims[axis--])
        text_printf(cx, &at, " + i / %" PRId64 " %% %" PRId64 " * %" PRId64,
                    axis ? after * type.dims[0] : 1, type.dims[axis], strides[axis]);
    return format(cx, "((%s *)&own->port%d)[%s]", dtypes[type.dtype].c_name, matrix.position,
                  text_string(&at));
}

/* As the language casts: integers saturate, and NaN gives 0. */
static const char *converted_text(Context *cx, DType dtype) {
    const DTypeInfo *info = &dtypes[dtype];
    if (is_float(dtype)) return format(cx, "(%s)x", info->c_name);
    if (dtype == BOOL) return "x != 0";
    return format(cx,
                  "(%s)(x >= %" PRId64 ".0 ? %" PRId64 " : x > %" PRId64
                  ".0 ? (%s)x : x < 0 ? -%" PRId64 " - %d : 0)",
                  info->c_name, info->greatest, info->greatest, info->least, info->c_name,
                  info->least ? info->greatest : 0, info->least != 0);
}

static void write_copies(Context *cx, Text *text, CasadiMatrices matrices, bool are_inputs) {
    FOR_EACH_INDEXED(k, matrix, matrices) {
        int64_t count = element_count(matrix.leaf.type);
        bool in_place = is_in_place(matrix.parameter);
        if (!count || (in_place && !are_inputs)) continue;
        const char *guard = !are_inputs ? format(cx, "res[%d] && ", k)
                            : in_place  ? format(cx, "!arg[%d] && ", k)
                                        : "";
        text_printf(cx, text, "    for (int32_t i = 0; %si < %" PRId64 "; i++) { /* %s */\n", guard,
                    count, matrix.leaf.path);
        if (in_place)
            text_printf(cx, text, "        %s = 0;\n", element_text(cx, matrix));
        else if (are_inputs)
            text_printf(cx, text,
                        "        const double x = arg[%d] ? arg[%d][i] : 0;\n        %s = %s;\n", k,
                        k, element_text(cx, matrix), converted_text(cx, matrix.leaf.type.dtype));
        else
            text_printf(cx, text, "        res[%d][i] = (double)%s;\n", k,
                        element_text(cx, matrix));
        text_printf(cx, text, "    }\n");
    }
}

static const char *passed_text(Context *cx, const CasadiMatrices *sides,
                               const CParameter *parameter, int position) {
    bool is_address = parameter->by_value || parameter->port->layout->tensor.rank;
    const char *own = format(cx, "%sown->port%d", is_address ? "" : "&", position);
    for (int side = 0; side < 2 && is_in_place(parameter); side++) {
        const char *array = side ? "res" : "arg";
        FOR_EACH_INDEXED(k, matrix, sides[side])
            if (matrix.parameter == parameter)
                return format(cx, "%s[%d] ? %s[%d] : %s", array, k, array, k, own);
    }
    return own;
}

static void write_call(Context *cx, Text *text, const Interface *interface, const CExport *named,
                       const CasadiMatrices *sides) {
    const CFunction *function = &named->plain;
    text_printf(cx, text, "typedef struct {\n    %s ws;\n", function->memory_type);
    FOR_EACH_INDEXED(i, parameter, function->parameters)
        text_printf(
            cx, text, "    %s; /* %s */\n",
            member_declaration(cx, interface, parameter.port->layout, format(cx, "port%d", i)),
            parameter.port->name);
    text_printf(cx, text,
                "} %s;\n\n%s {\n    %s *own = (%s *)(void *)w;\n    (void)arg, (void)res, "
                "(void)iw, (void)mem;\n",
                named->casadi_memory, prototype(cx, named, CASADI_CALL), named->casadi_memory,
                named->casadi_memory);
    write_copies(cx, text, sides[0], true);
    text_printf(cx, text, "    const int status = %s(\n        &own->ws", function->name);
    for (int i = 0; i < function->parameters.count; i++)
        text_printf(cx, text, ",\n        %s",
                    passed_text(cx, sides, &function->parameters.items[i], i));
    text_printf(cx, text, ");\n    if (status) return status;\n");
    write_copies(cx, text, sides[1], false);
    text_printf(cx, text, "    return 0;\n}\n\n");
}

static void write_sparsity(Context *cx, Text *text, const Interface *interface, CasadiMatrix matrix,
                           int k) {
    const SparsityPattern *pattern = matrix.parameter->port->layout->pattern;
    text_printf(cx, text, "    static const casadi_int pattern%d[] %s = {%" PRId64 ", %" PRId64 ",",
                k, interface->section_macro,
                pattern ? pattern->row_count : row_count(matrix.leaf.type),
                pattern ? pattern->column_count : column_count(matrix.leaf.type));
    if (pattern)
        text_printf(cx, text, "%s%s\n    };\n",
                    table_rows_text(cx, pattern->column_starts, pattern->column_count + 1, 8),
                    table_rows_text(cx, pattern->rows, element_count(matrix.leaf.type), 8));
    else
        text_printf(cx, text, " 1}; /* dense */\n");
}

static void write_descriptions(Context *cx, Text *text, const Interface *interface,
                               const CExport *named, CasadiMatrices matrices, int side) {
    text_printf(cx, text, "%s { return %d; }\n\n%s {\n    switch (i) {\n",
                prototype(cx, named, CASADI_N_IN + side), matrices.count,
                prototype(cx, named, CASADI_NAME_IN + side));
    FOR_EACH_INDEXED(k, matrix, matrices) {
        char *name =
            (char *)format(cx, "%s%s", matrix.leaf.path,
                           side && matrix.parameter->port->mark == MARK_INOUT ? "_next" : "");
        for (char *c = name; *c; c++)
            if (*c == '.') *c = '_';
        text_printf(cx, text, "    case %d: return \"%s\";\n", k, name);
    }
    text_printf(cx, text, "    default: return 0;\n    }\n}\n\n%s {\n",
                prototype(cx, named, CASADI_SPARSITY_IN + side));
    FOR_EACH_INDEXED(k, matrix, matrices) write_sparsity(cx, text, interface, matrix, k);
    text_printf(cx, text, "    switch (i) {\n");
    for (int k = 0; k < matrices.count; k++)
        text_printf(cx, text, "    case %d: return pattern%d;\n", k, k);
    text_printf(cx, text, "    default: return 0;\n    }\n}\n\n");
}

const char *casadi_functions_text(Context *cx, const Interface *interface, const CExport *named) {
    CasadiMatrices sides[2] = {0};
    FOR_EACH_INDEXED(i, parameter, named->plain.parameters)
        add_matrices(cx, &named->plain, i, &sides[parameter.passes == PASSES_RESULT]);
    FOR_EACH_INDEXED(i, parameter, named->plain.parameters)
        if (parameter.port->mark == MARK_INOUT) add_matrices(cx, &named->plain, i, &sides[1]);
    Text text = {0};
    write_call(cx, &text, interface, named, sides);
    for (int side = 0; side < 2; side++)
        write_descriptions(cx, &text, interface, named, sides[side], side);
    text_printf(cx, &text,
                "%s {\n    if (sz_arg) *sz_arg = %d;\n    if (sz_res) *sz_res = %d;\n    if "
                "(sz_iw) *sz_iw = 0;\n"
                "    if (sz_w) *sz_w = (casadi_int)(sizeof(%s) / sizeof(double) + 1);\n    return "
                "0;\n}\n\n",
                prototype(cx, named, CASADI_WORK), sides[0].count, sides[1].count,
                named->casadi_memory);
    return text_string(&text);
}
