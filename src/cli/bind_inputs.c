#include "cli/bind_inputs.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "cli/given_lengths.h"
#include "cli/read_inputs.h"
#include "cli/struct_image.h"
#include "driver/suggest_defines.h"
#include "io/encoding.h"
#include "io/numeral.h"

#include <inttypes.h>
#include <string.h>

enum { NAMES_LISTED = 12, ROWS_TO_DRAW = 7 };

/* "f32[?, 3]" while a size is not settled. */
static const char *expected_text(Context *cx, Type type) {
    Strings sizes = {0};
    for (int axis = 0; axis < type.rank; axis++)
        PUSH(cx, sizes, type.dims[axis] < 0 ? "?" : format(cx, "%" PRId64, type.dims[axis]));
    const char *name = dtypes[type.dtype].name;
    return type.rank ? format(cx, "%s[%s]", name, join(cx, sizes, ", ")) : name;
}

static const char *shape_text(Context *cx, Type type) {
    return type.rank ? format(cx, "shape %s", strchr(type_text(cx, type), '[')) : "a scalar";
}

static const char *leaves_text(Context *cx, Leaves leaves) {
    Strings parts = {0};
    FOR_EACH_INDEXED(leaf_index, leaf, leaves)
        if (leaf_index < NAMES_LISTED)
            PUSH(cx, parts, format(cx, "%s: %s", leaf.path, expected_text(cx, leaf.type)));
    if (leaves.count > NAMES_LISTED)
        PUSH(cx, parts, format(cx, "and %d more", leaves.count - NAMES_LISTED));
    return leaves.count ? join(cx, parts, ", ") : "no arguments";
}

static const char *describe(Context *cx, const GivenInput *given) {
    const char *input = format(cx, "input '%s'", printable(cx, given->name));
    return given->path ? format(cx, "%s in '%s'", input, given->path) : input;
}

/* A table has rows and columns only: one of them makes a vector, and together they may list all the
 * axes of a larger tensor. */
static Type table_type(Context *cx, Type found, Type expected) {
    int64_t count = element_count(found);
    bool is_line = found.rank == 1 || found.dims[0] == 1 || found.dims[1] == 1;
    if (expected.rank == 0 && count == 1) return scalar_type(found.dtype);
    if (expected.rank == 1 && is_line) return tensor_type(cx, found.dtype, 1, &count);
    if (expected.rank == 2 && found.rank == 1)
        return tensor_type(cx, found.dtype, 2, (int64_t[]){count, 1});
    if (expected.rank <= 2 || found.rank != 2) return found;

    int64_t *dims = duplicate(cx, expected.dims, (size_t)expected.rank, sizeof *dims);
    int64_t item = element_count((Type){found.dtype, expected.rank - 1, dims + 1});
    if (item <= 0 || count % item) return found;
    if (found.dims[1] != item && found.dims[1] != dims[expected.rank - 1]) return found;
    for (int axis = 1; axis < expected.rank; axis++)
        if (dims[axis] < 0) return found;
    dims[0] = count / item;
    return (Type){found.dtype, expected.rank, dims};
}

/* An empty list cannot show the axes after it. */
static Type empty_type(Context *cx, Type found, Type expected) {
    if (found.rank >= expected.rank || found.dims[found.rank - 1] != 0) return found;
    int64_t *dims = NEW_ARRAY(cx, int64_t, expected.rank);
    for (int axis = 0; axis < expected.rank; axis++) {
        int64_t size = axis < found.rank ? found.dims[axis] : expected.dims[axis];
        dims[axis] = size < 0 ? 0 : size;
    }
    return (Type){found.dtype, expected.rank, dims};
}

/* MATLAB has only matrices, and a column of a data frame is often saved as one. */
static Type line_type(Context *cx, Type found, Type expected) {
    bool is_line =
        found.rank == 1 || (found.rank == 2 && (found.dims[0] == 1 || found.dims[1] == 1));
    bool wants_line = expected.rank < 2 || (expected.rank == 2 && expected.dims[1] == 1);
    return is_line && wants_line ? table_type(cx, found, expected) : found;
}

