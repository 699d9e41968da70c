#include "cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };
static const double SECONDS_BETWEEN_DRAWS = 0.1;

#define ERASE_REST_OF_LINE "\033[K"

double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

Progress start_progress(int64_t total, const NamedArray *watched) {
    double now = monotonic_seconds();
    return (Progress){.total = total,
                      .watched = watched,
                      .is_enabled = total != 1 && isatty(STDERR_FILENO),
                      .started = now,
                      .next_draw = now + SECONDS_BETWEEN_DRAWS};
}

static void draw_bar(const Progress *progress, int64_t done, double now) {
    double share = (double)done / (double)progress->total;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '-';
    fprintf(stderr, "\r[%s] %" PRId64 "/%" PRId64 "  %.0f s left", bar, done, progress->total,
            ceil((now - progress->started) * (1 - share) / share));
}

void show_progress(Progress *progress, int64_t done) {
    if (!progress->is_enabled) return;
    double now = monotonic_seconds();
    if (now < progress->next_draw) return;
    progress->next_draw = now + SECONDS_BETWEEN_DRAWS;
    progress->is_drawn = true;
    if (progress->total)
        draw_bar(progress, done, now);
    else
        fprintf(stderr, "\riteration %" PRId64, done);
    const NamedArray *watched = progress->watched;
    if (watched)
        fprintf(stderr, "  %.10s %.5g", watched->name,
                read_element(watched->array.data, watched->array.type.dtype, 0).real);
    fputs(ERASE_REST_OF_LINE, stderr);
}

void end_progress(const Progress *progress) {
    if (progress->is_drawn) fputs("\r" ERASE_REST_OF_LINE, stderr);
}
