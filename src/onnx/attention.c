/* Attention and RotaryEmbedding. Both take [batch, heads, tokens, features], or
 * [batch, tokens, heads * features] with the number of heads as an attribute. */
#include "onnx/operators.h"

#include <math.h>

enum { IN_QUERIES, IN_KEYS, IN_VALUES, IN_MASK, IN_PAST_KEYS, IN_PAST_VALUES, IN_KEY_COUNTS };
enum { BATCH, HEADS, TOKENS, FEATURES, AXIS_COUNT };
enum { SHOWS_PRODUCT, SHOWS_MASKED, SHOWS_CAPPED, SHOWS_SOFTMAX, STAGE_COUNT };

static const OnnxTensor *heads_and_tokens_swapped(Importer *im, const OnnxTensor *x) {
    const SymbolicSize *const *dims = x->shape.dims;
    return new_tensor(im, x->dtype, (Shape){AXIS_COUNT, {dims[0], dims[2], dims[1], dims[3]}},
                      CALL(im, "swapaxes", x->code, code_number(im, 1), code_number(im, 2)));
}

static const OnnxTensor *by_head(Importer *im, int index, const char *heads_attribute) {
    const OnnxTensor *x = input_like(im, index, float_input(im, 0));
    require_rank(im, x, 3, AXIS_COUNT);
    if (x->shape.rank == AXIS_COUNT) return x;
    int64_t heads = positive_attribute(im, heads_attribute);
    Shape shape = with_length(im, &x->shape, 2, size_of(im->cx, heads));
    add_axis(im, &shape, exact_quotient(im, x->shape.dims[2], heads));
    return heads_and_tokens_swapped(im, reshaped_to(im, x, shape));
}

static void set_laid_out_as_input(Importer *im, const OnnxTensor *y) {
    if (input_at(im, 0)->shape.rank < AXIS_COUNT) {
        y = heads_and_tokens_swapped(im, y);
        const SymbolicSize *features = shape_product(im->cx, &y->shape, 2, AXIS_COUNT);
        y = reshaped_to(im, y, (Shape){3, {y->shape.dims[0], y->shape.dims[1], features}});
    }
    set_output(im, 0, y);
}

/* The keys or the values, after any past ones, with a head for each of the queries'. */
static const OnnxTensor *memory_input(Importer *im, int index, int past_index,
                                      const OnnxTensor *q) {
    const OnnxTensor *x = by_head(im, index, "kv_num_heads");
    if (optional_input(im, past_index)) {
        OnnxTensors parts = {0};
        PUSH(im->cx, parts, input_at(im, past_index));
        PUSH(im->cx, parts, x);
        require_rank(im, parts.items[0], AXIS_COUNT, AXIS_COUNT);
        x = joined_tensor(im, parts, TOKENS);
    }
    set_output(im, index, x);
    agreed_length(im, x->shape.dims[BATCH], q->shape.dims[BATCH]);
    const SymbolicSize *heads = x->shape.dims[HEADS], *wanted = q->shape.dims[HEADS];
    if (size_equals(heads, wanted)) return x;
    if (!is_fixed(heads) || heads->number == 0) refuse(im, "the number of heads must be fixed");
    GdCode *copies = code_size(im, exact_quotient(im, wanted, heads->number));
    return new_tensor(im, x->dtype, with_length(im, &x->shape, HEADS, wanted),
                      CALL(im, "repeat", x->code, copies, keyword_number(im, "axis", HEADS, 0)));
}

static GdCode *masked(Importer *im, GdCode *lets_through, GdCode *bias) {
    return CALL(im, "where", lets_through, bias ? bias : code_real(im, 0, F32),
                code_real(im, -INFINITY, F32));
}

/* A mask that is too short hides the keys that it does not reach. */
static GdCode *given_bias(Importer *im, const Shape *scores) {
    const OnnxTensor *mask = optional_input(im, IN_MASK);
    if (!mask) return NULL;
    require_rank(im, mask, 1, AXIS_COUNT);
    GdCode *bias = mask->dtype == BOOL ? masked(im, mask->code, NULL)
                                       : input_like(im, IN_MASK, input_at(im, 0))->code;
    Shape shape = mask->shape;
    int last = shape.rank - 1;
    if (im->opset >= 24 && size_exceeds(im->cx, scores->dims[3], shape.dims[last])) {
        const SymbolicSize *before[AXIS_COUNT], *after[AXIS_COUNT];
        for (int axis = 0; axis <= last; axis++) before[axis] = after[axis] = size_of(im->cx, 0);
        after[last] = size_subtract(im->cx, scores->dims[3], shape.dims[last]);
        bias = CALL(im, "pad", bias, code_widths(im, before, after, shape.rank),
                    code_real(im, -INFINITY, F32));
        shape.dims[last] = scores->dims[3];
    }
    broadcast_shape(im, &shape, scores);
    return bias;
}

/* What is added to the scores, or NULL. */
static GdCode *score_bias(Importer *im, const Shape *scores, bool is_causal) {
    GdCode *bias = given_bias(im, scores);
    GdCode *key = CALL(im, "arange", code_size(im, scores->dims[3]));
    if (is_causal) {
        const OnnxTensor *past = optional_input(im, IN_PAST_KEYS);
        const SymbolicSize *first = past ? past->shape.dims[TOKENS] : size_of(im->cx, 0);
        GdCode *query = CALL(im, "arange", code_size(im, first),
                             code_size(im, size_add(im->cx, first, scores->dims[TOKENS])));
        query = code_subscript(im, query, (const char *[]){NULL, "None"}, 2, NULL);
        bias = masked(im, code_infix(im, key, "<=", query), bias);
    }
    if (optional_input(im, IN_KEY_COUNTS)) {
        const OnnxTensor *counts = index_input(im, IN_KEY_COUNTS);
        require_shape(im, counts, (Shape){1, {scores->dims[BATCH]}});
        counts = unsqueezed_tensor(im, counts, number_range(im->cx, 1, AXIS_COUNT));
        bias = masked(im, code_infix(im, key, "<", counts->code), bias);
    }
    return bias;
}