static Type type_as_meant(Context *cx, const GivenInput *given, Type expected) {
    Type found = given->array.type;
    if (given->fills) return with_dtype(expected, found.dtype);
    if (given->is_table) return table_type(cx, found, expected);
    if (given->path) found = line_type(cx, found, expected);
    return element_count(found) == 0 ? empty_type(cx, found, expected) : found;
}

static Leaves given_leaves(Context *cx, const Inputs *inputs) {
    Leaves leaves = {0};
    FOR_EACH(argument, inputs->arguments) {
        const GivenInput *given = name_get(&inputs->by_name, argument.path);
        if (given && !given->fills)
            PUSH(cx, leaves,
                 (Leaf){argument.path, .type = type_as_meant(cx, given, argument.type)});
    }
    return leaves;
}

static const char *shape_help(Context *cx, const Inputs *inputs, const GivenInput *given,
                              Type expected) {
    if (!given->path && given->array.type.rank == 0 && element_count(expected) >= 0)
        return format(cx, "\nhelp: to fill it with one value, write '%s=full(%s, VALUE)'",
                      given->name, strchr(expected_text(cx, expected), '['));
    const Leaf *argument = find_argument(inputs, given->name);
    if (argument && argument->length && expected.dims[0] >= 0)
        return format(cx, "\nnote: its first size is the length '%s', which is %" PRId64,
                      argument->length, expected.dims[0]);
    Strings defines = suggest_defines(cx, inputs->unsized_model, given_leaves(cx, inputs));
    if (defines.count == 0) return "";
    return format(cx, "\nhelp: the inputs fit with -D %s", join(cx, defines, " -D "));
}

static void check_shape(Context *cx, const Inputs *inputs, const GivenInput *given, Type expected) {
    Type found = type_as_meant(cx, given, expected);
    bool fits = found.rank == expected.rank;
    for (int axis = 0; fits && axis < found.rank; axis++)
        fits = expected.dims[axis] < 0 || expected.dims[axis] == found.dims[axis];
    if (!fits)
        fail_at(cx, NOWHERE, "%s: expected %s, found %s%s", describe(cx, given),
                expected_text(cx, expected), shape_text(cx, found),
                shape_help(cx, inputs, given, expected));
}

static void settle_from_given(Context *cx, Inputs *inputs) {
    infer_model_sizes(cx, inputs->unsized_model, given_leaves(cx, inputs));
    inputs->arguments = unsized_model_arguments(cx, inputs->unsized_model);
}

static bool names_const(SessionNames consts, const char *name) {
    FOR_EACH(found, consts)
        if (strcmp(found.name, name) == 0) return true;
    return false;
}

static const char *unknown_text(Context *cx, const Inputs *inputs, const GivenInput *given) {
    if (names_const(unsized_model_consts(cx, inputs->unsized_model), given->name))
        return format(cx, "%s is a const, not an argument\nhelp: set it with -D %s=VALUE",
                      describe(cx, given), given->name);
    const Leaf *field = first_field(inputs, given->name);
    if (field)
        return format(cx,
                      "%s is a struct, not one tensor\n"
                      "help: give its fields, as in %s=VALUE, or fill them all with a scalar: %s=0",
                      describe(cx, given), field->path, given->name);
    Strings names = {0};
    FOR_EACH(argument, inputs->arguments) PUSH(cx, names, argument.path);
    const char *nearest = nearest_name(given->name, names);
    return format(cx, "unknown %s%s\nnote: '%s' takes %s", describe(cx, given),
                  nearest ? format(cx, "; did you mean '%s'?", nearest) : "",
                  unsized_model_name(inputs->unsized_model), leaves_text(cx, inputs->arguments));
}

/* To leave out such a name would give other results than were meant. */
static bool seems_meant_for_model(Context *cx, const Inputs *inputs, SessionNames consts,
                                  const char *name) {
    Strings lacking = {0};
    FOR_EACH(argument, inputs->arguments)
        if (!name_get(&inputs->by_name, argument.path)) PUSH(cx, lacking, argument.path);
    return is_derivative_name(name) || first_field(inputs, name) || nearest_name(name, lacking) ||
           names_const(consts, name);
}

/* A model with an error has no results to name, so that error comes first. */
static _Noreturn void fail_unknown(Context *cx, const Inputs *inputs, const GivenInput *given) {
    bool can_load = true;
    FOR_EACH(argument, inputs->arguments) can_load &= is_settled(argument.type);
    if (can_load) load_unsized_model(cx, inputs->unsized_model);
    fail_at(cx, NOWHERE, "%s", unknown_text(cx, inputs, given));
}

