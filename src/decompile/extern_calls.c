/* Calls of C functions, and their declarations. Every other callee has been inlined. */
#include "decompile/printer.h"
#include "graph/callee.h"

static const char *declared_type(Context *cx, const Callee *callee, Type type) {
    return type_text(cx, callee->is_elementwise ? scalar_type(type.dtype) : type);
}

static void declare_extern(Printer *p, const Node *call) {
    Context *cx = p->cx;
    const Callee *callee = call->callee;
    if (name_get(&p->file->externs, callee->name)) return;
    name_put(cx, &p->file->externs, callee->name, callee);
    name_put(cx, &p->file->names, callee->name, callee);
    Strings parameters = {0}, results = {0};
    for (int i = 0; i < call->operand_count; i++)
        PUSH(cx, parameters,
             format(cx, "x%d: %s", i, declared_type(cx, callee, call->operands[i]->type)));
    FOR_EACH(type, callee->results) PUSH(cx, results, declared_type(cx, callee, type));
    text_printf(cx, &p->file->consts,
                results.count == 1 ? "extern fn %s(%s) -> %s\n" : "extern fn %s(%s) -> (%s)\n",
                callee->name, join(cx, parameters, ", "), join(cx, results, ", "));
}

void print_call(Printer *p, Node *call) {
    REQUIRE(p->cx, call->callee->is_extern);
    declare_extern(p, call);
    Strings arguments = {0};
    for (int i = 0; i < call->operand_count; i++)
        PUSH(p->cx, arguments, exact_formula(p, call->operands[i]).text);
    const char *text = format(p->cx, "%s(%s)", call->callee->name, join(p->cx, arguments, ", "));
    if (call->callee->results.count > 1) {
        const char *name = new_variable(p, format(p->cx, "%s_results", call->callee->name));
        print_line(p, "%s = %s", name, text);
        text = name;
    }
    facts_of(p, call)->formula.text = text;
}

Formula result_formula(Printer *p, const Node *result) {
    const Node *call = result->operands[0];
    const char *text = facts_of(p, call)->formula.text;
    if (call->callee->results.count > 1) text = format(p->cx, "%s[%d]", text, result->position);
    return atom(text, result->type);
}
