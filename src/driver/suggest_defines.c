#include "driver/suggest_defines.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* Each try reads the model again. */
enum { MOST_CONSTS_TRIED = 32 };

typedef struct {
    UnsizedModel unsized_model;
    Leaves given, arguments;
} DefineTrial;

static void find_arguments(Context *cx, void *state) {
    DefineTrial *trial = state;
    trial->arguments = unsized_model_arguments(cx, &trial->unsized_model);
}

/* One axis of one of the given leaves. */
typedef struct {
    int leaf, axis;
    int64_t expected, found;
} ShapeMismatch;

static const ShapeMismatch ALL_FIT = {.leaf = INT32_MAX}, BROKEN = {.leaf = -1};

static ShapeMismatch compare_shapes(Leaves given, Leaves arguments) {
    FOR_EACH_INDEXED(leaf_index, leaf, given) {
        FOR_EACH(argument, arguments) {
            if (strcmp(argument.path, leaf.path) != 0) continue;
            if (argument.type.rank != leaf.type.rank) return BROKEN;
            for (int axis = 0; axis < leaf.type.rank; axis++) {
                ShapeMismatch mismatch = {leaf_index, axis, argument.type.dims[axis],
                                          leaf.type.dims[axis]};
                if (mismatch.expected >= 0 && mismatch.expected != mismatch.found) return mismatch;
            }
        }
    }
    return ALL_FIT;
}

static ShapeMismatch first_mismatch(DefineTrial trial) {
    Context scratch = {0};
    bool is_sound = context_try(&scratch, find_arguments, &trial);
    ShapeMismatch mismatch = is_sound ? compare_shapes(trial.given, trial.arguments) : BROKEN;
    context_release(&scratch);
    return mismatch;
}

static DefineTrial with_value(Context *cx, DefineTrial trial, const char *name, int64_t value) {
    trial.unsized_model.options.defines.capacity = trial.unsized_model.options.defines.count;
    PUSH(cx, trial.unsized_model.options.defines, (Define){name, format(cx, "%" PRId64, value)});
    return trial;
}

static bool is_later(ShapeMismatch a, ShapeMismatch b) {
    return a.leaf > b.leaf || (a.leaf == b.leaf && a.axis > b.axis);
}

/* Sets the const, if that mends the mismatch and breaks nothing before it. The guesses cover sizes
 * such as N, N + 1 and 2 * N. */
static bool fix_mismatch_with(Context *cx, DefineTrial *trial, const char *name,
                              ShapeMismatch mismatch) {
    int64_t size = mismatch.found;
    DefineTrial changed = with_value(cx, *trial, name, size);
    ShapeMismatch left = first_mismatch(changed);
    bool is_same_place = left.leaf == mismatch.leaf && left.axis == mismatch.axis;
    if (is_same_place && left.expected > 0 && left.expected != mismatch.expected) {
        changed = with_value(cx, *trial, name, size - (left.expected - size));
        if (!is_later(first_mismatch(changed), mismatch))
            changed = with_value(cx, *trial, name, size * size / left.expected);
        left = first_mismatch(changed);
    }
    if (is_later(left, mismatch)) *trial = changed;
    return is_later(left, mismatch);
}

static bool fix_mismatch(Context *cx, DefineTrial *trial, SessionNames consts,
                         ShapeMismatch mismatch) {
    int tried = 0;
    FOR_EACH(name, consts) {
        bool is_whole = !strcmp(name.description, "i32") || !strcmp(name.description, "i64");
        if (is_whole && tried++ < MOST_CONSTS_TRIED &&
            fix_mismatch_with(cx, trial, name.name, mismatch))
            return true;
    }
    return false;
}

Strings suggest_defines(Context *cx, const UnsizedModel *unsized_model, Leaves given) {
    DefineTrial trial = {.unsized_model = *unsized_model, .given = given};
    SessionNames consts = unsized_model_consts(cx, unsized_model);
    Strings defines = {0};
    for (ShapeMismatch mismatch; (mismatch = first_mismatch(trial)).leaf != ALL_FIT.leaf;) {
        if (mismatch.leaf == BROKEN.leaf || !fix_mismatch(cx, &trial, consts, mismatch))
            return (Strings){0};
        Define define = LAST(trial.unsized_model.options.defines);
        PUSH(cx, defines, format(cx, "%s=%s", define.name, define.value));
    }
    return defines;
}
