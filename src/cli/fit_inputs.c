#include "cli/fit_inputs.h"

#include "graph/instrument.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const GivenInput *given_for(const RunRequest *request, const char *name) {
    return name_get(&request->inputs->by_name, name);
}

static const char *guess_text(Context *cx, Leaf leaf) {
    if (!leaf.type.rank) return format(cx, "%s=1", leaf.path);
    const char *shape = strchr(type_text(cx, leaf.type), '[');
    if (leaf.type.rank > 1) return format(cx, "'%s=0.05 * randn(%s, seed = 1)'", leaf.path, shape);
    if (leaf.type.dims[0] > 4) return format(cx, "'%s=ones(%s)'", leaf.path, shape);
    Strings ones = {0};
    while (ones.count < leaf.type.dims[0]) PUSH(cx, ones, "1");
    return format(cx, "'%s=[%s]'", leaf.path, join(cx, ones, ", "));
}

void require_start(Context *cx, const RunRequest *request) {
    enum { MOST_LISTED = 8 };
    Leaves params = marked_leaves(cx, request->export, MARK_PARAM);
    Strings names = {0}, guesses = {0};
    FOR_EACH(leaf, params) {
        if (given_for(request, leaf.path) || names.count > MOST_LISTED) continue;
        bool is_listed_name = names.count < MOST_LISTED;
        PUSH(cx, names, is_listed_name ? leaf.path : "...");
        PUSH(cx, guesses, is_listed_name ? guess_text(cx, leaf) : "...");
    }
    if (names.count)
        fail_at(cx, NOWHERE,
                "missing start value for %s\nhelp: a fit goes downhill from your guess, as in %s",
                join(cx, names, ", "), join(cx, guesses, " "));
}

static bool is_param(Context *cx, const Export *export, const char *path) {
    Leaves params = marked_leaves(cx, export, MARK_PARAM);
    FOR_EACH(leaf, params)
        if (strcmp(leaf.path, path) == 0) return true;
    return false;
}

Batches find_batches(Context *cx, const RunRequest *request, bool may_be_fewer) {
    Batches batches = {.rows = 1, .size = 1};
    const char *first = NULL;
    Leaves leaves = leaves_of_ports(cx, request->export->arguments);
    FOR_EACH_INDEXED(position, leaf, leaves) {
        if (!leaf.type.rank || !given_for(request, leaf.path)) continue;
        if (is_param(cx, request->export, leaf.path)) continue;
        Array all = input_with_all_rows(cx, request, leaf);
        int64_t rows = all.type.dims[0], size = leaf.type.dims[0];
        if (!rows || !size || rows == size || (rows < size && !may_be_fewer)) continue;
        if (first && (rows != batches.rows || size != batches.size))
            fail_at(cx, NOWHERE,
                    "the inputs do not make batches together: '%s' has %" PRId64
                    " rows and takes %" PRId64 " at a time, but '%s' has %" PRId64
                    " and takes %" PRId64,
                    first, batches.rows, batches.size, leaf.path, rows, size);
        first = leaf.path;
        batches.rows = rows;
        batches.size = size;
        PUSH(cx, batches.inputs, (BatchedInput){position, all});
    }
    return batches;
}

const Callable *compile_and_bind(Context *cx, const RunRequest *request, const Export *export,
                                 const Batches *batches, CallOptions options) {
    const Callable *callable = compile_callable(cx, request->program, export, &options);
    NamedArrays whole = {0};
    int count = request->export->graph->inputs.count, next = 0;
    for (int i = 0; i < count; i++) {
        if (next < batches->inputs.count && batches->inputs.items[next].argument == i)
            next++;
        else
            PUSH(cx, whole, callable->arguments.items[i]);
    }
    refuse_missing(cx, request, bind_inputs(cx, request, whole));
    return callable;
}

/* An empty one is `otherwise`. */
static bool read_bound(const char *text, char end, double otherwise, double *bound) {
    char *after;
    *bound = strtod(text, &after);
    if (after == text) *bound = otherwise;
    return after[strspn(after, " ")] == end && !isnan(*bound);
}

/* The nearest value of that type which is no further out, unless that is past `other`. */
static double rounded_inwards(double bound, double other, DType dtype) {
    if (dtype == F64) return bound;
    float near = (float)bound;
    bool is_outside = bound < other ? near < bound : near > bound;
    float inner = is_outside ? nextafterf(near, (float)other) : near;
    return (bound < other ? inner > other : inner < other) ? near : inner;
}

/* The unknowns of `block` that "net", "net.w", "net.w[1]" or "net.w[1, 2]" names. */
static bool find_named(FitBlock block, const char *name, int *first, int *count) {
    *first = block.first;
    *count = block.count;
    if (is_field_of(block.name, name)) return true;
    if (strncmp(name, block.name, strlen(block.name)) != 0) return false;
    const char *at = name + strlen(block.name);
    if (!*at) return true;
    for (int axis = 0; axis < block.type.rank && *at == (axis ? ',' : '['); axis++) {
        char *after;
        long index = strtol(at + 1, &after, 10);
        if (after == at + 1 || index < 0 || index >= block.type.dims[axis]) return false;
        *count /= (int)block.type.dims[axis];
        *first += (int)index * *count;
        at = after;
    }
    return at > name + strlen(block.name) && strcmp(at, "]") == 0;
}

