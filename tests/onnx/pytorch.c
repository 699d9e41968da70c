/* Models exported by export_models.py give PyTorch's values and gradients, at several sizes. */
#include "base/text.h"
#include "support/test.h"

#include <jansson.h>

static const double tolerance = 2e-5;

static void release_json(void *json) {
    json_decref(json);
}

static json_t *kept(Context *cx, json_t *json) {
    assert_non_null(json);
    context_defer(cx, release_json, json);
    return json;
}

static void flatten_into(json_t *flat, json_t *nested) {
    if (!json_is_array(nested)) json_array_append(flat, nested);
    for (size_t i = 0; i < json_array_size(nested); i++)
        flatten_into(flat, json_array_get(nested, i));
}

static void compare(Context *cx, json_t *got, const json_t *wanted) {
    json_t *flat = kept(cx, json_array());
    flatten_into(flat, got);
    assert_int_not_equal(json_array_size(wanted), 0);
    assert_int_equal(json_array_size(flat), json_array_size(wanted));
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        assert_true(json_is_number(json_array_get(flat, i)));
        assert_close(json_number_value(json_array_get(flat, i)),
                     json_number_value(json_array_get(wanted, i)), tolerance);
    }
}

static const char *output_of(Context *cx, const char *const *arguments) {
    Outcome outcome = run_gradc(cx, arguments);
    if (outcome.status) fail_msg("%s", outcome.errors);
    return outcome.output;
}

static void check_run(Context *cx, const char *base, const json_t *run) {
    const char *inputs = scratch_file(cx, "inputs.json", "");
    assert_int_equal(json_dump_file(json_object_get(run, "inputs"), inputs, 0), 0);
    const char *usual[] = {
        "run",      format(cx, "%s.gd", base),   "predict", "--grad", "--json", "--inputs", inputs,
        "--inputs", format(cx, "%s.start", base)};
    Strings arguments = {0};
    for (int i = 0; i < COUNT_OF(usual); i++) PUSH(cx, arguments, usual[i]);
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(run, "sizes"), name, value) {
        PUSH(cx, arguments, "-D");
        PUSH(cx, arguments, format(cx, "%s=%d", name, (int)json_integer_value(value)));
    }
    PUSH(cx, arguments, NULL);

    const json_t *printed = kept(cx, json_loads(output_of(cx, arguments.items), 0, NULL));
    compare(cx, json_object_get(printed, "y"), json_object_get(run, "y"));
    json_t *got = json_object_get(printed, "d_weights"),
           *wanted = json_object_get(run, "d_weights");
    assert_int_equal(json_object_size(got), json_object_size(wanted));
    json_object_foreach(wanted, name, value) compare(cx, json_object_get(got, name), value);
}

static void check_model(Context *cx, const char *name) {
    const char *stored = source_path(cx, format(cx, "tests/onnx/models/%s", name));
    const char *folder = scratch_folder(cx);
    output_of(cx, (const char *[]){"import", format(cx, "%s.onnx", stored), "--train", "*", "-o",
                                   folder, NULL});
    const json_t *runs = kept(cx, json_load_file(format(cx, "%s.json", stored), 0, NULL));
    assert_int_equal(json_array_size(runs), 2);
    for (size_t i = 0; i < json_array_size(runs); i++)
        check_run(cx, format(cx, "%s/%s", folder, name), json_array_get(runs, i));
}

static void mlp(Context *cx) {
    check_model(cx, "mlp");
}

static void cnn_with_batch_norm(Context *cx) {
    check_model(cx, "cnn");
}

static void inverted_residual_block(Context *cx) {
    check_model(cx, "mobile");
}

static void lstm(Context *cx) {
    check_model(cx, "lstm");
}

static void stacked_bidirectional_gru(Context *cx) {
    check_model(cx, "gru");
}

static void transformer_encoder_layer(Context *cx) {
    check_model(cx, "transformer");
}

static void parameters_that_the_optimiser_moved(Context *cx) {
    check_model(cx, "optimised");
}

static void upsampling_network(Context *cx) {
    check_model(cx, "upsampler");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(mlp),
        TEST(cnn_with_batch_norm),
        TEST(inverted_residual_block),
        TEST(lstm),
        TEST(stacked_bidirectional_gru),
        TEST(transformer_encoder_layer),
        TEST(parameters_that_the_optimiser_moved),
        TEST(upsampling_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
