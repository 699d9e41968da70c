/* Calls: the prototype of each extern, a static function for each callee with a body, and the
 * statements that call them. Scalars go by value, and tensors and results by pointer. */
#include "emit/header.h"
#include "emit/layer_chains.h"

#include <string.h>

static bool returns_result(const Callee *callee) {
    return callee->is_extern && callee->is_elementwise;
}

static const char *element_type(const TranslationUnit *unit, const Buffer *buffer) {
    return runtime_type(unit->runtime, buffer->type.dtype, 1);
}

static const char *prototype_of(const TranslationUnit *unit, const CallStatement *call) {
    Context *cx = unit->cx;
    Strings types = {0};
    FOR_EACH(argument, call->arguments)
        PUSH(cx, types,
             format(cx, argument->type.rank ? "const %s *" : "%s", element_type(unit, argument)));
    bool returns = returns_result(call->callee);
    FOR_EACH(result, call->results)
        if (!returns) PUSH(cx, types, format(cx, "%s *", element_type(unit, result)));
    if (!types.count) PUSH(cx, types, "void");
    /* The brackets keep a macro of that name out of it. */
    const char *head =
        format(cx, "extern %s (%s)", returns ? element_type(unit, call->results.items[0]) : "void",
               call->callee->name);
    return call_text(cx, 0, head, types, ";");
}

static CallStatements calls_in(Context *cx, const Plan *plan) {
    return plan ? all_calls(cx, plan->code) : (CallStatements){0};
}

void declare_externs(TranslationUnit *unit, const Plan *plan) {
    Context *cx = unit->cx;
    CallStatements calls = calls_in(cx, plan);
    FOR_EACH(call, calls) {
        declare_externs(unit, call->plan);
        if (!call->callee->is_extern) continue;
        const char *name = call->callee->name;
        const char *prototype = prototype_of(unit, call);
        if (name_get(&unit->callees, prototype)) continue;
        name_put(cx, &unit->callees, prototype, name);
        if (!can_name_extern(cx, unit->interface->scope, name))
            fail_at(cx, call->callee->at,
                    "the name '%s' is taken, by C or by the generated code and its arguments\n"
                    "help: rename the C function, or the argument",
                    name);
        claim_name(cx, unit->interface->scope, name);
        PUSH(cx, unit->externs, name);
        text_printf(cx, &unit->prototypes, "%s\n\n", prototype);
    }
}

void declare_kernels(TranslationUnit *unit, const Plan *plan, bool is_gradient) {
    static const char *const passes[] = {"forward", "backward"};
    Context *scratch = open_scratch(unit->cx);
    Occurrences statements = plan ? all_statements(scratch, plan->code) : (Occurrences){0};
    FOR_EACH(found, statements)
        if (found.statement->kernel && !is_written_in_place(found.statement->kernel))
            declare_kernel(unit, found, is_gradient ? passes[found.function] : NULL);
    close_scratch(scratch);
    CallStatements calls = calls_in(unit->cx, plan);
    FOR_EACH(call, calls) {
        if (!call->plan || map_get(&unit->calls, call->plan)) continue;
        map_put(unit->cx, &unit->calls, call->plan, call);
        declare_kernels(unit, call->plan, false);
    }
}

static void add_parameter(const TranslationUnit *unit, CFunction *function, const Buffer *buffer,
                          const char *wanted, ParameterRole role) {
    Context *cx = unit->cx;
    CParameter parameter = {claim_name(cx, function->scope, wanted), .passes = role};
    bool is_argument = role == PASSES_ARGUMENT;
    const char *pattern = !is_argument        ? "%s *restrict %s"
                          : buffer->type.rank ? "const %s *restrict %s"
                                              : "%s %s";
    parameter.declaration = format(cx, pattern, element_type(unit, buffer), parameter.name);
    PUSH(cx, parameter.leaves,
         is_argument || buffer->type.rank ? parameter.name : format(cx, "*%s", parameter.name));
    PUSH(cx, function->parameters, parameter);
}

/* Callees that come out as the same C, in any export, share one function. */
static const char *define_callee(TranslationUnit *unit, const CallStatement *call) {
    Context *cx = unit->cx;
    const Graph *body = call->callee->body;
    CFunction function = {.scope = new_scope(cx, unit->interface->scope)};
    Strings declarations = {0};
    FOR_EACH(array, call->scratch) {
        const char *name = claim_name(cx, function.scope, scratch_array(cx, array->type.dtype));
        PUSH(cx, declarations, format(cx, "%s *%s", element_type(unit, array), name));
    }
    FOR_EACH_INDEXED(i, argument, call->arguments) {
        const char *name = body->inputs.items[i]->name;
        add_parameter(unit, &function, argument, name ? name : "in", PASSES_ARGUMENT);
    }
    FOR_EACH_INDEXED(i, result, call->results) {
        const char *name = body->outputs.items[i]->name;
        add_parameter(unit, &function, result, format(cx, "%s_out", name ? name : "result"),
                      PASSES_RESULT);
    }
    FOR_EACH(parameter, function.parameters) PUSH(cx, declarations, parameter.declaration);
    const char *statements = callee_body(unit, &function, call->plan->code);
    const char *key = format(cx, "(%s)%s", join(cx, declarations, ","), statements);
    const char *name = name_get(&unit->callees, key);
    if (name) return name;
    name = claim_name(cx, unit->interface->scope,
                      format(cx, "%s_%s", unit->interface->prefix, call->callee->name));
    name_put(cx, &unit->callees, key, name);
    text_printf(cx, &unit->functions, "%s\n%s}\n\n",
                call_text(cx, 0, format(cx, "static void %s", name), declarations, " {"),
                statements);
    return name;
}

void define_callees(TranslationUnit *unit, const Plan *plan) {
    CallStatements calls = calls_in(unit->cx, plan);
    FOR_EACH(call, calls) {
        if (call->chain) define_layers(unit, call->chain);
        if (!call->plan || map_get(&unit->callee_names, call->plan)) continue;
        define_callees(unit, call->plan);
        map_put(unit->cx, &unit->callee_names, call->plan, define_callee(unit, call));
    }
}

static const char *argument_text(CWriter *writer, Buffer *argument) {
    if (!element_count(argument->type)) return "0";
    const char *text = buffer_text(writer, argument);
    const char *type = element_type(writer->unit, argument);
    bool is_wider = strcmp(type, variable_type(writer->unit, argument->type.dtype)) != 0;
    return is_wider && !argument->type.rank ? format(writer->cx, "(%s)%s", type, text) : text;
}

void write_call(CWriter *writer, const CallStatement *call) {
    Context *cx = writer->cx;
    if (call->chain) {
        write_chain(writer, call->chain);
        return;
    }
    const char *head =
        call->plan ? map_get(&writer->unit->callee_names, call->plan) : call->callee->name;
    Strings arguments = {0};
    FOR_EACH(array, call->scratch) PUSH(cx, arguments, buffer_text(writer, array));
    FOR_EACH(argument, call->arguments) PUSH(cx, arguments, argument_text(writer, argument));
    FOR_EACH(result, call->results) {
        const char *type = element_type(writer->unit, result);
        if (returns_result(call->callee)) {
            head = format(cx, "const %s %s = %s", type, buffer_text(writer, result), head);
        } else if (result->type.rank) {
            PUSH(cx, arguments, argument_text(writer, result));
        } else {
            write_line(writer, "%s %s;", type, buffer_text(writer, result));
            PUSH(cx, arguments, format(cx, "&%s", buffer_text(writer, result)));
        }
    }
    write_line(writer, "%s", call_text(cx, INDENT * writer->depth, head, arguments, ";"));
}
