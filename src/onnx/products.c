/* Matrix products and their generalisation. */
#include "onnx/operators.h"

#include <string.h>

static Shape product_shape(Importer *im, const Shape *a, const Shape *b) {
    agreed_length(im, a->dims[a->rank - 1], b->dims[b->rank > 1 ? b->rank - 2 : 0]);
    Shape a_batch = *a, b_batch = *b;
    a_batch.rank = a->rank > 2 ? a->rank - 2 : 0;
    b_batch.rank = b->rank > 2 ? b->rank - 2 : 0;
    Shape shape = broadcast_shape(im, &a_batch, &b_batch);
    if (a->rank > 1) add_axis(im, &shape, a->dims[a->rank - 2]);
    if (b->rank > 1) add_axis(im, &shape, b->dims[b->rank - 1]);
    return shape;
}

const OnnxTensor *matrix_product(Importer *im, const OnnxTensor *a, const OnnxTensor *b) {
    require_rank(im, a, 1, LIMIT_RANK);
    require_rank(im, b, 1, LIMIT_RANK);
    return new_tensor(im, a->dtype, product_shape(im, &a->shape, &b->shape),
                      as_inline(code_infix(im, a->code, "@", b->code)));
}

void convert_matmul(Importer *im) {
    const OnnxTensor *a = input_at(im, 0);
    set_output(im, 0, matrix_product(im, a, input_like(im, 1, a)));
}

static const OnnxTensor *gemm_matrix(Importer *im, const OnnxTensor *x, const char *transposes) {
    require_rank(im, x, 2, 2);
    if (!int_attribute(im, transposes, 0)) return x;
    Shape shape = {2, {x->shape.dims[1], x->shape.dims[0]}};
    return new_tensor(im, x->dtype, shape, code_transposed(im, x->code));
}

static GdCode *scaled(Importer *im, GdCode *code, DType dtype, const char *attribute) {
    float factor = float_attribute(im, attribute, 1);
    if (factor == 1) return code;
    if (!is_float(dtype)) refuse(im, "'%s' is not supported with integers", attribute);
    return code_infix(im, code_real(im, factor, dtype), "*", code);
}

void convert_gemm(Importer *im) {
    const OnnxTensor *a = gemm_matrix(im, input_at(im, 0), "transA");
    const OnnxTensor *b = gemm_matrix(im, input_like(im, 1, a), "transB");
    const OnnxTensor *bias = optional_input_like(im, 2, a);
    Shape shape = product_shape(im, &a->shape, &b->shape);
    GdCode *code = scaled(im, code_infix(im, a->code, "@", b->code), a->dtype, "alpha");
    if (bias && float_attribute(im, "beta", 1) != 0) {
        require_rank(im, bias, 0, 2);
        shape = broadcast_shape(im, &shape, &bias->shape);
        code = code_infix(im, code, "+", scaled(im, bias->code, a->dtype, "beta"));
    }
    set_result(im, a->dtype, shape, code);
}

void convert_determinant(Importer *im) {
    const OnnxTensor *x = float_input(im, 0);
    require_rank(im, x, 2, LIMIT_RANK);
    Shape shape = x->shape;
    shape.rank -= 2;
    agreed_length(im, shape.dims[shape.rank], shape.dims[shape.rank + 1]);
    set_result(im, x->dtype, shape, CALL(im, "det", x->code));
}

/* A label is a letter, or for an axis under "..." its distance from the last of them. */
enum { LABEL_COUNT = 128 };

typedef struct {
    const SymbolicSize *lengths[LABEL_COUNT];
    int uses[LABEL_COUNT];
    int elided; /* the most axes that an operand has under "..." */
} EinsumLabels;