/* What one export wrote may be given to another, so a file may hold any name of the model's. */
static void check_names_in_files(Context *cx, const Inputs *inputs) {
    NameMap known = {0};
    SessionNames consts = {0};
    bool has_looked = false;
    int extra_count = 0;
    FOR_EACH(given, inputs->values) {
        if (given->provenance == FROM_OPERAND || find_argument(inputs, given->name)) continue;
        if (!has_looked) {
            Strings paths = all_port_paths(cx, inputs->unsized_model);
            FOR_EACH(path, paths) name_put(cx, &known, path, path);
            consts = unsized_model_consts(cx, inputs->unsized_model);
            has_looked = true;
        }
        if (name_get(&known, given->name) ||
            (is_derivative_name(given->name) && name_get(&known, given->name + 2)))
            continue;
        if (given->provenance == FROM_FOLDER) {
            warn_at(cx, NOWHERE, "'%s' is not an input, and is left out", given->path);
        } else if (seems_meant_for_model(cx, inputs, consts, given->name)) {
            fail_unknown(cx, inputs, given);
        } else if (++extra_count <= NAMES_LISTED) {
            warn_at(cx, NOWHERE, "'%s' in '%s' is not an input, and is left out%s",
                    printable(cx, given->name), given->path,
                    extra_count == NAMES_LISTED ? ", as are any more" : "");
        }
    }
}

static bool is_cotangent_of(Context *cx, const Export *export, const char *name) {
    FOR_EACH(result, export->results) {
        Leaves leaves = port_leaves(cx, &result);
        FOR_EACH(leaf, leaves)
            if (has_float_leaf(result.layout) && strcmp(leaf.path, name + 2) == 0) return true;
    }
    return false;
}

/* Until the `export` is loaded, any name that could be a cotangent's passes. */
static void check_names_in_operands(Context *cx, const Inputs *inputs, const Export *export) {
    FOR_EACH(given, inputs->values) {
        if (given->provenance != FROM_OPERAND || find_argument(inputs, given->name)) continue;
        if (is_derivative_name(given->name) &&
            (!export || is_cotangent_of(cx, export, given->name)))
            continue;
        fail_at(cx, NOWHERE, "%s", unknown_text(cx, inputs, given));
    }
}

static _Noreturn void fail_missing(Context *cx, const Inputs *inputs, Leaves missing,
                                   const char *help) {
    Text notes = {0};
    FOR_EACH(note, inputs->notes) text_printf(cx, &notes, "\nnote: %s", note);
    fail_at(cx, NOWHERE, "missing input%s for '%s': %s%s\nhelp: write %s=VALUE, %s",
            missing.count > 1 ? "s" : "", unsized_model_name(inputs->unsized_model),
            leaves_text(cx, missing), text_string(&notes), missing.items[0].path, help);
}

/* The argument's type, with the rows of its input if that is all that they differ in. */
static Type type_for_batches(Context *cx, const GivenInput *given, Type type) {
    Type found = type_as_meant(cx, given, type);
    if (!type.rank || found.rank != type.rank) return type;
    for (int axis = 1; axis < type.rank; axis++)
        if (found.dims[axis] != type.dims[axis]) return type;
    return with_dtype(found, type.dtype);
}

/* Loading would only say that a const has no value. */
static void check_arguments(Context *cx, const Inputs *inputs, bool allows_batches) {
    Leaves unsettled = {0};
    FOR_EACH(argument, inputs->arguments) {
        const GivenInput *given = name_get(&inputs->by_name, argument.path);
        if (given && !given->fills)
            check_shape(cx, inputs, given,
                        allows_batches ? type_for_batches(cx, given, argument.type)
                                       : argument.type);
        else if (!is_settled(argument.type))
            PUSH(cx, unsettled, argument);
    }
    if (unsettled.items)
        fail_missing(cx, inputs, unsettled,
                     unsettled.items[0].length ? "or use --inputs or --data"
                                               : "or give the size with -D");
}

typedef struct {
    const char *export_name;
    Strings names, values;
} Operands;

