/* What the programs that write_cases.c writes call, on a board or under Linux. */
#ifndef GRADC_TESTS_FIRMWARE_CHECK_H
#define GRADC_TESTS_FIRMWARE_CHECK_H

#include "../../examples/firmware/board.h"

#include <string.h>

void check_begin(const char *name, double relative, double absolute);
void check_status(int got, int want);
void check_bytes(const char *leaf, const void *got, const void *want, size_t size);
void check_f32(const char *leaf, const void *got, const void *want, size_t size);
void check_f64(const char *leaf, const void *got, const void *want, size_t size);
void check_stack(uint32_t used, uint32_t bound);

/* Prints how many cases ran, and returns an exit status. */
int check_end(void);

#endif
