#include "diff/shrink.h"

#include <string.h>

typedef enum { EDIT_DROP, EDIT_ZERO, EDIT_COUNT } ScriptEdit;

static Choices edited(Context *cx, Choices choices, ScriptEdit edit, int first, int count) {
    Choices script = {0};
    FOR_EACH_INDEXED(i, choice, choices) {
        bool is_edited = i >= first && i < first + count;
        if (!is_edited || edit == EDIT_ZERO) PUSH(cx, script, is_edited ? 0 : choice);
    }
    return script;
}

RandomModel shrink_model(Context *cx, RandomModel model, StillFails *still_fails, void *state) {
    for (size_t before = SIZE_MAX; strlen(model.rolled) < before;) {
        before = strlen(model.rolled);
        for (int count = model.choices.count / 2; count > 0; count = count * 2 / 3)
            for (int first = 0; first < model.choices.count; first += 1 + count / 4)
                for (ScriptEdit edit = EDIT_DROP; edit < EDIT_COUNT; edit++) {
                    Choices script = edited(cx, model.choices, edit, first, count);
                    RandomModel smaller = random_model(cx, 0, &script);
                    if (strlen(smaller.rolled) < strlen(model.rolled) &&
                        still_fails(&script, state))
                        model = smaller;
                }
    }
    return model;
}
