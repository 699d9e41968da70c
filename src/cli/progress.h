/* A progress bar on standard error, if that is a terminal and the work is slow enough to need one.
 */
#ifndef GRADC_CLI_PROGRESS_H
#define GRADC_CLI_PROGRESS_H

#include "io/array.h"

typedef struct {
    int64_t total;             /* 0 if it is not known: there is then only a count */
    const NamedArray *watched; /* a float scalar to show beside the bar, or NULL */
    bool is_enabled, is_drawn;
    double started, next_draw;
} Progress;

Progress start_progress(int64_t total, const NamedArray *watched);
void show_progress(Progress *progress, int64_t done);

/* Erases the bar. */
void end_progress(const Progress *progress);

/* Seconds since some fixed moment. */
double monotonic_seconds(void);

#endif