static Operands split_operands(Context *cx, const Invocation *invocation) {
    Operands operands = {0};
    FOR_EACH_INDEXED(operand_index, operand, invocation->operands) {
        if (operand_index == 0) continue;
        const char *equals = strchr(operand, '=');
        if (!equals && operand_index == 1 && !is_path(operand)) {
            operands.export_name = operand;
            continue;
        }
        if (!equals || equals == operand)
            fail_usage(invocation, "expected an input as NAME=VALUE, not '%s'\nhelp: %s", operand,
                       is_path(operand) ? "a file follows NAME=, --inputs or --data"
                                        : "put quotes around a value with spaces: 'x=[1, 2]'");
        int length = (int)(equals - operand);
        while (length > 1 && operand[length - 1] == ' ') length--;
        PUSH(cx, operands.names, copy_string(cx, operand, (size_t)length));
        PUSH(cx, operands.values, equals + 1 + strspn(equals + 1, " "));
    }
    return operands;
}

/* Files come first, so that an expression may use the sizes that they settle. */
static void read_inputs(Context *cx, Inputs *inputs, const Invocation *invocation,
                        Operands operands) {
    Operands images = {0}, given = operands;
    operands.names = operands.values = (Strings){0};
    FOR_EACH_INDEXED(i, name, given.names) {
        Operands *kind = is_struct_image(inputs, name, given.values.items[i]) ? &images : &operands;
        PUSH(cx, kind->names, name);
        PUSH(cx, kind->values, given.values.items[i]);
    }
    Strings collections = flag_values(cx, invocation, "--inputs");
    Strings tables = flag_values(cx, invocation, "--data");
    FOR_EACH(path, collections) read_collection(cx, inputs, path, NULL);
    FOR_EACH(path, tables) read_data(cx, inputs, path, operands.names);
    FOR_EACH_INDEXED(value_index, value, operands.values)
        if (is_path(value)) read_operand(cx, inputs, operands.names.items[value_index], value);
    FOR_EACH_INDEXED(value_index, value, operands.values)
        if (!is_path(value))
            name_put(cx, &inputs->by_name, operands.names.items[value_index], NULL);
    settle_from_given(cx, inputs);
    FOR_EACH_INDEXED(value_index, value, operands.values)
        if (!is_path(value)) read_operand(cx, inputs, operands.names.items[value_index], value);
    if (images.names.count) settle_from_given(cx, inputs);
    FOR_EACH_INDEXED(i, name, images.names)
        read_struct_image(cx, inputs, name, images.values.items[i]);
}

static const char *missing_flag(Context *cx, const Invocation *invocation) {
    const char *text = flag_value(invocation, "--missing");
    if (!text) return NULL;
    Numeral *numeral = NEW(cx, Numeral);
    if (strchr(text, ',') || !read_numeral(text, DECIMAL_POINT, numeral))
        fail_usage(invocation,
                   "--missing takes the number that a gap stands for, such as nan or 0, not '%s'",
                   text);
    return numeral->text;
}

/* An empty list has no fields to show. */
static void spread_empty_lists(Context *cx, Inputs *inputs) {
    int kept = 0;
    for (int i = 0; i < inputs->values.count; i++) {
        GivenInput *given = inputs->values.items[i], field = *given;
        if (!first_field(inputs, given->name) || !given->array.data ||
            element_count(given->array.type)) {
            inputs->values.items[kept++] = given;
            continue;
        }
        FOR_EACH(argument, inputs->arguments) {
            field.name = argument.path;
            if (is_field_of(argument.path, given->name)) give(cx, inputs, field);
        }
    }
    inputs->values.count = kept;
}

static void fix_lengths(Context *cx, Inputs *inputs, const Export *export, int64_t otherwise) {
    FOR_EACH(port, export->arguments) {
        if (!length_capacity(export, port.name)) continue;
        give_length(cx, inputs, port.name, otherwise);
        int64_t rows = given_length(cx, inputs, port.name);
        if (rows >= 0)
            PUSH(cx, inputs->unsized_model->options.fixed_lengths, (FixedLength){port.name, rows});
    }
}

