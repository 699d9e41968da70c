/* Prints the median microseconds of one call, by the method of peers/timing.py. */
#include "timer.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WARM_UP_CALLS = 3, TIMED_BATCHES = 21 };
static const double BATCH_SECONDS = 0.03;

double random_input(void) {
    return ((double)random() / RAND_MAX - 0.5) / 2;
}

static double time_batch(long count) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < count; i++) call();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

static int compare_times(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(void) {
    set_up();
    time_batch(WARM_UP_CALLS);
    long count = 1;
    while (time_batch(count) < BATCH_SECONDS) count *= 2;
    double seconds[TIMED_BATCHES];
    for (int i = 0; i < TIMED_BATCHES; i++) seconds[i] = time_batch(count);
    qsort(seconds, TIMED_BATCHES, sizeof seconds[0], compare_times);
    printf("%.4f\n", 1e6 * seconds[TIMED_BATCHES / 2] / (double)count);
    return 0;
}
