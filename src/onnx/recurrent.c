/* LSTM, GRU and RNN. The library's run in one direction, over [steps, batch, features]. */
#include "onnx/names.h"
#include "onnx/operators.h"

#include <string.h>

enum { IN_X, IN_W, IN_R, IN_BIAS, IN_LENGTHS, IN_H, IN_C, IN_PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_RESULTS = 3 };

typedef struct {
    const char *function;
    const char *gate_order; /* ONNX's, in the library's letters; NULL if it has no gates */
    int gates;
    int results; /* every step's output, then each last state */
    int activations;
} RecurrentCell;

typedef struct {
    const RecurrentCell *cell;
    int direction, directions;
    bool batch_first;
    Strings activations; /* the library's names, or none for the usual ones */
    const SymbolicSize *steps, *batch, *hidden;
} Recurrence;

static Strings read_activations(Importer *im, int count) {
    static const char *const functions[] = {"sigmoid", "tanh", "relu", "softplus"};
    const Onnx__AttributeProto *given = ATTRIBUTE(im, "activations", STRINGS);
    Strings activations = {0};
    for (size_t i = 0; given && i < given->n_strings; i++) {
        const char *name = attribute_string(im, given->strings[i]);
        int position = word_position("Sigmoid Tanh Relu Softplus", name);
        if (position < 0)
            refuse(im, "the activation '%s' is not supported", printable(im->cx, name));
        PUSH(im->cx, activations, functions[position]);
    }
    if (activations.count && activations.count != count)
        refuse(im, "it needs %d activations", count);
    return activations;
}

static void require_input_shape(Importer *im, int index, Shape wanted) {
    const OnnxTensor *x = index == IN_LENGTHS ? optional_input(im, index)
                                              : optional_input_like(im, index, input_at(im, IN_X));
    if (x) require_shape(im, x, wanted);
}

static Shape state_shape(Context *cx, const Recurrence *rnn) {
    const SymbolicSize *directions = size_of(cx, rnn->directions);
    return rnn->batch_first ? (Shape){3, {rnn->batch, directions, rnn->hidden}}
                            : (Shape){3, {directions, rnn->batch, rnn->hidden}};
}

static Recurrence read_recurrence(Importer *im, const RecurrentCell *cell) {
    Context *cx = im->cx;
    Recurrence rnn = {.cell = cell, .batch_first = int_attribute(im, "layout", 0)};
    rnn.direction = choice_attribute(im, "direction", "forward reverse bidirectional");
    rnn.directions = rnn.direction == BIDIRECTIONAL ? 2 : 1;
    rnn.activations = read_activations(im, cell->activations * rnn.directions);

    const OnnxTensor *x = float_input(im, IN_X), *r = input_at(im, IN_R);
    require_rank(im, x, 3, 3);
    require_rank(im, r, 3, 3);
    rnn.steps = x->shape.dims[rnn.batch_first];
    rnn.batch = x->shape.dims[!rnn.batch_first];
    rnn.hidden = r->shape.dims[2];
    if (ATTRIBUTE(im, "hidden_size", INT))
        agreed_length(im, rnn.hidden, size_of(cx, int_attribute(im, "hidden_size", 0)));

    const SymbolicSize *directions = size_of(cx, rnn.directions),
                       *rows = size_times(cx, rnn.hidden, cell->gates);
    require_input_shape(im, IN_W, (Shape){3, {directions, rows, x->shape.dims[2]}});
    require_input_shape(im, IN_R, (Shape){3, {directions, rows, rnn.hidden}});
    require_input_shape(im, IN_BIAS, (Shape){2, {directions, size_times(cx, rows, 2)}});
    require_input_shape(im, IN_LENGTHS, (Shape){1, {rnn.batch}});
    require_input_shape(im, IN_H, state_shape(cx, &rnn));
    require_input_shape(im, IN_C, state_shape(cx, &rnn));
    require_input_shape(im, IN_PEEPHOLES, (Shape){2, {directions, size_times(cx, rnn.hidden, 3)}});
    return rnn;
}

/* One direction's share of an optional input, or NULL if that is absent or zero. */
static const OnnxTensor *share_of(Importer *im, int index, int axis, int direction) {
    const OnnxTensor *x = optional_input(im, index);
    return x && !is_filled_with(x, 0) ? tensor_item(im, x, axis, direction) : NULL;
}

static GdCode *share_keyword(Importer *im, const char *name, int index, int axis, int direction) {
    return keyword(im, name, optional_code(share_of(im, index, axis, direction)));
}

/* ONNX holds the input's bias and the state's bias end to end. */
static GdCode *half_of(Importer *im, const OnnxTensor *biases, int half) {
    if (!biases) return NULL;
    if (biases->parts.count == 2) return biases->parts.items[half]->code;
    const SymbolicSize *middle = size_divide(im->cx, biases->shape.dims[0], size_of(im->cx, 2));
    const char *entry = format(im->cx, half ? "%s:" : ":%s", size_text(im->cx, middle));
    return code_subscript(im, biases->code, &entry, 1, NULL);
}

