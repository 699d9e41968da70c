/* Sequences whose length is known at import. They are lists of tensors here, and leave no code. */
#include "onnx/operators.h"

#include <inttypes.h>

enum { LONGEST_SEQUENCE = 4096 };

static void set_sequence(Importer *im, OnnxTensors items) {
    OnnxTensor *sequence = new_tensor(im, F32, (Shape){0}, code_literal(im, "None"));
    sequence->is_sequence = true;
    sequence->parts = items;
    set_output(im, 0, sequence);
}

static OnnxTensors sequence_input(Importer *im) {
    const OnnxTensor *sequence = input_count(im) ? find_value(im, im->node->input[0]) : NULL;
    if (!sequence || !sequence->is_sequence) refuse(im, "input 1 must be a sequence");
    return sequence->parts;
}

/* One of `places`, which a negative position counts from the end of `items`. */
static int position_input(Importer *im, int index, OnnxTensors items, int places) {
    int64_t given = optional_input(im, index) ? static_number(im, index) : places - 1;
    int64_t position = given < 0 ? given + items.count : given;
    if (position < 0 || position >= places)
        refuse(im, "a sequence of %d has no position %" PRId64, items.count, given);
    return (int)position;
}

void convert_sequence_construct(Importer *im) {
    set_sequence(im, all_inputs(im));
}

void convert_sequence_length(Importer *im) {
    Element length = {.size = size_of(im->cx, sequence_input(im).count)};
    set_output(im, 0, filled_tensor(im, I64, (Shape){0}, length));
}

void convert_sequence_at(Importer *im) {
    OnnxTensors items = sequence_input(im);
    set_output(im, 0, items.items[position_input(im, 1, items, items.count)]);
}

void convert_sequence_insert(Importer *im) {
    OnnxTensors items = sequence_input(im), longer = {0};
    int position = position_input(im, 2, items, items.count + 1);
    for (int i = 0; i <= items.count; i++)
        PUSH(im->cx, longer, i == position ? input_at(im, 1) : items.items[i - (i > position)]);
    set_sequence(im, longer);
}

void convert_sequence_erase(Importer *im) {
    OnnxTensors items = sequence_input(im), shorter = {0};
    int position = position_input(im, 1, items, items.count);
    FOR_EACH_INDEXED(i, item, items)
        if (i != position) PUSH(im->cx, shorter, item);
    set_sequence(im, shorter);
}

/* Of `each` elements, but that the last may be shorter. */
static SymbolicSizes chunk_lengths(Importer *im, const SymbolicSize *length, int64_t each) {
    if (!is_fixed(length))
        refuse(im, "the length of its sequence depends on the size %s", size_text(im->cx, length));
    if (each < 1 || length->number / each > LONGEST_SEQUENCE)
        refuse(im, "it must make at most %d parts", LONGEST_SEQUENCE);
    SymbolicSizes lengths = {0};
    for (int64_t rest = length->number; rest > 0; rest -= each)
        PUSH(im->cx, lengths, size_of(im->cx, rest < each ? rest : each));
    return lengths;
}

void convert_split_to_sequence(Importer *im) {
    const OnnxTensor *x = input_at(im, 0), *split = optional_input(im, 1);
    int axis = checked_axis(im, int_attribute(im, "axis", 0), x->shape.rank);
    SymbolicSizes lengths =
        split && split->shape.rank
            ? static_sizes(im, NULL, 1)
            : chunk_lengths(im, x->shape.dims[axis], split ? static_number(im, 1) : 1);
    OnnxTensors items = split_tensor(im, x, axis, lengths);
    if (!split && !int_attribute(im, "keepdims", 1))
        for (int i = 0; i < items.count; i++) items.items[i] = tensor_item(im, x, axis, i);
    set_sequence(im, items);
}

void convert_concat_from_sequence(Importer *im) {
    OnnxTensors items = sequence_input(im);
    if (items.count == 0) refuse(im, "its sequence is empty");
    int64_t axis = int_attribute(im, "axis", 0);
    set_output(im, 0,
               int_attribute(im, "new_axis", 0) ? stacked_tensor(im, items, axis)
                                                : joined_tensor(im, items, axis));
}
