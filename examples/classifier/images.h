/* Labelled 28 x 28 grey images in ten classes. */
#ifndef IMAGES_H
#define IMAGES_H

#include <stdbool.h>
#include <stdint.h>

enum { IMAGE_SIDE = 28, IMAGE_PIXELS = IMAGE_SIDE * IMAGE_SIDE, IMAGE_CLASSES = 10 };

typedef struct {
    int count;
    uint8_t (*pixels)[IMAGE_PIXELS];
    uint8_t *labels;
} Images;

/* `part` is "train" or "t10k", as in MNIST's file names. The files may be compressed or not. */
bool has_images(const char *folder, const char *part);
/* Exits with a message if a file is missing or damaged. */
Images read_images(const char *folder, const char *part);

/* Noisy seven-segment digits, for a machine with no data. */
Images draw_digits(int count);

void free_images(Images images);

#endif