static GdCode *activation_keyword(Importer *im, const Recurrence *rnn, int direction, int index) {
    static const char *const keywords[] = {"gate", "candidate", "output"};
    if (rnn->activations.count == 0 || index >= rnn->cell->activations) return NULL;
    const char *function = rnn->activations.items[direction * rnn->cell->activations + index];
    bool has_gates = rnn->cell->gate_order;
    if (strcmp(function, index || !has_gates ? "tanh" : "sigmoid") == 0) return NULL;
    return keyword(im, has_gates ? keywords[index] : "activation", code_literal(im, function));
}

static GdCode *swap_steps_and_batch(Importer *im, const Recurrence *rnn, GdCode *code) {
    return rnn->batch_first ? CALL(im, "transpose", code, code_literal(im, "[1, 0, 2]")) : code;
}

static GdCode *one_direction(Importer *im, const Recurrence *rnn, int direction, GdCode *x,
                             GdCode *option) {
    const OnnxTensor *biases = share_of(im, IN_BIAS, 0, direction);
    return CALL(im, rnn->cell->function, x, tensor_item(im, input_at(im, IN_W), 0, direction)->code,
                tensor_item(im, input_at(im, IN_R), 0, direction)->code, half_of(im, biases, 0),
                half_of(im, biases, 1), share_keyword(im, "h", IN_H, rnn->batch_first, direction),
                share_keyword(im, "c", IN_C, rnn->batch_first, direction),
                share_keyword(im, "peepholes", IN_PEEPHOLES, 0, direction),
                keyword(im, "lengths", optional_code(optional_input(im, IN_LENGTHS))),
                keyword_flag(im, "reverse", rnn->direction == REVERSE || direction == 1, false),
                rnn->cell->gate_order ? keyword_word(im, "gates", rnn->cell->gate_order, "") : NULL,
                option, activation_keyword(im, rnn, direction, 0),
                activation_keyword(im, rnn, direction, 1),
                activation_keyword(im, rnn, direction, 2));
}

/* The results of the directions, each of that shape, along a new axis. */
static const OnnxTensor *by_direction(Importer *im, GdCodes results, Shape shape, int axis) {
    DType dtype = input_at(im, IN_X)->dtype;
    const OnnxTensor *first = unsqueezed_tensor(im, new_tensor(im, dtype, shape, results.items[0]),
                                                number_range(im->cx, axis, axis + 1));
    if (results.count == 1) return first;
    Shape stacked = first->shape;
    stacked.dims[axis] = size_of(im->cx, results.count);
    GdCode *code = CALL(im, "stack", code_list(im, results), keyword_number(im, "axis", axis, 0));
    return new_tensor(im, dtype, stacked, as_inline(code));
}

static void convert_recurrence(Importer *im, const RecurrentCell *cell, GdCode *option) {
    static const char *const labels[][MOST_RESULTS] = {{"y", "h", "c"},
                                                       {"reverse_y", "reverse_h", "reverse_c"}};
    Recurrence rnn = read_recurrence(im, cell);
    GdCode *x = swap_steps_and_batch(im, &rnn, input_at(im, IN_X)->code);
    GdCodes results[MOST_RESULTS] = {0};
    for (int direction = 0; direction < rnn.directions; direction++) {
        GdCode *call = one_direction(im, &rnn, direction, x, option);
        for (int i = 0; i < cell->results; i++) {
            GdCode *part = code_part(im, call, labels[direction][i]);
            PUSH(im->cx, results[i], i == 0 ? swap_steps_and_batch(im, &rnn, part) : part);
        }
    }
    Shape sequence = rnn.batch_first ? (Shape){3, {rnn.batch, rnn.steps, rnn.hidden}}
                                     : (Shape){3, {rnn.steps, rnn.batch, rnn.hidden}};
    set_output(im, 0, by_direction(im, results[0], sequence, 1 + rnn.batch_first));
    for (int i = 1; i < cell->results; i++)
        set_output(
            im, i,
            by_direction(im, results[i], (Shape){2, {rnn.batch, rnn.hidden}}, rnn.batch_first));
}

void convert_lstm(Importer *im) {
    static const RecurrentCell lstm = {"lstm", "iofg", 4, 3, 3};
    if (int_attribute(im, "input_forget", 0))
        refuse(im, "the attribute input_forget = 1 is not supported");
    convert_recurrence(im, &lstm, NULL);
}

void convert_gru(Importer *im) {
    static const RecurrentCell gru = {"gru", "zrn", 3, 2, 2};
    bool resets_after = int_attribute(im, "linear_before_reset", 0);
    convert_recurrence(im, &gru, keyword_flag(im, "reset_after", resets_after, true));
}

void convert_rnn(Importer *im) {
    static const RecurrentCell rnn = {"rnn", NULL, 1, 2, 1};
    convert_recurrence(im, &rnn, NULL);
}
