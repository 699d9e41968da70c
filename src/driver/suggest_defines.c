#include "driver/suggest_defines.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* Each try reads the model again. */
enum { MOST_CONSTS_TRIED = 32 };

typedef struct {
    Outline outline;
    Leaves given, arguments;
} DefineTrial;

static void find_arguments(Context *cx, void *state) {
    DefineTrial *trial = state;
    trial->arguments = outline_arguments(cx, &trial->outline);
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
                ShapeMismatch misfit = {leaf_index, axis, argument.type.dims[axis],
                                        leaf.type.dims[axis]};
                if (misfit.expected >= 0 && misfit.expected != misfit.found) return misfit;
            }
        }
    }
    return ALL_FIT;
}

static ShapeMismatch first_misfit(DefineTrial trial) {
    Context scratch = {0};
    bool is_sound = context_try(&scratch, find_arguments, &trial);
    ShapeMismatch misfit = is_sound ? compare_shapes(trial.given, trial.arguments) : BROKEN;
    context_release(&scratch);
    return misfit;
}

static DefineTrial with_value(Context *cx, DefineTrial trial, const char *name, int64_t value) {
    trial.outline.options.defines.capacity = trial.outline.options.defines.count;
    PUSH(cx, trial.outline.options.defines, (Define){name, format(cx, "%" PRId64, value)});
    return trial;
}

static bool is_later(ShapeMismatch a, ShapeMismatch b) {
    return a.leaf > b.leaf || (a.leaf == b.leaf && a.axis > b.axis);
}

/* Sets the const, if that mends the misfit and breaks nothing before it. The guesses cover sizes
 * such as N, N + 1 and 2 * N. */
static bool mend_with(Context *cx, DefineTrial *trial, const char *name, ShapeMismatch misfit) {
    int64_t size = misfit.found;
    DefineTrial changed = with_value(cx, *trial, name, size);
    ShapeMismatch left = first_misfit(changed);
    bool is_same_place = left.leaf == misfit.leaf && left.axis == misfit.axis;
    if (is_same_place && left.expected > 0 && left.expected != misfit.expected) {
        changed = with_value(cx, *trial, name, size - (left.expected - size));
        if (!is_later(first_misfit(changed), misfit))
            changed = with_value(cx, *trial, name, size * size / left.expected);
        left = first_misfit(changed);
    }
    if (is_later(left, misfit)) *trial = changed;
    return is_later(left, misfit);
}

static bool mend(Context *cx, DefineTrial *trial, SessionNames consts, ShapeMismatch misfit) {
    int tried = 0;
    FOR_EACH(name, consts) {
        bool is_whole = !strcmp(name.description, "i32") || !strcmp(name.description, "i64");
        if (is_whole && tried++ < MOST_CONSTS_TRIED && mend_with(cx, trial, name.name, misfit))
            return true;
    }
    return false;
}

Strings resizing_defines(Context *cx, const Outline *outline, Leaves given) {
    DefineTrial trial = {.outline = *outline, .given = given};
    SessionNames consts = outline_consts(cx, outline);
    Strings defines = {0};
    for (ShapeMismatch misfit; (misfit = first_misfit(trial)).leaf != ALL_FIT.leaf;) {
        if (misfit.leaf == BROKEN.leaf || !mend(cx, &trial, consts, misfit)) return (Strings){0};
        Define define = LAST(trial.outline.options.defines);
        PUSH(cx, defines, format(cx, "%s=%s", define.name, define.value));
    }
    return defines;
}
