#include "cli/given_lengths.h"

#include "base/text.h"

#include <inttypes.h>

int64_t given_length(Context *cx, const Inputs *inputs, const char *name) {
    const GivenInput *given = name_get(&inputs->by_name, name);
    if (!given) return -1;
    const char *what = format(cx, "the length '%s'", name);
    if (element_count(given->array.type) != 1)
        fail_at(cx, NOWHERE, "%s must be one number, but it is %s", what,
                type_text(cx, given->array.type));
    int64_t rows = read_element(convert_array(cx, given->array, I64, what).data, I64, 0).whole;
    if (rows < 0 || rows > INT32_MAX)
        fail_at(cx, NOWHERE, "range error: %s cannot be %" PRId64, what, rows);
    return rows;
}

void give_length(Context *cx, Inputs *inputs, const char *name, int64_t rows) {
    if (rows < 0 || name_get(&inputs->by_name, name)) return;
    Array array = new_array(cx, scalar_type(I64));
    write_element(array.data, I64, 0, (Scalar){.whole = rows});
    give(cx, inputs,
         (GivenInput){
             .name = name, .array = array, .provenance = FROM_OPERAND, .is_inferred = true});
}

void infer_lengths(Context *cx, Inputs *inputs, Leaves given, int64_t otherwise) {
    FOR_EACH(leaf, given) {
        const Leaf *argument = find_argument(inputs, leaf.path);
        if (argument->length && leaf.type.rank)
            give_length(cx, inputs, argument->length, leaf.type.dims[0]);
    }
    FOR_EACH_INDEXED(i, argument, inputs->arguments) {
        if (!argument.length) continue;
        give_length(cx, inputs, argument.length, otherwise);
        int64_t *dims = duplicate(cx, argument.type.dims, (size_t)argument.type.rank, sizeof *dims);
        dims[0] = given_length(cx, inputs, argument.length);
        inputs->arguments.items[i].type.dims = dims;
    }
}
