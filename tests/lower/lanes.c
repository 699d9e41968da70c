/* Loops that run in vector lanes give what their unoptimised code does. */
#include "base/text.h"
#include "diff/evaluation.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INDEX_LIMIT = 8, LONGEST_INNER_LOOP = 12 };

static const Program *load(Context *cx) {
    return load_model(cx, source_path(cx, "tests/lower/lanes.gd"), &(ElabOptions){0});
}

static ValueList random_inputs(Context *cx, const Export *export) {
    unsigned short state[3] = {1, 2, 3};
    ValueList inputs = {0};
    FOR_EACH(input, (export->gradient ? export->gradient : export->graph)->inputs) {
        Values values = new_values(cx, input->type);
        for (int64_t i = 0; i < values.count; i++)
            values.items[i] = is_float(input->type.dtype) ? 2 * erand48(state) - 1
                                                          : floor(INDEX_LIMIT * erand48(state));
        PUSH(cx, inputs, values);
    }
    return inputs;
}

static void compare_on(Context *cx, const Program *program, const Export *loaded,
                       const Target *target) {
    const Export *plain =
        transform_export(cx, loaded, &(CompileOptions){&tcc_target, .skips_optimisation = true});
    ValueList inputs = random_inputs(cx, plain);
    ValueList want = evaluate_as_code(cx, program, plain, &tcc_target, inputs);
    const Export *fast = transform_export(cx, loaded, &(CompileOptions){.target = target});
    ValueList got = evaluate_as_code(cx, program, fast, target, inputs);
    double tolerance = plain->graph->inputs.items[0]->type.dtype == F32 ? 2e-4 : 1e-10;
    FOR_EACH_INDEXED(output, values, want) {
        for (int64_t i = 0; i < values.count; i++) {
            double value = got.items[output].items[i];
            if (!isfinite(value) || !is_close(value, values.items[i], tolerance, tolerance))
                fail_msg("%s on %s: element %d of output %d is %.12g, not %.12g", loaded->name,
                         target->name, (int)i, output, value, values.items[i]);
        }
    }
}

static void results_are_those_of_plain_code(Context *cx) {
    const Program *program = load(cx);
    const Target *native = find_target("native");
    const Target *targets[] = {native, find_target("neon"), find_target("portable"),
                               native->isa == ISA_AVX512 ? find_target("avx2") : native};
    for (int i = 0; i < by_depth(1, 1, COUNT_OF(targets)); i++)
        FOR_EACH(export, program->exports) compare_on(cx, program, export, targets[i]);
}

/* A loop of the outermost level that still takes its trips one at a time, or 0. */
static int64_t scalar_trips(const Graph *graph) {
    FOR_EACH(node, graph->root->nodes) {
        if (node->op != OP_LOOP || node->regions[0]->loop.rows) continue;
        FOR_EACH(inner, node->regions[0]->nodes)
            if (inner->op == OP_TAKE && inner->operand_count > 1 && !inner->type.rank &&
                node->regions[0]->loop.trips > LONGEST_INNER_LOOP &&
                !node->regions[0]->loop.is_dynamic)
                return node->regions[0]->loop.trips;
    }
    return 0;
}

static void only_independent_trips_share_lanes(Context *cx) {
    const Program *program = load(cx);
    FOR_EACH(loaded, program->exports) {
        const Export *export =
            transform_export(cx, loaded, &(CompileOptions){.target = find_target("avx512")});
        int64_t trips = scalar_trips(export->gradient ? export->gradient : export->graph);
        if ((trips != 0) != (strstr(loaded->name, "unbatched") != NULL))
            fail_msg("%s has a scalar loop of %d trips", loaded->name, (int)trips);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(results_are_those_of_plain_code),
                                       TEST(only_independent_trips_share_lanes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
