#include "cli/plot.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { PLOT_ROWS = 8, DOT_ROWS = 4 * PLOT_ROWS, LABEL_WIDTH = 10 };

typedef struct {
    double low, high;
    unsigned char cells[PLOT_ROWS][PLOT_COLUMNS]; /* each a character's eight dots */
} Canvas;

/* From the top. Halving first keeps the range of huge values finite. */
static int dot_row(const Canvas *canvas, double value) {
    double range = canvas->high / 2 - canvas->low / 2;
    double share = range > 0 ? (canvas->high / 2 - value / 2) / range : 0.5;
    return (int)lround(share * (DOT_ROWS - 1));
}

static void draw_stroke(Canvas *canvas, int column, int from, int to) {
    static const unsigned char DOTS[4][2] = {
        {0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    for (int row = from < to ? from : to; row <= (from < to ? to : from); row++)
        canvas->cells[row / 4][column / 2] |= DOTS[row % 4][column % 2];
}

/* Each sample reaches halfway to its neighbours. */
static void draw_curve(Canvas *canvas, const double *samples) {
    for (int i = 0; i < PLOT_SAMPLES; i++) {
        if (!isfinite(samples[i])) continue;
        int row = dot_row(canvas, samples[i]);
        for (int j = i - 1; j <= i + 1; j++)
            if (j >= 0 && j < PLOT_SAMPLES && isfinite(samples[j]))
                draw_stroke(canvas, i, row, row + (dot_row(canvas, samples[j]) - row) / 2);
    }
}

static void print_label(const Canvas *canvas, int row) {
    bool is_flat = canvas->low == canvas->high;
    double label = NAN;
    if (is_flat ? row == PLOT_ROWS / 2 : row == 0)
        label = canvas->high;
    else if (!is_flat && row == PLOT_ROWS - 1)
        label = canvas->low;
    else if (canvas->low < 0 && canvas->high > 0 && row == dot_row(canvas, 0) / 4)
        label = 0;
    if (isnan(label))
        printf("%*s │", LABEL_WIDTH, "");
    else
        printf("%*.4g ┤", LABEL_WIDTH, label);
}

static void print_cells(const unsigned char *cells) {
    int count = PLOT_COLUMNS;
    while (count && !cells[count - 1]) count--;
    for (int i = 0; i < count; i++) {
        if (cells[i]) /* U+2800 and up, in UTF-8 */
            printf("\xE2%c%c", 0xA0 | cells[i] >> 6, 0x80 | (cells[i] & 0x3F));
        else
            putchar(' ');
    }
    putchar('\n');
}

void print_plot(const char *title, const double samples[PLOT_SAMPLES]) {
    Canvas canvas = {.low = INFINITY, .high = -INFINITY};
    for (int i = 0; i < PLOT_SAMPLES; i++) {
        if (!isfinite(samples[i])) continue;
        canvas.low = fmin(canvas.low, samples[i]);
        canvas.high = fmax(canvas.high, samples[i]);
    }
    if (canvas.low > canvas.high) {
        printf("%s is not finite anywhere in this range\n", title);
        return;
    }
    draw_curve(&canvas, samples);
    printf("%s\n", title);
    for (int row = 0; row < PLOT_ROWS; row++) {
        print_label(&canvas, row);
        print_cells(canvas.cells[row]);
    }
}

void print_plot_axis(const char *name, double from, double to) {
    printf("%*s └", LABEL_WIDTH, "");
    for (int i = 0; i < PLOT_COLUMNS; i++) printf("─");
    int half = (PLOT_COLUMNS - (int)strlen(name)) / 2;
    printf("\n%*s  %-*.4g%s%*.4g\n", LABEL_WIDTH, "", half, from, name, half, to);
}
