#include "emit/casadi.h"
#include "emit/header.h"
#include "emit/patterns.h"
#include "emit/requirements.h"
#include "emit/writer.h"

Emitted emit_program(Context *cx, const Program *program, LoweredExports exports,
                     const EmitOptions *options) {
    const Interface *interface = make_interface(cx, program, options->prefix, options->style);
    EmitOptions common = *options;
    if (options->target->variants[0]) common.target = options->target->variants[0];
    TranslationUnit unit = {cx, &common, interface, .runtime = new_runtime(cx, common.target),
                            .variants = options->target->variants};
    FOR_EACH(export, exports) {
        declare_externs(&unit, export.plain);
        declare_externs(&unit, export.gradient);
    }
    FOR_EACH(export, exports) {
        declare_kernels(&unit, export.plain, false);
        declare_kernels(&unit, export.gradient, true);
    }
    define_kernels(&unit);
    FOR_EACH(export, exports) {
        define_callees(&unit, export.plain);
        define_callees(&unit, export.gradient);
    }
    for (int i = 0; i < exports.count; i++) {
        const CExport *names = &interface->exports.items[i];
        const Plan *plain = exports.items[i].plain;
        const Plan *gradient = exports.items[i].gradient;
        if (plain) write_function(&unit, &names->plain, &names->plain, plain);
        if (options->style == CALLS_CASADI)
            text_printf(cx, &unit.functions, "%s", casadi_functions_text(cx, interface, names));
        if (!options->for_jit)
            text_printf(cx, &unit.functions, "%s", pattern_functions_text(cx, interface, names));
        if (!gradient) continue;
        write_function(&unit, &names->forward, &names->forward, gradient);
        bool adds = names->backward_add.name;
        write_function(&unit, adds ? &names->backward_add : &names->backward, &names->forward,
                       gradient);
        if (adds) write_overwriting_backward(&unit, names, gradient);
    }
    const char *header = header_text(cx, program, interface, exports, options);
    const char *opening =
        options->for_jit
            ? header
            : format(cx, "/* %s */\n#include \"%s\"\n",
                     join(cx, banner_lines(cx, program, options), "\n * "), options->header_name);
    const char *variants = kernel_variants_text(&unit);
    const char *pieces = runtime_text(unit.runtime, options->target);
    Requirements required = requirements_of(cx, interface, exports, options->target);
    const char *source = CONCATENATE(
        cx, opening, required.opening, "\n", pieces, text_string(&unit.prototypes),
        failure_hook_text(&unit), text_string(&unit.constants), variants,
        text_string(&unit.functions), runtime_closing_text(unit.runtime), required.closing);
    return (Emitted){source, header, interface, unit.failures, unit.externs};
}
