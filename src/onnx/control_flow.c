/* If and Scan, whose subgraphs are written out in their place. */
#include "onnx/graph.h"
#include "onnx/operators.h"

enum { MOST_STEPS = 1024 };

static OnnxTensors branch(Importer *im, bool holds) {
    OnnxTensors results =
        translate_subgraph(im, holds ? "then_branch" : "else_branch", (OnnxTensors){0});
    if ((size_t)results.count != im->node->n_output)
        refuse(im, "a branch has %d results for %zu outputs", results.count, im->node->n_output);
    return results;
}

void convert_if(Importer *im) {
    const OnnxTensor *condition = as_scalar(im, input_like(im, 0, &(OnnxTensor){.dtype = BOOL}));
    OnnxTensors first = branch(im, !is_filled_with(condition, 0));
    if (condition->fill) {
        FOR_EACH_INDEXED(i, result, first) set_output(im, i, result);
        return;
    }
    OnnxTensors second = branch(im, false);
    FOR_EACH_INDEXED(i, a, first) {
        const OnnxTensor *b = second.items[i];
        if (a->dtype != b->dtype || !shapes_equal(&a->shape, &b->shape))
            refuse(im, "its branches give %s and %s, and which is taken depends on the data",
                   tensor_type_text(im->cx, a), tensor_type_text(im->cx, b));
        GdCode *code = CALL(im, "where", condition->code, code_typed(im, a), b->code);
        set_output(im, i, new_tensor(im, a->dtype, a->shape, code_narrowed(im, code, a->dtype)));
    }
}

/* From an attribute that has one for each scanned input or output, or is absent for zeros. */
static int64_t scan_option(Importer *im, const char *attribute, int index) {
    Numbers numbers = static_numbers(im, attribute, NO_INPUT);
    if (numbers.count && index >= numbers.count) refuse(im, "'%s' is too short", attribute);
    return numbers.count ? numbers.items[index] : 0;
}

static int step_count(Importer *im, const OnnxTensor *x, int axis) {
    const SymbolicSize *steps = x->shape.dims[axis];
    if (!is_fixed(steps) || steps->number < 1 || steps->number > MOST_STEPS)
        refuse(im, "it must have a fixed number of steps from 1 to %d, not %s", MOST_STEPS,
               size_text(im->cx, steps));
    return (int)steps->number;
}

static int scanned_axis(Importer *im, const OnnxTensor *x, int index) {
    return checked_axis(im, scan_option(im, "scan_input_axes", index), x->shape.rank);
}

/* The last states, and then what each step gave, stacked. `inputs` are states and then sequences.
 */
static OnnxTensors scanned(Importer *im, OnnxTensors inputs) {
    Context *cx = im->cx;
    int states = inputs.count - (int)positive_attribute(im, "num_scan_inputs");
    int outputs = (int)im->node->n_output;
    if (!inputs.items || states < 0 || states > outputs)
        refuse(im, "'num_scan_inputs' does not fit its inputs");
    int steps = step_count(im, inputs.items[states], scanned_axis(im, inputs.items[states], 0));
    const char *directions = im->opset < 9 ? "directions" : "scan_input_directions";
    OnnxTensors results = inputs, *rows = NEW_ARRAY(cx, OnnxTensors, outputs);
    for (int step = 0; step < steps; step++) {
        OnnxTensors arguments = {0};
        for (int i = 0; i < states; i++) PUSH(cx, arguments, results.items[i]);
        for (int i = 0; i < inputs.count - states; i++) {
            const OnnxTensor *x = inputs.items[states + i];
            int axis = scanned_axis(im, x, i);
            agreed_length(im, x->shape.dims[axis], size_of(cx, steps));
            PUSH(
                cx, arguments,
                tensor_item(im, x, axis, scan_option(im, directions, i) ? steps - 1 - step : step));
        }
        results = translate_subgraph(im, "body", arguments);
        if (results.count != outputs)
            refuse(im, "its body has %d results for %d outputs", results.count, outputs);
        for (int i = states; i < outputs; i++) PUSH(cx, rows[i], results.items[i]);
    }
    for (int i = states; i < outputs; i++) {
        bool is_reversed = scan_option(im, "scan_output_directions", i - states);
        OnnxTensors ordered = {0};
        for (int step = 0; step < steps; step++)
            PUSH(cx, ordered, rows[i].items[is_reversed ? steps - 1 - step : step]);
        results.items[i] =
            stacked_tensor(im, ordered, scan_option(im, "scan_output_axes", i - states));
    }
    return results;
}

/* In opset 8 the first input holds lengths, and all the others have a batch axis. */
static void scan_each_of_batch(Importer *im) {
    if (optional_input(im, 0)) refuse(im, "'sequence_lens' is not supported");
    require_rank(im, input_at(im, 1), 1, LIMIT_RANK);
    int batch = step_count(im, input_at(im, 1), 0), outputs = (int)im->node->n_output;
    OnnxTensors *rows = NEW_ARRAY(im->cx, OnnxTensors, outputs);
    for (int item = 0; item < batch; item++) {
        OnnxTensors inputs = {0};
        for (int i = 1; i < input_count(im); i++) {
            require_rank(im, input_at(im, i), 1, LIMIT_RANK);
            PUSH(im->cx, inputs, tensor_item(im, input_at(im, i), 0, item));
        }
        OnnxTensors results = scanned(im, inputs);
        FOR_EACH_INDEXED(i, result, results) PUSH(im->cx, rows[i], result);
    }
    for (int i = 0; i < outputs; i++) set_output(im, i, stacked_tensor(im, rows[i], 0));
}

void convert_scan(Importer *im) {
    if (im->opset < 9) {
        scan_each_of_batch(im);
        return;
    }
    OnnxTensors results = scanned(im, all_inputs(im));
    FOR_EACH_INDEXED(i, result, results) set_output(im, i, result);
}
