#include "check.h"

#include <math.h>

/* gradc's bound leaves out libm and the routines that stand in for a floating-point unit. */
enum { LIBRARY_STACK = 256 };

static struct {
    const char *name;
    double relative, absolute;
    uint32_t cases, failures;
} run;

static void report(const char *what, const char *fault, uint32_t number) {
    const char *const parts[] = {run.name, ": ", what, fault};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) board_print(parts[i]);
    board_print_number(number);
    board_print("\n");
    run.failures++;
}

void check_begin(const char *name, double relative, double absolute) {
    run.name = name;
    run.relative = relative;
    run.absolute = absolute;
    run.cases++;
}

void check_status(int got, int want) {
    if (got != want) report("the status", " is wrongly ", (uint32_t)got);
}

void check_bytes(const char *leaf, const void *got, const void *want, size_t size) {
    if (memcmp(got, want, size) != 0) report(leaf, " differs within bytes 0 to ", (uint32_t)size);
}

static double element(const void *array, size_t index, size_t width) {
    union {
        float single;
        double twice;
    } value;
    memcpy(&value, (const char *)array + index * width, width);
    return width == sizeof(float) ? (double)value.single : value.twice;
}

static void check_reals(const char *leaf, const void *got, const void *want, size_t size,
                        size_t width) {
    for (size_t i = 0; i < size / width; i++) {
        double a = element(got, i, width);
        double b = element(want, i, width);
        bool is_close = isfinite(b) && fabs(a - b) <= fmax(run.absolute, run.relative * fabs(b));
        if (is_close || a == b || (isnan(a) && isnan(b))) continue;
        report(leaf, " differs at element ", (uint32_t)i);
        return;
    }
}

void check_f32(const char *leaf, const void *got, const void *want, size_t size) {
    check_reals(leaf, got, want, size, sizeof(float));
}

void check_f64(const char *leaf, const void *got, const void *want, size_t size) {
    check_reals(leaf, got, want, size, sizeof(double));
}

void check_stack(uint32_t used, uint32_t bound) {
    if (used > bound + LIBRARY_STACK) report("the stack", " is over its bound, at ", used);
}

int check_end(void) {
    board_print_number(run.cases);
    board_print(" cases ran\n");
    return run.failures != 0;
}
