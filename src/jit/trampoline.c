#include "jit/trampoline.h"

#include "base/text.h"

static const CFunction *first_function(const CExport *export, bool with_gradient) {
    return with_gradient ? &export->forward : &export->plain;
}

ParameterList listed_parameters(Context *cx, const CExport *export, bool with_gradient) {
    ParameterList list = {0};
    const CFunction *first = first_function(export, with_gradient);
    for (int i = 0; i < first->parameters.count; i++) PUSH(cx, list, &first->parameters.items[i]);
    if (with_gradient)
        for (int i = export->export->arguments.count; i < export->backward.parameters.count; i++)
            PUSH(cx, list, &export->backward.parameters.items[i]);
    return list;
}

/* The export's arguments come first in the list, and the function's other parameters `skipped`
 * places later. */
static void write_pass(Context *cx, Text *out, const char *name, const CFunction *function,
                       int skipped) {
    text_printf(cx, out, "\nstatic int %s(void *memory, void *const *parameters) {\n", name);
    text_printf(cx, out, "    return %s(memory", function->name);
    FOR_EACH_INDEXED(parameter_index, parameter, function->parameters) {
        int position = parameter_index + (parameter.passes == PASSES_ARGUMENT ? 0 : skipped);
        text_printf(cx, out, ", ");
        if (parameter.by_value)
            text_printf(cx, out, "*(%s *)", dtypes[parameter.port->layout->tensor.dtype].c_name);
        text_printf(cx, out, "parameters[%d]", position);
    }
    text_printf(cx, out, ");\n}\n");
}

bool is_measured(const CParameter *parameter) {
    return parameter->port->layout->struct_name && !holds_struct_array(parameter->port->layout);
}

static void write_measure(Context *cx, Text *out, const CExport *export, bool with_gradient) {
    /* A model may use any name that C allows it, so the cursor has a reserved one. */
    text_printf(cx, out, "\nstatic void gradc_measure(__SIZE_TYPE__ *__sizes) {\n");
    text_printf(cx, out, "    *__sizes++ = sizeof(%s);\n",
                first_function(export, with_gradient)->memory_type);
    ParameterList parameters = listed_parameters(cx, export, with_gradient);
    FOR_EACH(parameter, parameters) {
        if (!is_measured(parameter)) continue;
        text_printf(cx, out, "    {\n        %s = 0;\n", parameter->declaration);
        FOR_EACH(leaf, parameter->leaves)
            text_printf(cx, out, "        *__sizes++ = (__SIZE_TYPE__)&%s;\n", leaf);
        text_printf(cx, out, "    }\n");
    }
    text_printf(cx, out, "}\n");
}

const char *trampoline_text(Context *cx, const CExport *export, bool with_gradient) {
    Text out = {0};
    write_pass(cx, &out, "gradc_first_pass", first_function(export, with_gradient), 0);
    if (with_gradient)
        write_pass(cx, &out, "gradc_second_pass", &export->backward, export->export->results.count);
    write_measure(cx, &out, export, with_gradient);
    text_printf(cx, &out,
                "\n__attribute__((visibility(\"default\"))) const struct {\n"
                "    int (*forward)(void *, void *const *);\n"
                "    int (*backward)(void *, void *const *);\n"
                "    void (*measure)(__SIZE_TYPE__ *);\n"
                "} " TRAMPOLINE_SYMBOL " = {gradc_first_pass, %s, gradc_measure};\n",
                with_gradient ? "gradc_second_pass" : "0");
    return text_string(&out);
}
