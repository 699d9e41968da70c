#include "lower/comparison.h"

#include "diff/evaluation.h"
#include "support/test.h"

#include <math.h>

static void compare_on(Context *cx, const Program *program, const Export *loaded,
                       const Target *target) {
    const Export *plain =
        transform_export(cx, loaded, &(CompileOptions){&tcc_target, .skips_optimisation = true});
    ValueList inputs = random_arguments(cx, plain->gradient ? plain->gradient : plain->graph);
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

void compare_with_plain_code(Context *cx, const char *model) {
    const Program *program = load_model(cx, source_path(cx, model), &(ElabOptions){0});
    const Target *native = find_target("native");
    const Target *targets[] = {find_target("neon"), find_target("portable"), find_target("mcu"),
                               native->isa == ISA_AVX512 ? find_target("avx2") : native};
    FOR_EACH_INDEXED(i, export, program->exports) {
        compare_on(cx, program, export, native);
        for (int k = 0; k < by_depth(0, i % 2, COUNT_OF(targets)); k++)
            compare_on(cx, program, export, targets[(i / 2 + k) % COUNT_OF(targets)]);
    }
}