/* For what the library's attention lacks: a cap on the scores, and a look at them on their way. */
static GdCode *attention_in_stages(Importer *im, const OnnxTensor *q, const OnnxTensor *k,
                                   const Shape *scores, GdCode *scale) {
    GdCode *stages[STAGE_COUNT];
    if (!scale) scale = CALL(im, "rsqrt", code_size(im, q->shape.dims[FEATURES]));
    GdCode *code = stages[SHOWS_PRODUCT] =
        code_infix(im, code_infix(im, q->code, "*", scale), "@", code_transposed(im, k->code));
    GdCode *bias = score_bias(im, scores, int_attribute(im, "is_causal", 0));
    if (bias) code = code_infix(im, code, "+", bias);
    stages[SHOWS_MASKED] = code;
    if (float_attribute(im, "softcap", 0) > 0) {
        GdCode *cap = code_real(im, float_attribute(im, "softcap", 0), F32);
        code = code_infix(im, cap, "*", CALL(im, "tanh", code_infix(im, code, "/", cap)));
        /* What is hidden stays hidden. */
        if (bias) code = masked(im, code_infix(im, bias, ">", code_real(im, -INFINITY, F32)), code);
    }
    stages[SHOWS_CAPPED] = code;
    stages[SHOWS_SOFTMAX] = CALL(im, "softmax", code);
    int64_t shown = int_attribute(im, "qk_matmul_output_mode", SHOWS_PRODUCT);
    if (shown < 0 || shown >= STAGE_COUNT) refuse(im, "qk_matmul_output_mode must be from 0 to 3");
    set_output(im, 3, new_tensor(im, q->dtype, *scores, stages[shown]));
    return stages[SHOWS_SOFTMAX];
}

void convert_attention(Importer *im) {
    const OnnxTensor *q = by_head(im, IN_QUERIES, "q_num_heads");
    const OnnxTensor *k = memory_input(im, IN_KEYS, IN_PAST_KEYS, q);
    const OnnxTensor *v = memory_input(im, IN_VALUES, IN_PAST_VALUES, q);
    agreed_length(im, q->shape.dims[FEATURES], k->shape.dims[FEATURES]);
    Shape scores = with_length(im, &q->shape, FEATURES,
                               agreed_length(im, k->shape.dims[TOKENS], v->shape.dims[TOKENS]));
    const Onnx__AttributeProto *given = ATTRIBUTE(im, "scale", FLOAT);
    GdCode *scale = given ? code_real(im, given->f, F32) : NULL, *code;
    if (wants_output(im, 3) || float_attribute(im, "softcap", 0) > 0) {
        code = code_infix(im, attention_in_stages(im, q, k, &scores, scale), "@", v->code);
    } else {
        bool is_causal = int_attribute(im, "is_causal", 0);
        bool has_past = optional_input(im, IN_PAST_KEYS);
        code = CALL(im, "attention", q->code, k->code, v->code,
                    keyword(im, "mask", score_bias(im, &scores, is_causal && has_past)),
                    keyword_flag(im, "causal", is_causal && !has_past, false),
                    keyword(im, "scale", scale));
    }
    Shape shape = with_length(im, &q->shape, FEATURES, v->shape.dims[FEATURES]);
    set_laid_out_as_input(im, new_tensor(im, q->dtype, shape, code));
}

/* The cosines or the sines, as [batch, 1, tokens, pairs]. */
static GdCode *angle_input(Importer *im, int index, const OnnxTensor *x,
                           const SymbolicSize *pairs) {
    const OnnxTensor *table = input_like(im, index, x);
    int rank = optional_input(im, 3) ? 2 : 3;
    require_rank(im, table, rank, rank);
    agreed_length(im, table->shape.dims[rank - 1], pairs);
    Shape places = rank == 2 ? index_input(im, 3)->shape : table->shape;
    if (rank == 2) require_rank(im, input_at(im, 3), 2, 2);
    broadcast_length(im, places.dims[0], x->shape.dims[BATCH]);
    broadcast_length(im, places.dims[1], x->shape.dims[TOKENS]);
    GdCode *code = table->code;
    if (rank == 2) code = code_subscript(im, code, (const char *[]){"#"}, 1, input_at(im, 3)->code);
    return code_subscript(im, code, (const char *[]){NULL, "None"}, 2, NULL);
}

void convert_rotary_embedding(Importer *im) {
    const OnnxTensor *x = by_head(im, 0, "num_heads");
    const SymbolicSize *turned = x->shape.dims[FEATURES];
    if (int_attribute(im, "rotary_embedding_dim", 0))
        turned = size_of(im->cx, positive_attribute(im, "rotary_embedding_dim"));
    const SymbolicSize *pairs = exact_quotient(im, turned, 2);
    GdCode *code = CALL(
        im, "rotary_embedding", x->code, angle_input(im, 1, x, pairs), angle_input(im, 2, x, pairs),
        keyword_flag(im, "interleaved", int_attribute(im, "interleaved", 0), false));
    set_laid_out_as_input(im, new_tensor(im, x->dtype, x->shape, code));
}