Inputs *open_inputs(Context *cx, const Invocation *invocation) {
    Operands operands = split_operands(cx, invocation);
    Inputs *inputs = NEW(cx, Inputs);
    inputs->missing = missing_flag(cx, invocation);
    inputs->unsized_model = read_unsized_model(cx, invocation->operands.items[0],
                                               &invocation->settings.model, operands.export_name);
    inputs->arguments = unsized_model_arguments(cx, inputs->unsized_model);
    return inputs;
}

RunRequest settle_request(Context *cx, Inputs *inputs, LengthUse lengths) {
    settle_from_given(cx, inputs);
    spread_empty_lists(cx, inputs);
    int64_t otherwise = lengths == LENGTHS_FIXED_OR_DRAWN ? ROWS_TO_DRAW : -1;
    infer_lengths(cx, inputs, given_leaves(cx, inputs), otherwise);
    check_names_in_operands(cx, inputs, NULL);
    check_names_in_files(cx, inputs);
    check_arguments(cx, inputs, lengths == LENGTHS_FIXED_FOR_BATCHES);

    const Program *program = load_unsized_model(cx, inputs->unsized_model);
    const Export *export = find_export(cx, program, unsized_model_name(inputs->unsized_model));
    check_names_in_operands(cx, inputs, export);
    if (lengths != LENGTHS_OPEN) fix_lengths(cx, inputs, export, otherwise);
    if (inputs->unsized_model->options.fixed_lengths.count) {
        program = load_unsized_model(cx, inputs->unsized_model);
        export = find_export(cx, program, export->name);
    }
    return (RunRequest){program, export, inputs};
}

RunRequest read_request(Context *cx, const Invocation *invocation, LengthUse lengths) {
    Inputs *inputs = open_inputs(cx, invocation);
    read_inputs(cx, inputs, invocation, split_operands(cx, invocation));
    return settle_request(cx, inputs, lengths);
}

int64_t longest_length(Context *cx, const RunRequest *request) {
    int64_t longest = 0;
    FOR_EACH(port, request->export->arguments) {
        if (!length_capacity(request->export, port.name)) continue;
        int64_t rows = given_length(cx, request->inputs, port.name);
        if (rows > longest) longest = rows;
    }
    return longest;
}

void bind_lengths(Context *cx, const RunRequest *request, const Callable *callable) {
    FOR_EACH(name, callable->lengths) {
        int64_t rows = given_length(cx, request->inputs, name);
        if (rows >= 0) set_length(cx, callable, name, rows);
    }
}

NamedArrays bind_inputs(Context *cx, const RunRequest *request, NamedArrays leaves) {
    NamedArrays missing = {0};
    FOR_EACH(leaf, leaves) {
        const GivenInput *given = name_get(&request->inputs->by_name, leaf.name);
        if (!given) {
            PUSH(cx, missing, leaf);
            continue;
        }
        Type type = leaf.array.type;
        check_shape(cx, request->inputs, given, type);
        Array value = {with_dtype(given->fills ? given->array.type : type, given->array.type.dtype),
                       given->array.data};
        value = convert_array(cx, value, type.dtype, describe(cx, given));
        for (size_t done = 0; done < array_bytes(type); done += array_bytes(value.type))
            memcpy((char *)leaf.array.data + done, value.data, array_bytes(value.type));
    }
    return missing;
}

Array input_with_all_rows(Context *cx, const RunRequest *request, Leaf argument) {
    const GivenInput *given = name_get(&request->inputs->by_name, argument.path);
    Type type = type_for_batches(cx, given, argument.type);
    check_shape(cx, request->inputs, given, type);
    Array array = {with_dtype(type, given->array.type.dtype), given->array.data};
    if (!same_shape(type, argument.type))
        check_convertible(cx, array, type.dtype, describe(cx, given));
    return array;
}

void refuse_missing(Context *cx, const RunRequest *request, NamedArrays missing) {
    Leaves leaves = {0};
    FOR_EACH(leaf, missing) PUSH(cx, leaves, (Leaf){leaf.name, .type = leaf.array.type});
    if (leaves.items) fail_missing(cx, request->inputs, leaves, "or use --inputs or --data");
}

bool gives_cotangent(const RunRequest *request) {
    FOR_EACH(given, request->inputs->values)
        if (given->provenance == FROM_OPERAND && !find_argument(request->inputs, given->name))
            return true;
    return false;
}
