#include "images.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { IDX_LABELS = 0x801, IDX_IMAGES = 0x803, MOST_IMAGES = 1000000 };

typedef struct {
    char path[PATH_MAX];
    gzFile stream;
} File;

static Images new_images(int count) {
    Images images = {count, calloc(count, IMAGE_PIXELS), calloc(count, 1)};
    if (!images.pixels || !images.labels) errx(1, "no memory for %d images", count);
    return images;
}

void free_images(Images images) {
    free(images.pixels);
    free(images.labels);
}

static bool find_file(File *file, const char *folder, const char *part, const char *kind) {
    snprintf(file->path, sizeof file->path, "%s/%s-%s-ubyte", folder, part, kind);
    if (access(file->path, F_OK) == 0) return true;
    snprintf(file->path, sizeof file->path, "%s/%s-%s-ubyte.gz", folder, part, kind);
    return access(file->path, F_OK) == 0;
}

static void read_bytes(File *file, void *bytes, int count) {
    if (gzread(file->stream, bytes, count) != count)
        errx(1, "%s is damaged or cut short", file->path);
}

static uint32_t read_number(File *file) {
    uint8_t bytes[4];
    read_bytes(file, bytes, sizeof bytes);
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/* Returns the number of items that the header announces. */
static int open_idx(File *file, const char *folder, const char *part, uint32_t magic) {
    find_file(file, folder, part, magic == IDX_IMAGES ? "images-idx3" : "labels-idx1");
    file->stream = gzopen(file->path, "rb");
    if (!file->stream) err(1, "%s", file->path);
    if (read_number(file) != magic) errx(1, "%s is not in MNIST's format", file->path);
    uint32_t count = read_number(file);
    if (count < 1 || count > MOST_IMAGES)
        errx(1, "%s holds %u items, not 1 to %d", file->path, count, MOST_IMAGES);
    return (int)count;
}

bool has_images(const char *folder, const char *part) {
    File file;
    return find_file(&file, folder, part, "images-idx3");
}

Images read_images(const char *folder, const char *part) {
    File pixels, labels;
    int count = open_idx(&pixels, folder, part, IDX_IMAGES);
    uint32_t height = read_number(&pixels), width = read_number(&pixels);
    if (height != IMAGE_SIDE || width != IMAGE_SIDE)
        errx(1, "%s holds images of %u x %u, not 28 x 28", pixels.path, height, width);
    if (open_idx(&labels, folder, part, IDX_LABELS) != count)
        errx(1, "%s does not have one label for each of the %d images", labels.path, count);

    Images images = new_images(count);
    read_bytes(&pixels, images.pixels, count * IMAGE_PIXELS);
    read_bytes(&labels, images.labels, count);
    for (int i = 0; i < count; i++)
        if (images.labels[i] >= IMAGE_CLASSES)
            errx(1, "%s holds the label %d, not one of 0 to 9", labels.path, images.labels[i]);
    gzclose(pixels.stream);
    gzclose(labels.stream);
    return images;
}

static void draw_digit(uint8_t *pixels, int digit) {
    static const struct {
        int left, top, width, height;
    } segments[] = {{0, 0, 12, 3}, {9, 0, 3, 11}, {9, 8, 3, 11}, {0, 16, 12, 3},
                    {0, 8, 3, 11}, {0, 0, 3, 11}, {0, 8, 12, 3}};
    static const char *const lit[] = {"abcdef", "bc",     "abdeg", "abcdg",   "bcfg",
                                      "acdfg",  "acdefg", "abc",   "abcdefg", "abcdfg"};
    for (int i = 0; i < IMAGE_PIXELS; i++) pixels[i] = random() % 128;
    long left = 4 + random() % 9, top = 1 + random() % 8;
    for (const char *name = lit[digit]; *name; name++) {
        int s = *name - 'a';
        uint8_t *corner = &pixels[(top + segments[s].top) * IMAGE_SIDE + left + segments[s].left];
        for (int y = 0; y < segments[s].height; y++)
            for (int x = 0; x < segments[s].width; x++)
                corner[y * IMAGE_SIDE + x] = 128 + random() % 128;
    }
}

Images draw_digits(int count) {
    Images images = new_images(count);
    for (int i = 0; i < count; i++) {
        images.labels[i] = i % IMAGE_CLASSES;
        draw_digit(images.pixels[i], images.labels[i]);
    }
    return images;
}