static void confine_named(Context *cx, Fit *fit, const char *name, double low, double high) {
    Strings params = {0};
    bool is_found = false;
    FOR_EACH(block, fit->blocks) {
        PUSH(cx, params, format(cx, "%s: %s", block.name, type_text(cx, block.type)));
        int first, count;
        if (!find_named(block, name, &first, &count)) continue;
        is_found = true;
        for (int j = first; j < first + count; j++) {
            fit->low[j] = rounded_inwards(low, high, block.type.dtype);
            fit->high[j] = rounded_inwards(high, low, block.type.dtype);
        }
    }
    if (!is_found)
        fail_at(cx, NOWHERE,
                "--bounds names '%s', which is no parameter or element of one\n"
                "note: the parameters are %s",
                name, join(cx, params, ", "));
}

void read_bounds(Context *cx, const Invocation *invocation, Fit *fit) {
    Strings all = flag_values(cx, invocation, "--bounds");
    FOR_EACH(text, all) {
        const char *equals = strchr(text, '='), *colon = equals ? strchr(equals, ':') : NULL;
        double low, high;
        if (!colon || !read_bound(equals + 1, ':', -INFINITY, &low) ||
            !read_bound(colon + 1, '\0', INFINITY, &high))
            fail_usage(invocation,
                       "--bounds takes NAME=LOW:HIGH, such as k=0:10, k=0: or 'p[1]=:5', not '%s'",
                       text);
        if (low > high || low == INFINITY || high == -INFINITY)
            fail_usage(invocation, "--bounds %s leaves no value: the lower bound comes first",
                       text);
        confine_named(cx, fit, copy_string(cx, text, (size_t)(equals - text)), low, high);
    }
}

static void read_test_rows(Context *cx, Inputs *inputs, const char *text) {
    const char *equals = strchr(text, '=');
    const char *name = equals ? copy_string(cx, text, (size_t)(equals - text)) : "";
    if (equals && (find_argument(inputs, name) || first_field(inputs, name)))
        read_operand(cx, inputs, name, equals + 1);
    else if (has_extension(text, ".npy"))
        fail_at(cx, NOWHERE,
                "--test cannot tell which argument '%s' is for\nhelp: write --test NAME=FILE.npy "
                "for each of the arguments that have rows",
                text);
    else if (is_folder(text) || has_extension(text, ".npz"))
        read_collection(cx, inputs, text, NULL);
    else
        read_data(cx, inputs, text, (Strings){0});
}

static int64_t rows_in_file(const GivenInput *given) {
    return given && given->path && given->array.type.rank ? given->array.type.dims[0] : -1;
}

/* To test on new x and the old y would give a figure, and a wrong one. */
static void require_all_columns(Context *cx, const RunRequest *training, const Inputs *test) {
    const char *replaced = NULL;
    FOR_EACH(leaf, test->arguments)
        if (name_get(&test->by_name, leaf.path) && !is_param(cx, training->export, leaf.path) &&
            leaf.type.rank && !replaced)
            replaced = leaf.path;
    if (!replaced) fail_at(cx, NOWHERE, "--test gives rows for no argument");
    int64_t rows = rows_in_file(given_for(training, replaced));
    FOR_EACH(leaf, test->arguments)
        if (rows >= 0 && rows_in_file(given_for(training, leaf.path)) == rows &&
            !name_get(&test->by_name, leaf.path) && !is_param(cx, training->export, leaf.path))
            fail_at(cx, NOWHERE, "--test gives rows for '%s', but none for '%s'", replaced,
                    leaf.path);
}

RunRequest read_test_request(Context *cx, const Invocation *invocation,
                             const RunRequest *training) {
    Inputs *inputs = open_inputs(cx, invocation);
    inputs->has_read_standard_input = training->inputs->has_read_standard_input;
    Strings sources = flag_values(cx, invocation, "--test");
    FOR_EACH(text, sources) read_test_rows(cx, inputs, text);
    require_all_columns(cx, training, inputs);
    FOR_EACH(leaf, inputs->arguments) {
        const GivenInput *given = given_for(training, leaf.path);
        if (given && !given->is_inferred && !name_get(&inputs->by_name, leaf.path))
            give(cx, inputs, *given);
    }
    RunRequest test = settle_request(cx, inputs, LENGTHS_FIXED_FOR_BATCHES);
    Leaves fitted = marked_leaves(cx, training->export, MARK_PARAM);
    Leaves tested = marked_leaves(cx, test.export, MARK_PARAM);
    FOR_EACH_INDEXED(i, leaf, fitted)
        if (!same_type(leaf.type, tested.items[i].type))
            fail_at(cx, NOWHERE, "the parameter '%s' is %s, but the rows of --test need %s",
                    leaf.path, type_text(cx, leaf.type), type_text(cx, tested.items[i].type));
    return test;
}
