/* `_backward`, for an export that also has `_backward_add`: it clears the gradients and calls that.
 * So the two share one tape, and their code. */
#include "emit/header.h"
#include "emit/writer.h"

#include <inttypes.h>
#include <string.h>

static const char *gradient_bytes(Context *cx, const CFunction *function, CParameter gradient) {
    const Layout *layout = gradient.port->layout;
    Type type = layout->tensor;
    const char *bytes = format(cx, "sizeof *%s", gradient.name);
    FOR_EACH(parameter, function->parameters) {
        if (!layout->length || parameter.passes != PASSES_ARGUMENT ||
            strcmp(parameter.port->name, layout->length) != 0)
            continue;
        bytes = format(cx, "%s * (unsigned)%s", bytes, parameter.name);
        type = (Type){type.dtype, type.rank - 1, type.dims + 1};
    }
    int64_t count = element_count(type);
    return count == 1 ? bytes : format(cx, "%s * %" PRId64, bytes, count);
}

void write_overwriting_backward(TranslationUnit *unit, const CExport *named, const Plan *plan) {
    Context *cx = unit->cx;
    const CFunction *function = &named->backward;
    CWriter writer = {cx, unit, function->scope, .depth = 1};
    text_printf(cx, &writer.text, "%s", forward_check_text(unit, function, plan));
    Strings arguments = {0};
    PUSH(cx, arguments, function->memory_name);
    FOR_EACH(parameter, function->parameters) {
        PUSH(cx, arguments, parameter.name);
        if (parameter.passes == PASSES_GRADIENT && element_count(parameter.port->layout->tensor))
            write_line(&writer, "%s(%s, 0, %s);", runtime_function(unit->runtime, "memset", U8, 1),
                       parameter.name, gradient_bytes(cx, function, parameter));
    }
    const char *call = format(cx, "return %s", named->backward_add.name);
    write_line(&writer, "%s", call_text(cx, INDENT, call, arguments, ";"));
    text_printf(cx, &unit->functions, "%s {\n%s}\n\n", prototype_text(cx, function),
                text_string(&writer.text));
}
