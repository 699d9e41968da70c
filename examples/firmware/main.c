/* Learns Fashion-MNIST from the weights that learner.gd starts with. The pictures arrive one at a
 * time from the host's files, as they would from a camera. */
#include "board.h"
#include "learner.h"

#ifndef STEPS
#define STEPS 30000
#endif
#ifndef TESTS
#define TESTS 10000
#endif
enum { IMAGES_HEADER = 16, LABELS_HEADER = 8 };

typedef struct {
    int images, labels;
} Stream;

static learner_Net net;
static uint8_t picture[LEARNER_SIDE * LEARNER_SIDE];
static uint8_t label;

/* No two functions run at once, so they can share their memory. */
static union {
    learner_start_workspace start;
    learner_classify_workspace classify;
    learner_learn_workspace learn;
} memory;

static bool open_stream(Stream *stream, const char *images, const char *labels) {
    *stream = (Stream){board_open(images), board_open(labels)};
    return stream->images >= 0 && board_read(stream->images, picture, IMAGES_HEADER) &&
           stream->labels >= 0 && board_read(stream->labels, picture, LABELS_HEADER);
}

static bool next_picture(Stream stream) {
    return board_read(stream.images, picture, sizeof picture) &&
           board_read(stream.labels, &label, 1);
}

static void report(const char *before, uint32_t number, const char *after) {
    board_print(before);
    board_print_number(number);
    board_print(after);
}

static bool report_accuracy(const char *title) {
    Stream stream;
    if (!open_stream(&stream, "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")) return false;
    uint32_t right = 0;
    for (int i = 0; i < TESTS; i++) {
        int32_t guess;
        if (!next_picture(stream) || learner_classify(&memory.classify, &net, picture, &guess))
            return false;
        right += guess == label;
    }
    uint32_t per_mille = (right * 1000 + TESTS / 2) / TESTS;
    report(title, per_mille / 10, ".");
    report("", per_mille % 10, "%\n");
    return true;
}

static bool train(void) {
    Stream stream;
    if (!open_stream(&stream, "train-images-idx3-ubyte", "train-labels-idx1-ubyte")) return false;
    uint32_t most_instructions = 0;
    board_paint_stack();
    for (int step = 0; step < STEPS; step++) {
        if (!next_picture(stream)) return false;
        float rate = 0.03F * (float)(STEPS - step) / STEPS;
        float loss;
        board_start_counting();
        if (learner_learn(&memory.learn, &net, picture, label, rate, &loss)) return false;
        uint32_t instructions = board_instructions();
        if (instructions > most_instructions) most_instructions = instructions;
    }
    uint32_t stack = board_stack_used();
    report("learnt from ", STEPS, " pictures, ");
    report("in at most ", most_instructions, " instructions each\n");
    report("RAM ", board_ram_bytes() + stack, " bytes: ");
    report("weights ", sizeof net, ", ");
    report("workspace ", sizeof memory, ", ");
    report("stack ", stack, ", ");
    report("the rest ", board_ram_bytes() - sizeof net - sizeof memory, "\n");
    report("flash ", board_flash_bytes(), " bytes\n");
    return true;
}

int board_main(void) {
    if (learner_start(&memory.start, 1, &net) == LEARNER_OK &&
        report_accuracy("test accuracy before ") && train() &&
        report_accuracy("test accuracy after "))
        return 0;
    board_print("error: the Fashion-MNIST files are missing, too short or hold a bad label\n");
    return 1;
}