static bool is_letter(int character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

/* The label of each axis, with `elided` of them for the dots. */
static Numbers term_labels(Importer *im, const char *term, int elided) {
    const char *dots = strstr(term, "...");
    Numbers labels = {0};
    for (const char *at = term; *at; at += at == dots ? 3 : 1) {
        if (at == dots)
            for (int back = elided - 1; back >= 0; back--) PUSH(im->cx, labels, back);
        else if (is_letter(*at))
            PUSH(im->cx, labels, (unsigned char)*at);
        else
            refuse(im, "cannot read '%s' in its equation", printable(im->cx, term));
    }
    return labels;
}

static Numbers operand_labels(Importer *im, const char *term, const OnnxTensor *x,
                              EinsumLabels *all) {
    int elided = x->shape.rank - term_labels(im, term, 0).count;
    Numbers labels = term_labels(im, term, elided);
    if (labels.count != x->shape.rank)
        refuse(im, "'%s' does not fit %s", printable(im->cx, term), tensor_type_text(im->cx, x));
    if (elided > all->elided) all->elided = elided;
    for (int axis = 0; axis < labels.count; axis++) {
        const SymbolicSize **length = &all->lengths[labels.items[axis]];
        *length =
            *length ? broadcast_length(im, *length, x->shape.dims[axis]) : x->shape.dims[axis];
        all->uses[labels.items[axis]]++;
    }
    return labels;
}

/* Without an arrow, the result has the dots and then, in order, the letters that occur once. */
static const char *implied_result(Context *cx, const EinsumLabels *all) {
    Text term = {0};
    if (all->elided) text_printf(cx, &term, "...");
    for (int label = 0; label < LABEL_COUNT; label++)
        if (is_letter(label) && all->uses[label] == 1) text_printf(cx, &term, "%c", label);
    return text_string(&term);
}

/* ONNX lets an axis of length 1 stand for any length. */
static GdCode *stretched(Importer *im, const OnnxTensor *x, Numbers labels,
                         const EinsumLabels *all) {
    Shape shape = {0};
    FOR_EACH(label, labels) add_axis(im, &shape, all->lengths[label]);
    if (shapes_equal(&shape, &x->shape)) return x->code;
    return CALL(im, "broadcast_to", x->code, code_shape(im, &shape));
}

static char *equation_without_spaces(Importer *im) {
    const Onnx__AttributeProto *given = ATTRIBUTE(im, "equation", STRING);
    if (!given) refuse(im, "the attribute 'equation' is missing");
    char *equation = NEW_ARRAY(im->cx, char, given->s.len + 1), *end = equation;
    for (const char *at = attribute_string(im, given->s); *at; at++)
        if (*at != ' ') *end++ = *at;
    return equation;
}

void convert_einsum(Importer *im) {
    Context *cx = im->cx;
    char *rest = equation_without_spaces(im), *arrow = strstr(rest, "->");
    if (arrow) *arrow = '\0';
    const char *operands = format(cx, "%s", rest);
    int count = input_count(im);
    const OnnxTensor *first = input_at(im, 0);
    EinsumLabels all = {0};
    Numbers *labels = NEW_ARRAY(cx, Numbers, count);
    for (int i = 0; i < count; i++) {
        const char *term = strsep(&rest, ",");
        if (!term || (rest && i == count - 1))
            refuse(im, "its equation does not have %d operands", count);
        labels[i] = operand_labels(im, term, input_like(im, i, first), &all);
    }

    const char *result = arrow ? arrow + 2 : implied_result(cx, &all);
    Numbers kept = term_labels(im, result, all.elided);
    Shape shape = {0};
    FOR_EACH(label, kept) {
        if (!all.uses[label])
            refuse(im, "a letter of '%s' is repeated or is in no operand", result);
        all.uses[label] = 0;
        add_axis(im, &shape, all.lengths[label]);
    }
    GdCodes arguments = {0};
    PUSH(cx, arguments, code_literal(im, format(cx, "\"%s->%s\"", operands, result)));
    for (int i = 0; i < count; i++)
        PUSH(cx, arguments, stretched(im, input_at(im, i), labels[i], &all));
    GdCode *code = code_call(im, "einsum", arguments.items, arguments.count);
    set_result(im, first->dtype, shape, code_narrowed(im, code, first->dtype));
}
