/* Trains classifier.gd on the Fashion-MNIST files in a folder. `make demo` builds and runs it. */
#include "classifier.h"
#include "images.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EPOCHS = 8, BUILT_IN_TRAINING = 20000, BUILT_IN_TEST = 2000 };
static const float FIRST_RATE = 0.2f;

static classifier_Net net;

/* One call runs at a time, so the workspaces can share their memory. */
static union {
    classifier_init_workspace init;
    classifier_train_workspace train;
    classifier_classify_workspace classify;
} workspace;

static void shuffle(int *order, int count) {
    for (int i = 0; i < count; i++) {
        long other = random() % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static float train_batch(Images images, const int *chosen, float rate) {
    static uint8_t pixels[CLASSIFIER_BATCH * IMAGE_PIXELS], labels[CLASSIFIER_BATCH];
    for (size_t i = 0; i < CLASSIFIER_BATCH; i++) {
        memcpy(&pixels[i * IMAGE_PIXELS], images.pixels[chosen[i]], IMAGE_PIXELS);
        labels[i] = images.labels[chosen[i]];
    }
    float loss;
    if (classifier_train(&workspace.train, &net, pixels, labels, rate, &loss) != CLASSIFIER_OK)
        errx(1, "a label is out of range");
    return loss;
}

/* The rate falls in a straight line, to zero at the end of the last epoch. */
static void train(Images images) {
    int batches = images.count / CLASSIFIER_BATCH;
    if (batches == 0) errx(1, "training needs at least %d images", CLASSIFIER_BATCH);
    int *order = calloc(images.count, sizeof *order);
    if (!order) errx(1, "out of memory");
    clock_t start = clock();
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        shuffle(order, images.count);
        double total = 0;
        for (int batch = 0; batch < batches; batch++) {
            float done = (float)(epoch * batches + batch) / (float)(EPOCHS * batches);
            const int *chosen = &order[(size_t)batch * CLASSIFIER_BATCH];
            total += train_batch(images, chosen, FIRST_RATE * (1 - done));
        }
        printf("epoch %d of %d   loss %.4f   %.1f s\n", epoch + 1, EPOCHS, total / batches,
               (double)(clock() - start) / CLOCKS_PER_SEC);
        fflush(stdout);
    }
    free(order);
}

static double percent_right(Images images) {
    int right = 0;
    for (int i = 0; i < images.count; i++) {
        int32_t label;
        classifier_classify(&workspace.classify, &net, images.pixels[i], &label);
        right += label == images.labels[i];
    }
    return 100.0 * right / images.count;
}

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "give one argument: the folder of Fashion-MNIST's files");
    const char *folder = argv[1];
    bool has_data = has_images(folder, "train");
    Images training = has_data ? read_images(folder, "train") : draw_digits(BUILT_IN_TRAINING);
    Images test = has_data ? read_images(folder, "t10k") : draw_digits(BUILT_IN_TEST);
    if (has_data)
        printf("Training on the %d images in %s\n", training.count, folder);
    else
        printf("Fashion-MNIST is not in %s. To get it:\n"
               "    sudo apt install dataset-fashion-mnist\n"
               "or put the four files of github.com/zalandoresearch/fashion-mnist in a folder:\n"
               "    make demo FASHION_MNIST=FOLDER\n"
               "Training on %d built-in images of digits instead\n",
               folder, training.count);

    classifier_init(&workspace.init, 1, &net);
    train(training);
    printf("test accuracy %.1f%%\n", percent_right(test));
    free_images(training);
    free_images(test);
    return 0;
}
