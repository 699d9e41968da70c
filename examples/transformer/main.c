/* Teaches transformer.gd to finish palindromes: after 3141592 comes 951413.
 *
 *     gradc build transformer.gd --target native
 *     cc -O2 -march=native main.c transformer.c -lm && ./a.out
 */
#include "transformer.h"

#include <stdio.h>
#include <stdlib.h>

enum { BATCH = TRANSFORMER_BATCH, LENGTH = TRANSFORMER_LENGTH, MIDDLE = LENGTH / 2, STEPS = 300 };

static transformer_Trainer trainer;
static int32_t texts[BATCH * (LENGTH + 1)];

static union {
    transformer_init_workspace init;
    transformer_train_workspace train;
    transformer_predict_workspace predict;
} workspace;

static void draw_palindromes(void) {
    for (size_t row = 0; row < BATCH; row++) {
        int32_t *text = &texts[row * (LENGTH + 1)];
        for (int i = 0; i <= MIDDLE; i++)
            text[i] = text[LENGTH - i] = (int32_t)(random() % TRANSFORMER_TOKENS);
    }
}

/* Only the second half of a palindrome can be foreseen. */
static double percent_foreseen(void) {
    int32_t next[BATCH * LENGTH];
    if (transformer_predict(&workspace.predict, &trainer.model, texts, next) != TRANSFORMER_OK)
        return 0;
    int right = 0;
    for (int row = 0; row < BATCH; row++)
        for (int i = MIDDLE; i < LENGTH; i++)
            right += next[row * LENGTH + i] == texts[row * (LENGTH + 1) + i + 1];
    return 100.0 * right / (BATCH * (LENGTH - MIDDLE));
}

int main(void) {
    transformer_init(&workspace.init, 1, &trainer);
    for (int step = 0; step < STEPS; step++) {
        draw_palindromes();
        float loss;
        if (transformer_train(&workspace.train, &trainer, texts, 0.005f, &loss) != TRANSFORMER_OK)
            return 1;
        if (step % 50 == 0) printf("step %3d   loss %.3f\n", step, loss);
    }
    draw_palindromes();
    double percent = percent_foreseen();
    printf("%.0f%% of the second halves of new palindromes are right\n", percent);
    return percent < 95;
}
